package history

import (
	"slices"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/hubward/hubward/pkg/api/v1alpha1"
	"github.com/hubward/hubward/principal/internal/summary"
)

// Query is what a person asks for. Its filter has been narrowed to what they may see.
type Query struct {
	Fleet  summary.Fleet
	Filter *summary.Filter
	// Since may be zero.
	Since time.Time
}

// sight decides what one query shows.
type sight struct {
	*summary.Filter
	fleet summary.Fleet
	since time.Time
	// census takes a pass over the fleet, which only an entry that lacks names calls for.
	census func() *census
	screen func(string) string
	picked map[string]bool
	// onlyTeam says that the person sees no cluster whole, and so is not even told of other projects' entries in a count.
	onlyTeam bool
	// unmatched counts the entries that may have been asked for, and whose names were not all kept.
	unmatched int
}

// census is the chosen apps as they are now.
type census struct {
	clusters, apps map[string]bool
	// bySet is by AppSet.
	bySet map[string][]placement
}

type placement struct{ cluster, app string }

func newSight(query Query) *sight {
	v := &sight{Filter: query.Filter, fleet: query.Fleet, since: query.Since, picked: map[string]bool{}}
	v.census, v.screen = sync.OnceValue(v.takeCensus), query.Fleet.ScreenFor(query.Filter.Team)
	v.onlyTeam = v.Visible != nil && !slices.ContainsFunc(v.fleet.Names(), v.Visible)
	return v
}

func (v *sight) takeCensus() *census {
	c := &census{clusters: map[string]bool{}, apps: map[string]bool{}, bySet: map[string][]placement{}}
	note := func(cluster, app, appSet, project string) {
		if summary.Matches(v.Apps, app) && summary.Matches(v.AppSets, appSet) && summary.Matches(v.Projects, project) && v.sees(cluster, v.owns(project)) {
			c.clusters[cluster], c.apps[app], c.bySet[appSet] = true, true, append(c.bySet[appSet], placement{cluster, app})
		}
	}
	for _, name := range v.fleet.Names() {
		if v.picks(name) {
			for _, target := range v.fleet.State.Targets(name, nil).Named() {
				note(name, target.Name, target.AppSet, target.Project)
			}
		}
	}
	return c
}

func (v *sight) narrowsClusters() bool {
	return len(v.Clusters) > 0 || v.Selector != nil || v.Visible != nil
}

func (v *sight) narrowsApps() bool { return len(v.Apps)+len(v.Projects)+len(v.AppSets) > 0 }

func (v *sight) picks(cluster string) bool {
	picked, known := v.picked[cluster]
	if !known {
		picked = summary.Matches(v.Clusters, cluster) && (v.Selector == nil || v.Selector.Matches(labels.Set(v.fleet.Keys(cluster))))
		v.picked[cluster] = picked
	}
	return picked
}

func (v *sight) seesWhole(cluster string) bool { return v.Visible == nil || v.Visible(cluster) }

// owns reports whether there are projects, and the person's team has each.
func (v *sight) owns(projects ...string) bool {
	return v.Team != nil && len(projects) > 0 && !slices.ContainsFunc(projects, func(project string) bool { return !v.Team.Projects[project] })
}

// sees reports whether the person may see something on a cluster, which may be their team's own.
func (v *sight) sees(cluster string, own bool) bool {
	return v.seesWhole(cluster) || own && (v.Team.Reaches == nil || v.Team.Reaches(cluster))
}

// names are those of a list that a query keeps.
type names struct {
	some  []string
	count int
	// unsure says that it may keep some of those that were only counted.
	unsure bool
}

// narrow takes a nil keep for one that keeps all.
func narrow(known []string, count int, keep func(string) bool) names {
	if keep == nil {
		return names{some: known, count: count}
	}
	kept := names{unsure: count > len(known)}
	for _, name := range known {
		if keep(name) {
			kept.some, kept.count = append(kept.some, name), kept.count+1
		}
	}
	return kept
}

func (v *sight) keepsCluster(own bool) func(string) bool {
	if !v.narrowsClusters() {
		return nil
	}
	return func(cluster string) bool { return v.picks(cluster) && v.sees(cluster, own) }
}

func (v *sight) keepsApp() func(string) bool {
	if len(v.Apps) == 0 {
		return nil
	}
	return func(app string) bool { return summary.Matches(v.Apps, app) }
}

// found reports whether something is left of each list, and counts an entry of which that cannot be told.
func (v *sight) found(lists ...names) bool {
	if slices.ContainsFunc(lists, func(list names) bool { return list.count == 0 && !list.unsure }) {
		return false
	} else if slices.ContainsFunc(lists, func(list names) bool { return list.count == 0 }) {
		v.unmatched++
		return false
	}
	return true
}

// entry returns what the query shows of a recorded entry, or nil.
func (v *sight) entry(e *Entry) *v1alpha1.HistoryEntry {
	shown := &v1alpha1.HistoryEntry{
		At: metav1.NewTime(e.At), Kind: e.Kind, Action: e.Action, By: e.By, Reason: e.Reason, Message: e.Message,
		Commit: e.Commit, AppSet: e.AppSet, Projects: e.Projects,
	}
	if e.Objects != nil {
		shown.Message = e.Objects.describe(e.Action)
	}
	var keeps bool
	switch {
	case e.At.Before(v.since):
	case e.AppCount == 0 && e.AppSet == "":
		keeps = v.ofClusters(e, shown)
	case len(v.Projects) > 0 && !slices.ContainsFunc(e.Projects, func(project string) bool { return summary.Matches(v.Projects, project) }):
	case e.ClusterCount == 0:
		keeps = v.ofSet(e, shown)
	default:
		keeps = v.ofApps(e, shown)
	}
	if !keeps {
		return nil
	}
	if v.Team != nil && (len(shown.Clusters) == 0 || slices.ContainsFunc(shown.Clusters, func(cluster string) bool { return !v.seesWhole(cluster) })) {
		shown.Message = v.screen(shown.Message)
	}
	return shown
}

// ofClusters is for an entry about the hub itself, about whole clusters, or about objects that no app has.
func (v *sight) ofClusters(e *Entry, shown *v1alpha1.HistoryEntry) bool {
	if e.ClusterCount == 0 {
		return !v.narrowsClusters() && !v.narrowsApps()
	}
	keep := v.keepsCluster(false)
	switch concernsApps := e.Kind != v1alpha1.EntryWrite; {
	case v.narrowsApps() && !concernsApps:
		return false
	case v.narrowsApps():
		keep = func(cluster string) bool { return v.census().clusters[cluster] }
	case v.Team != nil && concernsApps:
		keep = func(cluster string) bool {
			return v.picks(cluster) && v.seesWhole(cluster) || v.census().clusters[cluster]
		}
	}
	clusters := narrow(e.Clusters, e.ClusterCount, keep)
	shown.Clusters, shown.ClusterCount = first(clusters.some, shownNames), clusters.count
	if v.Visible != nil {
		shown.Projects = nil
	}
	return v.found(clusters)
}

// ofSet is for an entry about a rollout, which concerns whatever apps its AppSet has.
func (v *sight) ofSet(e *Entry, shown *v1alpha1.HistoryEntry) bool {
	if v.Visible != nil {
		if e.Brief != "" {
			shown.Message = e.Brief
		}
		if !v.owns(e.Projects...) {
			// The rollout's last commit may have been for other clusters, or another project's apps.
			shown.Commit, shown.Projects, shown.Reason = nil, nil, ""
		}
	}
	if len(v.Apps)+len(v.Clusters) == 0 && v.Selector == nil && (v.Visible == nil || v.owns(e.Projects...) && v.Team.Reaches == nil) {
		return summary.Matches(v.AppSets, e.AppSet)
	}
	return e.AppSet != "" && len(v.census().bySet[e.AppSet]) > 0
}

func (v *sight) ofApps(e *Entry, shown *v1alpha1.HistoryEntry) bool {
	keepsApp := v.keepsApp()
	if len(v.AppSets) > 0 && e.AppSet == "" {
		keepsApp = func(app string) bool { return v.census().apps[app] }
	} else if !summary.Matches(v.AppSets, e.AppSet) {
		return false
	}
	own := v.owns(e.Projects...)
	if v.onlyTeam && !own {
		return false
	}
	apps, clusters := narrow(e.Apps, e.AppCount, keepsApp), narrow(e.Clusters, e.ClusterCount, v.keepsCluster(own))
	shown.Apps, shown.AppCount = first(apps.some, shownNames), apps.count
	shown.Clusters, shown.ClusterCount = first(clusters.some, shownNames), clusters.count
	if e.AppCount == 0 {
		return v.found(clusters) && (keepsApp == nil || len(v.census().bySet[e.AppSet]) > 0)
	}
	return v.found(apps, clusters)
}
