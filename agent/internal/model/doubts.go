package model

import (
	"slices"

	"github.com/hubward/hubward/agent/internal/state"
)

// noteDoubts stores the doubts that come with the wanted content, and those of the app's AppSet.
func (a *App) noteDoubts(wanted, ofSet []string) {
	before, d := a.Doubts, &a.Doubts
	// A slip that was mended and is made again is a new one.
	d.Applied = slices.DeleteFunc(slices.Clone(d.Applied), func(doubt string) bool {
		return slices.Contains(d.OfSet, doubt) && !slices.Contains(ofSet, doubt) && !slices.Contains(wanted, doubt)
	})
	d.OfSet, a.wantedDoubts = ofSet, wanted
	switch {
	case a.Applied != nil && a.Applied.Digest == a.Want:
		// Those that change nothing of the app are no reason to wait later.
		d.Applied = union(d.Applied, wanted)
	case a.Pending != nil && a.Pending.Digest == a.Want:
		d.Pending = union(d.Pending, wanted)
	}
	if !slices.Equal(d.Applied, before.Applied) || !slices.Equal(d.Pending, before.Pending) || !slices.Equal(d.OfSet, before.OfSet) {
		a.Save()
	}
}

// stageDoubts has the doubts go with the content that is about to be pending, whatever is wanted by the time it is applied.
func (a *App) stageDoubts(next *state.Content) {
	before := a.Doubts.OfSet
	a.Doubts.OfSet = a.cluster.Heard().Doubts[next.AppSet]
	switch {
	case next.IsPinned():
		a.Doubts.Pending, a.Doubts.OfSet = a.sharedDoubts(next.Ref()), before
	case a.Applied != nil && a.Applied.Digest == next.Digest:
		a.Doubts.Pending = union(a.Doubts.Applied, a.wantedDoubts)
	case a.Pending != nil && a.Pending.Digest == next.Digest:
		a.Doubts.Pending = union(a.Doubts.Pending, a.wantedDoubts)
	default:
		a.Doubts.Pending = union(nil, a.wantedDoubts)
	}
}

// PresentDoubts returns those that the latest snapshot has of the app and its AppSet.
func (a *App) PresentDoubts() []string {
	ofSet := a.cluster.Heard().Doubts[a.DeletionPolicy().AppSet]
	if a.Removed {
		return ofSet
	}
	return slices.Concat(a.wantedDoubts, ofSet)
}

func union(a, b []string) []string {
	all := slices.Concat(a, b)
	slices.Sort(all)
	return slices.Compact(all)
}
