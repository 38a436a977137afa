package api

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/sirupsen/logrus"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hubward/hubward/internal/kube/apistatus"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
	"github.com/hubward/hubward/principal/internal/summary"
)

// cacheLag is the longest that an answer waits for this replica to show what was written.
const cacheLag = time.Second

// clusterOfPlan returns the cluster in a call's path, if the person may decide on one of its plans.
func (s *Server) clusterOfPlan(c *call, id string) (*summary.Cluster, error) {
	rights := s.rights(c)
	lacking := fmt.Sprintf("no plan %q waits there that is only about projects which they may operate: if one did, look again", id)
	return rights.actOnCluster("approve", lacking, func(cluster *summary.Cluster) []string {
		if at := slices.IndexFunc(cluster.Plans, func(plan v1alpha1.Plan) bool { return plan.ID == id }); at >= 0 {
			return rights.view.Approvers(cluster, &cluster.Plans[at])
		}
		return nil
	})
}

func (s *Server) approve(c *call) error {
	body, unreadable := readBody[v1alpha1.ApproveCall](c)
	cluster, err := s.clusterOfPlan(c, body.Plan)
	if err = cmp.Or(err, unreadable); err != nil {
		return err
	}
	at := slices.IndexFunc(cluster.Plans, func(plan v1alpha1.Plan) bool { return plan.ID == body.Plan })
	if at < 0 {
		return apistatus.Errorf(http.StatusConflict,
			"no plan %q waits on cluster %s: it has changed or been carried out, so look again", body.Plan, cluster.Name)
	}

	plan := cluster.Plans[at]
	var approval v1alpha1.Approval
	err = s.Hub.EditCluster(c.Context(), cluster.Name, func(spec *v1alpha1.ClusterSpec) error {
		if given := approvalOf(spec, plan.ID); given != nil {
			// The agent may have it by now, which a second approval must not hide.
			approval = *given
			return nil
		}
		approval = v1alpha1.Approval{
			Plan: plan.ID, By: c.person.Name, At: metav1.Now(), Unsent: cluster.Connection != v1alpha1.ConnectionConnected,
			Action: plan.Action, ObjectCount: plan.ObjectCount, Apps: plan.Apps[:min(len(plan.Apps), summary.RecordedApps)],
		}
		spec.Approvals = append(spec.Approvals, approval)
		return nil
	})
	if err != nil {
		return hubFailure(err)
	}
	s.audit(c, "approve", logrus.Fields{"cluster": cluster.Name, "plan": plan.ID})
	s.showApproval(c.Context(), cluster.Name, plan.ID, true)
	if err := s.recordPlan(c, cluster, &approval, false, body.Reason); err != nil {
		return err
	}
	return answer(c, approval)
}

// withdraw can vouch for its answer because the leader, too, must write the Cluster before any replica sends the
// approval, and only one of the two writes succeeds.
func (s *Server) withdraw(c *call) error {
	plan := c.PathValue("plan")
	cluster, err := s.clusterOfPlan(c, plan)
	if err != nil {
		return err
	}
	var approval *v1alpha1.Approval
	err = s.Hub.EditCluster(c.Context(), cluster.Name, func(spec *v1alpha1.ClusterSpec) error {
		if approval = approvalOf(spec, plan).DeepCopy(); approval != nil && approval.Unsent {
			spec.Approvals = slices.DeleteFunc(spec.Approvals, func(other v1alpha1.Approval) bool { return other.Plan == plan })
		}
		return nil
	})
	switch {
	case err != nil:
		return hubFailure(err)
	case approval == nil:
		return apistatus.Errorf(http.StatusConflict, "cluster %s has no approval of plan %q: it has been withdrawn or used, or was never given", cluster.Name, plan)
	case !approval.Unsent:
		return apistatus.Errorf(http.StatusConflict,
			"the agent of cluster %s may already have the approval of plan %s, so it cannot be withdrawn; a commit that undoes the change stops what is left", cluster.Name, plan)
	}
	s.audit(c, "withdraw", logrus.Fields{"cluster": cluster.Name, "plan": plan, "approvedBy": approval.By})
	s.showApproval(c.Context(), cluster.Name, plan, false)
	if err := s.recordPlan(c, cluster, approval, true, c.URL.Query().Get("reason")); err != nil {
		return err
	}
	return answer(c, approval)
}

func approvalOf(spec *v1alpha1.ClusterSpec, plan string) *v1alpha1.Approval {
	if at := slices.IndexFunc(spec.Approvals, func(approval v1alpha1.Approval) bool { return approval.Plan == plan }); at >= 0 {
		return &spec.Approvals[at]
	}
	return nil
}

// showApproval waits until this replica's answers have an approval, or lack it, and wakes the watches.
func (s *Server) showApproval(ctx context.Context, cluster, plan string, given bool) {
	ctx, cancel := context.WithTimeout(ctx, cacheLag)
	defer cancel()
	changed, remove := s.records.Add(cluster)
	defer remove()
	defer s.Roster.Changes.Publish(cluster)
	for {
		if record, found := s.Roster.Records.Get(cluster); !found || (approvalOf(&record.Spec, plan) != nil) == given {
			return
		}
		select {
		case <-ctx.Done():
			return
		case <-changed:
		}
	}
}
