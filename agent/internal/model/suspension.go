package model

import (
	"slices"
	"time"

	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

const suspendedReason = "the app is suspended"

// Restraint is what a suspension means for an app now.
type Restraint struct {
	// Suspension is the latest that covers the app, or nil.
	Suspension *v1alpha1.Order
	// Frozen says that nothing of the app may be written. That outlasts its suspension until the newest content is
	// there to be applied, so that a fix which was made by hand and has been committed is never undone.
	Frozen bool
	// ThawsAt is when such an app stops waiting for that content, or zero.
	ThawsAt time.Time
}

// restrain freezes an app that has just become known, if there may be cause to. Its first pass finds out.
func (a *App) restrain() {
	if order := a.cluster.OrderOf(v1alpha1.OrderSuspension, a.Name); order != nil {
		a.Suspension = &order.Order
	}
	if a.Frozen = a.Suspension != nil || a.WasSuspended; a.Frozen {
		a.cluster.orders.restrained[a.Name] = a
	}
}

func (a *App) reviewSuspension(now time.Time) {
	c, before := a.cluster, a.Suspension
	a.Suspension = nil
	if order := c.OrderOf(v1alpha1.OrderSuspension, a.Name); order != nil {
		a.Suspension = &order.Order
	}
	switch {
	case before == nil && a.Suspension != nil:
		a.Log().WithField("by", a.Suspension.By).WithField("order", a.Suspension.ID).Info("Suspended")
		c.Wake(a.Name)
	case before != nil && a.Suspension == nil:
		a.Log().WithField("order", before.ID).Info("The suspension has ended")
		a.wakeConcerned()
	}

	if a.Suspension != nil || !a.WasSuspended || !a.awaitsContent() {
		a.ThawsAt = time.Time{}
	} else if a.ThawsAt.IsZero() {
		a.ThawsAt = now.Add(limit.ResumeRenderTime)
	}
	frozen := a.Suspension != nil && !a.passesSuspension() || now.Before(a.ThawsAt)
	restrained := frozen || a.Suspension != nil || a.WasSuspended && !a.Removed && (a.Pending != nil || a.Proposal != nil)
	if delete(c.orders.restrained, a.Name); restrained {
		c.orders.restrained[a.Name] = a
	}
	if frozen == a.Frozen && frozen != a.FrozenSince.IsZero() && restrained == a.WasSuspended {
		return
	}
	a.Frozen, a.WasSuspended = frozen, restrained
	a.noteFrost(now)
	a.Save()
	a.wakeConcerned()
}

// awaitsContent reports whether the app is about to learn what it should be.
func (a *App) awaitsContent() bool {
	return a.cluster.awaitsSnapshot() || a.HasUnseenValues() || a.IsRendering() || a.FailedEarly
}

// IsRendering reports whether the app's newest content is on its way to be rendered, and has not failed to be.
func (a *App) IsRendering() bool { return a.IsBehind() && a.RenderFailure == "" }

func (a *App) wakeConcerned() {
	c := a.cluster
	for key := range a.Inventory {
		for _, claim := range c.Claims.On(key) {
			c.Wake(claim.App)
		}
	}
	c.Wake(a.Name)
	c.WakeConverging()
	c.wantsChanged()
}

// noteFrost stops the app's timeouts, or gives them back the time for which they stood.
func (a *App) noteFrost(now time.Time) {
	if a.Frozen && a.FrozenSince.IsZero() {
		a.FrozenSince = now.UTC()
	}
	if a.Frozen || a.FrozenSince.IsZero() {
		return
	}
	if before := a.Stall.headway; before != nil {
		headway := *before
		headway.Since = headway.Since.Add(a.frozenFor(headway.Since, now))
		a.Stall.headway, a.Headway = &headway, &headway
	}
	if a.Pending != nil {
		a.excuseHooks(a.Pending.Run, now)
	}
	if a.Departure != nil {
		a.excuseHooks(a.Departure.Run, now)
	}
	a.FrozenSince = time.Time{}
}

func (a *App) excuseHooks(run *state.Run, now time.Time) {
	if run == nil {
		return
	}
	for id, step := range run.Steps {
		if step.UnderWay() && !step.Since.IsZero() {
			step.Excused += a.frozenFor(step.Since, now)
			run.Steps[id] = step
		}
	}
}

// frozenFor returns how much of the time from since until now falls into the app's present frost.
func (a *App) frozenFor(since, now time.Time) time.Duration {
	if a.FrozenSince.IsZero() {
		return 0
	}
	return max(0, min(now.Sub(since), now.Sub(a.FrozenSince)))
}

// Waited returns how long a hook has been waited for, suspensions aside.
func (a *App) Waited(step state.Step, now time.Time) time.Duration {
	return now.Sub(step.Since) - step.Excused - a.frozenFor(step.Since, now)
}

// Frost says why nothing of the app is written, or is "".
func (a *App) Frost() string {
	switch {
	case !a.Frozen:
		return ""
	case a.Suspension != nil:
		return suspendedReason
	}
	return "the app has been resumed, and waits for its newest content"
}

// Spares reports whether an object is left for newer content to change rather than repaired from the old, as it may
// have been mended by hand under a suspension. That content may first have hooks to run, or wait for a person.
func (a *App) Spares(entry *state.Entry) bool {
	for _, other := range a.cluster.orders.restrained {
		if other.Has(entry.Key()) {
			return a.Supersedes(entry)
		}
	}
	return false
}

// Supersedes reports whether content that has been rendered, and not applied yet, changes or drops an object.
func (a *App) Supersedes(entry *state.Entry) bool {
	changes := func(object state.Object) bool { return object.Key() == entry.Key() && !entry.SameAs(&object) }
	return entry.Dropped || a.Pending != nil && slices.ContainsFunc(a.Pending.Objects, changes) ||
		a.Proposal != nil && slices.ContainsFunc(a.Proposal.Result.Objects, changes)
}
