package reconcile

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/hubward/hubward/agent/internal/guard"
	"github.com/hubward/hubward/agent/internal/kinds"
	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/apply"
	"github.com/hubward/hubward/internal/manifest"
)

// mayPrune reports whether it is certain what an app no longer wants: it is removed, or its content is applied whole.
func (a *app) mayPrune() bool {
	return a.removed || a.hold == "" && a.Pending == nil && a.proposal == nil && a.renderFailure == ""
}

// sortOut divides the leaving entries into those that another app takes over, those that stay, and the doomed.
// It needs s.mu.
func (r *round) sortOut(ctx context.Context) {
	for _, name := range slices.Sorted(maps.Keys(r.session.apps)) {
		if a := r.session.apps[name]; a.mayPrune() && (a.removed || a.pruning.isOpen()) {
			r.apps = append(r.apps, &leaver{app: a, policy: a.DeletionPolicy()})
		}
	}
	retainedBefore := maps.Clone(r.retained)
	maps.DeleteFunc(r.retained, func(_ manifest.Key, object state.Retained) bool {
		seen := r.look(ctx, object.Ref)
		return seen.isMissing() || errors.Is(seen.err, kinds.ErrUnserved) && !r.kinds.View().Failing(object.Group)
	})
	if len(r.apps) > 0 {
		interest := r.surveyInterest(ctx)
		for _, l := range r.apps {
			for _, entry := range l.app.Inventory.Sorted() {
				if entry.Leaving != nil {
					r.sortEntry(ctx, l, entry, interest)
				}
			}
		}
	}
	if !maps.Equal(retainedBefore, r.retained) {
		r.saveRetained()
	}
}

// isOpen reports whether the app may still have leaving entries.
func (p *pruning) isOpen() bool {
	return p.due || p.note != "" || p.failure != "" || len(p.retained) > 0
}

func (r *round) sortEntry(ctx context.Context, l *leaver, entry *state.Entry, interest *interest) {
	key, seen := entry.Key(), r.look(ctx, entry.Ref)
	if heir := interest.wanted[key]; heir != nil {
		l.moved, l.renamed = true, l.renamed || entry.Namespace != ""
		// The entry stays until the heir's own is on record, so that the object is never without one.
		if theirs := heir.Inventory[key]; theirs != nil && theirs.UID != "" && heir != l.app {
			if entry.Made && !theirs.Made {
				theirs.Made = true
				r.save(heir)
			}
			l.drop(entry)
		} else {
			l.result.note = fmt.Sprintf("waiting for app %s to take over %s", heir.name, entry.Ref)
		}
		return
	}

	user := interest.userOf(entry.Ref)
	switch {
	case entry.Made && user != nil:
		r.bequeath(l, entry, user)
	case user == nil && !interest.kept[key] && !interest.holdsKept(entry):
		l.doomed = append(l.doomed, &doomed{entry: entry, object: entry.Object, hook: entry.Hook, guarded: entry.Leaving.Guard != ""})
	case seen.isMissing():
		l.drop(entry)
	case seen.isPending():
		l.result.due = true
	case !l.app.removed:
		l.result.retained = append(l.result.retained, entry.Ref)
	default:
		if _, listed := r.retained[key]; seen.exists && !listed {
			r.retained[key] = state.Retained{Ref: entry.Ref, App: l.app.name}
			r.log.WithField("app", l.app.name).WithField("object", entry.Ref.String()).Info("Retained")
		}
		l.drop(entry)
	}
}

// bequeath passes a namespace that the agent made to an app that still uses it, to go or stay with that one.
func (r *round) bequeath(l *leaver, entry *state.Entry, heir *app) {
	if heir.Latest() == nil {
		// Nothing is stored of an app that has never been applied.
		l.result.note = fmt.Sprintf("%s stays while app %s targets it", entry.Ref, heir.name)
		return
	}
	if heir != l.app {
		l.drop(entry)
	}
	inherited := &state.Entry{Object: state.Object{Ref: entry.Ref, Order: entry.Order, Prune: entry.Prune}, UID: entry.UID, Made: true}
	if heir.Departure != nil {
		inherited.Leaving = entry.Leaving
	}
	heir.Inventory[entry.Key()] = inherited
	r.save(heir)
}

func (l *leaver) drop(entry *state.Entry) {
	delete(l.app.Inventory, entry.Key())
	l.app.unsaved = true
}

// saveRetained needs s.mu.
func (s *session) saveRetained() {
	s.store.PutRetained(slices.SortedFunc(maps.Values(s.retained), func(a, b state.Retained) int { return a.Compare(b.Ref) }))
}

// confirm finds out which of the doomed objects are there and are the agent's, and drops the entries of the rest.
func (r *round) confirm(ctx context.Context) error {
	var unsure []*doomed
	r.mu.Lock()
	for _, l := range r.apps {
		for _, d := range l.doomed {
			if seen := r.look(ctx, d.object.Ref); seen.exists && seen.UID == d.entry.UID {
				d.uid, d.terminating = seen.UID, seen.Terminating
			} else {
				unsure = append(unsure, d)
			}
		}
	}
	r.mu.Unlock()

	errs := each(ctx, r.session, unsure, func(d *doomed) error { return r.inspect(ctx, d) })
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.isCurrent() {
		return errMovedOn
	}
	failed := map[*doomed]error{}
	for i, err := range errs {
		failed[unsure[i]] = err
	}
	for _, l := range r.apps {
		l.doomed = slices.DeleteFunc(l.doomed, func(d *doomed) bool {
			if err := failed[d]; err != nil {
				l.result.failure = fmt.Sprintf("could not prune %s: %v", d.object.Ref, err)
				r.alarm.set(time.Now().Add(recheckAfter))
			} else if d.uid == "" {
				l.drop(d.entry)
			}
			return d.uid == ""
		})
	}
	return nil
}

// inspect reads an object that the watches cannot vouch for. It leaves d.uid empty if there is nothing to delete.
func (r *round) inspect(ctx context.Context, d *doomed) error {
	view, err := r.kinds.Learn(ctx, d.object.GroupVersionKind())
	if err != nil {
		return err
	}
	target, _, unserved := view.Find(d.object.Ref)
	if unserved != nil {
		if view.Failing(d.object.Group) {
			return fmt.Errorf("API group %s does not answer", d.object.Group)
		}
		return nil
	}
	object, err := r.client.Get(ctx, target)

	r.mu.Lock()
	defer r.mu.Unlock()
	if d.entry.UID == "" && apierrors.IsForbidden(err) {
		// What the agent may not even read, it has not written.
		return nil
	} else if err != nil || object == nil {
		return err
	}
	// Without a UID on record, the agent was stopped between its write and the answer, or never wrote at all.
	_, wasRetained := r.retained[d.object.Key()]
	ours := object.GetUID() == d.entry.UID || d.entry.UID == "" && apply.WrittenBy(r.agent, object) && !wasRetained
	if ours && state.PruneRuleOf(object) != state.PruneNever {
		d.uid, d.terminating = object.GetUID(), object.GetDeletionTimestamp() != nil
	}
	return nil
}

// keeps reports whether an entry is left in place once no app wants it. It needs s.mu.
func (r *round) keeps(ctx context.Context, l *leaver, entry *state.Entry) bool {
	return guard.Keeps(entry, l.policy, l.app.removed, r.agent) || r.look(ctx, entry.Ref).Keep
}
