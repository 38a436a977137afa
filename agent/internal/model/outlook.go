package model

import (
	"slices"

	"github.com/hubward/hubward/agent/internal/build"
	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// Outlook is how an app would stand if some orders ended.
type Outlook struct {
	// Concerned says that one of them covers it. Suspended and Pinned say that an order which stays does.
	Concerned, Suspended, Pinned bool
}

// Outlook returns how an app would stand without the orders of some IDs.
func (c *Cluster) Outlook(app string, ending []string) (o Outlook) {
	for _, order := range c.Orders() {
		switch {
		case !Covers(&order.Order, app):
		case slices.Contains(ending, order.ID):
			o.Concerned = true
		case order.Kind == v1alpha1.OrderSuspension:
			o.Suspended = true
		default:
			o.Pinned = true
		}
	}
	return o
}

// Unpinned returns a copy of the app, only to be read, that has the snapshot's target in place of its pin's.
func (a *App) Unpinned() *App {
	copied, record := *a, *a.App
	copied.App, copied.Rendering, copied.Target = &record, Rendering{Policy: a.Policy}, Target{}
	if snapshot := a.cluster.Snapshot; snapshot != nil {
		copied.Target = targets(snapshot, map[string]*App{a.Name: a})[a.Name]
	}
	if copied.Removed {
		record.Departure = &state.Departure{Keep: !a.Policy.Prune || a.Policy.KeepOnRemoval, Manual: a.RemovalIsManual()}
	}
	return &copied
}

// Given returns a copy of the app, only to be read, that has had the outcome of a build.
func (a *App) Given(result *build.Result, err error) *App {
	copied, release := a.Anticipating(result), result.Release
	switch {
	case err != nil:
		copied.RenderFailure = err.Error()
		return copied
	case result.Manual || a.IsNewOffer(result):
		copied.Proposal = &Proposal{Result: result}
		return copied
	case a.Progress != nil && result.Continues(&a.Pending.Content):
		release.Run = a.Pending.Run
	case !result.Continues(a.Applied):
		release.Run = new(state.Run)
	}
	release.Repair = !result.Kept
	copied.Pending, copied.Progress, copied.NamedAccount = &release, new(Progress), result.ServiceAccount
	return copied
}
