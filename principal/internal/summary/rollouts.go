package summary

import (
	"slices"
	"time"

	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
	"github.com/hubward/hubward/principal/internal/wanted"
	"github.com/hubward/hubward/principal/internal/waves"
)

// Rollouts describes the rollouts of some AppSets, to one who may see the whole fleet.
func (f Fleet) Rollouts(keep func(*wanted.Rollout) bool, now time.Time) []v1alpha1.RolloutStatus {
	statuses := []v1alpha1.RolloutStatus{}
	for _, rollout := range f.State.Rollouts {
		if keep(rollout) {
			statuses = append(statuses, *waves.Status(f.State, rollout, f.Roster, now))
		}
	}
	return statuses
}

// concern is the rollouts that have to do with the apps in a status.
type concern struct {
	// whole are those of clusters that the person sees whole, and partial those of a team's apps on the others.
	whole, partial map[*wanted.Rollout]bool
}

func (c concern) of(cluster *Cluster) map[*wanted.Rollout]bool {
	if cluster.screen != nil {
		return c.partial
	}
	return c.whole
}

func (f Fleet) rolloutsFor(filter *Filter, concerned concern, now time.Time) []v1alpha1.RolloutStatus {
	narrowed := filter.narrowsApps() || filter.narrowsClusters()
	statuses := f.Rollouts(func(r *wanted.Rollout) bool { return !narrowed || concerned.whole[r] || concerned.partial[r] }, now)
	if filter.Visible == nil {
		return statuses
	}
	shown := statuses[:0]
	for _, status := range statuses {
		if rollout := f.State.Rollout(status.AppSet); f.trimRollout(&status, rollout, filter.Team, concerned.whole[rollout]) {
			shown = append(shown, status)
		}
	}
	return shown
}

// RolloutFor describes a rollout to one who has steered it. The team is nil unless they did so by its projects.
func (f Fleet) RolloutFor(team *Team, rollout *wanted.Rollout, now time.Time) *v1alpha1.RolloutStatus {
	status := waves.Status(f.State, rollout, f.Roster, now)
	if team != nil {
		f.trimRollout(status, rollout, team, false)
	}
	return status
}

// trimRollout is for a person who may not see every cluster. They get counts and no names, unless all the apps are their
// team's; and a team that shares an AppSet gets no counts either. It reports whether they see the rollout at all.
func (f Fleet) trimRollout(status *v1alpha1.RolloutStatus, rollout *wanted.Rollout, team *Team, onWholeCluster bool) bool {
	var projects []string
	if team != nil {
		projects = f.Steerers(rollout)
	}
	isOwn := team != nil && team.hasAll(projects)
	// What the waves said earlier may have been about a hold that was not the team's.
	status.History = slices.DeleteFunc(slices.Clone(status.History), func(step v1alpha1.RolloutEvent) bool { return step.By == "" })
	if isOwn && team.Reaches == nil && !f.isHeldFromOutside(rollout, team) {
		screenRollout(status, f.fleetScreen(team))
		return true
	}
	status.Message, status.Failures, status.History = "", nil, nil
	status.NotBack, status.Unhealthy, status.Checks = nil, nil, nil
	rewordRollbacks(status, func(string) string { return "" })
	for i := range status.Waves {
		status.Waves[i].OfflineClusters = nil
	}
	if !isOwn && !onWholeCluster {
		status.Waves, status.NotBackCount, status.UnhealthyCount, status.Returning = nil, 0, 0, 0
	}
	return onWholeCluster || team != nil && team.hasAny(projects...)
}

// isHeldFromOutside reports whether the waves count clusters, and give reasons, for a hold that is not the team's.
func (f Fleet) isHeldFromOutside(rollout *wanted.Rollout, team *Team) bool {
	for name := range f.State.Result.Clusters {
		share, _ := rollout.Current.Share(name)
		if slices.ContainsFunc(share.Holds, func(hold event.Hold) bool { return !team.Projects[f.projectOfHold(hold)] }) {
			return true
		}
	}
	return false
}

func screenRollout(status *v1alpha1.RolloutStatus, screen *screen) {
	status.Message = screen.text(status.Message)
	rewordRollbacks(status, screen.text)
	status.Checks = slices.Clone(status.Checks)
	for i, check := range status.Checks {
		status.Checks[i].Message = screen.text(check.Message)
	}
	for _, failures := range []*[]v1alpha1.ClusterFailure{&status.Failures, &status.NotBack, &status.Unhealthy} {
		*failures = slices.Clone(*failures)
		for i, failure := range *failures {
			(*failures)[i].Message = screen.text(failure.Message)
		}
	}
}

// rewordRollbacks replaces the causes of a status's rollbacks, which it shares with the release.
func rewordRollbacks(status *v1alpha1.RolloutStatus, reword func(string) string) {
	if status.Rollback != nil {
		status.Rollback = new(*status.Rollback)
		status.Rollback.Cause = reword(status.Rollback.Cause)
	}
	status.EarlierRollbacks = slices.Clone(status.EarlierRollbacks)
	for i, rollback := range status.EarlierRollbacks {
		status.EarlierRollbacks[i].Cause = reword(rollback.Cause)
	}
}
