package model

import (
	"slices"
	"time"

	"github.com/hubward/hubward/agent/internal/state"
)

// NoticeClearedWay hurries a failed release when an object that it changes or drops has just been deleted, as people do
// with one that is immutable or holds a port.
func (a *App) NoticeClearedWay(time.Time) {
	if !a.IsConverging() {
		return
	}
	p := a.Progress
	notice := func(entry *state.Entry) {
		if !a.MayRepair(entry) || !a.see(entry).IsMissing() {
			delete(p.cleared, entry.Key())
		} else if !p.cleared[entry.Key()] {
			p.cleared[entry.Key()] = true
			p.Retry.Hurry()
		}
	}
	for i := range a.Pending.Objects {
		object := &a.Pending.Objects[i]
		if entry := a.Inventory[object.Key()]; entry != nil && entry.Hash != object.Hash {
			notice(entry)
		}
	}
	for _, entry := range a.Inventory {
		if entry.Dropped {
			notice(entry)
		}
	}
}

// HasJustClearedWay reports whether an object that the pending release changes has gone since that last had its turn.
// A repair would put back what stood in its way. The watch that told of it has asked for another pass.
func (a *App) HasJustClearedWay(entry *state.Entry) bool {
	return a.IsConverging() && !a.Progress.cleared[entry.Key()] && a.cluster.Look(entry).IsMissing() &&
		slices.ContainsFunc(a.Pending.Objects, func(object state.Object) bool { return object.Key() == entry.Key() && object.Hash != entry.Hash })
}

// StoreChanged notes that the state can be written again, or is blocked by something else, so that what has failed may now succeed.
func (c *Cluster) StoreChanged() {
	for _, a := range c.Apps {
		if a.Progress != nil {
			a.Progress.Retry.Hurry()
		}
		for _, drift := range a.Drifts {
			drift.Retry.Hurry()
		}
	}
	c.WakeAll()
}
