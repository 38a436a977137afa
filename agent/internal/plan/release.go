package plan

import (
	"fmt"
	"slices"

	"github.com/hubward/hubward/agent/internal/build"
	"github.com/hubward/hubward/agent/internal/guard"
	"github.com/hubward/hubward/agent/internal/model"
	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// release gets an app from the digest that is wanted to a pending release, through a render and, if it is manual, a person.
func release(in input) []Step {
	switch a := in.app; {
	case (a.Hold != "" || a.IsPinned()) && a.Token > a.SyncToken:
		return note(a, "a sync of a held or pinned app only repairs it", func() {
			a.SyncToken, a.Unsaved = a.Token, true
			a.HeedSync()
		})
	case a.Job != nil && a.Job.Result != nil:
		return note(a, "its render has ended", func() {
			mode := a.Job.Request.Mode
			if result, synced := a.EndJob(in.now); result != nil {
				offer(a, result, model.Staging{RunHooks: true, Synced: synced, Background: mode == build.Refresh && !result.Anew && !result.BringsValues()})
			}
		})
	case a.Proposal != nil && slices.Contains(in.Approvals(), a.Proposal.Plan.ID) && !a.HasNewValues():
		return note(a, "its plan is approved", func() {
			result := a.Proposal.Result
			a.Proposal, result.Repair, a.Unsaved = nil, true, true
			makePending(a, result, model.Staging{RunHooks: true})
		})
	case a.Job == nil && !a.RenewAt().IsZero() && !in.now.Before(a.RenewAt()):
		return note(a, "a generated certificate nears expiry", func() { a.Renewing = true })
	case a.Job == nil && a.DueBuild() != 0:
		return in.render(a)
	case a.Proposal != nil:
		return []Step{{Action: Ask, App: a, Plan: &a.Proposal.Plan, Reason: a.Proposal.Plan.Reasons[0], Until: a.RenewAt()}}
	case a.Pending == nil && a.Applied != nil && a.Standoff == nil && a.Applied.Helm.Unretired() != nil:
		return in.retireRecords(&a.Applied.Helm)
	case !a.RenewAt().IsZero():
		return wait(a, "its generated certificates are good for now", a.RenewAt())
	}
	return nil
}

var buildReasons = map[build.Mode]string{
	build.Follow:    "its spec or its values have changed",
	build.Force:     "a sync or its dependencies call for it",
	build.Refresh:   "it may render otherwise now",
	build.ReadTerms: "its pinned content runs under its present spec's terms",
	build.Identify:  "its stored release has no content ID",
}

func (in input) render(a *model.App) []Step {
	informed := len(a.Policy.DependsOn) > 0 && in.AwaitedDependency(a.Policy) == ""
	hurried := a.FailedEarly && informed || a.Token > a.SyncToken && a.RenderFailure != "" && a.Token != a.TriedToken
	if !a.RenderRetry.Due(in.now) && !hurried {
		return wait(a, "its last render failed", a.RenderRetry.Next)
	}
	job := &model.Job{Request: a.BuildRequest(a.DueBuild()), Token: a.Token, Informed: informed}
	return []Step{{Action: Render, App: a, Job: job, Reason: buildReasons[job.Request.Mode], change: func() { a.Job, a.TriedToken = job, job.Token }}}
}

// offer stages a release, or has it wait for approval if it differs from the Helm release that it takes over, or if its
// app is manual and it would change something. Every release passes here, also one that only the cluster's values have
// brought about, and that the hub has so had no chance to gate.
func offer(a *model.App, result *build.Result, how model.Staging) {
	if result.DiffersFromHelm() {
		a.Proposal = &model.Proposal{Result: result, Plan: *takeoverPlan(a, result)}
		a.Log().WithField("plan", a.Proposal.Plan.ID).Warn("Taking over Helm's release would change pods or Secrets, and waits for hubward approve")
		return
	}
	if result.IsPinned() {
		stagePinned(a, result)
		return
	}
	underWay := a.Progress != nil && result.Continues(&a.Pending.Content) && (!result.Prune || a.Pending.Prune)
	if (result.Manual || a.IsNewOffer(result)) && !how.Synced && !underWay {
		if plan := proposal(a, result); plan != nil {
			a.Proposal = &model.Proposal{Result: result, Plan: *plan}
			a.Log().WithField("plan", plan.ID).Info("New content of a manual app waits for hubward sync or hubward approve")
		} else {
			makePending(a, result, model.Staging{})
		}
		return
	}
	// With selfHeal off, drift is undone by new content or a sync, and not by a new policy or new capabilities.
	result.Repair = how.Synced || !how.Background && !result.Kept || underWay && a.Pending.Repair
	makePending(a, result, how)
}

// makePending stages a release. Helm has already run the hooks of one that it had just the same.
func makePending(a *model.App, result *build.Result, how model.Staging) {
	how.RunHooks = how.RunHooks && (result.Takeover == nil || result.DiffersFromHelm())
	a.Stage(result, how)
}

// sameHooks leaves out the rollback hooks where release 1 has rendered what is applied, as that stored none.
func sameHooks(applied, next *state.Content) bool {
	hooks := next.Hooks
	if applied.Renderer == "" && !slices.ContainsFunc(applied.Hooks, state.Hook.IsForRollbacks) {
		hooks = slices.DeleteFunc(slices.Clone(hooks), state.Hook.IsForRollbacks)
	}
	return slices.EqualFunc(applied.Hooks, hooks, func(x, y state.Hook) bool { return x.Hash == y.Hash })
}

// proposal returns what a release of a manual app would change, or nil for nothing.
func proposal(a *model.App, result *build.Result) *v1alpha1.Plan {
	plan := &v1alpha1.Plan{Action: v1alpha1.PlanApply, Apps: []string{a.Name}}
	terms := []string{fmt.Sprintf("%s %s %d", a.Name, result.Inputs(), result.Revision)}
	wanted := make(map[manifest.Key]bool, len(result.Objects))
	for i := range result.Objects {
		object := &result.Objects[i]
		wanted[object.Key()] = true
		if entry := a.Inventory[object.Key()]; entry == nil || !entry.SameAs(object) {
			plan.Objects = append(plan.Objects, object.Of(a.Name))
			terms = append(terms, object.Key().String()+" "+object.Hash.String())
		}
	}
	applies := len(plan.Objects)
	startsPruning := result.Prune && !a.DeletionPolicy().Prune
	for _, entry := range a.Inventory.Sorted() {
		if !wanted[entry.Key()] && (entry.IsApplied() || startsPruning && entry.Leaving != nil) {
			dropped := entry.Of(a.Name)
			dropped.Action = v1alpha1.PlanDelete
			plan.Objects = append(plan.Objects, dropped)
			terms = append(terms, entry.Key().String()+" "+string(entry.UID))
		}
	}
	terms = addHelmsDropped(plan, a, result, terms)
	if len(plan.Objects) == 0 && a.Applied != nil && sameHooks(a.Applied, &result.Content) {
		return nil
	}
	plan.ID, plan.ObjectCount = guard.PlanID(v1alpha1.PlanApply, a.Salted(terms)), len(plan.Objects)
	cause := "its new content"
	switch {
	case result.Takeover != nil:
		cause = "taking over " + result.Takeover.From
	case result.Anew:
		cause = "remaking a certificate that nears expiry"
	case a.Applied != nil && a.Applied.Digest == result.Digest && result.BringsValues():
		cause = "a change to its values on the cluster"
	}
	why := "is manual"
	if !result.Manual {
		why = "has a manual parent"
	}
	plan.Reasons = []string{fmt.Sprintf("app %s %s: %s changes %d of its objects and drops %d", a.Name, why, cause, applies, len(plan.Objects)-applies)}
	return plan
}
