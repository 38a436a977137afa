package rollout

import (
	"slices"
	"time"
)

// firstShut returns a released member that a window keeps from the change, or nil.
func (w *Wave) firstShut(released Cursor) *Member {
	for i := range w.Members {
		if member := &w.Members[i]; member.Window != "" && released.Has(member.Name) {
			return member
		}
	}
	return nil
}

// noteWindows gives a wave its whole timeout again once no window keeps any of its clusters.
func (progress *WaveProgress) noteWindows(wave *Wave, now time.Time) {
	shut := wave.firstShut(progress.Released) != nil
	if progress.Shut && !shut {
		progress.ProgressAt = now
	}
	progress.Shut = shut
}

// forced returns, sorted, the clusters that may have the change ahead of their waves.
func forced(waves []Wave) (clusters []string) {
	for _, wave := range waves {
		for _, member := range wave.Members {
			if member.Forced {
				clusters = append(clusters, member.Name)
			}
		}
	}
	slices.Sort(clusters)
	return clusters
}
