package plan

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hubward/hubward/agent/internal/hooks"
	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/kube/apply"
)

// QuietFailures is how often an error that may pass by itself is retried, over about five seconds, before the app
// counts as failed and so halts a rollout.
const QuietFailures = 5

// converge takes an app's pending release to the cluster.
func converge(in input) []Step {
	a := in.app
	switch {
	case !a.IsConverging():
		return nil
	case a.Frozen:
		return in.awaitResume()
	case !a.Progress.Started:
		return in.awaitDependencies()
	case !a.Progress.Retry.Due(in.now):
		return wait(a, "its last attempt failed", a.Progress.Retry.Next)
	}
	steps := in.advance()
	switch {
	case steps == nil:
		return note(a, "the release is applied whole", a.Complete)
	case acts(steps):
		return steps
	}
	return reported(steps, a, func() { in.conclude(steps) })
}

func stillConverging(in input, _ Step) bool { return in.app.IsConverging() }

// awaitDependencies holds new content back until the apps that it depends on are healthy.
func (in input) awaitDependencies() []Step {
	a, p := in.app, in.app.Progress
	if a.Pending.IsPinned() && a.Applied != nil {
		return note(a, "a rollback waits for no other app", func() { p.Started, p.Waiting = true, "" })
	}
	if awaited := in.AwaitedDependency(a.Pending.Policy); awaited != "" {
		return reported(wait(a, awaited, time.Time{}), a, func() { p.Waiting, p.Waited, p.Attempted = awaited, true, true })
	}
	switch {
	case p.Waited && p.LookedUp && !p.Outdated && !a.Want.IsZero():
		return note(a, "it read the cluster before its dependencies were there", func() {
			p.Outdated = true
			in.Wake(a.Name)
		})
	case a.RenderFailure == "" && a.NeedsRender():
		return reported(wait(a, "a render that is due knows better what its dependencies have brought", time.Time{}), a, func() { p.Waiting = "" })
	}
	return note(a, "its dependencies are healthy", func() { p.Started, p.Waiting = true, "" })
}

// advance applies what it can: the foundation, the hooks before, each wave in turn, and the hooks after.
func (in input) advance() []Step {
	release := in.app.Pending
	moments := release.Moments()
	before := hooks.Phase{Name: moments.Before, Run: release.Run, Hooks: release.Hooks}
	among := hooks.Phase{Name: moments.Among, Run: release.Run, Hooks: release.Hooks}
	after := hooks.Phase{Name: moments.After, Run: release.Run, Hooks: release.Hooks}
	all := span{0, len(release.Objects)}
	foundation := all.leading(func(i int) bool { return release.Objects[i].Order == state.Foundation })
	steps := first(
		in.awaitManualRemovals,
		in.awaitSuspendedRemovals,
		in.requireUnshared,
		in.requireNamespaceMetadata,
		in.keepHealthy,
		in.unblockState,
		in.writeAhead,
		func() []Step { return in.applyOrder(foundation, true) },
		func() []Step { return in.runAnyHooks(before) },
		func() []Step { return in.applyWaves(span{foundation.end, all.end}, among) },
		in.publishKinds,
		in.conflicts,
		func() []Step {
			if release.Run != nil && slices.ContainsFunc(hooks.In(after.Name, release.Hooks), func(hook state.Hook) bool { return hook.AfterHealthy }) {
				return in.awaitHealth(all)
			}
			return nil
		},
		func() []Step { return in.runAnyHooks(after) },
		in.cleanAfterSuccess,
	)
	if errors.As(outcomeOf(steps).err, new(*hooks.FailedError)) {
		return thenClean(steps, in.cleanAfterFailure(false))
	}
	return steps
}

// runAnyHooks passes over a phase that has none, which would wait for the state to be written.
func (in input) runAnyHooks(phase hooks.Phase) []Step {
	if len(hooks.In(phase.Name, phase.Hooks)) == 0 {
		return nil
	}
	return in.runHooks(in.app, phase)
}

// first returns the steps of the first part that is not done.
func first(parts ...func() []Step) []Step {
	for _, part := range parts {
		if steps := part(); len(steps) > 0 {
			return steps
		}
	}
	return nil
}

// awaitManualRemovals keeps a release, hooks and all, from taking over or changing what a removed manual app has.
// A rename would otherwise be a way around that app's gate.
func (in input) awaitManualRemovals() []Step {
	a := in.app
	for i := range a.Pending.Objects {
		object := &a.Pending.Objects[i]
		for _, claim := range in.Claims.On(object.Key()) {
			if in.Apps[claim.App].RemovalWaits() && (claim.Hash != object.Hash || a.Inventory[object.Key()] == nil) {
				reason := fmt.Sprintf("waiting for approval of the removal of manual app %s, which has %s", claim.App, object.Ref)
				return []Step{{Action: Wait, App: a, Reason: reason, excused: true}}
			}
		}
	}
	return nil
}

// requireNamespaceMetadata keeps an app from running in a namespace that another app keeps without the labels that it needs.
func (in input) requireNamespaceMetadata() []Step {
	if !slices.ContainsFunc(in.app.Pending.Objects, func(object state.Object) bool { return object.MetadataOnly }) {
		return nil
	}
	return slices.DeleteFunc(in.conflicts(), func(step Step) bool { return !step.Object.MetadataOnly })
}

// publishKinds has the catalog know the app's kinds before the apps that depend on it are rendered.
func (in input) publishKinds() []Step {
	p := in.app.Progress
	if !p.DefinesKinds {
		return nil
	}
	return in.try(Step{Action: Discover, App: in.app, Reason: "it has defined kinds", succeeded: func(Result, time.Time) { p.DefinesKinds = false }})
}

// conclude records why the release is not applied yet.
func (in input) conclude(steps []Step) {
	a, p, o := in.app, in.app.Progress, outcomeOf(steps)
	p.Excused = slices.ContainsFunc(steps, func(s Step) bool { return s.excused || s.awaitsTurn || s.Action == Ask })
	p.Unread = slices.ContainsFunc(steps, func(s Step) bool { return s.quiet })
	p.HookFails = slices.ContainsFunc(steps, func(s Step) bool { return s.failing })
	if o.err != nil {
		p.Retry.Fail(in.now)
		if o.failure, o.waiting = o.err.Error(), ""; errors.As(o.err, new(*hooks.FailedError)) {
			o.failure += rerunAdvice(a.Pending)
		} else if p.Retry.Failures < QuietFailures && mayPass(o.err, a.Pending) {
			o.failure, o.waiting = "", "trying again: "+o.err.Error()
		}
	}
	if o.failure != "" && o.failure != p.Failure {
		a.Log().WithField("error", o.failure).Error("The app could not be applied; nothing of it is pruned")
	}
	if len(o.plans) > 0 && o.waiting != p.Waiting {
		a.Log().WithField("plan", o.plans[0].ID).Warn("A deletion waits for hubward approve: " + o.plans[0].Reasons[0])
	}
	p.Attempted, p.Waiting, p.Failure, p.Plans = true, o.waiting, o.failure, o.plans
}

// mayPass reports whether an error may be gone in a moment. The API server takes one to use a new schema.
func mayPass(err error, release *state.Release) bool {
	return !apply.IsLasting(err) || slices.ContainsFunc(release.Objects, func(o state.Object) bool { return o.Is(state.CRDKind) })
}

// syncFail runs the hooks of a release that has failed. It backs off after an error: an attempt may replace another
// app's hooks, which wakes that app to do the same.
func syncFail(in input) []Step {
	a, p := in.app, in.app.Progress
	if !a.IsConverging() || a.Frozen || p.Failure == "" || p.MayShare || !p.SyncFailRetry.Due(in.now) {
		return nil
	}
	steps := in.runHooks(a, hooks.Phase{Name: a.Pending.Moments().Failed, Run: a.Pending.Run, Hooks: a.Pending.Hooks})
	if steps == nil || errors.As(outcomeOf(steps).err, new(*hooks.FailedError)) {
		steps = thenClean(steps, in.cleanAfterFailure(true))
	}
	if acts(steps) {
		return steps
	}
	return reported(steps, a, func() {
		o := outcomeOf(steps)
		if p.SyncFailTrouble, p.SyncFailPlans = "", o.plans; o.err == nil {
			return
		}
		if p.SyncFailTrouble = o.err.Error(); !errors.As(o.err, new(*hooks.FailedError)) {
			a.Log().WithError(o.err).Warn("Could not run the hooks for a failed sync")
			p.SyncFailRetry.Fail(in.now)
		}
	})
}
