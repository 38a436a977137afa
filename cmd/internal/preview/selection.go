package preview

import (
	"maps"
	"slices"

	"github.com/hubward/hubward/internal/evaluate"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// Selection narrows a fleet by name. An empty list selects everything.
type Selection struct {
	Clusters []string
	Apps     []string
	Projects []string
}

func (s Selection) hasCluster(name string) bool {
	return len(s.Clusters) == 0 || slices.Contains(s.Clusters, name)
}

func (s Selection) hasApp(name string) bool { return len(s.Apps) == 0 || slices.Contains(s.Apps, name) }

func (s Selection) hasProject(name string) bool {
	return len(s.Projects) == 0 || slices.Contains(s.Projects, name)
}

// HasCluster reports whether a cluster is selected.
func (s Selection) HasCluster(name string) bool { return s.hasCluster(name) }

// Has reports whether an app of a project is selected.
func (s Selection) Has(app, project string) bool { return s.hasApp(app) && s.hasProject(project) }

// hidesProjects reports whether a problem of no project may be why nothing is known of those that are selected.
func (s Selection) hidesProjects(fleet *evaluate.Result, problem v1alpha1.Problem) bool {
	isUnknown := func(name string) bool {
		return fleet.MapUnknown || fleet.ProjectsUnknown && fleet.Projects[name] == nil
	}
	return problem.Project == "" && problem.Severity == v1alpha1.SeverityError && slices.ContainsFunc(s.Projects, isUnknown)
}

// Placed is an app and the cluster that it is for.
type Placed struct {
	Cluster string
	*evaluate.App
}

// In returns the selected apps of a fleet, by cluster and name.
func (s Selection) In(fleet *evaluate.Result) []Placed {
	var selected []Placed
	for _, cluster := range slices.Sorted(maps.Keys(fleet.Clusters)) {
		for _, app := range fleet.Clusters[cluster].Apps {
			if s.hasCluster(cluster) && s.hasApp(app.Name) && s.hasProject(app.Project) {
				selected = append(selected, Placed{cluster, app})
			}
		}
	}
	return selected
}

// Problems returns those of a fleet's problems that may concern the selection.
func (s Selection) Problems(fleet *evaluate.Result) []v1alpha1.Problem {
	sets, missing := map[string]bool{}, slices.Clone(s.Apps)
	for _, app := range s.In(fleet) {
		sets[app.AppSet] = true
		missing = slices.DeleteFunc(missing, func(name string) bool { return name == app.Name })
	}
	allAppsFound := len(s.Apps) > 0 && len(missing) == 0
	problems := []v1alpha1.Problem{}
	for _, problem := range fleet.Problems {
		switch {
		case !s.hasProject(problem.Project) && !s.hidesProjects(fleet, problem):
		case problem.Cluster != "" && !s.hasCluster(problem.Cluster):
		case problem.App != "" && !s.hasApp(problem.App):
		case problem.AppSet != "" && problem.App == "" && allAppsFound && !sets[problem.AppSet]:
		default:
			problems = append(problems, problem)
		}
	}
	return problems
}
