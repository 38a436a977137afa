package model

import (
	"cmp"
	"slices"

	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/event"
)

// Accept makes a snapshot the one that counts, and reports whether it was news. It wakes only the apps that it concerns.
func (c *Cluster) Accept(snapshot *event.Snapshot) bool {
	if snapshot == nil || snapshot == c.Snapshot || snapshot.Hub == c.Position.Hub && snapshot.Sequence < c.Position.Sequence {
		return false
	}
	if snapshot.Unlisted && (c.Snapshot == nil || !c.Snapshot.Unlisted) {
		c.Log.Warn("This cluster is not in the cluster map of the control repo, so it has no apps; nothing is deleted without approval")
	}
	c.Snapshot = snapshot
	c.Position.Hub, c.Position.Sequence, c.Position.Commit = snapshot.Hub, snapshot.Sequence, snapshot.Commit
	if !snapshot.HealthUnknown {
		c.Position.Health = snapshot.Health
	}
	c.Store.SetPosition(c.Position)
	if c.Live.JudgeBy(c.Position.Health) {
		// In the same breath, so that no status acknowledges the snapshot with a verdict by the rules before it.
		for name, a := range c.Apps {
			a.judge()
			c.Wake(name)
		}
	}

	c.settlePins()
	c.follow()
	return true
}

// follow gives each app the target that the snapshot and the pins make.
func (c *Cluster) follow() {
	told := map[string]Target{}
	if c.Snapshot != nil {
		told = targets(c.Snapshot, c.Apps)
	}
	// Apps whose removal is approved no longer count among the cluster's.
	among := 0
	for _, a := range c.Apps {
		if a.hasApplied() && !a.Removal.Approved {
			among++
		}
	}
	for name, next := range c.pin(told) {
		a := c.Apps[name]
		if a == nil {
			a = c.add(name, &state.App{Inventory: state.Inventory{}})
		}
		if next != a.Target || len(a.Plans()) > 0 {
			a.retarget(next)
		}
	}
	for _, ref := range c.Heard().Apps {
		if a := c.Apps[ref.Name]; a.Want == ref.Digest && !a.IsPinned() {
			a.noteDoubts(ref.Doubts, c.Snapshot.Doubts[a.Policy.AppSet])
		}
	}
	for _, a := range c.Apps {
		if a.Removed && c.Snapshot != nil {
			a.depart(among)
		}
	}
	c.wantsChanged()
}

// targets returns what a snapshot says of each app that it names or that the agent has.
func targets(snapshot *event.Snapshot, apps map[string]*App) map[string]Target {
	all := make(map[string]Target, len(snapshot.Apps))
	var broad []event.Hold
	for _, hold := range snapshot.Holds {
		if hold.App == "" {
			broad = append(broad, hold)
		} else {
			all[hold.App] = heldBy(hold)
		}
	}
	for _, ref := range snapshot.Apps {
		all[ref.Name] = Target{Want: ref.Digest, Recalled: ref.Recalled}
	}
	for name, a := range apps {
		if _, named := all[name]; named {
			continue
		}
		// An app that is moving between sets is safe under a hold on either.
		covering := slices.IndexFunc(broad, func(hold event.Hold) bool {
			covers := func(policy state.Policy) bool {
				return hold.Covers(name, policy.AppSet) || hold.CoversProject(policy.Project)
			}
			return covers(a.Policy) || a.Applied != nil && covers(a.Applied.Policy)
		})
		if all[name] = (Target{Removed: true}); covering >= 0 {
			all[name] = heldBy(broad[covering])
		}
	}
	for _, request := range snapshot.Syncs {
		if next, known := all[request.App]; known && request.Token > next.Token {
			next.Token, next.Regenerate = request.Token, request.Regenerate
			all[request.App] = next
		}
	}
	return all
}

// HoldReason returns a hold's reason, which is never empty.
func HoldReason(hold event.Hold) string { return cmp.Or(hold.Reason, "held by the principal") }

func (a *App) retarget(next Target) {
	a.noteTold(next)
	if next.Want != a.Want || next.Pin != a.Pin || next.Told != a.Told {
		if a.Job != nil {
			a.Job.Cancel()
		}
		a.Rendering = Rendering{Policy: a.Policy}
		a.noteReturnTo(next.Want)
		if latest := a.Latest(); latest != nil && latest.Digest == next.Want && !next.IsPinned() {
			// That spec is not read again.
			a.nameAccount(latest.ServiceAccount)
		}
		// Apps that yielded to this one while it was changing must look again.
		a.cluster.WakeConverging()
	}
	a.Target = next
	a.noteTarget()
	if (!next.Want.IsZero() || next.IsPinned()) && a.Departure != nil {
		a.reinstate()
	}
	for _, drift := range a.Drifts {
		if drift.Plan != nil {
			drift.Retry.Hurry()
		}
	}
	a.cluster.Wake(a.Name)
}
