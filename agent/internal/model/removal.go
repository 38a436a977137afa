package model

import (
	"slices"
	"time"

	"github.com/hubward/hubward/agent/internal/claims"
	"github.com/hubward/hubward/agent/internal/guard"
	"github.com/hubward/hubward/agent/internal/hooks"
	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/internal/render"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// Pruning is how the cluster's deletions stand.
type Pruning struct {
	Plans []v1alpha1.Plan
	// Passing says of each plan, by ID, whether it ends by itself.
	Passing map[string]bool
	// Deleting has the objects whose delete is in flight, and which no app may apply meanwhile.
	Deleting map[manifest.Key]bool
	// Deferred says that pruning waits for apps to render and apply, and RunsHooks that delete hooks have begun.
	Deferred, RunsHooks bool
	// Swept says that the last plan dealt with some app, so that watches may have become idle.
	Swept bool
}

// Removal is how far the objects that have left an app have got.
type Removal struct {
	PruneReport
	// Barrier is the write that must be durable before any is deleted, or a restarted agent would bring it back.
	Barrier state.Ticket
	// HadApplied says that some of a removed app had reached the cluster.
	HadApplied bool
	// HookErr stands in for another attempt at the delete hooks until HookRetry is due.
	HookErr   error
	HookRetry Retry
}

// PruneReport is what the last plan to prune had to say of an app.
type PruneReport struct {
	// Due says that some objects have left the app and have not been dealt with yet.
	Due bool
	// Approved says that the app is removed and that all of its deletions have been approved or sent.
	Approved bool
	// Emptied says that the app renders nothing and its objects wait for approval.
	Emptied  bool
	Note     string
	Failure  string
	Retained []state.Ref
}

// IsOpen reports whether the app may still have leaving entries.
func (r *PruneReport) IsOpen() bool {
	return r.Due || r.Note != "" || r.Failure != "" || len(r.Retained) > 0
}

// Suspend drops what was said of an app's deletions, which are off until it is certain again what the app wants.
func (r *PruneReport) Suspend() {
	if r.Note != "" || r.Failure != "" {
		*r = PruneReport{Due: true, Retained: r.Retained}
	}
}

// MayPrune reports whether it is certain what the app no longer wants: it is removed, or its content is applied whole.
func (a *App) MayPrune() bool {
	return a.Removed || a.Hold == "" && a.Standoff == nil && a.Pending == nil && a.Proposal == nil && a.RenderFailure == "" && a.Departure == nil
}

// RemovalWaits reports whether the app was manual, has been dropped, and nobody has let that go ahead yet.
func (a *App) RemovalWaits() bool { return a.Departure != nil && a.Departure.Manual }

// HasDeleteHooks reports whether hooks are to run around the app's removal.
func (a *App) HasDeleteHooks() bool {
	return a.Departure != nil && !a.Departure.SkipHooks && a.Applied != nil &&
		len(hooks.In(render.PreDelete, a.Applied.Hooks))+len(hooks.In(render.PostDelete, a.Applied.Hooks)) > 0
}

// HasPreDeleteHooks reports whether the applied content has pre-delete hooks, whether or not they are to run.
func (a *App) HasPreDeleteHooks() bool {
	return a.Applied != nil && len(hooks.In(render.PreDelete, a.Applied.Hooks)) > 0
}

// SkipsPreDelete reports whether pre-delete hooks are left out or cut short because the app seems to live on under another name.
func (a *App) SkipsPreDelete() bool {
	d := a.Departure
	return d != nil && a.Applied != nil && (d.CutShort || d.SkipHooks && d.Run == nil && a.HasPreDeleteHooks())
}

// NoteMoved notes that another app wants some of the removed app's objects, and whether that looks like a rename.
func (a *App) NoteMoved(renamed bool) {
	d := a.Departure
	if d.Moved, a.Unsaved = true, true; !renamed || d.SkipHooks {
		return
	}
	if d.SkipHooks = true; d.Run != nil {
		phase := hooks.Phase{Name: render.PreDelete, Run: d.Run, Hooks: a.Applied.Hooks}
		d.CutShort = slices.ContainsFunc(phase.Executions(), func(e *hooks.Execution) bool { return !e.Step.Done || e.Step.Failure != "" })
	}
	if !a.SkipsPreDelete() {
		return
	}
	// What was approved was a deletion after the hooks.
	for _, entry := range a.Inventory {
		if entry.Leaving != nil {
			entry.Leaving.Approved = false
		}
	}
}

// depart notes that the app is removed. What trips the guard is stored at once, so that no later snapshot can undo it.
func (a *App) depart(among int) {
	snapshot := a.cluster.Snapshot
	switch {
	case a.Departure == nil:
		a.beginRemoval(among)
	case a.Token > a.SyncToken && a.RemovalWaits():
		// Only a request made once the removal was there to be seen speaks for it.
		a.AllowRemoval()
	}
	if a.Token > a.SyncToken {
		a.SyncToken, a.Unsaved = a.Token, true
	}
	if reason := guard.OnRemoval(snapshot, a.DeletionPolicy(), a.Doubts); reason != "" && a.Departure.Guard == "" {
		a.Departure.Guard, a.Unsaved = reason, true
	}
	if a.Unsaved {
		a.Removal.Barrier = a.Save()
	}
}

func (a *App) beginRemoval(among int) {
	a.Log().Info("The app is no longer wanted")
	since := a.cluster.Snapshot.Sequence
	a.Departure = &state.Departure{
		Among: among, Since: since, Keep: !a.Policy.Prune || a.Policy.KeepOnRemoval, Manual: a.RemovalIsManual() && len(a.Inventory) > 0,
	}
	for _, entry := range a.Inventory {
		if entry.Leaving == nil {
			entry.Leaving = &state.Leaving{Since: since, Shared: a.cluster.isShared(entry), Unconfirmed: entry.Unconfirmed}
		}
	}
	a.Stale, a.Unsaved, a.Progress = true, true, nil
	a.Removal = Removal{PruneReport: PruneReport{Due: true}, HadApplied: a.hasApplied()}
	delete(a.cluster.converging, a.Name)
	a.claim(a.appliedHashes())
}

// isShared reports whether an app that stays has applied the object too. A workload or a volume that two apps have
// is rather a rename made in two commits.
func (c *Cluster) isShared(entry *state.Entry) bool {
	return entry.IsSupport() && slices.ContainsFunc(c.Claims.On(entry.Key()), func(claim claims.Claim) bool {
		other := c.Apps[claim.App]
		theirs := other.Inventory[entry.Key()]
		return !other.Removed && theirs != nil && theirs.IsApplied()
	})
}

// AllowRemoval lets the removal of a manual app go ahead, and other apps have its objects.
func (a *App) AllowRemoval() {
	a.Departure.Manual = false
	a.Removal.Barrier = a.Save()
	a.claim(nil)
}

// reinstate takes back the app's removal. Its record is stale, so it is rendered again.
func (a *App) reinstate() {
	a.Departure, a.Removal = nil, Removal{}
	// The pruner says what is left of these once the app has been rendered, which may take long.
	pruning := &a.cluster.Pruning
	pruning.Plans = slices.DeleteFunc(slices.Clone(pruning.Plans), func(plan v1alpha1.Plan) bool { return slices.Contains(plan.Apps, a.Name) })
	for _, entry := range a.Inventory {
		if entry.Manifest != nil || entry.Hook || entry.Made {
			entry.Leaving = nil
		} else if entry.Leaving != nil {
			entry.Leaving.Approved = false
		}
	}
	a.claim(a.appliedHashes())
	a.Save()
	a.cluster.Turns.wake()
}

// Drop takes an object out of the inventory.
func (a *App) Drop(key manifest.Key) {
	delete(a.Inventory, key)
	a.Unsaved = true
	a.settleSensitive()
}

// Forget ends the record of a removed app that has nothing left.
func (c *Cluster) Forget(a *App, now time.Time) {
	a.closeHistory(now)
	a.Log().Info("Removed")
	if a.IsSensitive() {
		a.clearWithheld()
	}
	delete(c.Apps, a.Name)
	delete(c.orders.restrained, a.Name)
	delete(c.converging, a.Name)
	a.shelve(nil)
	c.Store.DropApp(a.Name)
	c.Turns.wake()
}
