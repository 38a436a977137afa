package window

import (
	"reflect"
	"slices"
	"time"
)

// Strays has, by a window's ID, the clusters that left its selector while it was closed. A slip in a key looks just
// like that, so they go with the window until it opens, or is itself changed.
type Strays map[string]Stray

// Stray is the clusters of one window.
type Stray struct {
	// Clusters are sorted.
	Clusters []string `json:"clusters"`
	// Until is in Unix seconds.
	Until int64 `json:"until"`
}

// After returns the strays once a new evaluation has taken the place of another. Either set may be nil.
func (strays Strays) After(before, after *Set, now time.Time) (next Strays) {
	earlier, changed := map[string]*Window{}, changedClusters(before, after)
	for _, w := range before.All() {
		earlier[w.ID()] = w
	}
	for _, w := range after.All() {
		if w.Clusters == nil {
			continue
		}
		stray := strays[w.ID()]
		if stray.Until <= now.Unix() {
			stray = Stray{}
		}
		if was := earlier[w.ID()]; was != nil {
			stray = stray.with(slices.DeleteFunc(slices.Clone(changed), func(cluster string) bool {
				return !before.selects(was, cluster) || after.selects(w, cluster)
			}), w, now.Unix())
		}
		stray.Clusters = slices.DeleteFunc(slices.Clone(stray.Clusters), func(cluster string) bool { return after.selects(w, cluster) })
		if len(stray.Clusters) == 0 {
			continue
		}
		if next == nil {
			next = Strays{}
		}
		next[w.ID()] = stray
	}
	return next
}

// with adds clusters, if the window is closed.
func (s Stray) with(left []string, w *Window, now int64) Stray {
	if len(left) == 0 {
		return s
	}
	active, changes := w.at(now, now+horizon)
	if active != w.denies() {
		return s
	}
	clusters := slices.Concat(s.Clusters, left)
	slices.Sort(clusters)
	return Stray{slices.Compact(clusters), changes}
}

func (s *Set) selects(w *Window, cluster string) bool {
	keys, listed := s.Keys[cluster]
	return listed && w.Clusters(cluster, keys)
}

func changedClusters(before, after *Set) (changed []string) {
	if before == nil || after == nil {
		return nil
	}
	for cluster, keys := range before.Keys {
		if !reflect.DeepEqual(keys, after.Keys[cluster]) {
			changed = append(changed, cluster)
		}
	}
	return changed
}
