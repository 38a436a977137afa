package remote

import (
	"cmp"
	"fmt"
	"path"
	"slices"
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
			plans = append(plans, clusterPlan{Cluster: cluster.Name, Plan: plan, Approved: plan.Approval != nil})
		}
	}
	return plans
}

// planGroup is plans that would do the same on several clusters.
type planGroup struct {
	plan     v1alpha1.Plan
	clusters []string
	members  []clusterPlan
}

func groupPlans(plans []clusterPlan) []*planGroup {
	var groups []*planGroup
	byContent := map[string]*planGroup{}
	for _, plan := range plans {
		key := fmt.Sprint(plan.Action, plan.Reasons, plan.Apps, plan.Objects, plan.ObjectCount, plan.ReadOnly)
		if byContent[key] == nil {
			byContent[key] = &planGroup{plan: plan.Plan}
			groups = append(groups, byContent[key])
		}
		group := byContent[key]
		group.clusters, group.members = append(group.clusters, plan.Cluster), append(group.members, plan)
	}
	return groups
}

func planTitle(plan v1alpha1.Plan) string {
	return fmt.Sprintf("%s %s of %s", oneLine(string(plan.Action)), cli.Count(plan.ObjectCount, "object"), someOf(plan.Apps, len(plan.Apps)))
}

// drawPlans gives a line to each of the first few groups of plans.
func drawPlans(p *page, clusters []v1alpha1.ClusterSummary) {
	plans := waitingPlans(clusters)
	drawPlanGroups(p, "Waiting for 'hubward approve'", groupPlans(withApproval(plans, false)))
	drawPlanGroups(p, "Approved, and waiting for the agent", groupPlans(withApproval(plans, true)))
}

// withApproval returns the plans that are approved, or those that are not.
func withApproval(plans []clusterPlan, approved bool) []clusterPlan {
	return slices.DeleteFunc(slices.Clone(plans), func(plan clusterPlan) bool { return plan.Approved != approved })
}

func drawPlanGroups(p *page, heading string, groups []*planGroup) {
	if len(groups) == 0 {
		return
	}
	p.heading("%s", heading)
	for _, group := range groups[:min(len(groups), shownLines)] {
		p.line("  %s on %s: %s", p.Yellow(planTitle(group.plan)), someOf(group.clusters, len(group.clusters)), oneLine(strings.Join(group.plan.Reasons, "; ")))
	}
	p.more(len(groups))
}

func approvalNote(approval *v1alpha1.Approval) string {
	if approval == nil {
		return ""
	}
	return ", approved by " + oneLine(approval.By) + " and waiting for the agent"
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
		if group.plan.ReadOnly {
			p.line("  %s", p.Dim("You may not approve this."))
		}
		for _, member := range group.members {
			p.line("  on %s: plan %s%s", oneLine(member.Cluster), oneLine(member.ID), approvalNote(member.Approval))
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
