package summary

import (
	"slices"

	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// RecordedApps is how many of a plan's apps its approval names.
const RecordedApps = 10

const unreportedPlan = "the agent has not reported this plan since it was last connected, so its objects are not known here"

// addApprovals gives a cluster's plans the approvals on the hub's record, whatever the agent says of them.
func (f Fleet) addApprovals(c *Cluster) {
	var approvals []v1alpha1.Approval
	if record, recorded := f.Roster.Records.Get(c.Name); recorded {
		approvals = record.Spec.Approvals
	}
	c.Plans = withApprovals(c.Plans, approvals, c.Heard)
}

// withApprovals adds a plan for each approval that may yet be carried out, though no report lists its plan.
func withApprovals(reported []v1alpha1.Plan, approvals []v1alpha1.Approval, heard bool) []v1alpha1.Plan {
	plans := slices.Clone(reported)
	for i := range plans {
		plans[i].Approval, plans[i].Shared, plans[i].ReadOnly = nil, false, false
	}
	for _, approval := range approvals {
		if at := slices.IndexFunc(plans, func(plan v1alpha1.Plan) bool { return plan.ID == approval.Plan }); at >= 0 {
			plans[at].Approval = &approval
		} else if approval.Unsent || !heard {
			plans = append(plans, v1alpha1.Plan{
				ID: approval.Plan, Action: approval.Action, Reasons: []string{unreportedPlan}, Apps: append([]string{}, approval.Apps...),
				Objects: []v1alpha1.ObjectRef{}, ObjectCount: approval.ObjectCount, Approval: &approval,
			})
		}
	}
	return plans
}

func isUnreported(plan *v1alpha1.Plan) bool { return slices.Contains(plan.Reasons, unreportedPlan) }

// ApprovedPlans counts those of the cluster's plans that wait for the agent, and no longer for a person.
func (c *Cluster) ApprovedPlans() (count int) {
	for i := range c.Plans {
		if c.Plans[i].Approval != nil {
			count++
		}
	}
	return count
}

// planMessage says what the cluster's plans wait for, a person first.
func (c *Cluster) planMessage() (message string) {
	for _, plan := range c.Plans {
		if plan.Approval == nil && len(plan.Reasons) > 0 {
			return "waits for `hubward approve`: " + plan.Reasons[0]
		} else if plan.Approval != nil && message == "" {
			message = approvedMessage(plan.ID)
		}
	}
	return message
}

func approvedMessage(plan string) string {
	return "plan " + plan + " is approved, and waits for the agent"
}
