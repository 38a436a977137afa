package rollout

import (
	"maps"
	"slices"

	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// NoteMoves keeps with a manual wave each cluster that has left it for one that is not, as a slip in a key would have it.
// The maps give each cluster's index, in the earlier waves and in p.Spec's.
func (p *Progress) NoteMoves(earlier v1alpha1.Rollout, was, is map[string]int) {
	strayed := maps.Clone(p.Strayed)
	for cluster, wave := range was {
		if now, listed := is[cluster]; !isManual(earlier.Waves, wave) || listed && isManual(p.Spec.Waves, now) {
			continue
		}
		if strayed == nil {
			strayed = map[string]string{}
		}
		strayed[cluster] = earlier.Waves[wave].Name
	}
	p.Strayed = without(strayed, func(cluster, wave string) bool {
		now, listed := is[cluster]
		return listed && isManual(p.Spec.Waves, now) || !isManual(p.Spec.Waves, p.indexOf(wave))
	})
}

// releaseStrays lets go of the clusters whose waves a person has let through.
func (p *Progress) releaseStrays() {
	p.Strayed = without(p.Strayed, func(_, name string) bool {
		wave := p.wave(name)
		return wave != nil && (wave.Approved || wave.Forced)
	})
}

func (p *Progress) indexOf(name string) int {
	return slices.IndexFunc(p.Spec.Waves, func(wave v1alpha1.Wave) bool { return wave.Name == name })
}

func isManual(waves []v1alpha1.Wave, index int) bool {
	return index >= 0 && index < len(waves) && waves[index].Approval == v1alpha1.WaveApprovalManual
}

// without leaves its argument as it is, since releases share it.
func without(strayed map[string]string, drop func(cluster, wave string) bool) map[string]string {
	strayed = maps.Clone(strayed)
	if maps.DeleteFunc(strayed, drop); len(strayed) == 0 {
		return nil
	}
	return strayed
}
