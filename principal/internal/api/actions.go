package api

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/hubward/hubward/pkg/api/v1alpha1"
	"github.com/hubward/hubward/principal/internal/history"
	"github.com/hubward/hubward/principal/internal/summary"
	"github.com/hubward/hubward/principal/internal/wanted"
)

// recordPlan records an approval, or its withdrawal.
func (s *Server) recordPlan(c *call, cluster *summary.Cluster, approval *v1alpha1.Approval, withdrawn bool, reason string) error {
	plan := &v1alpha1.Plan{ID: approval.Plan, Apps: approval.Apps}
	if at := slices.IndexFunc(cluster.Plans, func(other v1alpha1.Plan) bool { return other.ID == approval.Plan }); at >= 0 {
		plan = &cluster.Plans[at]
	}
	action, verb := "approve", "approved"
	if withdrawn {
		action, verb = "withdraw", "withdrew the approval of"
	}
	what := strings.ToLower(string(approval.Action))
	return s.record(c, history.Entry{
		Action: action, Reason: reason, Clusters: []string{cluster.Name}, Apps: plan.Apps, Projects: s.view().Approvers(cluster, plan),
		Message: fmt.Sprintf("%s plan %s (%s, objects: %d)", verb, plan.ID, what, approval.ObjectCount), Brief: verb + " each cluster's plan",
	})
}

// syncEntries has one for each project, so that every team sees its own part. The apps that passed a gate have
// entries of their own, which say nothing of generated values.
func syncEntries(view summary.Fleet, cluster *summary.Cluster, request v1alpha1.SyncCall, passed []string) (entries []history.Entry) {
	action, message := "sync", "asked for a sync"
	if request.Regenerate {
		action, message = "regenerate", "asked for a sync with new generated values"
	}
	apps := map[string][]string{}
	for _, name := range request.Apps {
		if request.Regenerate || !slices.Contains(passed, name) {
			project := view.OwnersOf(cluster.App(name)).Running
			apps[project] = append(apps[project], name)
		}
	}
	for _, project := range slices.Sorted(maps.Keys(apps)) {
		entries = append(entries, history.Entry{
			Action: action, Reason: request.Reason, Message: message, Brief: message,
			Clusters: []string{cluster.Name}, Apps: apps[project], Projects: []string{project},
		})
	}
	return entries
}

// recordSteering records a request about a rollout, unless its outcome is a refusal. It returns the error to answer with.
func (s *Server) recordSteering(c *call, view summary.Fleet, rollout *wanted.Rollout, request v1alpha1.RolloutRequest, body v1alpha1.RolloutCall, outcome error) error {
	if outcome != nil && !apierrors.IsTimeout(outcome) {
		return outcome
	}
	message := fmt.Sprintf("asked to %s the rollout", request.Action)
	if wave := cmp.Or(request.Wave, rollout.Progress.Wave); wave != "" {
		message += " at wave " + wave
	}
	if body.Force {
		message += ", by force"
	}
	return cmp.Or(s.record(c, history.Entry{
		Action: string(request.Action), Reason: body.Reason, Message: message, AppSet: rollout.AppSet, Projects: view.Steerers(rollout),
	}), outcome)
}
