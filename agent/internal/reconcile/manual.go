package reconcile

import (
	"fmt"
	"slices"

	"github.com/hubward/hubward/agent/internal/guard"
	"github.com/hubward/hubward/agent/internal/release"
	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// proposal is new content of a manual app. It is not stored: after a restart it is rendered again.
type proposal struct {
	built *release.Built
	plan  v1alpha1.Plan
}

// propose has a release wait for approval, unless it would change no object. It needs s.mu.
func (s *session) propose(a *app, built *release.Built) {
	plan := v1alpha1.Plan{Action: v1alpha1.PlanApply, Apps: []string{a.name}}
	terms := []string{fmt.Sprintf("%s %s %d", a.name, built.Digest, built.Revision)}
	wanted := make(map[manifest.Key]bool, len(built.Objects))
	for i := range built.Objects {
		object := &built.Objects[i]
		wanted[object.Key()] = true
		if entry := a.Inventory[object.Key()]; entry == nil || !entry.SameAs(object) {
			plan.Objects = append(plan.Objects, object.Of(a.name))
			terms = append(terms, object.Key().String()+" "+object.Hash.String())
		}
	}
	applies := len(plan.Objects)
	startsPruning := built.Prune && !a.DeletionPolicy().Prune
	for _, entry := range a.Inventory.Sorted() {
		if !wanted[entry.Key()] && (isKept(entry) || startsPruning && entry.Leaving != nil) {
			plan.Objects = append(plan.Objects, entry.Of(a.name))
			terms = append(terms, entry.Key().String()+" "+string(entry.UID))
		}
	}
	hooksChanged := a.Applied == nil || !slices.EqualFunc(a.Applied.Hooks, built.Hooks, func(x, y state.Hook) bool { return x.Hash == y.Hash })
	if len(plan.Objects) == 0 && !hooksChanged {
		s.stage(a, built, stageOptions{})
		return
	}

	plan.ID, plan.ObjectCount = guard.PlanID(v1alpha1.PlanApply, terms), len(plan.Objects)
	plan.Reasons = []string{fmt.Sprintf("app %s is manual: its new content changes %d objects and drops %d", a.name, applies, len(plan.Objects)-applies)}
	a.proposal = &proposal{built: built, plan: plan}
	s.log.WithField("app", a.name).WithField("plan", plan.ID).Info("New content of a manual app waits for hubward sync or hubward approve")
}

// takeApproval goes ahead with a proposal whose plan has been approved. It needs s.mu.
func (s *session) takeApproval(a *app) {
	if a.proposal == nil || !slices.Contains(s.snapshot.Approvals, a.proposal.plan.ID) {
		return
	}
	built := a.proposal.built
	a.proposal, built.Repair, a.unsaved = nil, true, true
	s.stage(a, built, stageOptions{runHooks: true})
}
