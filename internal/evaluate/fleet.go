package evaluate

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/evaluate/controlrepo"
	"github.com/hubward/hubward/internal/evaluate/generator"
	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// fleet gathers the outcomes of the AppSets into a result.
type fleet struct {
	result   *Result
	opts     Options
	problems problemList
	placed   map[string][]placement
	// broken are the clusters whose entries have errors.
	broken map[string]bool
	// strays hold standalone Apps whose cluster is unknown, wherever no app has their name.
	strays []event.Hold
	// suggestions counts the searches for a near name.
	suggestions int

	// teams are in the order of their files.
	teams       []*team
	teamsByName map[string]*team
	// platformUnknown says that one of the platform's files cannot be read.
	platformUnknown bool
	// teamHolds have yet to be given to their clusters. missing are those on apps that only the tenure knows.
	teamHolds, missing map[string][]event.Hold
	// tenure is from the last evaluation, and past has its apps by cluster and name.
	tenure *tenure
	past   map[string]map[string]owned
	// setOwners are by AppSet, and given has each cluster's apps. Both are for the next tenure.
	setOwners map[string]*string
	given     map[string][]owned
}

func newFleet(commit string, opts Options) *fleet {
	result := &Result{Commit: commit, Clusters: map[string]*Cluster{}, AppSets: map[string]*AppSet{}, Guard: controlrepo.DefaultGuard(), Reads: newReads(commit, opts.ControlURLs)}
	return &fleet{
		result: result, opts: opts, placed: map[string][]placement{}, broken: map[string]bool{}, teamsByName: map[string]*team{}, tenure: new(tenure),
		teamHolds: map[string][]event.Hold{}, missing: map[string][]event.Hold{}, setOwners: map[string]*string{}, given: map[string][]owned{},
	}
}

// holdEverything holds every app that a snapshot lacks. An error that is no problem is an input that is on its way.
func (f *fleet) holdEverything(err error) {
	hold := event.Hold{Kind: event.HoldPending, Reason: waitingReason}
	if problem, isProblem := errors.AsType[v1alpha1.Problem](err); isProblem {
		f.problems.add(problem)
		hold = event.Hold{Kind: event.HoldError, Reason: limit.Clip(problem.Error(), limit.MessageBytes)}
	}
	f.holdEverywhere(hold)
}

func (f *fleet) holdEverywhere(hold event.Hold) {
	// Two documents may have one name, or none, and each its own permit.
	subsumes := func(other event.Hold) bool {
		return other.AppSet == hold.AppSet && (other.Permit == nil || reflect.DeepEqual(other.Permit, hold.Permit))
	}
	if hold.App != "" {
		f.strays = append(f.strays, hold)
	} else if !slices.ContainsFunc(f.result.Holds, subsumes) {
		f.result.Holds = append(f.result.Holds, hold)
	}
}

func (f *fleet) addClusters(clusterMap *controlrepo.ClusterMap) {
	for name, cluster := range clusterMap.Clusters {
		f.result.Clusters[name] = &Cluster{Name: name, Keys: cluster.Keys}
		f.broken[name] = cluster.Err != nil
	}
	for _, problem := range clusterMap.Problems {
		if cluster := f.result.Clusters[problem.Cluster]; f.broken[problem.Cluster] {
			cluster.Holds = []event.Hold{{Kind: event.HoldError, Reason: limit.Clip(problem.Error(), limit.MessageBytes)}}
		}
		if problem.Cluster == "" || f.opts.wantsCluster(problem.Cluster) {
			f.problems.add(problem)
		}
	}
}

func (f *fleet) add(o *setOutcome) {
	if set := o.set; set.Name != "" {
		described := &AppSet{Name: set.Name, Project: o.project(), File: set.Node.File, Line: set.Node.Line, Ephemeral: set.Ephemeral, Empty: len(o.placed) == 0, Wave: o.waves}
		described.AnyProject = projectOfSet(set) == ""
		described.PullRequests = slices.ContainsFunc(set.Generators, (*generator.Generator).ListsPullRequests)
		if set.Rollout != nil {
			described.Rollout = set.Rollout.Spec
		}
		f.result.AppSets[set.Name], f.setOwners[set.Name] = described, new(ownerOf(set))
	}
	f.result.PullRequests = append(f.result.PullRequests, o.pulls...)
	f.problems.merge(&o.problems)
	f.result.doubts.merge(&o.doubts)
	for _, placed := range o.placed {
		f.placed[placed.cluster] = append(f.placed[placed.cluster], placed)
	}
	if t := f.teamOf(o.set); t != nil {
		f.addForTeam(t, o)
		return
	}
	for name, holds := range o.holds.byCluster {
		if name == "" {
			for _, hold := range holds {
				f.holdEverywhere(hold)
			}
		} else if cluster := f.result.Clusters[name]; !f.broken[name] {
			cluster.Holds = append(cluster.Holds, holds...)
		}
	}
}

func (f *fleet) finish() *Result {
	for _, name := range slices.Sorted(maps.Keys(f.result.Clusters)) {
		if !f.broken[name] {
			f.finishCluster(f.result.Clusters[name], f.placed[name])
		}
	}
	f.result.found = f.problems
	f.result.maskKeys()
	if f.result.Problems = f.result.found.finish(); len(f.opts.Clusters)+len(f.opts.Apps)+len(f.opts.Projects) > 0 {
		f.result.Problems = f.result.ProblemsWhere(func(v1alpha1.Problem) bool { return true })
	}
	return f.result
}

func (f *fleet) finishCluster(cluster *Cluster, placed []placement) {
	if len(f.teams) > 0 {
		placed = f.settleAppNames(cluster, placed)
	}
	if placed = f.dropUsurpers(cluster, placed); len(placed) > limit.AppsPerCluster {
		placed = f.refuseLargest(cluster, f.refuseNewcomers(cluster, placed))
	}
	slices.SortStableFunc(placed, func(a, b placement) int { return strings.Compare(a.app.Name, b.app.Name) })
	placed = shareApps(placed)
	for i := 1; i < len(placed); i++ {
		if other := placed[i-1]; other.app.Name == placed[i].app.Name {
			f.refuse(cluster, placed[i], nameField, fmt.Sprintf("duplicate app %q on cluster %s: both %s and %s give it",
				other.app.Name, cluster.Name, other.describe(), placed[i].describe()))
		}
	}
	for _, stray := range f.strays {
		if _, present := findPlacement(placed, stray.App); !present {
			cluster.Holds = append(cluster.Holds, stray)
		}
	}
	if len(f.opts.AppSets) == 0 {
		f.checkDependencies(cluster, placed)
	}
	held := heldApps(cluster)
	cluster.Apps = make([]*App, 0, len(placed))
	for _, one := range placed {
		hold, isHeld := held[one.app.Name]
		if isHeld {
			f.result.Reads.add(Reader{Cluster: cluster.Name, App: one.app.Name}, one.app.Reads.all()...)
		}
		switch {
		case !isHeld:
			if cluster.Apps = append(cluster.Apps, one.app); len(f.teams) > 0 {
				f.given[cluster.Name] = append(f.given[cluster.Name], owned{childName{one.app.Name, one.app.AppSet}, ownerOf(one.set)})
			}
		case hold.Permit != nil && (hold.AppSet != one.app.AppSet || !reflect.DeepEqual(hold.Permit, one.app.Permit)):
			// Another app of the same name holds this one, which may want more than that is permitted.
			cluster.Holds = append(cluster.Holds, one.app.Hold(hold.Kind, hold.Reason))
		}
	}
}

// heldApps has the last hold on each name, and under "" one that names no app.
func heldApps(cluster *Cluster) map[string]event.Hold {
	held := make(map[string]event.Hold, len(cluster.Holds))
	for _, hold := range cluster.Holds {
		held[hold.App] = hold
	}
	return held
}

func findPlacement(sorted []placement, name string) (int, bool) {
	return slices.BinarySearchFunc(sorted, name, func(one placement, name string) int { return strings.Compare(one.app.Name, name) })
}

// refuseLargest holds the sets that give a cluster the most apps, until the rest are within the limit.
func (f *fleet) refuseLargest(cluster *Cluster, placed []placement) []placement {
	total := len(placed)
	for len(placed) > limit.AppsPerCluster {
		counts := map[string]int{}
		largest := placed[0].set
		for _, one := range placed {
			if counts[one.set.Name]++; counts[one.set.Name] > counts[largest.Name] {
				largest = one.set
			}
		}
		problem := largest.Node.Errorf("the cluster would have %d apps, which is over the limit of %d", total, limit.AppsPerCluster)
		problem.Project = projectOfSet(largest)
		f.problems.add(concerning(problem, largest.Name, identity{cluster: cluster.Name}, nil))
		cluster.Holds = append(cluster.Holds, event.Hold{AppSet: largest.Name, Kind: event.HoldError, Project: problem.Project, Permit: largest.Scope(), Reason: problem.Error()})
		placed = slices.DeleteFunc(placed, func(one placement) bool { return one.set.Name == largest.Name })
	}
	return placed
}

// refuse holds an app that was resolved, for a mistake that only shows beside the cluster's other apps.
func (f *fleet) refuse(cluster *Cluster, one placement, field, message string) {
	problem := f.blame(cluster, one, field, message)
	if last := len(cluster.Holds) - 1; last < 0 || cluster.Holds[last].App != one.app.Name {
		cluster.Holds = append(cluster.Holds, one.app.Hold(event.HoldError, limit.Clip(problem.Error(), limit.MessageBytes)))
	}
}

// blame reports a mistake in a field of an app that was resolved.
func (f *fleet) blame(cluster *Cluster, one placement, field, message string) v1alpha1.Problem {
	return f.remark(v1alpha1.SeverityError, cluster, one, field, message)
}

func (f *fleet) remark(severity v1alpha1.Severity, cluster *Cluster, one placement, field, message string) v1alpha1.Problem {
	path := strings.Split(field, ".")
	if one.set.Standalone == nil {
		path = append([]string{"spec", "template"}, path...)
	}
	problem := document.Errorf(one.set.Node.File, one.set.Node.LineOf(path...), "%s%s", message, one.set.Origin.Note())
	if problem.Severity, problem.Project = severity, one.app.Project; f.opts.listsProblemsOf(one.app.Name) {
		f.problems.add(concerning(problem, one.set.Name, identity{cluster.Name, one.app.Name}, nil))
	}
	return problem
}

func (p placement) describe() string {
	where := fmt.Sprintf("%s:%d", p.set.Node.File, p.set.Node.Line)
	if p.set.Standalone != nil {
		return "the App at " + where
	}
	return fmt.Sprintf("the row [%s] of AppSet %s at %s", p.row.Label(), p.set.Name, where)
}
