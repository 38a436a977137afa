package preview

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/hubward/hubward/cmd/internal/cli"
	"github.com/hubward/hubward/internal/evaluate"
	"github.com/hubward/hubward/internal/kube/mask"
	"github.com/hubward/hubward/internal/render"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// problemsOf turns the outcome of a render into problems that name no app or cluster yet.
func problemsOf(result *render.Result, err error) []v1alpha1.Problem {
	if problem, ok := errors.AsType[v1alpha1.Problem](err); ok {
		return []v1alpha1.Problem{problem}
	} else if err != nil {
		return []v1alpha1.Problem{{Severity: v1alpha1.SeverityError, Message: err.Error()}}
	}
	var problems []v1alpha1.Problem
	for _, warning := range result.Warnings {
		problems = append(problems, v1alpha1.Problem{Severity: v1alpha1.SeverityWarning, Message: warning})
	}
	return problems
}

// report gathers problems, and tells once of one that an app has on many clusters.
type report struct {
	order    []v1alpha1.Problem
	clusters map[v1alpha1.Problem][]string
}

func (r *report) add(fleet *evaluate.Result, app Placed, problems ...v1alpha1.Problem) {
	for _, problem := range problems {
		problem.App, problem.AppSet, problem.Project = app.Name, app.AppSet, app.Project
		if cluster := fleet.Clusters[app.Cluster]; cluster != nil {
			var secrets mask.Secrets
			secrets.AddDocument(cluster.Keys)
			problem.Message = secrets.Text(problem.Message)
		}
		if set := fleet.AppSets[app.AppSet]; problem.File == "" && set != nil {
			problem.File, problem.Line = set.File, set.Line
		}
		if r.clusters == nil {
			r.clusters = map[v1alpha1.Problem][]string{}
		}
		if r.clusters[problem] == nil {
			r.order = append(r.order, problem)
		}
		r.clusters[problem] = append(r.clusters[problem], app.Cluster)
	}
}

func (r *report) problems() []v1alpha1.Problem {
	var problems []v1alpha1.Problem
	for _, problem := range r.order {
		clusters := r.clusters[problem]
		where := Clusters(clusters)
		if len(clusters) == 1 {
			problem.Cluster, where = clusters[0], "cluster "+clusters[0]
		}
		problem.Severity = cmp.Or(problem.Severity, v1alpha1.SeverityError)
		problem.Message = fmt.Sprintf("%s (app %s on %s)", problem.Message, problem.App, where)
		problems = append(problems, problem)
	}
	return problems
}

// namedClusters is how many clusters a summary names.
const namedClusters = 8

// Clusters sums up a list of clusters, as "412 clusters: a, b, c and 409 more".
func Clusters(names []string) string {
	text := cli.Count(len(names), "cluster") + ": " + strings.Join(names[:min(len(names), namedClusters)], ", ")
	if len(names) > namedClusters {
		text += fmt.Sprintf(" and %d more", len(names)-namedClusters)
	}
	return text
}
