package summary

import (
	"path"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/hubward/hubward/pkg/api/v1alpha1"
	"github.com/hubward/hubward/principal/internal/orders"
	"github.com/hubward/hubward/principal/internal/wanted"
)

// Filter narrows a status. Its zero value lets everything through.
type Filter struct {
	// Clusters and Apps are names or globs.
	Clusters, Apps, Projects, AppSets []string
	Selector                          labels.Selector
	// Visible says which clusters the person may see whole. It is nil if all.
	Visible func(cluster string) bool
	// Team, if set, is what they may see of the others.
	Team *Team
	// Source, if set, picks the apps that one repo concerns.
	Source *Source
	// MarkCluster and MarkRollouts, if set, note what the person may not act on.
	MarkCluster  func(*Cluster)
	MarkRollouts func([]v1alpha1.RolloutStatus)
	// MayResume, if set, says whether the person may end an order on a cluster.
	MayResume func(order *orders.Order, cluster string) bool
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

func (f *Filter) seesWhole(cluster string) bool { return f.Visible == nil || f.Visible(cluster) }

func (f *Filter) narrowsApps() bool {
	return len(f.Apps)+len(f.Projects)+len(f.AppSets) > 0 || f.Source != nil
}

func (f *Filter) narrowsClusters() bool {
	return len(f.Clusters) > 0 || f.Selector != nil || f.Visible != nil
}

// Each calls visit for each cluster that passes the filter, in order of name. It reports whether a hold may hide
// a chosen app on one that does not pass.
func (f Fleet) Each(filter *Filter, visit func(*Cluster)) (obscured bool) {
	ofWhole, ofPart := f.choose(filter, nil), f.choose(filter, filter.Team)
	for _, name := range f.Names() {
		whole := filter.seesWhole(name)
		if !Matches(filter.Clusters, name) || !whole && !filter.Team.reaches(name) {
			continue
		}
		keys, choice := f.Keys(name), ofWhole
		if filter.Selector != nil && !filter.Selector.Matches(labels.Set(keys)) {
			continue
		}
		if !whole {
			keys, choice = nil, ofPart
		}
		if cluster := f.Cluster(name, choice); choice == nil || cluster.isChosen() {
			cluster.Keys = keys
			visit(cluster)
		} else {
			obscured = obscured || cluster.hiding
		}
	}
	return obscured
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
	if status.Refusal != nil && f.isOnlyForTeam(filter) {
		status.Refusal = &v1alpha1.Refusal{Commit: status.Refusal.Commit, Reason: foreignRefusal, Withdrawn: status.Refusal.Withdrawn}
	}
	if f.State.Evaluated() {
		status.EarlierCommits = f.State.Release.Commits[1:]
	}
	var said causes
	blank, keys := f.blankFiles(), newKeyTrouble()
	narrowed := filter.narrowsApps() || filter.narrowsClusters()
	concerned := concern{whole: map[*wanted.Rollout]bool{}, partial: map[*wanted.Rollout]bool{}}
	status.Obscured = f.Each(filter, func(cluster *Cluster) {
		blank.add(cluster)
		keys.add(cluster)
		countConnection(&status.ClusterCounts, cluster.Connection)
		for i := range cluster.All {
			app := &cluster.All[i]
			status.AppStates[app.Verdict.State]++
			if (app.Gate != nil || app.Verdict.Held) && (app.Verdict.State == v1alpha1.AppFailed || app.Verdict.State == v1alpha1.AppDegraded) {
				status.FailingEarlier++
			}
			said.add(cluster.Name, app)
		}
		if narrowed {
			f.concerning(filter, cluster, concerned.of(cluster))
		}
		if filter.MarkCluster != nil {
			filter.MarkCluster(cluster)
		}
		if filter.WithApps {
			cluster.Apps = cluster.Summaries()
		}
		visit(cluster)
		status.Clusters = append(status.Clusters, cluster.ClusterSummary)
	})
	status.Failures, status.Warnings, status.Unfinished = said.failures.groups(), said.warnings.groups(), said.unfinished.groups()
	status.Orders = f.Orders(filter, now)
	status.MissingKeys, status.KeyProblems = keys.groups()
	status.Problems, status.ProblemCount = f.problems(filter, blank.warnings)
	if status.Rollouts = f.rolloutsFor(filter, concerned, now); filter.MarkRollouts != nil {
		filter.MarkRollouts(status.Rollouts)
	}
	return status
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
