package rollout

import (
	"maps"
	"slices"
)

// A cursor says how far a wave is open, and the map says who is in the wave. What a cluster was given must outlast
// a change to the map, and so is kept by the cluster's name.

// Place returns each cluster's index in Waves(p.Spec): that of the wave in which it was given the current content,
// or else the manual one that it has strayed from, or else the one that selects it.
func (p *Progress) Place(selected map[string]int) map[string]int {
	placed, shared := selected, true
	move := func(cluster string, index int) {
		if other, listed := placed[cluster]; listed && other != index && index >= 0 {
			if shared {
				placed, shared = maps.Clone(selected), false
			}
			placed[cluster] = index
		}
	}
	for cluster, wave := range p.Strayed {
		move(cluster, p.indexOf(wave))
	}
	for index, wave := range p.Waves {
		for _, cluster := range wave.Clusters {
			move(cluster, index)
		}
	}
	return placed
}

// clusterSet is some of a wave's clusters.
type clusterSet interface{ Has(cluster string) bool }

type sortedNames []string

func (n sortedNames) Has(cluster string) bool {
	_, found := slices.BinarySearch(n, cluster)
	return found
}

// given returns the clusters of a wave that are to have the current content. While a rollout is stopped those are
// the ones that had it, so that none gets it by joining the wave.
func (p *Progress) given(wave WaveProgress) clusterSet {
	if p.Stopped() && p.Named {
		return sortedNames(wave.Clusters)
	}
	return wave.Released
}

// noteGiven records the members that the cursors have reached.
func (p *Progress) noteGiven(waves []Wave) {
	p.Named = p.Active()
	for i := range p.Waves {
		progress := &p.Waves[i]
		var given, ahead []string
		for _, member := range waves[i].Members {
			if progress.Released.Has(member.Name) {
				given = append(given, member.Name)
			} else if progress.Superseded.Has(member.Name) {
				ahead = append(ahead, member.Name)
			}
		}
		progress.Clusters, p.Ahead = merged(progress.Clusters, given), merged(p.Ahead, ahead)
	}
}

// merged returns the union of two sorted sets, and changes neither.
func merged(a, b []string) []string {
	if len(b) == 0 || slices.Equal(a, b) {
		return a
	}
	union := slices.Concat(a, b)
	slices.Sort(union)
	return slices.Compact(union)
}
