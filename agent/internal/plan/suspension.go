package plan

import (
	"fmt"
	"slices"
	"time"

	"github.com/hubward/hubward/agent/internal/model"
	"github.com/hubward/hubward/agent/internal/state"
)

// writes reports whether the step changes the cluster.
func (s Step) writes() bool {
	return slices.Contains([]Action{Apply, RunHook, Delete, CreateNamespace, RetireRecord}, s.Action)
}

func (s Step) asWrite() model.Write {
	return model.Write{App: s.App, Object: s.Object, Deletes: s.Action == Delete, Repairs: s.Repairs}
}

// forbidden says why a suspension keeps a step from being taken, or is "". Pass.Begin asks of every step, which is what
// enforces suspensions. The rest of this file only keeps an app from setting out on what it cannot finish.
func (in input) forbidden(step Step) string {
	if !step.writes() {
		return ""
	}
	return in.Forbids(step.asWrite())
}

func suspended(a *model.App, reason string) []Step {
	return []Step{{Action: Wait, App: a, Reason: reason, excused: true}}
}

// awaitResume leaves a pending release where it is.
func (in input) awaitResume() []Step {
	a, p := in.app, in.app.Progress
	reason := "new content waits: " + a.Frost()
	return reported(suspended(a, reason), a, func() { p.Attempted, p.Waiting, p.Unread, p.HookFails = true, reason, false, false })
}

// awaitSuspendedRemovals keeps a release, hooks and all, from setting out to take over from a suspended app that has left
// git. A rename would otherwise run migrations under it.
func (in input) awaitSuspendedRemovals() []Step {
	a := in.app
	for _, gone := range in.SuspendedRemovals() {
		for i := range a.Pending.Objects {
			object := &a.Pending.Objects[i]
			if theirs := gone.Inventory[object.Key()]; theirs != nil && theirs.Manifest != nil && !a.Has(object.Key()) {
				return suspended(a, fmt.Sprintf("waiting to take over %s: app %s needs it too and is suspended", object.Ref, gone.Name))
			}
		}
	}
	return nil
}

// awaitResume keeps on record, and open, an app that has something left to lose or to hand over.
func (r *removal) awaitResume() []Step {
	a := r.app
	left := a.HasDeleteHooks() && a.Departure.Run != nil
	for _, entry := range a.Inventory {
		left = left || entry.Leaving != nil && !slices.Contains(r.report.Retained, entry.Ref)
	}
	if !left || r.report.Note != "" {
		return nil
	}
	return suspended(a, "nothing is deleted: "+a.Frost())
}

// whyUnrepaired says what keeps an object from being repaired in an app that would, or is "".
func (in input) whyUnrepaired(entry *state.Entry) string {
	if in.app.Suspension != nil {
		// A rollback may be passing it, and has nothing but itself applied.
		return "the app is suspended"
	}
	if why := in.forbidden(Step{Action: Apply, App: in.app, Object: &entry.Object, Repairs: true}); why != "" || !in.app.Spares(entry) {
		return why
	}
	return "it is left for the app's newer content to change"
}

// ordersDue returns when the pass's key is to be planned again for the sake of orders, or zero.
func (in input) ordersDue() time.Time {
	if in.app != nil {
		return in.app.ThawsAt
	}
	return in.OrdersDue()
}
