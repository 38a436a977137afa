// Package verdict is the one place that says how an app stands. Status, wait, the waves, the metrics and the page
// all ask here, and so cannot disagree.
package verdict

import (
	"cmp"

	"github.com/hubward/hubward/internal/evaluate"
	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
	"github.com/hubward/hubward/principal/internal/wanted"
)

// Verdict is how one app stands on one cluster.
type Verdict struct {
	// State is Healthy only if the agent is connected and reports exactly the wanted content as applied and healthy.
	State v1alpha1.AppState
	// Message gives the cause of any other state.
	Message string
	// Released is the state of the released content as the agent last reported it, connected or not. It is empty if
	// none is released.
	Released v1alpha1.AppState
	// Received says that the agent has reported on the released content.
	Received bool
	// Earlier says that the released content is not the wanted one.
	Earlier bool
	// Held says that the hub or the agent holds the app. The State is Held too, unless the app is broken.
	Held bool

	// Order says who has suspended or pinned the app, and why. It is empty if no order bears on it, on either side.
	Order string
	// Suspended and Pinned say that the agent obeys such an order, whatever the State.
	Suspended, Pinned bool
	// Replaced says that the agent has pinned content in place of the released, and that Released is about that.
	Replaced bool
}

// Of judges a target by the agent's last word on the app, which is nil if it has none.
func Of(target wanted.Target, reported *v1alpha1.AppStatus, connected bool) Verdict {
	var v Verdict
	switch gate := target.Gate; {
	case target.Released != nil:
		v = ofContent(target.Released, reported)
		if v.Released, v.Earlier = v.State, gate != nil; v.Earlier && v.State == v1alpha1.AppHealthy {
			v.State, v.Message = v1alpha1.AppWaiting, Awaited(target)
		}
	case gate == nil:
		v = ofRemoval(reported, "it is no longer wanted")
	case target.Withdrawn && reported != nil:
		v = ofRemoval(reported, "it came with a change that was aborted")
	case gate.Kind == event.HoldWindow:
		v = ofWindow(gate, reported)
	case gate.Kind == event.HoldRollout && reported != nil && reported.Health == v1alpha1.HealthDegraded:
		// What the cluster keeps meanwhile is broken, which matters more than what it waits for.
		v.State, v.Message = v1alpha1.AppDegraded, reported.HealthMessage
	case gate.Kind == event.HoldRollout:
		v.State, v.Message = v1alpha1.AppWaiting, Awaited(target)
	default:
		v.State, v.Message = v1alpha1.AppHeld, gate.Reason
		v.noteHold(reported, connected)
		return v
	}
	if !connected {
		v.State, v.Message = v1alpha1.AppUnknown, "the agent is not connected"
	}
	v.noteHold(reported, connected)
	return v
}

// noteHold puts what is wrong with the content that a held app keeps before the reason of its hold.
func (v *Verdict) noteHold(reported *v1alpha1.AppStatus, connected bool) {
	switch v.Held = v.State == v1alpha1.AppHeld; {
	case !v.Held, !connected, reported == nil:
	case reported.Sync == v1alpha1.SyncFailed:
		v.State, v.Message = v1alpha1.AppFailed, join(reported.Message, v.Message)
	case reported.Health == v1alpha1.HealthDegraded:
		v.State, v.Message = v1alpha1.AppDegraded, join(reported.HealthMessage, v.Message)
	}
}

// Awaited adds to the reason of a target's gate how its rollout stands. The reason is sent to agents, and so must not change with each wave.
func Awaited(target wanted.Target) string {
	if target.KeptBy == nil {
		return target.Gate.Reason
	}
	return target.Gate.Reason + "; " + target.KeptBy.Progress.Awaited()
}

// ofContent believes only what is reported of exactly this content, so old health never counts.
func ofContent(app *evaluate.App, reported *v1alpha1.AppStatus) Verdict {
	if reported == nil || !app.Digest.Is(reported.Received) {
		return Verdict{State: v1alpha1.AppPending, Message: "the agent has not reported on this content yet"}
	}
	return ofReport(reported)
}

// ofReport judges the content that the agent was last told to have.
func ofReport(reported *v1alpha1.AppStatus) Verdict {
	v := Verdict{State: v1alpha1.AppPending, Message: reported.Message, Received: true}
	switch {
	case reported.Sync == v1alpha1.SyncHeld && reported.HeldFor != "":
		v.State = v1alpha1.AppHeld
	case reported.Sync == v1alpha1.SyncHeld:
		// Any other hold is the hub's, so the agent repeats a reason that has ended.
		v.Message = "the agent has not reported since this content was released"
	case reported.Sync == v1alpha1.SyncFailed:
		v.State = v1alpha1.AppFailed
	case reported.Sync == v1alpha1.SyncManual:
		v.State = v1alpha1.AppManual
	case reported.Sync == v1alpha1.SyncWaiting:
		v.State = v1alpha1.AppWaiting
	case reported.Applied != reported.Received || reported.Sync != v1alpha1.SyncApplied && reported.Sync != v1alpha1.SyncDrifted:
	case reported.Health == v1alpha1.HealthDegraded:
		v.State, v.Message = v1alpha1.AppDegraded, reported.HealthMessage
	case reported.Sync == v1alpha1.SyncDrifted:
		v.State = v1alpha1.AppDrifted
	case reported.Health == v1alpha1.HealthHealthy:
		v.State, v.Message = v1alpha1.AppHealthy, ""
	default:
		v.State, v.Message = v1alpha1.AppProgressing, reported.HealthMessage
	}
	return v
}

// ofWindow puts what is wrong with the content that the cluster keeps before what it waits for.
func ofWindow(gate *event.Hold, reported *v1alpha1.AppStatus) Verdict {
	switch {
	case reported != nil && reported.Sync == v1alpha1.SyncFailed && reported.HeldFor == v1alpha1.HeldForWindow:
		return Verdict{State: v1alpha1.AppFailed, Message: join(reported.Message, gate.Reason)}
	case reported != nil && reported.Health == v1alpha1.HealthDegraded:
		return Verdict{State: v1alpha1.AppDegraded, Message: join(reported.HealthMessage, gate.Reason)}
	case reported != nil && reported.Sync == v1alpha1.SyncDrifted:
		return Verdict{State: v1alpha1.AppDrifted, Message: join(reported.Message, gate.Reason)}
	}
	return Verdict{State: v1alpha1.AppWaiting, Message: gate.Reason}
}

func ofRemoval(reported *v1alpha1.AppStatus, why string) Verdict {
	v := Verdict{State: v1alpha1.AppRemoving, Message: why}
	if reported != nil && reported.Sync != v1alpha1.SyncApplied && reported.Sync != v1alpha1.SyncHeld {
		v.Message = cmp.Or(reported.Message, v.Message)
	}
	return v
}

// Failed reports whether the released content does not render, apply or work.
func (v Verdict) Failed() bool {
	return v.Released == v1alpha1.AppFailed || v.Released == v1alpha1.AppDegraded
}

// Applied reports whether the agent's last word is that the released content is on the cluster, whole.
func (v Verdict) Applied() bool {
	return v.Released == v1alpha1.AppHealthy || v.Released == v1alpha1.AppProgressing || v.Released == v1alpha1.AppDegraded
}

// Count adds the app to counts. For a cluster that is offline they follow its last report, except that nothing is healthy.
func (v Verdict) Count(counts *v1alpha1.AppCounts) {
	counts.Total++
	if v.State == v1alpha1.AppHeld {
		counts.Held++
	}
	if v.Applied() && v.Earlier {
		counts.Earlier++
	} else if v.Applied() {
		counts.Applied++
	}
	if v.State == v1alpha1.AppHealthy {
		counts.Healthy++
	}
	if v.Failed() || v.Held && v.State != v1alpha1.AppHeld || v.Suspended && v.State == v1alpha1.AppDegraded {
		counts.Failed++
	}
	if v.Suspended {
		counts.Suspended++
	}
	if v.Pinned {
		counts.Pinned++
	}
}

// NeedsAttention reports whether the app will stay as it is until someone does something.
func (v Verdict) NeedsAttention() bool {
	return v.State == v1alpha1.AppFailed || v.State == v1alpha1.AppDegraded || v.State == v1alpha1.AppHeld || v.State == v1alpha1.AppDrifted
}
