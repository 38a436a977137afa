package evaluate

import "github.com/hubward/hubward/pkg/api/v1alpha1"

func (r *round) assignWaves(o *setOutcome) {
	if o.set.Rollout.ByApps {
		r.assignByApps(o)
		return
	}
	var warnings []v1alpha1.Problem
	// A team's selectors see only its own clusters.
	o.waves, warnings = o.set.Rollout.Assign(r.env.Clusters)
	r.placeRest(o)
	o.warn(warnings...)
}

// assignByApps puts each cluster in the last wave that one of its apps asks for, so that no app goes early.
func (r *round) assignByApps(o *setOutcome) {
	waves := o.set.Rollout.Spec.Waves
	o.waves = make(map[string]int, len(r.clusters))
	warned := false
	for _, one := range o.placed {
		wave := one.converted.wave
		if wave == len(waves) {
			continue // It is in no wave, and must not hold back those that are.
		}
		if other, seen := o.waves[one.cluster]; seen && other != wave && !warned {
			warned = true
			o.warn(o.set.Node.Warningf(
				"cluster %s has apps in %s and in %s; a rollout moves whole clusters, so they all go with the later",
				one.cluster, waves[min(wave, other)].Name, waves[max(wave, other)].Name))
		}
		o.waves[one.cluster] = max(wave, o.waves[one.cluster])
	}
	r.placeRest(o)
}

// placeRest puts the clusters that have no wave yet past the last.
func (r *round) placeRest(o *setOutcome) {
	for name := range r.clusters {
		if _, assigned := o.waves[name]; !assigned {
			o.waves[name] = len(o.set.Rollout.Spec.Waves)
		}
	}
}
