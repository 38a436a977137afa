package model

import "time"

// NoticeClearedWay hurries a failed release when an object that it changes has just been deleted, as people do with one
// that is immutable. Otherwise a repair would come first, and put back what stood in the way.
func (a *App) NoticeClearedWay(now time.Time) {
	if !a.IsConverging() || a.Progress.Retry.Due(now) {
		return
	}
	for i := range a.Pending.Objects {
		object := &a.Pending.Objects[i]
		entry, drift := a.Inventory[object.Key()], a.Drifts[object.Key()]
		if a.MayRepair(entry) && entry.Hash != object.Hash && (drift == nil || !drift.Open) && a.see(entry).IsMissing() {
			a.Progress.Retry.Hurry()
			return
		}
	}
}
