package wanted

import (
	"cmp"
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

// Touches reports whether the rollout changes anything on a cluster. What is held may turn out to.
func (r *Rollout) Touches(cluster string) bool {
	current, _ := r.Current.Share(cluster)
	completed, known := r.Completed.Share(cluster)
	return !known || len(current.Holds) > 0 || current.since(completed, r.AppSet).Changed
}

// gate takes out of a target what has not been released to its cluster.
func (r *Rollout) gate(cluster *evaluate.Cluster, target *Target) {
	if !r.Progress.Active() {
		return
	}
	wave := r.Waves[r.WaveOf[cluster.Name]].Name
	serving := r.Progress.Serves(wave, cluster.Name)
	if serving == rollout.ServeCurrent {
		return
	}
	reason := fmt.Sprintf("the rollout of %s has not reached this cluster, in wave %s", r.AppSet, wave)
	if r.Progress.Phase == v1alpha1.RolloutAborted {
		reason = fmt.Sprintf("the rollout of %s was aborted", r.AppSet)
	}
	if target.Unreleased == nil {
		target.Unreleased = map[string]string{}
	}

	current, _ := r.Current.Share(cluster.Name)
	completed, known := r.Completed.Share(cluster.Name)
	if serving == rollout.ServeHold {
		completed, known = Share{}, false
	}
	apps := slices.DeleteFunc(slices.Clone(target.Apps), func(app *evaluate.App) bool { return app.AppSet == r.AppSet })
	for _, app := range completed.Apps {
		latest := findApp(cluster.Apps, app.Name)
		// An app that has moved to another AppSet is that one's to release.
		if latest != nil && latest.AppSet != r.AppSet || findApp(target.Apps, app.Name) != latest || namesApp(target.Holds, app.Name) {
			continue
		}
		apps = append(apps, app)
		if latest == nil || latest.Digest != app.Digest {
			target.Unreleased[app.Name] = reason
		}
	}
	slices.SortFunc(apps, func(a, b *evaluate.App) int { return cmp.Compare(a.Name, b.Name) })
	target.Apps = apps

	// An app that is new to the set may exist on the cluster already, or want another's objects.
	for _, app := range current.Apps {
		if findApp(apps, app.Name) == nil {
			target.Holds = append(target.Holds, event.Hold{App: app.Name, AppSet: r.AppSet, Reason: reason})
			target.Unreleased[app.Name] = reason
		}
	}
	if !known || len(completed.Holds) > 0 {
		target.Holds = append(target.Holds, event.Hold{AppSet: r.AppSet, Reason: reason})
	}
}

func namesApp(holds []event.Hold, app string) bool {
	return slices.ContainsFunc(holds, func(hold event.Hold) bool { return hold.App == app })
}
