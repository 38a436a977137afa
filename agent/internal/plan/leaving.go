package plan

import (
	"fmt"
	"slices"
	"time"

	"github.com/hubward/hubward/agent/internal/guard"
	"github.com/hubward/hubward/agent/internal/model"
	"github.com/hubward/hubward/agent/internal/state"
)

// forgetRetained takes off the list the retained objects that someone has deleted.
func (in input) forgetRetained() []Step {
	var gone []state.Ref
	for _, object := range in.Retained {
		if in.Live.Get(object.Ref).IsRidOf(object.UID) {
			gone = append(gone, object.Ref)
		}
	}
	if gone == nil {
		return nil
	}
	return note(nil, "retained objects have gone", func() {
		for _, object := range gone {
			delete(in.Retained, object.Key())
		}
		in.SaveRetained()
	})
}

// sortOut divides the leaving entries into those that another app takes over, those that stay, and the candidates for deletion.
func (in input) sortOut(removals []*removal) (steps []Step) {
	if len(removals) == 0 {
		return nil
	}
	uses, retained := in.surveyUses(removals), len(in.Retained)
	for _, r := range removals {
		steps = append(steps, in.sortEntries(r, uses)...)
	}
	if steps == nil {
		return nil
	}
	return append(steps, note(nil, "the list of retained objects is stored", func() {
		if len(in.Retained) != retained {
			in.SaveRetained()
		}
	})...)
}

// sortEntries lets an app with pre-delete hooks hand over last what it shares, which the other app may yet drop while they need it.
func (in input) sortEntries(r *removal, uses *uses) (steps []Step) {
	var shared []*state.Entry
	handsOverLast := r.app.HasPreDeleteHooks() && !r.app.RemovalWaits()
	for _, entry := range r.app.Inventory.Sorted() {
		switch {
		case entry.Leaving == nil:
		case handsOverLast && entry.Leaving.Shared && !entry.Hook && uses.wanted[entry.Key()] != nil:
			shared = append(shared, entry)
		default:
			steps = append(steps, in.sortEntry(r, entry, uses)...)
		}
	}
	if !slices.ContainsFunc(r.candidates, (*candidate).isOrdinary) {
		for _, entry := range shared {
			steps = append(steps, in.sortEntry(r, entry, uses)...)
		}
	}
	return steps
}

func (in input) sortEntry(r *removal, entry *state.Entry, uses *uses) []Step {
	a, key, seen := r.app, entry.Key(), in.Live.Get(entry.Ref)
	if successor := uses.wanted[key]; successor != nil || uses.aliased[entry.UID] {
		if a.Frozen {
			// The entry is what keeps the other app from the object.
			return nil
		}
		return in.handOver(r, entry, successor)
	}
	// No app wants a removed app's hooks, and the entry may stand for the very object that those are using.
	switch other := uses.hooks[key]; {
	case other == a && entry.Hook && in.hasTurn(a):
		return nil
	case other != nil && other != a && (entry.UID == "" || entry.UID == seen.UID):
		r.stop(wait(a, fmt.Sprintf("waiting for app %s, whose hooks are using %s", other.Name, entry.Ref), in.now.Add(recheckAfter)))
		return nil
	}

	user := uses.userOf(entry.Ref)
	if hooked := uses.hookedIn[entry.Name]; user == nil && entry.Made && r.policy.Ephemeral && hooked != a {
		user = hooked
	}
	switch {
	case user == nil && !uses.kept[key] && !uses.holdsKept(entry):
		r.candidates = append(r.candidates, &candidate{entry: entry, object: entry.Object})
	case a.RemovalWaits(), a.Frozen && a.Removed:
	case entry.Made && user != nil:
		return in.passNamespace(r, entry, user)
	case seen.IsMissing():
		return drop(a, entry, "it has gone")
	case seen.IsPending():
		r.report.Due = true
	case !a.Removed:
		r.report.Retained = append(r.report.Retained, entry.Ref)
	default:
		return note(a, entry.String()+" is retained", func() {
			if _, listed := in.Retained[key]; seen.Exists && !listed {
				in.Retained[key] = a.Retaining(entry.Ref, seen.UID)
				a.Log().WithField("object", entry.String()).Info("Retained")
			}
			a.Drop(key)
		})
	}
	return nil
}

// hasTurn reports whether this stage is in the midst of an app's hooks, whose entries are then not to be judged.
func (in input) hasTurn(a *model.App) bool {
	for _, turn := range in.turns {
		if turn.app == a {
			return true
		}
	}
	return false
}

func drop(a *model.App, entry *state.Entry, reason string) []Step {
	return note(a, fmt.Sprintf("%s leaves the inventory: %s", entry.Ref, reason), func() { a.Drop(entry.Key()) })
}

// handOver lets go of an object that another app wants, once that app has it on record. Without a successor, some app
// has applied it under another API group.
func (in input) handOver(r *removal, entry *state.Entry, successor *model.App) []Step {
	a, key := r.app, entry.Key()
	// An app that lives on under another name is not being uninstalled. That is stored, since no later plan can see it.
	renamed := entry.Namespace != "" && !entry.Hook && !entry.Leaving.Shared
	if departure := a.Departure; departure != nil && (!departure.Moved || renamed && !departure.SkipHooks) {
		return note(a, "another app wants its objects", func() { a.NoteMoved(renamed) })
	}
	if a.RemovalWaits() {
		r.moving = append(r.moving, guard.Object{Ref: entry.Ref, UID: entry.UID})
		return nil
	}
	if successor == nil {
		return drop(a, entry, "it is wanted under another API group")
	}

	switch theirs := successor.Inventory[key]; {
	case successor == a:
		return note(a, entry.String()+" is wanted again", func() { entry.Leaving, a.Unsaved = nil, true })
	case theirs != nil && (theirs.UID != "" || theirs.Expired || entry.Hook):
		return in.passOn(r, entry, successor)
	case theirs == nil && entry.Hook && successor.Latest() != nil:
		return note(a, fmt.Sprintf("app %s has a hook named %s", successor.Name, entry.Ref), func() {
			// Another app may have handed it over in the same plan, with an older UID. The next plan sorts that out.
			if successor.Inventory[key] == nil {
				a.Drop(key)
				entry.Leaving, successor.Inventory[key] = nil, entry
				successor.Save()
			}
		})
	}
	r.stop(wait(a, fmt.Sprintf("waiting for app %s to take over %s", successor.Name, entry.Ref), time.Time{}))
	return nil
}

// passOn drops an entry that another app has on record too, and gives that app what only this one knew of the object.
func (in input) passOn(r *removal, entry *state.Entry, successor *model.App) []Step {
	a, theirs, seen := r.app, successor.Inventory[entry.Key()], in.Live.Get(entry.Ref)
	// The object may have been made again by this app since the other saw it, as hooks of one name are.
	replaced := theirs.UID != entry.UID && theirs.UID != seen.UID && !seen.IsMissing()
	inherited := entry.Is(state.PVCKind) && successor.Policy.Ephemeral && guard.Keeps(entry, r.policy, a.Removed, in.Agent)
	return note(a, fmt.Sprintf("app %s has taken over %s", successor.Name, entry.Ref), func() {
		if theirs.UID == entry.UID {
			theirs.Adopted, theirs.Inherited = theirs.Adopted || entry.Adopted, theirs.Inherited || inherited
		} else if replaced {
			theirs.UID = ""
		}
		theirs.Made = theirs.Made || entry.Made && r.policy.Ephemeral
		a.Drop(entry.Key())
		successor.Save()
	})
}

// passNamespace passes a namespace that the agent made to an app that still uses it, to go or stay with that one.
func (in input) passNamespace(r *removal, entry *state.Entry, user *model.App) []Step {
	a, key := r.app, entry.Key()
	if user.Latest() == nil {
		// Nothing is stored of an app that has never been applied.
		r.stop(wait(a, fmt.Sprintf("%s stays while app %s targets it", entry.Ref, user.Name), time.Time{}))
		return nil
	}
	return note(a, fmt.Sprintf("app %s still uses %s", user.Name, entry.Ref), func() {
		passed := &state.Entry{Object: state.Object{Ref: entry.Ref, Order: entry.Order, Prune: entry.Prune}, UID: entry.UID, Made: true}
		if theirs := user.Inventory[key]; guard.Keeps(entry, r.policy, a.Removed, in.Agent) || theirs != nil && theirs.Prune == state.PruneNever {
			// A namespace that was to stay does not become an ephemeral app's to take along.
			passed.Prune = state.PruneNever
		}
		if user.Departure != nil {
			passed.Leaving = entry.Leaving
		}
		a.Drop(key)
		user.Inventory[key] = passed
		user.Save()
	})
}
