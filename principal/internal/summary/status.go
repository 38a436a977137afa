package summary

import (
	"path"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/hubward/hubward/pkg/api/v1alpha1"
	"github.com/hubward/hubward/principal/internal/wanted"
	"github.com/hubward/hubward/principal/internal/waves"
)

// Filter narrows a status. Its zero value lets everything through.
type Filter struct {
	// Clusters and Apps are names or globs.
	Clusters, Apps, Projects, AppSets []string
	Selector                          labels.Selector
	// Visible says which clusters the person may see. It is nil if all.
	Visible func(cluster string) bool
	// WithApps lists each cluster's apps.
	WithApps bool
}

// Matches reports whether a name fits one of the globs, or there are none.
func Matches(patterns []string, name string) bool {
	return len(patterns) == 0 || slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := path.Match(pattern, name)
		return matched
	})
}

func (f *Filter) narrowsApps() bool { return len(f.Apps)+len(f.Projects)+len(f.AppSets) > 0 }

func (f *Filter) narrowsClusters() bool {
	return len(f.Clusters) > 0 || f.Selector != nil || f.Visible != nil
}

// Each calls visit for each cluster that passes the filter, in order of name.
func (f Fleet) Each(filter *Filter, visit func(*Cluster)) {
	choice := f.choose(filter)
	for _, name := range f.Names() {
		if !Matches(filter.Clusters, name) {
			continue
		}
		keys := f.Keys(name)
		if filter.Selector != nil && !filter.Selector.Matches(labels.Set(keys)) || filter.Visible != nil && !filter.Visible(name) {
			continue
		}
		if cluster := f.Cluster(name, choice); choice == nil || len(cluster.All) > 0 || cluster.obscured {
			cluster.Keys = keys
			visit(cluster)
		}
	}
}

// Status summarises the fleet.
func (f Fleet) Status(filter *Filter, now time.Time) *v1alpha1.FleetStatus {
	return f.status(filter, now, func(*Cluster) {})
}

// status lets visit read and trim each cluster before it is added.
func (f Fleet) status(filter *Filter, now time.Time, visit func(*Cluster)) *v1alpha1.FleetStatus {
	status := &v1alpha1.FleetStatus{
		Commit: f.State.Commit(), Refusal: f.State.Refusal(), AppStates: map[v1alpha1.AppState]int{},
		Clusters: []v1alpha1.ClusterSummary{},
	}
	if f.State.Evaluated() {
		status.EarlierCommits = f.State.Release.Commits[1:]
	}
	var said causes
	blank := f.blankFiles()
	narrowed, concerned := filter.narrowsApps() || filter.narrowsClusters(), map[*wanted.Rollout]bool{}
	f.Each(filter, func(cluster *Cluster) {
		blank.add(cluster)
		countConnection(&status.ClusterCounts, cluster.Connection)
		for i := range cluster.All {
			app := &cluster.All[i]
			status.AppStates[app.Verdict.State]++
			if app.Gate != nil && (app.Verdict.State == v1alpha1.AppFailed || app.Verdict.State == v1alpha1.AppDegraded) {
				status.FailingEarlier++
			}
			said.add(cluster.Name, app)
		}
		if narrowed {
			f.concerning(filter, cluster, concerned)
		}
		if filter.WithApps {
			cluster.Apps = cluster.Summaries()
		}
		visit(cluster)
		status.Clusters = append(status.Clusters, cluster.ClusterSummary)
	})
	status.Failures, status.Warnings, status.Unfinished = said.failures.groups(), said.warnings.groups(), said.unfinished.groups()
	status.Problems, status.ProblemCount = f.problems(filter, blank.warnings)
	status.Rollouts = f.Rollouts(func(r *wanted.Rollout) bool { return !narrowed || concerned[r] }, filter.Visible == nil, now)
	return status
}

// Rollouts describes the rollouts of some AppSets. A person who may not see every cluster gets counts and no names.
func (f Fleet) Rollouts(keep func(*wanted.Rollout) bool, nameClusters bool, now time.Time) []v1alpha1.RolloutStatus {
	statuses := []v1alpha1.RolloutStatus{}
	for _, rollout := range f.State.Rollouts {
		if !keep(rollout) {
			continue
		}
		status := waves.Status(f.State, rollout, f.Roster, now)
		if !nameClusters {
			status.Message, status.Failures, status.History = "", nil, nil
			status.NotBack, status.Unhealthy = nil, nil
			for i := range status.Waves {
				status.Waves[i].OfflineClusters = nil
			}
		}
		statuses = append(statuses, *status)
	}
	return statuses
}

func countConnection(counts *v1alpha1.ClusterCounts, connection v1alpha1.Connection) {
	counts.Total++
	switch connection {
	case v1alpha1.ConnectionConnected:
		counts.Connected++
	case v1alpha1.ConnectionDisconnected:
		counts.Disconnected++
	case v1alpha1.ConnectionNotJoined:
		counts.NotJoined++
	case v1alpha1.ConnectionRevoked:
		counts.Revoked++
	}
}
