package liveplan

import (
	"slices"

	"github.com/hubward/hubward/pkg/api/v1alpha1"
	"github.com/hubward/hubward/principal/internal/ledger"
)

// guardedSets returns, by cluster, the AppSets that would lose too many apps across the fleet. It counts as the leader
// does, but from this replica's reports.
func (r *run) guardedSets() map[string][]string {
	removed, goneSets := r.removals()
	if len(removed) == 0 {
		return nil
	}
	counts, _ := ledger.Decode(nil) // No content cannot be damaged.
	for _, cluster := range r.fleet.Names() {
		counts.Record(cluster, r.applied(cluster))
		targets := r.fleet.State.Eventual(cluster, nil)
		counts.Recount(cluster, func(app, appSet string) ledger.Fate {
			switch target := targets.Of(app, appSet); {
			case removed[cluster][app]:
				return ledger.Goes
			case target.Wanted != nil || slices.ContainsFunc(r.clusters[cluster], func(e *entry) bool { return e.App == app }):
				return ledger.Stays
			case target.Removed():
				return ledger.Goes
			}
			return ledger.Unknown
		})
	}
	rule := r.fleet.State.Result.Guard
	if r.guard != nil && r.caller.Team == nil {
		rule = *r.guard
	}
	stands := func(appSet string) bool {
		set := r.fleet.State.Result.AppSets[appSet]
		return !goneSets[appSet] && (set == nil || !set.PullRequests)
	}
	return counts.Guarded(rule, stands, r.fleet.State.Release.Guarded)
}

// removals returns, by cluster, the apps that go and that the caller may remove, and the AppSets that go with them.
func (r *run) removals() (removed map[string]map[string]bool, goneSets map[string]bool) {
	removed, goneSets = map[string]map[string]bool{}, map[string]bool{}
	for cluster, entries := range r.clusters {
		if !r.caller.May(cluster) || !r.fleet.Has(cluster) || !slices.ContainsFunc(entries, func(e *entry) bool { return e.Remove }) {
			continue
		}
		present := r.fleet.Cluster(cluster, nil)
		removed[cluster] = map[string]bool{}
		for _, entry := range entries {
			if app := present.App(entry.App); entry.Remove && app != nil && r.mayTouch(app) {
				removed[cluster][entry.App], goneSets[app.AppSet] = true, entry.AppSetGoes
			}
		}
	}
	return removed, goneSets
}

// applied takes a cluster that has joined, and has not reported to this replica, to have what it should.
func (r *run) applied(cluster string) (apps []v1alpha1.AppStatus) {
	report, wanted := r.fleet.Roster.Get(cluster), r.fleet.State.Cluster(cluster)
	if report.KnowsItsApps() || wanted == nil || r.fleet.Roster.Connection(cluster) == v1alpha1.ConnectionNotJoined {
		return report.Apps()
	}
	for _, app := range wanted.Apps {
		set := r.fleet.State.Result.AppSets[app.AppSet]
		apps = append(apps, v1alpha1.AppStatus{Name: app.Name, AppSet: app.AppSet, Ephemeral: set != nil && set.Ephemeral, Objects: 1})
	}
	return apps
}
