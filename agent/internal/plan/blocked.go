package plan

import (
	"bytes"
	"errors"
	"slices"
	"time"

	"github.com/hubward/hubward/agent/internal/generated"
	"github.com/hubward/hubward/agent/internal/guard"
	"github.com/hubward/hubward/agent/internal/state"
)

// An admission webhook that is down refuses the agent's state along with all else that it covers. What would mend it
// then has to go ahead without that state, and as far as a kill would lose nothing by it.

// recorded waits until the objects that are about to be written, and any new namespace, are on record: in the state or,
// while that is blocked, by name.
func (in input) recorded(objects []*state.Object, newNamespace bool) []Step {
	a, barrier := in.app, in.app.Barrier
	unstored := in.stored(a, barrier, "nothing is created before it is on record")
	if unstored == nil || in.Store.Blockers() == nil || in.needsFullRecord(objects) {
		return unstored
	}
	var names []state.Name
	for _, entry := range a.Inventory.Sorted() {
		if entry.UID == "" && !entry.Hook && !entry.Expired {
			names = append(names, state.Name{App: a.Name, Ref: entry.Ref, Order: entry.Order, Prune: entry.Prune, Made: entry.Made})
		}
	}
	if names == nil || a.Noted >= barrier {
		return nil
	}
	steps := in.try(Step{Action: StoreNames, App: a, Names: names, Reason: "admission refuses the state", succeeded: func(Result, time.Time) { a.Noted = barrier }})
	if acts(steps) {
		return steps
	} else if newNamespace || slices.ContainsFunc(objects, func(object *state.Object) bool { return !a.Has(object.Key()) }) {
		return unstored
	}
	// The stored entries have these under their former UIDs, which a restarted agent does not insist on.
	return nil
}

// needsFullRecord reports whether writing the objects would do what a restarted agent must not do otherwise or twice:
// put a new password or key to use, or run a Job that leaves no trace.
func (in input) needsFullRecord(objects []*state.Object) bool {
	a := in.app
	isNew := func(value generated.Value) bool {
		return !value.Passing && (a.Applied == nil || !slices.ContainsFunc(a.Applied.Generated.Values, func(stored generated.Value) bool {
			return bytes.Equal(stored.Answer, value.Answer)
		}))
	}
	changes := false
	for _, object := range objects {
		entry := a.Inventory[object.Key()]
		changed := entry.Hash != object.Hash
		if changes = changes || changed; object.Expires && (changed || entry.Rerun) {
			return true
		}
	}
	return changes && slices.ContainsFunc(a.Latest().Generated.Values, isNew)
}

// unblockState lets a release's change to the very webhook or policy that blocks the state go ahead of its hooks and orders.
func (in input) unblockState() []Step {
	a := in.app
	changed, dropped := in.admissionChanges()
	switch {
	case changed == nil && dropped == nil:
		return nil
	case in.Store.Blockers() == nil:
		// Only a write shows whether admission lets the state through.
		return onlyActions(in.releaseStored())
	}
	for _, i := range changed {
		if in.Store.Blockers().MayInclude(&a.Inventory[a.Pending.Objects[i].Key()].Object) {
			if steps := in.applyObject(i); acts(steps) {
				return steps
			}
		}
	}
	for _, entry := range dropped {
		if in.Store.Blockers().MayInclude(&entry.Object) {
			if steps := in.pruneEarly(entry, "it blocks the agent's state", nil); steps != nil && !errors.As(steps[0].Err, new(staysError)) {
				return steps
			}
		}
	}
	return nil
}

// admissionChanges returns what the release has yet to change, by index, or to drop of the app's admission webhooks and policies.
func (in input) admissionChanges() (changed []int, dropped []*state.Entry) {
	a := in.app
	isThere := func(entry *state.Entry) bool {
		return entry != nil && entry.IsApplied() && in.Live.Get(entry.Ref).Exists
	}
	for i := range a.Pending.Objects {
		object := &a.Pending.Objects[i]
		if entry := a.Inventory[object.Key()]; object.ConfiguresAdmission() && isThere(entry) && entry.Hash != object.Hash && in.isDue(i) {
			changed = append(changed, i)
		}
	}
	for _, entry := range a.Inventory {
		if entry.Dropped && entry.ConfiguresAdmission() && isThere(entry) {
			dropped = append(dropped, entry)
		}
	}
	slices.SortFunc(dropped, func(x, y *state.Entry) int { return x.Compare(y.Ref) })
	return changed, dropped
}

// pruneBlockers deletes a webhook or policy that blocks the state and that the guard lets go, though that is not on record.
// The worst that a kill can do is bring it back until the principal has spoken.
func (in input) pruneBlockers(removals []*removal, decision *guard.Decision) []Step {
	blockers := in.Store.Blockers()
	for _, r := range removals {
		for _, c := range r.candidates {
			if !blockers.MayInclude(&c.object) || decision.Waiting[c.object.Key()] != "" {
				continue
			}
			if steps := in.deleteInOrder(r, []*candidate{c}, decision); acts(steps) {
				return first(in.verified, func() []Step { return steps })
			}
		}
	}
	return nil
}

func (in input) verified() []Step {
	return in.once(Step{Action: Verify, App: in.app, Reason: "another pod may know better what is wanted"})
}

func onlyActions(steps []Step) []Step {
	if acts(steps) {
		return steps
	}
	return nil
}
