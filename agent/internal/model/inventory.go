package model

import (
	"github.com/hubward/hubward/agent/internal/hooks"
	"github.com/hubward/hubward/agent/internal/live"
	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/kube/manifest"
)

// Has reports whether the app has applied an object, and still wants it.
func (a *App) Has(key manifest.Key) bool {
	entry := a.Inventory[key]
	return entry != nil && entry.IsApplied()
}

// NeedsIntent reports whether an object may be created, and the inventory is not ready for that.
func (a *App) NeedsIntent(object *state.Object) bool {
	entry := a.Inventory[object.Key()]
	// With the old UID on record, an object created just before a crash would be taken for someone else's.
	return entry == nil || entry.UID != "" && a.cluster.Live.Get(object.Ref).IsMissing()
}

// Intend enters objects and namespaces that are about to be created, which then wait until the record is stored.
func (a *App) Intend(objects []*state.Object, namespaces []string) {
	for _, object := range objects {
		if entry := a.Inventory[object.Key()]; entry == nil {
			a.Inventory[object.Key()] = state.Intent(object)
		} else if a.see(entry).IsMissing() {
			entry.UID = ""
		}
	}
	for _, name := range namespaces {
		ref := state.NamespaceRef(name)
		if a.Inventory[ref.Key()] == nil {
			a.Inventory[ref.Key()] = state.Intent(&state.Object{Ref: ref, Order: state.Foundation})
		}
		entry := a.Inventory[ref.Key()]
		entry.Made, entry.UID, entry.Leaving = true, "", nil
	}
	if a.Barrier = a.Save(); a.Progress != nil {
		a.Progress.StoreFirst = false
	}
}

// IntendHook enters a hook's object that is about to be created.
func (a *App) IntendHook(e *hooks.Execution) {
	if existing := a.Inventory[e.Key()]; existing == nil || !existing.IsApplied() || len(a.cluster.Claims.On(e.Key())) == 0 {
		entry := state.Intent(&e.Object)
		if entry.Hook = true; e.Generated {
			entry.Run = e.Phase.Run.ID
		}
		if a.Departure != nil {
			// A delete hook runs only once the removal has passed the guard, and goes with the rest.
			entry.Leaving = &state.Leaving{Approved: true}
		}
		a.Inventory[e.Key()] = entry
	}
	step := e.Step
	step.Intended = true
	a.cluster.Turns.Note(a, e, step)
}

// NoteApplied records what an apply left.
func (a *App) NoteApplied(object *state.Object, applied live.Object) {
	entry := a.Inventory[object.Key()]
	if entry == nil {
		return
	}
	if a.Progress != nil {
		delete(a.Progress.cleared, object.Key())
	}
	if entry.UID != applied.UID {
		entry.Outcome, entry.Adopted, entry.Inherited = state.Outcome{}, false, false
	}
	entry.Adopted, entry.Unconfirmed = entry.Adopted || applied.Adopted, false
	entry.Object, entry.UID, entry.Fingerprint, entry.AppliedAt = *object, applied.UID, applied.Fingerprint, applied.AppliedAt
	if entry.Hook, entry.Rerun, a.Unsaved = false, false, true; a.Departure == nil {
		entry.Leaving = nil
	}
	if entry.GivenTTL = applied.Expires && !object.Expires; applied.Expires {
		// Once it has gone, only the record shows that it has run.
		a.Save()
	}
	if _, listed := a.cluster.Retained[object.Key()]; listed {
		entry.Inherited = object.Is(state.PVCKind) && a.Policy.Ephemeral
		delete(a.cluster.Retained, object.Key())
		a.cluster.SaveRetained()
	}
}
