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

// noteShut gives a wave its whole timeout again once no window and no person's order keeps any of its clusters.
func (progress *WaveProgress) noteShut(wave *Wave, now time.Time) {
	shut := slices.ContainsFunc(wave.Members, func(member Member) bool {
		return (member.Window != "" || member.Ordered) && progress.Released.Has(member.Name)
	})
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
