package verdict

import (
	"slices"

	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
	"github.com/hubward/hubward/principal/internal/orders"
	"github.com/hubward/hubward/principal/internal/wanted"
)

const notYetEnded = "the agent still obeys an order that the hub no longer has"

// Under is Of for an app on a cluster that may have orders. Whatever is wrong with the app comes before them.
func Under(set orders.Set, target wanted.Target, reported *v1alpha1.AppStatus, connected bool) Verdict {
	var obeys v1alpha1.AppStatus
	if reported != nil {
		obeys = *reported
	}
	suspension, pin := set.Suspension(target.Name), set.Pin(target.Name)
	v := Of(target, reported, connected)
	if suspension == nil && pin == nil && obeys.Suspension == "" && obeys.Pin == "" {
		return v
	}

	v.Suspended = suspension != nil && slices.ContainsFunc(set, func(order *orders.Order) bool { return order.ID == obeys.Suspension })
	v.Pinned = pin != nil && pin.ID == obeys.Pin
	if obeys.Pin != "" {
		v.judgePinned(target, reported, connected)
	}
	if v.Order = join(describe(suspension, v.Suspended), describe(pin, v.Pinned)); v.Order == "" {
		v.Order = notYetEnded
	}
	if v.Suspended && connected {
		v.judgeSuspended(target, reported)
	}
	switch {
	case v.State != v1alpha1.AppHealthy:
	case v.Pinned:
		v.State = v1alpha1.AppPinned
	default:
		v.State = v1alpha1.AppPending
	}
	if v.State == v1alpha1.AppSuspended || v.State == v1alpha1.AppPinned {
		v.Message = join(v.Order, v.Message)
	} else {
		v.Message = join(v.Message, v.Order)
	}
	return v
}

// judgePinned goes by the content that the agent has in place of the released one.
func (v *Verdict) judgePinned(target wanted.Target, reported *v1alpha1.AppStatus, connected bool) {
	pinned := ofReport(reported)
	if reported.Sync == v1alpha1.SyncHeld {
		// No hold of the hub's reaches pinned content, so this is the agent's own.
		pinned.State, pinned.Message = v1alpha1.AppHeld, reported.Message
	}
	v.Released, v.Earlier, v.Received, v.Replaced = pinned.State, true, false, true
	if connected && (!isHeldForCause(target) || v.Failed()) {
		v.State, v.Message = pinned.State, pinned.Message
		v.noteHold(reported, connected)
	}
}

func (v *Verdict) judgeSuspended(target wanted.Target, reported *v1alpha1.AppStatus) {
	switch {
	case v.State == v1alpha1.AppFailed, v.State == v1alpha1.AppDegraded:
	case reported.Health == v1alpha1.HealthDegraded:
		// What the cluster keeps is broken, whatever has been released since.
		v.State, v.Message = v1alpha1.AppDegraded, reported.HealthMessage
	case v.State == v1alpha1.AppHeld && (isHeldForCause(target) || v.Released == v1alpha1.AppHeld):
	case reported.Sync == v1alpha1.SyncDrifted:
		v.State, v.Message, v.Held = v1alpha1.AppSuspended, reported.Message, false
	case v.State == v1alpha1.AppHeld:
		v.State, v.Message, v.Held = v1alpha1.AppSuspended, "", false
	default:
		v.State = v1alpha1.AppSuspended
	}
}

// isHeldForCause reports whether the hub holds an app for something that a person has to mend.
func isHeldForCause(target wanted.Target) bool {
	return target.Held() && (target.Gate.Kind == event.HoldError || target.Gate.Kind == event.HoldLevel)
}

func describe(order *orders.Order, obeyed bool) string {
	switch {
	case order == nil:
		return ""
	case obeyed:
		return order.Account()
	}
	return order.Request()
}

func join(first, second string) string {
	if first == "" || second == "" {
		return first + second
	}
	return first + "; " + second
}
