package remote

import (
	"cmp"
	"fmt"
	"path"
	"strings"

	"github.com/hubward/hubward/cmd/internal/cli"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// clusterPlan is a plan and where it waits.
type clusterPlan struct {
	Cluster string `json:"cluster"`
	v1alpha1.Plan
	Approved bool `json:"approved"`
}

func waitingPlans(clusters []v1alpha1.ClusterSummary) []clusterPlan {
	plans := []clusterPlan{}
	for _, cluster := range clusters {
		for _, plan := range cluster.Plans {
			plans = append(plans, clusterPlan{Cluster: cluster.Name, Plan: plan})
		}
	}
	return plans
}

// planGroup is plans that would do the same on several clusters.
type planGroup struct {
	plan          v1alpha1.Plan
	clusters, ids []string
}

func groupPlans(plans []clusterPlan) []*planGroup {
	var groups []*planGroup
	byContent := map[string]*planGroup{}
	for _, plan := range plans {
		key := fmt.Sprint(plan.Action, plan.Reasons, plan.Apps, plan.Objects, plan.ObjectCount)
		if byContent[key] == nil {
			byContent[key] = &planGroup{plan: plan.Plan}
			groups = append(groups, byContent[key])
		}
		group := byContent[key]
		group.clusters, group.ids = append(group.clusters, plan.Cluster), append(group.ids, plan.ID)
	}
	return groups
}

func planTitle(plan v1alpha1.Plan) string {
	return fmt.Sprintf("%s %s of %s", oneLine(string(plan.Action)), cli.Count(plan.ObjectCount, "object"), someOf(plan.Apps, len(plan.Apps)))
}

func drawExactPlans(p *page, plans []clusterPlan) {
	if len(plans) == 0 {
		p.line("Nothing waits for approval.")
	}
	for i, group := range groupPlans(plans) {
		if i > 0 {
			p.line("")
		}
		p.line("%s", p.Bold(planTitle(group.plan)+", on "+cli.Count(len(group.clusters), "cluster")))
		for i, cluster := range group.clusters {
			p.line("  on %s: plan %s", oneLine(cluster), oneLine(group.ids[i]))
		}
		for _, reason := range group.plan.Reasons {
			p.line("  because %s", oneLine(reason))
		}
		for _, object := range group.plan.Objects {
			switch name := objectName(object); cmp.Or(object.Action, group.plan.Action) {
			case v1alpha1.PlanDelete:
				p.line("  %s", p.Red("- "+name))
			case v1alpha1.PlanMove:
				p.line("  %s", p.Yellow("> "+name+", which stays and passes to another app"))
			default:
				p.line("  %s", p.Yellow("~ "+name))
			}
		}
		if unlisted := group.plan.ObjectCount - len(group.plan.Objects); unlisted > 0 {
			p.line("  and %s more of the same apps", cli.Thousands(unlisted))
		}
	}
}

func objectName(object v1alpha1.ObjectRef) string {
	return oneLine(strings.TrimSuffix(object.Kind+"."+object.Group, ".") + " " + path.Join(object.Namespace, object.Name))
}
