// Package waves works out how each cluster stands with a rollout, from what its agent reports.
package waves

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/hubward/hubward/internal/evaluate"
	"github.com/hubward/hubward/internal/evaluate/rollout"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
	"github.com/hubward/hubward/principal/internal/fleet"
	"github.com/hubward/hubward/principal/internal/wanted"
)

// Observe returns a rollout's waves with their members.
func Observe(result *evaluate.Result, r *wanted.Rollout, roster *fleet.Roster, now time.Time) []rollout.Wave {
	waves := make([]rollout.Wave, len(r.Waves))
	for i, wave := range r.Waves {
		waves[i].Wave = wave
	}
	for _, name := range slices.Sorted(maps.Keys(result.Clusters)) {
		report := roster.Get(name)
		current, _ := r.Current.Share(name)
		completed, _ := r.Completed.Share(name)
		leftover := leftoverApp(result.Clusters[name], r.AppSet, report)
		if len(current.Apps)+len(current.Holds)+len(completed.Apps) == 0 && leftover == nil {
			continue
		}

		member := rollout.Member{Name: name, Touched: r.Touches(name), Obscured: len(current.Holds) > 0}
		member.State, member.Reason = judge(current, leftover, report)
		if connection := roster.Connection(name); connection != v1alpha1.ConnectionConnected {
			switch {
			case roster.Reconnecting(name, now):
				member.State, member.Reason = rollout.Reconnecting, "its agent is reconnecting"
			case member.State == rollout.Failed:
			case member.State == rollout.Updating && member.Touched && received(current, report):
				// The change itself may be what cut the cluster off.
				member.State, member.Reason = rollout.Failed, "its agent was lost while taking the change"
			default:
				member.State, member.Reason = rollout.Offline, "it is offline"
			}
		} else if report != nil && report.Status == nil && now.Sub(report.Since) >= roster.Grace {
			// An agent that never reports must not put off the wave's timeout for ever.
			member.State = rollout.Updating
		}
		wave := &waves[r.WaveOf[name]]
		wave.Members = append(wave.Members, member)
	}
	return waves
}

// Status describes a rollout as it stands.
func Status(state *wanted.State, r *wanted.Rollout, roster *fleet.Roster, now time.Time) *v1alpha1.RolloutStatus {
	return r.Progress.Status(r.AppSet, Observe(state.Result, r, roster, now))
}

// judge believes only what is reported of exactly the current content, so old health never counts.
func judge(current wanted.Share, leftover *v1alpha1.AppStatus, report *fleet.Report) (rollout.State, string) {
	if report == nil || report.Status == nil {
		return rollout.Reconnecting, "its agent has not reported yet"
	}
	var awaited string
	for _, app := range current.Apps {
		switch status := report.App(app.Name); {
		case status == nil || !app.Digest.Is(status.Received):
			awaited = cmp.Or(awaited, app.Name+" has not been received")
		case status.Sync == v1alpha1.SyncFailed:
			return rollout.Failed, fmt.Sprintf("%s: %s", app.Name, status.Message)
		case status.Applied != status.Received || status.Sync != v1alpha1.SyncApplied && status.Sync != v1alpha1.SyncDrifted && status.Sync != v1alpha1.SyncHeld:
			awaited = cmp.Or(awaited, fmt.Sprintf("%s: %s", app.Name, cmp.Or(status.Message, "being applied")))
		case status.Health == v1alpha1.HealthDegraded:
			return rollout.Failed, fmt.Sprintf("%s: %s", app.Name, status.HealthMessage)
		case status.Health != v1alpha1.HealthHealthy:
			awaited = cmp.Or(awaited, fmt.Sprintf("%s: %s", app.Name, cmp.Or(status.HealthMessage, "not healthy yet")))
		}
	}
	switch {
	case len(current.Holds) > 0:
		return rollout.Held, current.Holds[0].Reason
	case awaited != "":
		return rollout.Updating, awaited
	case leftover != nil:
		return rollout.Updating, fmt.Sprintf("%s: %s", leftover.Name, cmp.Or(leftover.Message, "not removed yet"))
	default:
		return rollout.Healthy, ""
	}
}

// leftoverApp returns an app of the set that the cluster still has and should not.
func leftoverApp(cluster *evaluate.Cluster, appSet string, report *fleet.Report) *v1alpha1.AppStatus {
	latest := wanted.Target{Apps: cluster.Apps}
	apps := report.Apps()
	for i := range apps {
		if apps[i].AppSet == appSet && latest.App(apps[i].Name) == nil {
			return &apps[i]
		}
	}
	return nil
}

func received(current wanted.Share, report *fleet.Report) bool {
	for _, app := range current.Apps {
		if status := report.App(app.Name); status == nil || !app.Digest.Is(status.Received) {
			return false
		}
	}
	return len(current.Apps) > 0
}
