package rollout

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// Assignment puts clusters in waves.
type Assignment struct {
	// Wave is each cluster's index in the waves, which is past the last for one that no wave matches.
	Wave map[string]int
	// Unmatched are the waves whose selectors were left with no cluster.
	Unmatched []int
	// NearMisses describe, by cluster, a key that is spelt almost as a wave's selector has it.
	NearMisses map[string]string
}

// Assign puts each cluster in the first wave that matches its keys, except where a slip could take it past an approval
// or ahead of its turn. A cluster whose keys are nil goes last, and so do those of a selector that is not valid.
func Assign(waves []v1alpha1.Wave, clusters map[string]values.Map) Assignment {
	a := assigner{waves: waves, selectors: make([]*values.Selector, len(waves))}
	for i, wave := range waves {
		if selector, err := values.NewSelector(wave.Selector); err == nil {
			a.selectors[i] = &selector
		}
	}
	assigned := Assignment{Wave: make(map[string]int, len(clusters)), NearMisses: map[string]string{}}
	used := make([]bool, len(waves)+1)
	for name, keys := range clusters {
		wave, miss := a.waveOf(keys)
		if assigned.Wave[name], used[wave] = wave, true; miss != "" {
			assigned.NearMisses[name] = miss
		}
	}
	for i := range waves {
		if used[i] {
			continue
		}
		if assigned.Unmatched = append(assigned.Unmatched, i); a.isManual(i) {
			for _, name := range a.strays(i, assigned.Wave, clusters) {
				assigned.Wave[name] = i
			}
		}
	}
	return assigned
}

type assigner struct {
	waves     []v1alpha1.Wave
	selectors []*values.Selector
}

func (a assigner) isManual(wave int) bool { return isManual(a.waves, wave) }

func (a assigner) first(matches func(values.Selector, values.Map) bool, keys values.Map) int {
	for i, selector := range a.selectors {
		if selector != nil && keys != nil && matches(*selector, keys) {
			return i
		}
	}
	return len(a.waves)
}

// waveOf takes, of the wave that the keys name and the one that they nearly do, the manual one or else the later.
func (a assigner) waveOf(keys values.Map) (wave int, nearMiss string) {
	exact, near := a.first(values.Selector.Matches, keys), a.first(values.Selector.NearlyMatches, keys)
	earlier, later := min(exact, near), max(exact, near)
	if earlier == later {
		return exact, ""
	}
	if nearMiss = a.selectors[earlier].NearMiss(keys); a.isManual(earlier) && !a.isManual(later) {
		return earlier, nearMiss
	}
	return later, nearMiss
}

// strays returns the clusters that may be those of a manual wave which has none, and that would go ahead of it. Those
// that have fallen into a later wave wait for its approval anyway.
func (a assigner) strays(manual int, waveOf map[string]int, clusters map[string]values.Map) []string {
	if a.selectors[manual] == nil {
		return nil
	}
	var caught, shadowed []string
	for name, wave := range waveOf {
		if wave >= manual || a.isManual(wave) || !takesTheOthers(*a.selectors[wave], *a.selectors[manual]) {
			continue
		}
		if caught = append(caught, name); a.selectors[manual].Matches(clusters[name]) {
			shadowed = append(shadowed, name)
		}
	}
	if shadowed != nil {
		return shadowed
	}
	return caught
}

// takesTheOthers reports whether a selector takes in whatever has a wrong value for one of another's keys.
func takesTheOthers(selector, other values.Selector) bool {
	return len(selector) == 0 || slices.ContainsFunc(selector, func(r values.Requirement) bool {
		return r.Operator != metav1.LabelSelectorOpIn && slices.ContainsFunc(other, func(o values.Requirement) bool { return o.Key == r.Key })
	})
}
