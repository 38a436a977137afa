package summary

import (
	"cmp"
	"maps"
	"slices"

	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
	"github.com/hubward/hubward/principal/internal/wanted"
)

// Owners are the projects that one app on one cluster belongs to. They differ only while it moves, or where two
// projects want its name. One that is not known is empty, and no grant covers that.
type Owners struct {
	// Latest is the project that the control repo's latest word puts it in. An app that is to go has none.
	Latest string
	// Running is that of the content which the cluster is sent, or is left with.
	Running string
	// Former is set while the cluster is sent one project's content, and still has another's objects.
	Former string
}

// OwnersOf goes by what the hub has evaluated and released. The agent's word only chooses among those.
func (f Fleet) OwnersOf(app *App) (owners Owners) {
	if app.owners != nil {
		return *app.owners
	} else if !f.State.Evaluated() {
		return owners
	}
	if app.Wanted != nil {
		owners.Latest = app.Wanted.Project
	} else if app.Gate != nil && app.Gate.App+app.Gate.AppSet != "" {
		owners.Latest = app.Gate.Project
	}
	var said string
	if app.Reported != nil {
		said = cmp.Or(app.Reported.AppliedProject, app.Reported.Project)
	}
	recorded := f.State.Release.Owners
	switch {
	case app.Released != nil:
		if owners.Running = app.Released.Project; said != owners.Running && recorded.Had(app.Name, said) {
			owners.Former = said
		}
	case said == "" && owners.Latest != "":
		owners.Running = owners.Latest
	case said == owners.Latest && said != "", recorded.Had(app.Name, said):
		owners.Running = said
	case len(recorded[app.Name]) == 1:
		owners.Running = recorded[app.Name][0]
	case app.Reported != nil && said == f.projectOfSet(app.Reported.AppSet):
		owners.Running = said
	}
	return owners
}

// viewersOf is OwnersOf for who sees an app. Until the control repo has been evaluated it takes the agent's word, which
// shows nothing but that agent's own report. That of an app on its way between two projects is shown to neither.
func (f Fleet) viewersOf(app *App) Owners {
	if f.State.Evaluated() || app.Reported == nil || app.Reported.AppliedProject != "" {
		return f.OwnersOf(app)
	}
	return Owners{Running: app.Reported.Project}
}

// Syncers returns the projects that a sync of an app acts on. One that releases a manual change, or makes passwords
// anew, also acts on what the cluster has so far.
func (f Fleet) Syncers(app *App, regenerate bool) []string {
	owners := f.OwnersOf(app)
	if owners.Former != "" && (regenerate || app.Released.Manual) {
		return []string{owners.Running, owners.Former}
	}
	return []string{owners.Running}
}

// Approvers returns every project whose apps or objects one of a cluster's plans touches.
func (f Fleet) Approvers(cluster *Cluster, plan *v1alpha1.Plan) []string {
	if projects, confined := cluster.approvers[plan.ID]; confined {
		return projects
	}
	names := map[string]bool{}
	for _, name := range plan.Apps {
		names[name] = true
	}
	for _, object := range plan.Objects {
		names[object.App] = true
	}
	if len(names) == 0 || isUnreported(plan) && len(plan.Apps) >= RecordedApps {
		return []string{""}
	}
	projects := map[string]bool{}
	for name := range names {
		owners := f.ownersOfName(cluster, name)
		projects[owners.Running], projects[cmp.Or(owners.Former, owners.Running)] = true, true
	}
	return slices.Sorted(maps.Keys(projects))
}

// ownersOfName also knows an app that no report has, such as one that an approval names.
func (f Fleet) ownersOfName(cluster *Cluster, name string) Owners {
	return f.OwnersOf(cmp.Or(cluster.App(name), &App{Target: wanted.Target{Name: name}}))
}

// Steerers returns every project whose apps a rollout has, had or has passed on.
func (f Fleet) Steerers(r *wanted.Rollout) []string {
	projects := map[string]bool{}
	if project := f.projectOfSet(r.AppSet); project != "" {
		projects[project] = true
	}
	for name, cluster := range f.State.Result.Clusters {
		current, _ := r.Current.Share(name)
		completed, _ := r.Completed.Share(name)
		for _, app := range current.Apps {
			projects[app.Project] = true
		}
		for _, app := range completed.Apps {
			if now := (wanted.Share{Apps: cluster.Apps}).App(app.Name); now != nil {
				projects[now.Project] = true
			}
			projects[app.Project] = true
		}
		for _, hold := range current.Holds {
			if hold.AppSet != "" {
				projects[f.projectOfHold(hold)] = true
			}
		}
	}
	if len(projects) == 0 {
		return []string{""}
	}
	return slices.Sorted(maps.Keys(projects))
}

// Projects returns the name of every project that the hub knows of, sorted. The fleet's apps are many, so callers keep the answer.
func (f Fleet) Projects() []string {
	if !f.State.Evaluated() {
		return f.reportedProjects()
	}
	result, projects := f.State.Result, map[string]bool{}
	noteHolds := func(holds []event.Hold) {
		for _, hold := range holds {
			projects[hold.Project] = true
		}
	}
	noteHolds(result.Holds)
	for name, cluster := range result.Clusters {
		noteHolds(cluster.Holds)
		for _, app := range cluster.Apps {
			projects[app.Project] = true
		}
		for _, r := range f.State.Rollouts {
			completed, _ := r.Completed.Share(name)
			for _, app := range completed.Apps {
				projects[app.Project] = true
			}
		}
	}
	for name := range result.Projects {
		projects[name] = true
	}
	for _, set := range result.AppSets {
		projects[set.Project] = true
	}
	for _, problem := range result.Problems {
		projects[problem.Project] = true
	}
	for _, former := range f.State.Release.Owners {
		for _, project := range former {
			projects[project] = true
		}
	}
	delete(projects, "")
	return slices.Sorted(maps.Keys(projects))
}

func (f Fleet) reportedProjects() []string {
	projects := map[string]bool{}
	for _, name := range f.Names() {
		reported := f.Roster.Get(name).Apps()
		for i := range reported {
			projects[reported[i].Project] = true
		}
	}
	delete(projects, "")
	return slices.Sorted(maps.Keys(projects))
}

// ProjectsSeen returns, for one who may not see the whole fleet, their team's projects and those on their clusters, sorted.
func (f Fleet) ProjectsSeen(filter *Filter) []string {
	projects := map[string]bool{}
	if filter.Team != nil {
		maps.Copy(projects, filter.Team.Projects)
	}
	for _, name := range f.Names() {
		if cluster := f.State.Cluster(name); cluster != nil && filter.seesWhole(name) {
			for _, app := range cluster.Apps {
				projects[app.Project] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(projects))
}

// projectOfSet returns the one project that an AppSet's apps can be in, or nothing.
func (f Fleet) projectOfSet(name string) string {
	if !f.State.Evaluated() {
		return ""
	}
	if set := f.State.Result.AppSets[name]; set != nil && !set.AnyProject {
		return set.Project
	}
	return ""
}

func (f Fleet) projectOfHold(hold event.Hold) string {
	return cmp.Or(hold.Project, f.projectOfSet(hold.AppSet))
}
