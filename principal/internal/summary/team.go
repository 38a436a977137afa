package summary

import (
	"cmp"
	"slices"
	"sync"

	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
	"github.com/hubward/hubward/principal/internal/verdict"
)

// What a team is told in place of a text that is about more than its own apps.
const (
	foreignHold    = "an error elsewhere in the control repo holds apps, which may include yours; those who see the whole fleet can read it"
	foreignOutage  = "the hub is not following the control repo now; those who see the whole fleet can read why"
	foreignRefusal = "its signature is not accepted; those who see the whole fleet can read why"
	foreignTrouble = "the cluster's agent is in trouble; those who see the whole cluster can read why"
	foreignContent = "the cluster has another project's content under this name"
	foreignRollout = "another project's rollout has not reached this cluster"
	sharedPlan     = "it also concerns another project, whose part is not shown"
)

// Team is what a person sees of the clusters that they may not see whole: the apps of some projects.
type Team struct {
	// Projects are those that the person may get.
	Projects map[string]bool
	// Reaches says which clusters the person's token is for. It is nil if all.
	Reaches func(cluster string) bool
}

// reaches is false for a nil team.
func (t *Team) reaches(cluster string) bool {
	return t != nil && (t.Reaches == nil || t.Reaches(cluster))
}

func (t *Team) hasAll(projects []string) bool {
	return !slices.ContainsFunc(projects, func(project string) bool { return !t.Projects[project] })
}

func (t *Team) hasAny(projects ...string) bool {
	return slices.ContainsFunc(projects, func(project string) bool { return t.Projects[project] })
}

func (f Fleet) isOnlyForTeam(filter *Filter) bool {
	return filter.Team != nil && !slices.ContainsFunc(f.Names(), filter.seesWhole)
}

// ClusterFor returns what a team sees of a cluster, or nil if none of its apps is there.
func (f Fleet) ClusterFor(name string, team *Team) *Cluster {
	if !team.reaches(name) || !f.Has(name) {
		return nil
	}
	if cluster := f.Cluster(name, f.choose(new(Filter), team)); cluster.isChosen() {
		return cluster
	}
	return nil
}

// confine takes out of a whole cluster all that is not about a team's apps. It comes before any other filter, so that
// none can be used to ask about the rest.
func (f Fleet) confine(cluster *Cluster, team *Team) {
	hidden, ownSets := map[string]bool{}, map[string]bool{}
	for i := range cluster.All {
		app := &cluster.All[i]
		if owners := f.viewersOf(app); team.hasAny(owners.Latest, owners.Running) {
			ownSets[app.AppSet] = ownSets[app.AppSet] || team.hasAny(cmp.Or(owners.Latest, owners.Running))
		} else {
			hidden[app.Name] = true
		}
	}
	// With no evaluation, any name may be another project's.
	unknown := func(name string) bool { return name != "" && !f.State.Evaluated() }
	cluster.screen = &screen{
		hidesApp:     func(name string) bool { return hidden[name] },
		hidesSet:     func(name string) bool { return !ownSets[name] && (unknown(name) || f.hidesSet(team, name)) },
		hidesProject: func(name string) bool { return unknown(name) && !team.Projects[name] || f.hidesProject(team, name) },
	}
	plans, retained := f.plansFor(cluster, team), f.retainedFor(cluster, team)
	cluster.All = slices.DeleteFunc(cluster.All, func(app App) bool { return hidden[app.Name] })
	for i := range cluster.All {
		f.confineApp(&cluster.All[i], team, cluster)
	}
	// Listing what stays keeps out any field that is added later.
	whole := cluster.ClusterSummary
	cluster.ClusterSummary = v1alpha1.ClusterSummary{
		Name: whole.Name, Connection: whole.Connection, Since: whole.Since, Listed: whole.Listed, Commit: whole.Commit,
		AgentVersion: whole.AgentVersion, AgentProtocol: whole.AgentProtocol, KubernetesVersion: whole.KubernetesVersion,
		Plans: plans, Retained: retained, RetainedCount: len(retained), Suspension: whole.Suspension,
		Obeys: f.obeyedIDs(whole.Name, func(name string) bool {
			return slices.ContainsFunc(cluster.All, func(app App) bool { return app.Name == name })
		}),
	}
}

func (f Fleet) hidesSet(team *Team, name string) bool {
	return f.State.Evaluated() && f.State.Result.AppSets[name] != nil && !team.Projects[f.projectOfSet(name)]
}

func (f Fleet) hidesProject(team *Team, name string) bool {
	return f.State.Evaluated() && f.State.Result.Projects[name] != nil && !team.Projects[name]
}

func (f Fleet) confineApp(app *App, team *Team, cluster *Cluster) {
	owners := f.viewersOf(app)
	app.owners, app.Withheld = new(f.OwnersOf(app)), !team.Projects[owners.Running]
	if app.Gate != nil {
		gate := *app.Gate
		gate.Reason = cluster.screen.text(f.reasonFor(team, gate, owners))
		app.Gate = &gate
	}
	if app.Project = owners.Latest; !team.Projects[owners.Latest] {
		app.Project = owners.Running
	}
	app.AppSet = setFor(app, team, owners)
	if app.KeptBy != nil && app.KeptBy.AppSet != app.AppSet && (app.Withheld || f.hidesSet(team, app.KeptBy.AppSet)) {
		app.Gate.Reason, app.KeptBy = foreignRollout, nil
	}
	app.Reported, app.Warning = cluster.screen.report(app.Reported, app.Project, app.AppSet), cluster.screen.text(app.Warning)
	if r := app.Reported; r != nil && r.Sync == v1alpha1.SyncHeld && r.HeldFor == "" && r.Pin == "" {
		// The agent repeats the hub's reason, perhaps that of a hold which has ended.
		if r.Message = ""; app.Gate != nil {
			r.Message = app.Gate.Reason
		}
	}
	app.Verdict = verdict.Under(cluster.orders, app.Target, app.Reported, cluster.Connection == v1alpha1.ConnectionConnected)
	if !app.Withheld {
		return
	}
	app.Reported, app.Warning = nil, ""
	if state := app.Verdict.State; state != v1alpha1.AppHeld && state != v1alpha1.AppUnknown {
		app.Verdict.Message = foreignContent
	}
}

// setFor returns the AppSet by which a team knows an app.
func setFor(app *App, team *Team, owners Owners) string {
	switch {
	case team.Projects[owners.Latest] && app.Wanted == nil && app.Gate != nil:
		return app.Gate.AppSet
	case team.Projects[owners.Latest], owners.Latest == "":
		return app.AppSet
	case app.Released != nil:
		return app.Released.AppSet
	}
	return ""
}

// reasonFor returns what a team is told of a hold. The owners are those of the app that it keeps, if it is asked about one.
func (f Fleet) reasonFor(team *Team, hold event.Hold, owners Owners) string {
	project := f.projectOfHold(hold)
	if hold.App != "" {
		// It is about that app's own row, whose project only a template may have said.
		project = cmp.Or(project, owners.Running)
	}
	if !f.State.Evaluated() {
		return foreignOutage
	}
	if hold.Kind == event.HoldLevel || hold.Kind == event.HoldRollout || hold.Kind == event.HoldWindow || hold.Kind == event.HoldPending || team.Projects[project] {
		return hold.Reason
	}
	return foreignHold
}

// plansFor returns a team's part of each plan that has one.
func (f Fleet) plansFor(cluster *Cluster, team *Team) (plans []v1alpha1.Plan) {
	cluster.approvers = map[string][]string{}
	isForeign := func(name string) bool { return !team.Projects[f.ownersOfName(cluster, name).Running] }
	for _, plan := range cluster.Plans {
		approvers := f.Approvers(cluster, &plan)
		if plan.Apps = slices.DeleteFunc(slices.Clone(plan.Apps), isForeign); len(plan.Apps) == 0 {
			continue
		}
		if cluster.approvers[plan.ID] = approvers; team.hasAll(approvers) {
			plan.Reasons = cluster.screen.texts(plan.Reasons)
		} else {
			// An app that has come from another project drops that one's objects under its own name.
			plan.Objects = slices.DeleteFunc(slices.Clone(plan.Objects), func(object v1alpha1.ObjectRef) bool {
				return isForeign(object.App) || plan.Action == v1alpha1.PlanApply && object.Action == v1alpha1.PlanDelete
			})
			plan.Reasons, plan.ObjectCount, plan.Shared = []string{sharedPlan}, len(plan.Objects), true
			if plan.Approval != nil {
				plan.Approval = &v1alpha1.Approval{Plan: plan.ID, By: plan.Approval.By, At: plan.Approval.At, Unsent: plan.Approval.Unsent}
			}
		}
		plans = append(plans, plan)
	}
	return plans
}

// retainedFor leaves out the objects of a name that another project has had too, as it is not known which of them left them.
func (f Fleet) retainedFor(cluster *Cluster, team *Team) (retained []v1alpha1.ObjectRef) {
	if !f.State.Evaluated() {
		return nil
	}
	for _, object := range cluster.Retained {
		projects := f.State.Release.Owners[object.App]
		if app := cluster.App(object.App); app != nil {
			projects = append(slices.Clip(projects), f.OwnersOf(app).Running)
		}
		if len(projects) > 0 && team.hasAll(projects) {
			retained = append(retained, object)
		}
	}
	return retained
}

// showsProblem reports whether a problem is a team's own.
func (f Fleet) showsProblem(team *Team, problem v1alpha1.Problem) bool {
	if team == nil || !team.Projects[f.projectOfProblem(problem)] {
		return false
	}
	// One that belongs to no one cluster may name any of them.
	return team.Reaches == nil || problem.Cluster != "" && team.Reaches(problem.Cluster)
}

func (f Fleet) projectOfProblem(problem v1alpha1.Problem) string {
	return cmp.Or(problem.Project, f.projectOfSet(problem.AppSet))
}

// ProblemsFor returns those of some problems that a team may see, without the names of other projects' apps.
func (f Fleet) ProblemsFor(team *Team, problems []v1alpha1.Problem) []v1alpha1.Problem {
	shown := slices.DeleteFunc(slices.Clone(problems), func(problem v1alpha1.Problem) bool { return !f.showsProblem(team, problem) })
	f.screenProblems(team, shown, func(v1alpha1.Problem) bool { return false })
	return shown
}

func (f Fleet) screenProblems(team *Team, problems []v1alpha1.Problem, seenWhole func(v1alpha1.Problem) bool) {
	fleetWide := f.fleetScreen(team)
	for i, problem := range problems {
		if seenWhole(problem) {
			continue
		}
		own := screen{
			hidesApp:     func(name string) bool { return name != problem.App && fleetWide.hidesApp(name) },
			hidesSet:     func(name string) bool { return name != problem.AppSet && fleetWide.hidesSet(name) },
			hidesProject: fleetWide.hidesProject,
		}
		problems[i].Message = own.text(problem.Message)
	}
}

// fleetScreen is for texts that are not about one cluster. The state must have been evaluated.
func (f Fleet) fleetScreen(team *Team) *screen {
	// isOwn has the name of every app.
	isOwn := sync.OnceValue(func() map[string]bool {
		names := map[string]bool{}
		for _, cluster := range f.State.Result.Clusters {
			for _, app := range cluster.Apps {
				names[app.Name] = names[app.Name] || team.Projects[app.Project]
			}
			for _, hold := range cluster.Holds {
				names[hold.App] = names[hold.App] || team.Projects[hold.Project]
			}
		}
		for name, projects := range f.State.Release.Owners {
			names[name] = names[name] || team.hasAny(projects...)
		}
		return names
	})
	return &screen{
		hidesApp: func(name string) bool {
			own, known := isOwn()[name]
			return known && !own && name != ""
		},
		hidesSet:     func(name string) bool { return f.hidesSet(team, name) },
		hidesProject: func(name string) bool { return f.hidesProject(team, name) },
	}
}
