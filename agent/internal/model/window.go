package model

import "github.com/hubward/hubward/internal/event"

// heldBy returns the target of an app under a hold.
func heldBy(hold event.Hold) Target {
	return Target{Hold: HoldReason(hold), Window: hold.Kind == event.HoldWindow, Halted: hold.Halts}
}

// IsHeld reports whether a hold is what there is to say of the app. A window hides nothing of the content that the app
// has, and is told of only when something on the cluster itself waits for it.
func (a *App) IsHeld() bool {
	switch {
	case !a.Window:
		return a.Hold != ""
	case a.Progress != nil:
		return a.Halted || a.HasNewValues()
	}
	return a.Latest() == nil || a.Departure != nil || a.Removal.Due || a.HasNewValues()
}
