// Package model is what an agent knows: what is wanted of each app, what is stored of it, and how far it has got.
// It sends no request, reads no clock and takes no lock. Package plan decides from it, and says when it changes.
package model

import (
	"maps"
	"slices"

	"github.com/sirupsen/logrus"

	"github.com/hubward/hubward/agent/internal/claims"
	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/agent/internal/withheld"
	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// Pruner is the key under which the whole cluster's deletions are planned, as each app is under its name.
const Pruner = "/pruner"

// Store queues changes to the stored state, and says which have been written.
type Store interface {
	PutApp(name string, app *state.App) state.Ticket
	DropApp(name string)
	PutFormer(name string, history *state.History)
	DropFormer(name string)
	PutRetained(retained []state.Retained)
	PutOrders(orders event.Orders) state.Ticket
	SetPosition(position state.Position)
	Durable(ticket state.Ticket) bool
	Blockers() state.Blockers
}

// Config is what a Cluster needs.
type Config struct {
	// Agent is the agent's namespace, and Version its own.
	Agent, Version string
	Store          Store
	Shelf          Shelf
	Live           Live
	Values         Values
	// Wake asks for an app, or the Pruner, to be planned again.
	Wake func(key string)
	// PostWithheld replaces the texts that are kept on the cluster for a sensitive app.
	PostWithheld func(app, text string)
	// LogMask is told the secrets that objects are named by.
	LogMask *withheld.LogMask
	Log     logrus.FieldLogger
}

// Cluster is the apps of one cluster, and what they have to settle among them. It is not safe for concurrent use.
type Cluster struct {
	Config
	// Snapshot is nil until one arrives. Until then only a rollback prunes, since any app might be held.
	Snapshot *event.Snapshot
	Position state.Position
	// Epoch rises whenever what is wanted may have changed, which voids a plan to prune.
	Epoch    uint64
	Apps     map[string]*App
	Claims   *claims.Table
	Retained map[manifest.Key]state.Retained
	Turns    Turns
	Pruning  Pruning
	// Keyring is nil until the key Secrets have been listed.
	Keyring *v1alpha1.Keyring

	// converging has the apps with content on its way, which wait for things that they have no claim on.
	converging map[string]bool
	orders     orders
	// pinned has the pins that the apps follow, and spent the IDs of those that this process has seen a commit end.
	pinned map[string]Pin
	spent  map[string]bool
	// former has the histories of apps that have gone.
	former map[string]*state.History
}

// Restore returns the cluster as an earlier process left it.
func Restore(config Config, stored *state.Stored) *Cluster {
	c := &Cluster{
		Config: config, Position: stored.Position, Apps: map[string]*App{}, Claims: claims.NewTable(), Retained: map[manifest.Key]state.Retained{},
		Pruning: Pruning{Deleting: map[manifest.Key]bool{}}, converging: map[string]bool{}, spent: map[string]bool{},
	}
	c.former = map[string]*state.History{}
	maps.Copy(c.former, stored.Former)
	c.orders = orders{Orders: stored.Orders, writes: map[*Write]bool{}, restrained: map[string]*App{}}
	c.Turns = Turns{cluster: c, taken: map[string]bool{}, waiting: map[string]bool{}}
	c.Live.JudgeBy(c.Position.Health)
	for _, object := range stored.Retained {
		c.Retained[object.Key()] = object
	}
	names := slices.Sorted(maps.Keys(stored.Apps))
	for _, name := range names {
		c.LogMask.Add(stored.Apps[name].InNames)
		// What is on the cluster is claimed first, so that whoever had a contested object keeps it.
		c.Claims.Set(name, c.add(name, stored.Apps[name]).appliedHashes())
	}
	for _, name := range names {
		if a := c.Apps[name]; a.Pending != nil && !a.Removed {
			a.begin(&Progress{})
		}
	}
	c.settlePins()
	c.followPins()
	return c
}

// Approvals returns the IDs of the approved plans.
func (c *Cluster) Approvals() []string {
	if c.Snapshot == nil {
		return nil
	}
	return c.Snapshot.Approvals
}

// KindsChanged notes that the cluster serves other APIs, with which what has failed may now succeed.
func (c *Cluster) KindsChanged(apiVersions []string) {
	c.Position.APIVersions = apiVersions
	c.Store.SetPosition(c.Position)
	c.Epoch++
	for _, a := range c.Apps {
		a.RenderRetry.Hurry()
		if a.Progress != nil {
			a.Progress.Retry.Hurry()
		}
	}
	c.WakeAll()
}

// ObjectChanged wakes those whom a watch's news may concern.
func (c *Cluster) ObjectChanged(key manifest.Key, exists bool) {
	claimants := c.Claims.On(key)
	for _, claim := range claimants {
		c.Apps[claim.App].noticeArgoOn(c.Apps[claim.App].Inventory[key])
		if c.Wake(claim.App); !exists && c.Apps[claim.App].Removed {
			c.Wake(Pruner)
		}
	}
	if len(claimants) == 0 {
		c.WakeConverging()
		if !exists || c.Pruning.RunsHooks || len(c.Pruning.Plans) > 0 && c.isKept(key) {
			c.Wake(Pruner)
		}
	}
}

// isKept reports whether someone has annotated an object on the cluster to stay, which takes it out of any plan.
func (c *Cluster) isKept(key manifest.Key) bool {
	for _, a := range c.Apps {
		if entry := a.Inventory[key]; entry != nil && entry.Leaving != nil {
			return c.Live.Get(entry.Ref).Keep
		}
	}
	return false
}

// WakeAll has everything planned again.
func (c *Cluster) WakeAll() {
	for name := range c.Apps {
		c.Wake(name)
	}
	c.Wake(Pruner)
}

// WakeConverging wakes the apps with content on its way.
func (c *Cluster) WakeConverging() {
	for name := range c.converging {
		c.Wake(name)
	}
}

// AwaitedDependency returns what an app's dependencies still lack, or "".
func (c *Cluster) AwaitedDependency(policy state.Policy) string {
	if name := c.firstUnready(policy); name != "" {
		return "waiting for app " + name + " to be applied and healthy"
	}
	return ""
}

func (c *Cluster) firstUnready(policy state.Policy) string {
	for _, name := range policy.DependsOn {
		if dependency := c.Apps[name]; dependency == nil || !dependency.isReady() {
			return name
		}
	}
	return ""
}

// SaveRetained queues the list of retained objects for writing.
func (c *Cluster) SaveRetained() {
	c.Store.PutRetained(slices.SortedFunc(maps.Values(c.Retained), func(a, b state.Retained) int { return a.Compare(b.Ref) }))
}

// wantsChanged voids any plan to prune, and asks for another.
func (c *Cluster) wantsChanged() {
	c.Epoch++
	c.Wake(Pruner)
}
