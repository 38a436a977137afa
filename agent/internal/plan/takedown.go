package plan

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/hubward/hubward/agent/internal/guard"
	"github.com/hubward/hubward/agent/internal/hooks"
	"github.com/hubward/hubward/agent/internal/kinds"
	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/kube/apply"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/render"
)

// takeDown deletes what the guard lets go, each app on its own.
func (in input) takeDown(removals []*removal, decision *guard.Decision) (steps []Step) {
	allowed, deletes := make([][]*candidate, len(removals)), false
	// dependents has, by app, another whose custom resources are going and may need its controller for that.
	dependents := map[string]string{}
	for i, r := range removals {
		allowed[i] = in.sift(r, decision)
		deletes = deletes || slices.ContainsFunc(allowed[i], func(c *candidate) bool { return !c.Terminating })
		if r.app.Removed && slices.ContainsFunc(allowed[i], func(c *candidate) bool { return c.object.IsCustom() }) {
			for _, name := range r.policy.DependsOn {
				dependents[name] = r.app.Name
			}
		}
	}
	if deletes {
		if steps = in.once(Step{Action: Verify, Reason: "another pod may know better what is wanted"}); steps != nil {
			return steps
		}
	}
	in.holdShared(removals, allowed)
	for i, r := range removals {
		var own []Step
		switch dependent := dependents[r.app.Name]; {
		case r.app.Frozen:
			own = r.awaitResume()
		case dependent != "" && len(allowed[i]) > 0 && r.app.Removed:
			own = wait(r.app, fmt.Sprintf("waiting for app %s, which depends on it, to go first", dependent), in.now.Add(recheckAfter))
			if r.hooksFirst && r.heldWith == "" {
				own = append(own, in.runPreDelete(r)...)
			}
		case !r.app.RemovalWaits():
			own = in.remove(r, allowed[i], decision)
		}
		if acts(own) {
			steps = append(steps, actionsFirst(own)...)
		} else {
			r.stop(own)
		}
	}
	return steps
}

// sift returns the candidates that may go now, and shows on the app which plan the rest wait for.
func (in input) sift(r *removal, decision *guard.Decision) (allowed []*candidate) {
	reason := ""
	for _, c := range r.candidates {
		plan := in.planFor(c.object.Ref, decision)
		for _, other := range c.goesWith {
			plan = cmp.Or(plan, in.planFor(other, decision))
		}
		switch {
		case plan == "" && r.app.Frozen:
			continue
		case plan == "":
			allowed = append(allowed, c)
			continue
		case decision.Passing[plan] && in.Heard().Uncounted && r.app.Removed:
			reason = fmt.Sprintf("deletion held: plan %s waits until the hub has counted the fleet's apps again, or for hubward approve", plan)
		case decision.Passing[plan]:
			reason = fmt.Sprintf("deletion held: plan %s waits until no app that might want these objects is held or fails to render, or for hubward approve", plan)
		default:
			reason = fmt.Sprintf("deletion held: plan %s waits for hubward approve", plan)
		}
		r.report.Emptied = r.report.Emptied || c.entry.Leaving.Guard != ""
	}
	if plan := decision.Manual[r.app.Name]; plan != "" {
		reason = fmt.Sprintf("deletion held: the app is manual, and plan %s waits for hubward approve or hubward sync", plan)
	}
	if reason != "" {
		r.stop([]Step{{Action: Ask, App: r.app, Reason: reason}})
	}
	return allowed
}

// planFor returns the plan that an object waits for, or "". A Namespace or a definition waits with anything that it would take along.
func (in input) planFor(object state.Ref, decision *guard.Decision) string {
	isNamespace, isDefinition := object.Is(state.NamespaceKind), object.Is(state.CRDKind)
	if plan := decision.Waiting[object.Key()]; plan != "" || !isNamespace && !isDefinition {
		return plan
	}
	first := ""
	for key, plan := range decision.Waiting {
		goesAlong := isNamespace && key.Namespace == object.Name || isDefinition && in.Live.Definition(key.GroupKind()) == object.Name
		if goesAlong && (first == "" || plan < first) {
			first = plan
		}
	}
	return first
}

// remove deletes an app's allowed objects, between its delete hooks if the whole app goes.
func (in input) remove(r *removal, allowed []*candidate, decision *guard.Decision) []Step {
	a := r.app
	// Hooks' objects go last: the hooks that are still to run may need them. So does the namespace that they run in,
	// and with it a PersistentVolume, which lasts as long as a claim in there.
	var early, late []*candidate
	for _, c := range allowed {
		if c.entry.Hook || c.object.Is(state.NamespaceKind) || c.object.Is(state.VolumeKind) {
			late = append(late, c)
		} else {
			early = append(early, c)
		}
	}
	switch {
	case !a.HasDeleteHooks():
		return in.deleteInOrder(r, allowed, decision)
	case len(allowed) < len(r.candidates):
		// The hooks expect the app whole before and gone after, so it goes all at once or not at all.
		return nil
	case a.Departure.Run == nil && !slices.ContainsFunc(allowed, (*candidate).isOrdinary):
		return in.deleteInOrder(r, allowed, decision)
	case r.heldWith != "":
		return wait(a, r.heldWith, in.now.Add(recheckAfter))
	}
	return first(
		func() []Step { return in.runPreDelete(r) },
		func() []Step { return in.deleteInOrder(r, early, decision) },
		func() []Step { return in.runDeleteHooks(r, render.PostDelete) },
		func() []Step { return in.deleteInOrder(r, late, decision) },
	)
}

// runPreDelete begins the run of an app's delete hooks, and takes it through those that come before any deletion.
func (in input) runPreDelete(r *removal) []Step {
	a := r.app
	if a.Departure.Run != nil {
		return in.runDeleteHooks(r, render.PreDelete)
	}
	return note(a, "its delete hooks are to run", func() {
		a.Departure.Run = hooks.NewRun()
		a.Removal.Barrier = a.Save()
	})
}

// deleteInOrder deletes in the reverse of the order of applying.
func (in input) deleteInOrder(r *removal, candidates []*candidate, decision *guard.Decision) (stops []Step) {
	a, reason := r.app, "its app no longer has it"
	if a.Removed {
		reason = "its app has been removed"
	}
	for tier := range tiers(candidates, func(a, b *candidate) int { return state.ApplyOrder(&b.object, &a.object) }) {
		var steps []Step
		for _, c := range tier {
			switch clearance, cleared := decision.Clearance(c.UID); {
			case c.Terminating:
				steps = append(steps, wait(a, fmt.Sprintf("waiting for %s to go: it has finalizers", c.object.Ref), in.now.Add(recheckAfter))...)
			case c.held != "":
				steps = append(steps, wait(a, c.held, in.now.Add(recheckAfter))...)
			case cleared:
				steps = append(steps, explain(in.try(Step{
					Action: Delete, App: a, Object: &c.object, Clearance: clearance, Prunes: true, Reason: reason,
					succeeded: func(result Result, _ time.Time) {
						if !result.Object.Exists && a.Inventory[c.object.Key()] == c.entry {
							a.Drop(c.object.Key())
						}
					},
				}), "could not delete %s", c.object.Ref)...)
			}
		}
		if acts(steps) {
			return steps
		}
		if stops = append(stops, steps...); slices.ContainsFunc(tier, func(c *candidate) bool { return (c.Terminating || c.held != "") && c.object.IsCustom() }) {
			// The controller that must let it go may be among the rest.
			break
		}
	}
	return stops
}

// runDeleteHooks backs off after an error: an attempt may replace another app's hooks, which starts the next pass at once.
func (in input) runDeleteHooks(r *removal, name render.Phase) []Step {
	a := r.app
	if retry := a.Removal.HookRetry; !retry.Due(in.now) {
		return []Step{{Action: Fail, App: a, Reason: a.Removal.HookErr.Error(), Err: a.Removal.HookErr, Until: retry.Next}}
	}
	steps := in.runHooks(a, hooks.Phase{Name: name, Run: a.Departure.Run, Hooks: a.Applied.Hooks})
	err := outcomeOf(steps).err
	switch {
	case acts(steps) || err == nil:
		return steps
	case !isHopeless(err):
		steps[0].change = func() {
			a.Removal.HookErr = err
			a.Removal.HookRetry.Fail(in.now)
		}
		return steps
	}
	return note(a, "a delete hook has failed", func() {
		a.Log().WithError(err).Error("A delete hook failed")
		if a.Departure.SkipHooks = true; name == render.PreDelete {
			// The hook may have been a backup, so a person decides whether to go on without it.
			for _, entry := range a.Inventory {
				entry.Leaving = &state.Leaving{Since: in.Position.Sequence + 1, Guard: limit.Clip(err.Error(), limit.MessageBytes)}
			}
		}
		a.Removal.Barrier = a.Save()
	})
}

func isHopeless(err error) bool {
	if errors.Is(err, state.ErrNotStored) {
		return false
	}
	return errors.As(err, new(*hooks.FailedError)) || apply.IsLasting(err) || apierrors.IsForbidden(err) || apierrors.IsNotFound(err) || errors.Is(err, kinds.ErrUnserved)
}
