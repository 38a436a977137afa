package reconcile

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/hubward/hubward/agent/internal/guard"
	"github.com/hubward/hubward/agent/internal/kinds"
	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/kube/manifest"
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
			r.apps = append(r.apps, &leaver{app: a, policy: a.DeletionPolicy(), isRemoved: a.removed, hasHooks: a.hasDeleteHooks(), wasApplied: a.hasApplied()})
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
		r.handOver(l, entry, heir)
		return
	}

	if interest.aliased[entry.UID] {
		l.noteMove(entry)
		l.drop(entry)
		return
	}

	// No app wants a removed app's hooks, and the entry may stand for the very object that those are using.
	if other := r.hookUsers[key]; other != "" && other != l.app.name && (entry.UID == "" || entry.UID == seen.UID) {
		l.result.note, l.polls = fmt.Sprintf("waiting for app %s, whose hooks are using %s", other, entry.Ref), true
		return
	}

	user, hooked := interest.userOf(entry.Ref), interest.hookedIn[entry.Name]
	switch {
	case entry.Made && user != nil:
		r.bequeath(l, entry, user)
	case entry.Made && l.policy.Ephemeral && hooked != nil && hooked != l.app:
		r.bequeath(l, entry, hooked)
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

// handOver lets go of an object that another app wants, once that app has it on record.
func (r *round) handOver(l *leaver, entry *state.Entry, heir *app) {
	l.noteMove(entry)
	switch theirs := heir.Inventory[entry.Key()]; {
	case heir == l.app:
		entry.Leaving, l.app.unsaved = nil, true
	case theirs != nil && (theirs.UID != "" || theirs.Expired || entry.Hook):
		if entry.Made && l.policy.Ephemeral && !theirs.Made {
			theirs.Made = true
			r.save(heir)
		}
		l.drop(entry)
	case theirs == nil && entry.Hook && heir.Latest() != nil:
		l.drop(entry)
		entry.Leaving, heir.Inventory[entry.Key()] = nil, entry
		r.save(heir)
	default:
		l.result.note = fmt.Sprintf("waiting for app %s to take over %s", heir.name, entry.Ref)
	}
}

// noteMove stores that another app wants an object of a removed one, since no later round can see that.
func (l *leaver) noteMove(entry *state.Entry) {
	if departure := l.app.Departure; departure != nil {
		// An app that lives on under another name is not being uninstalled.
		renamed := entry.Namespace != "" && !entry.Hook && !entry.Leaving.Shared
		departure.Moved, departure.SkipHooks, l.app.unsaved = true, departure.SkipHooks || renamed, true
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
	theirs := heir.Inventory[entry.Key()]
	if guard.Keeps(entry, l.policy, l.app.removed, r.agent) || theirs != nil && theirs.Prune == state.PruneNever {
		// A namespace that was to stay does not become an ephemeral app's to take along.
		inherited.Prune = state.PruneNever
	}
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

// keeps reports whether an entry is left in place once no app wants it. It needs s.mu.
func (r *round) keeps(ctx context.Context, l *leaver, entry *state.Entry) bool {
	return guard.Keeps(entry, l.policy, l.app.removed, r.agent) || r.look(ctx, entry.Ref).Keep
}
