package model

import (
	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/kube/manifest"
)

// HasLetGo reports whether an applied object is left as it is, because newer content drops it. It is never made again.
// Changes to it are undone until that content has begun to be applied: from then on they may be a person making way.
func (a *App) HasLetGo(entry *state.Entry) bool {
	return entry.Dropped && (a.Progress != nil && a.Progress.Started || !a.cluster.Live.Get(entry.Ref).Exists)
}

// noteDropped marks the applied objects that a render lacks. That is stored, since a render which waits for a person is not.
func (a *App) noteDropped(objects []state.Object) {
	wanted := make(map[manifest.Key]bool, len(objects))
	for i := range objects {
		wanted[objects[i].Key()] = true
	}
	for key, entry := range a.Inventory {
		a.markDropped(entry, entry.Manifest != nil && !wanted[key])
	}
}

// noteReturnTo sees to the marks when the wanted content is the stored one again, which takes no render.
func (a *App) noteReturnTo(want digest.Digest) {
	switch {
	case a.Latest() == nil || a.Latest().Digest != want:
	case a.Pending != nil:
		a.noteDropped(a.Pending.Objects)
	default:
		for _, entry := range a.Inventory {
			a.markDropped(entry, false)
		}
	}
}

func (a *App) markDropped(entry *state.Entry, dropped bool) {
	if entry.Dropped != dropped {
		entry.Dropped, a.Unsaved = dropped, true
		delete(a.Drifts, entry.Key())
	}
}
