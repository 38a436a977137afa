package plan

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hubward/hubward/agent/internal/guard"
	"github.com/hubward/hubward/agent/internal/model"
	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/kube/apply"
)

// leavingLike returns the app's other objects of a kind that it no longer wants.
func (in input) leavingLike(object *state.Object) (entries []*state.Entry) {
	for key, entry := range in.app.Inventory {
		if (entry.Dropped || entry.Leaving != nil) && key.GroupKind() == object.Key().GroupKind() && key != object.Key() {
			entries = append(entries, entry)
		}
	}
	slices.SortFunc(entries, func(a, b *state.Entry) int { return a.Compare(b.Ref) })
	return entries
}

// withSuspect adds to a refusal the old object that it may be about: one that a webhook names, or that takes up a quota.
func (in input) withSuspect(object *state.Object, refusal error) error {
	words := strings.FieldsFunc(refusal.Error(), func(r rune) bool { return strings.ContainsRune(" \n\"'/,:;()[]", r) })
	for _, entry := range in.leavingLike(object) {
		named := entry.Name != object.Name && slices.Contains(words, entry.Name)
		overQuota := entry.Namespace == object.Namespace && strings.Contains(refusal.Error(), "exceeded quota")
		if (named || overQuota) && in.Live.Get(entry.Ref).Exists {
			return fmt.Errorf("%w; %s, which the app no longer has, may be in the way: if you delete it, it is not made again", refusal, entry.Ref)
		}
	}
	return refusal
}

// resolveClash prunes an old object that holds what its successor needs, as after a rename, once nothing else is amiss.
func (in input) resolveClash(write Step, refusal error, holder apply.Holder) []Step {
	a, old := write.App, write.Object.Ref
	old.Namespace, old.Name = holder.Namespace, holder.Name
	if a.IsSensitive() {
		// A port or an address is a value of the manifest.
		holder.Holds = "port or address"
	}
	var steps []Step
	switch entry := a.Inventory[old.Key()]; {
	case entry == nil || write.Repairs:
		steps = stays(a, "new content is not being applied")
	case !in.onlyClashesRemain(write.Object.Order):
		steps = stays(a, "other objects have failed too")
	default:
		steps = first(in.releaseStored, func() []Step {
			return in.pruneEarly(entry, fmt.Sprintf("%s needs its %s", write.Object.Ref, holder.Holds), func() {
				delete(in.results, write.id())
				delete(in.results, Step{Action: DryRun, App: a, Object: write.Object}.id())
			})
		})
	}
	var objection staysError
	switch {
	case steps == nil:
		// It has gone since the refusal, or for the sake of another object.
		return wait(a, fmt.Sprintf("%s has just made way", old), in.now.Add(time.Second))
	case errors.As(steps[0].Err, &objection):
		return fail(a, fmt.Errorf("%s, which the app no longer has, holds %s, and stays because %w; if you delete it, it is not made again: %w", old, holder.Holds, objection, refusal))
	}
	return steps
}

// releaseStored waits until the state has the pending release, and so what that drops.
func (in input) releaseStored() []Step {
	a := in.app
	if !a.Progress.Queued {
		return note(a, "the release is put on record", func() { a.Progress.Queued, a.Barrier = true, a.Save() })
	}
	return in.stored(a, a.Barrier, "a restarted agent must not bring back what the release drops")
}

// onlyClashesRemain reports whether the release is applied up to an order, but for objects that old ones are in the way of.
func (in input) onlyClashesRemain(order int) bool {
	a := in.app
	for i := range a.Pending.Objects {
		object := &a.Pending.Objects[i]
		if object.Order <= order && !a.Progress.Done[i] && !errors.As(in.results[Step{Action: DryRun, App: a, Object: object}.id()], new(*apply.ClashError)) {
			return false
		}
	}
	return true
}

// staysError is why an object is not pruned early.
type staysError string

func (e staysError) Error() string { return string(e) }

func stays(a *model.App, reason string) []Step { return fail(a, staysError(reason)) }

// pruneEarly deletes an object that the pending release drops and cannot be applied without losing. It asks all that the
// pruner would. Gone, which may be nil, is called once the object has.
func (in input) pruneEarly(entry *state.Entry, why string, gone func()) []Step {
	a, object := in.app, new(entry.Object)
	if objection := in.objectionTo(entry); objection != "" {
		return stays(a, objection)
	}
	for _, other := range in.Apps {
		if other != a && other.NeedsRender() && other.RenderFailure == "" {
			return wait(a, fmt.Sprintf("%s is in the way, and stays until the other apps have said what they want", entry.Ref), in.now.Add(time.Second))
		}
	}
	old, steps := in.read(a, object, "")
	switch {
	case steps != nil || !old.Exists:
		return steps
	case old.Terminating:
		return wait(a, fmt.Sprintf("waiting for %s to go: it has finalizers", entry.Ref), in.now.Add(recheckAfter))
	case old.Keep:
		return stays(a, "it is retained")
	case old.UID != entry.UID && (entry.UID != "" && !entry.Unconfirmed || old.Foreign):
		return stays(a, "someone else has made it again")
	}
	deletion, steps := in.clear(a, object, old, why, a.Doubts.New(a.Doubts.Pending))
	if steps != nil {
		return steps
	}
	deletion.Prunes, deletion.succeeded = true, func(result Result, _ time.Time) {
		if !result.Object.Exists && gone != nil {
			gone()
		}
	}
	return first(in.verified, func() []Step { return in.try(deletion) })
}

// objectionTo says why an object that the pending release drops must not go before that is applied whole, or is "".
func (in input) objectionTo(entry *state.Entry) string {
	a := in.app
	switch {
	case in.Snapshot == nil && !a.IsPinned() || a.Want != a.Pending.Digest || a.Proposal != nil || a.RenderFailure != "":
		return "it is not certain what the app wants"
	case guard.Keeps(entry, a.DeletionPolicy(), false, in.Agent):
		return "it is retained"
	case !entry.Dropped && (entry.Leaving == nil || entry.Leaving.Guard != "" || entry.Leaving.Doubt != ""), a.Pending.IsEmptied():
		return "its deletion needs approval"
	case slices.ContainsFunc(a.Pending.Hooks, func(hook state.Hook) bool { return hook.Key() == entry.Key() }):
		return "a hook has its name"
	case !a.IsPinned() && slices.ContainsFunc(in.holds(), func(hold guard.Hold) bool { return hold.Overlaps(entry.Ref) }):
		return "an app that is held or does not render might want it"
	}
	for _, other := range in.Apps {
		if other != a && (other.Inventory[entry.Key()] != nil || slices.ContainsFunc(objectsOf(other), func(ref *state.Ref) bool { return ref.Key() == entry.Key() })) {
			return "another app has it too"
		}
	}
	return ""
}
