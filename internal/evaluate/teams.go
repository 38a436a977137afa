package evaluate

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/data/filetree"
	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/evaluate/controlrepo"
	"github.com/hubward/hubward/internal/evaluate/tenancy"
	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/source"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// team is a Project, and what has come of its documents.
type team struct {
	*tenancy.Project
	documents controlrepo.Documents
	// unknown, if it has a kind, says why the team may have apps besides those that were found.
	unknown event.Hold
	// spent is what its sets have cost together.
	spent budget
}

// hide notes that some of the team's apps may be missing.
func (t *team) hide(kind event.HoldKind, reason string) {
	if t.unknown.Kind != event.HoldError {
		t.unknown = event.Hold{Kind: kind, Project: t.Name, OnlyProject: true, Permit: t.Team.Permit, Reason: limit.Clip(reason, limit.MessageBytes)}
	}
}

// report lists a problem of a team's documents. An error holds those of its apps that are missing.
func (f *fleet) report(t *team, problem v1alpha1.Problem) {
	if problem.Project = t.Name; problem.Severity == v1alpha1.SeverityError {
		t.hide(event.HoldError, problem.Error())
	}
	f.problems.add(problem)
}

// addTeams takes in the Projects, and what the last evaluation knew of them.
func (f *fleet) addTeams(documents *controlrepo.Documents) {
	if known := readFamily(f.opts.Family).Teams; known != nil {
		f.tenure, f.past = known, known.pastApps()
	}
	f.problems.quotas = map[string]int{}
	for _, p := range documents.Teams {
		if p.Name != "" {
			f.teamsByName[p.Name] = &team{Project: p}
			if f.teams = append(f.teams, f.teamsByName[p.Name]); !slices.Contains(f.opts.Projects, p.Name) {
				f.problems.quotas[p.Name] = limit.ProblemsPerProject
			}
		}
	}
	documents.RemovedTeams = slices.DeleteFunc(f.tenure.teamNames(), func(name string) bool { return f.teamsByName[name] != nil })
}

// readTeams returns the sets of the teams' documents.
func (e *Evaluator) readTeams(ctx context.Context, r *round, f *fleet, platform *controlrepo.Documents) (sets []*controlrepo.AppSet) {
	var reading errgroup.Group
	reading.SetLimit(limit.ConcurrentAppSets)
	trees := map[*team][]fetched{}
	for _, t := range f.teams {
		trees[t] = make([]fetched, len(t.Team.Documents))
		for i := 0; i < len(t.Team.Documents) && t.Err == nil; i++ {
			home, into := t.Team.Documents[i].Home, &trees[t][i]
			reading.Go(func() error {
				into.tree, into.err = r.files.inputs.Repo(source.ForDocuments(source.WithProject(ctx, t.Name)), home.RepoURL, home.Revision)
				return nil
			})
		}
	}
	_ = reading.Wait() // None fails.
	for _, t := range f.teams {
		if t.Err != nil {
			f.report(t, t.Node.Blame(t.Err))
			continue
		}
		e.readTeam(f, t, trees[t], platform)
	}
	f.settleSetNames(platform)
	for _, t := range f.teams {
		sets = append(sets, t.documents.Sets...)
	}
	return sets
}

type fetched struct {
	tree filetree.Tree
	err  error
}

func (e *Evaluator) readTeam(f *fleet, t *team, trees []fetched, platform *controlrepo.Documents) {
	for i, some := range t.Team.Documents {
		switch err := trees[i].err; {
		case errors.Is(err, source.ErrPending):
			t.hide(event.HoldPending, waitingReason)
		case err != nil:
			f.report(t, some.Node.Errorf("the documents of Project %s cannot be read: %v", t.Name, err))
		default:
			e.loader.TeamDocuments(trees[i].tree, t.Project, some, platform, &t.documents)
		}
	}
	if count := len(t.documents.Sets); count > limit.DocumentsPerProject {
		f.report(t, t.Node.Errorf("Project %s has %d AppSets and Apps, which is over the limit of %d", t.Name, count, limit.DocumentsPerProject))
		t.documents.Sets = nil
	}
	t.documents.RefuseDuplicates()
	for _, problem := range slices.Concat(t.documents.Unreadable, t.documents.Warnings) {
		f.report(t, problem)
	}
	for _, cluster := range slices.Sorted(maps.Keys(t.Team.NearMisses)) {
		warning := document.Warningf(t.Node.File, t.Node.LineOf("spec", "clusters"), "cluster %s: %s, so Project %s does not have it", cluster, t.Team.NearMisses[cluster], t.Name)
		if warning.Cluster = cluster; f.opts.wantsCluster(cluster) {
			f.report(t, warning)
		}
	}
}

// teamOf returns the team whose document a set is, or nil.
func (f *fleet) teamOf(set *controlrepo.AppSet) *team {
	if set.Team == nil {
		return nil
	}
	return f.teamsByName[set.Team.Name]
}

// ownerOf returns the name of a set's team, or nothing for the platform's.
func ownerOf(set *controlrepo.AppSet) string {
	if set.Team == nil {
		return ""
	}
	return set.Team.Name
}

// admit bounds an app of one of our own documents by its project.
func (r *round) admit(app *v1alpha1.App) (tenancy.Admission, error) {
	spec := &app.Spec
	admitted, err := r.projects().Admit(tenancy.Request{Project: cmp.Or(spec.Project, defaultProject), Cluster: spec.Destination.Name, Namespace: spec.Destination.Namespace})
	for i, one := range spec.AllSources() {
		if err == nil && admitted.Repos != nil {
			err = admitted.CheckSource(sourceField(spec, i), one.RepoURL, one.Chart)
		}
	}
	return admitted, err
}

// isStillAdmitted reports whether an app's projects allow it just what they did.
func (r *round) isStillAdmitted(set *controlrepo.AppSet, earlier *resolved) bool {
	now, err := r.projects().Admit(tenancy.Request{
		Project: earlier.app.Project, Cluster: earlier.cluster, Namespace: earlier.app.Namespace, Within: set.Within, Argo: set.Finish != nil,
	})
	return err == nil && now.Hash == earlier.admitted
}

// addForTeam takes in the holds of a team's set. They go only to its clusters, and bound no deletion beyond its permit.
func (f *fleet) addForTeam(t *team, o *setOutcome) {
	for name, holds := range o.holds.byCluster {
		for _, hold := range holds {
			hold.Project, hold.Permit = t.Name, cmp.Or(o.scope, t.Team.Permit)
			switch {
			case hold.AppSet == "" && (hold.App == "" || name == ""):
				t.hide(hold.Kind, hold.Reason)
			case name == "":
				f.holdOnClusters(t, hold)
			case t.Team.Clusters[name] == nil:
				// The cluster may have been the team's, and then keeps what it has.
				hold.Permit = new(v1alpha1.Permit)
				fallthrough
			default:
				f.teamHolds[name] = append(f.teamHolds[name], hold)
			}
		}
	}
}

// holdOnClusters puts a hold on each cluster that a team has, or has apps on.
func (f *fleet) holdOnClusters(t *team, hold event.Hold) {
	if set := f.result.AppSets[hold.AppSet]; set != nil {
		set.Held = true
	}
	for name := range t.Team.Clusters {
		f.teamHolds[name] = append(f.teamHolds[name], hold)
	}
	hold.Permit = new(v1alpha1.Permit)
	for _, name := range f.tenure.clustersOf(t.Name) {
		if t.Team.Clusters[name] == nil {
			f.teamHolds[name] = append(f.teamHolds[name], hold)
		}
	}
}

// holdTeams holds the apps that each team had and may still have. The hub knows a hold's apps only by name or by AppSet.
func (f *fleet) holdTeams() {
	for _, t := range f.teams {
		if t.unknown.Kind == "" {
			continue
		}
		f.tenure.consulted = true
		had, named := f.tenure.Owners[t.Name], t.unknown
		// On the way to a team's repo, apps that have just left the platform's files are in neither.
		t.unknown.OnlyProject = had != nil && had.Reach != "" || t.unknown.Kind != event.HoldPending
		f.holdOnClusters(t, t.unknown)
		if named.OnlyProject = false; had != nil {
			f.holdRemembered(t, had, named)
		}
	}
}

func (f *fleet) holdRemembered(t *team, had *holding, hold event.Hold) {
	lacking := map[string]bool{}
	for _, name := range had.Sets {
		if f.setOwners[name] == nil {
			lacking[name], f.setOwners[name], hold.AppSet = true, &t.Name, name
			f.result.AppSets[name] = &AppSet{Name: name, Project: t.Name, Empty: true}
			f.holdOnClusters(t, hold)
		}
	}
	for key, clusters := range had.Apps {
		if owner := f.setOwners[key.AppSet]; lacking[key.AppSet] || owner != nil && *owner == t.Name {
			continue
		}
		hold.App, hold.AppSet = key.App, key.AppSet
		for _, cluster := range clusters {
			f.missing[cluster] = append(f.missing[cluster], hold)
		}
	}
}

// refuseCostly holds all the sets of each team that has spent more than one AppSet may.
func (f *fleet) refuseCostly(outcomes []*setOutcome) {
	for _, t := range f.teams {
		if t.spent.err() != nil {
			f.report(t, t.Node.Errorf("the AppSets of Project %s together are over the limit for one AppSet: %d GiB of apps with their values, or %d GiB for all that their templates read and make; or their scripts are over the limit of %d steps",
				t.Name, limit.AppSetBytes>>30, limit.AppSetWorkBytes>>30, limit.ScriptStepsPerProject))
		}
	}
	for i, o := range outcomes {
		if t := f.teamOf(o.set); t != nil && t.spent.err() != nil {
			outcomes[i] = &setOutcome{set: o.set, scope: o.scope, resolved: o.resolved}
			outcomes[i].holds.add("", event.Hold{AppSet: o.set.Name, Kind: event.HoldError, Reason: t.unknown.Reason})
		}
	}
}

// describeProjects lists the projects of either kind.
func (f *fleet) describeProjects(projects *tenancy.Set) {
	f.result.ProjectsUnknown, f.result.projects = projects.Hidden != nil || f.platformUnknown, projects
	for name, p := range projects.ByName {
		if f.result.Projects == nil {
			f.result.Projects = map[string]*Project{}
		}
		spec, _ := p.Node.Map()["spec"].(values.Map)
		f.result.Projects[name] = &Project{Kind: p.Kind, Spec: spec}
		f.result.noteNotifications(p)
	}
}

func describeOwner(owner string) string {
	if owner == "" {
		return "the platform"
	}
	return "Project " + owner
}
