package model

import (
	"time"

	"github.com/hubward/hubward/agent/internal/state"
)

// NoticeClearedWay hurries a failed release when an object that it changes or drops has just been deleted, as people do
// with one that is immutable or holds a port. Otherwise a repair would come first, and put back what stood in the way.
func (a *App) NoticeClearedWay(now time.Time) {
	if !a.IsConverging() || a.Progress.Retry.Due(now) {
		return
	}
	justWent := func(entry *state.Entry) bool {
		drift := a.Drifts[entry.Key()]
		return a.MayRepair(entry) && (drift == nil || !drift.Open) && a.see(entry).IsMissing()
	}
	for i := range a.Pending.Objects {
		object := &a.Pending.Objects[i]
		if entry := a.Inventory[object.Key()]; entry != nil && entry.Hash != object.Hash && justWent(entry) {
			a.Progress.Retry.Hurry()
		}
	}
	for _, entry := range a.Inventory {
		if entry.Dropped && justWent(entry) {
			a.Progress.Retry.Hurry()
		}
	}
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
