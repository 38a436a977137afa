package evaluate

import (
	"slices"

	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/internal/kube/mask"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// maskRow keeps the secrets among a row's keys out of its problem.
func maskRow(problem v1alpha1.Problem, keys values.Map) v1alpha1.Problem {
	var secrets mask.Secrets
	secrets.AddDocument(keys)
	problem.Message = secrets.Text(problem.Message)
	return problem
}

// maskKeys keeps the secrets of the cluster map out of problems and holds. One that is about no cluster may quote any.
func (r *Result) maskKeys() {
	byCluster := map[string]*mask.Secrets{}
	masked := func(name, text string) string {
		if byCluster[name] == nil {
			byCluster[name] = r.secretsOf(name)
		}
		return byCluster[name].Text(text)
	}
	maskHolds := func(name string, holds []event.Hold) []event.Hold {
		holds = slices.Clone(holds)
		for i := range holds {
			holds[i].Reason = masked(name, holds[i].Reason)
		}
		return holds
	}
	for _, problems := range [][]v1alpha1.Problem{r.found.listed, r.found.unlisted} {
		for i, problem := range problems {
			problems[i].Message = masked(problem.Cluster, problem.Message)
		}
	}
	r.Holds = maskHolds("", r.Holds)
	for name, cluster := range r.Clusters {
		cluster.Holds = maskHolds(name, cluster.Holds)
	}
}

func (r *Result) secretsOf(name string) *mask.Secrets {
	secrets := new(mask.Secrets)
	if cluster := r.Clusters[name]; cluster != nil {
		secrets.AddDocument(cluster.Keys)
		return secrets
	}
	for _, cluster := range r.Clusters {
		secrets.AddDocument(cluster.Keys)
	}
	return secrets
}
