package liveplan

import (
	"cmp"
	"maps"
	"slices"

	"github.com/hubward/hubward/pkg/api/v1alpha1"
	"github.com/hubward/hubward/principal/internal/summary"
)

// Base returns what a caller compares its content with. The fleet must have been evaluated.
func (p *Planner) Base(fleet summary.Fleet, caller Caller) *v1alpha1.PlanBase {
	base := &v1alpha1.PlanBase{Commit: fleet.State.Commit(), Revision: p.Revision, AnyCluster: caller.AnyCluster, Clusters: []v1alpha1.PlanBaseCluster{}}
	base.ControlURLs = fleet.State.Result.Reads.PlainControlURLs()
	if caller.Team != nil {
		base.Projects = slices.Sorted(maps.Keys(caller.Team.Projects))
	}
	for _, name := range fleet.Names() {
		if !caller.May(name) {
			continue
		}
		cluster := v1alpha1.PlanBaseCluster{Name: name}
		apps := fleet.Cluster(name, nil).All
		for i := range apps {
			if caller.Team == nil || belongs(fleet, &apps[i], caller.Team) {
				cluster.Apps = append(cluster.Apps, baseApp(fleet, name, &apps[i]))
			}
		}
		reaches := func(project string) bool { return fleet.State.Result.Reaches(project, name, "") }
		if caller.Team == nil || len(cluster.Apps) > 0 || slices.ContainsFunc(base.Projects, reaches) {
			base.Clusters = append(base.Clusters, cluster)
		}
	}
	return base
}

func baseApp(fleet summary.Fleet, cluster string, app *summary.App) v1alpha1.PlanBaseApp {
	owners := fleet.OwnersOf(app)
	listed := v1alpha1.PlanBaseApp{Name: app.Name, AppSet: app.AppSet, Project: cmp.Or(owners.Latest, owners.Running)}
	if app.Wanted != nil {
		listed.Namespace, listed.Wanted = app.Wanted.Namespace, app.Wanted.Digest.String()
	}
	if app.Reported != nil {
		listed.Running = app.Reported.Applied
	} else if !fleet.Roster.Get(cluster).KnowsItsApps() {
		listed.Running = listed.Wanted
	}
	if r := fleet.State.Rollout(app.AppSet); r != nil {
		listed.Paused = r.Progress.Paused
		if at, placed := r.WaveOf[cluster]; placed && r.Waves[at].Approval == v1alpha1.WaveApprovalManual {
			listed.ManualWave = r.Waves[at].Name
		}
	}
	return listed
}
