package wanted

import (
	"fmt"
	"slices"

	"github.com/hubward/hubward/internal/evaluate"
	"github.com/hubward/hubward/internal/evaluate/rollout"
	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// Rollout is a rollout's progress with the content that it is about.
type Rollout struct {
	AppSet   string
	Progress *rollout.Progress
	// Waves is rollout.Waves of the progress's spec, and WaveOf gives each cluster's index in it.
	Waves  []v1alpha1.Wave
	WaveOf map[string]int
	// Current is from the latest evaluation. Completed is nil when it is not needed, or cannot be rebuilt.
	Current, Completed *Content
}

// GoesBy reports whether the AppSet has a name, or had it when some cluster last got its apps.
func (r *Rollout) GoesBy(appSet string) bool {
	return appSet == r.AppSet || slices.Contains(r.Progress.FormerNames, appSet)
}

// Touches reports whether the rollout changes anything on a cluster. What is held may turn out to.
func (r *Rollout) Touches(cluster string) bool {
	current, _ := r.Current.Share(cluster)
	completed, known := r.Completed.Share(cluster)
	return !known || r.Completed.Altered || len(current.Holds) > 0 || current.since(completed, r.AppSet).Changed
}

// Alters reports whether the rollout changes one app on a cluster, or may turn out to.
func (r *Rollout) Alters(cluster, app string) bool {
	current, _ := r.Current.Share(cluster)
	completed, known := r.Completed.Share(cluster)
	before, after := completed.App(app), current.App(app)
	return !known || r.Completed.Altered || before == nil || after == nil || !sameApp(before, after)
}

// Lacked reports whether the content that last completed is known to have had no such app on a cluster.
func (r *Rollout) Lacked(cluster, app string) bool {
	completed, known := r.Completed.Share(cluster)
	return known && completed.App(app) == nil
}

// Withdraws reports whether an abort takes away one of the set's apps, which came with the change. The rollout may be nil.
func (r *Rollout) Withdraws(cluster, app string) bool {
	if r == nil || !r.Progress.Withdraws(cluster) {
		return false
	}
	completed, known := r.Completed.Share(cluster)
	return known && !r.Completed.Altered && len(completed.Holds) == 0 && completed.App(app) == nil
}

// gate shuts, on a cluster that the rollout has not reached, every app that the set wants or had: so also one
// that has moved to another set. It returns the holds on apps that the hub cannot name.
func (r *Rollout) gate(cluster string, t *Targets) (broad []event.Hold) {
	if !r.Progress.Active() {
		return nil
	}
	wave := r.Waves[r.WaveOf[cluster]].Name
	serving := r.Progress.Serves(wave, cluster)
	if serving == rollout.ServeCurrent {
		return nil
	}
	reason := fmt.Sprintf("the rollout of %s has not reached this cluster, in wave %s", r.AppSet, wave)
	if r.Progress.Phase == v1alpha1.RolloutAborted {
		reason = fmt.Sprintf("the rollout of %s was aborted", r.AppSet)
	}

	current, _ := r.Current.Share(cluster)
	completed, known := r.Completed.Share(cluster)
	known = known && serving == rollout.ServeCompleted && !r.Completed.Altered
	for _, app := range slices.Concat(completed.Apps, current.Apps) {
		// An app that is new to the set has no earlier content, but may be on the cluster already.
		var earlier *evaluate.App
		if known {
			earlier = findApp(completed.Apps, app.Name)
		}
		target := t.Of(app.Name, r.AppSet)
		if target.Wanted == nil {
			target.Project = app.Project
		}
		shut := target.shut(event.HoldRollout, reason, earlier)
		if shut.Gate != target.Gate {
			shut.KeptBy, shut.Withdrawn = r, target.Gate == nil && known && r.Withdraws(cluster, app.Name)
		}
		t.put(shut)
	}
	if !known || len(completed.Holds) > 0 {
		for _, name := range append([]string{r.AppSet}, r.Progress.FormerNames...) {
			broad = append(broad, event.Hold{AppSet: name, Kind: event.HoldRollout, Permit: wantsNothing, Reason: reason})
		}
	}
	return broad
}
