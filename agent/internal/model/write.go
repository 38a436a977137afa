package model

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// Write is a request that changes the cluster on an app's behalf.
type Write struct {
	App              *App
	Object           *state.Object
	Deletes, Repairs bool
	// delays has the IDs of the orders that came while it was in flight, and that it concerns.
	delays []string
}

// Forbids says why a suspension keeps a write from being sent, or is "".
func (c *Cluster) Forbids(write Write) string {
	if write.App.Frozen {
		return write.App.Frost()
	}
	if write.Repairs && write.App.Suspension != nil {
		// A rollback passes an older suspension, and may fail or wait for good.
		return suspendedReason
	}
	first := ""
	for name, other := range c.orders.restrained {
		if other != write.App && other.isGuarded() && (first == "" || name < first) && other.isTouchedBy(&write) {
			first = name
		}
	}
	if first == "" {
		return ""
	}
	return fmt.Sprintf("app %s needs it too and is suspended", first)
}

// SuspendedRemovals returns, by name, the apps that have left git and stay for a suspension.
func (c *Cluster) SuspendedRemovals() (apps []*App) {
	for _, a := range c.orders.restrained {
		if a.Removed && a.Frozen {
			apps = append(apps, a)
		}
	}
	slices.SortFunc(apps, func(a, b *App) int { return cmp.Compare(a.Name, b.Name) })
	return apps
}

// isGuarded reports whether other apps must leave this one's objects alone.
func (a *App) isGuarded() bool { return a.Frozen || a.Suspension != nil }

// isTouchedBy reports whether another app's write would change or delete one of this app's objects.
func (a *App) isTouchedBy(write *Write) bool {
	object, entry := write.Object, a.Inventory[write.Object.Key()]
	switch {
	case write.Deletes && a.livesIn(object.Ref):
		return true
	case entry == nil:
		return false
	case entry.Hook:
		return !a.cluster.Live.Get(entry.Ref).IsRidOf(entry.UID)
	case write.Deletes:
		return true
	case entry.Made && entry.Manifest == nil:
		// The app has only had the namespace created.
		return false
	}
	// An app may come to share an object that is just as it wants it.
	return !entry.IsApplied() || !entry.SameAs(object) || !a.cluster.Look(entry).Matches(entry)
}

// livesIn reports whether deleting a Namespace or a definition would take some of the app's objects along.
func (a *App) livesIn(holder state.Ref) bool {
	isNamespace, isDefinition := holder.Is(state.NamespaceKind), holder.Is(state.CRDKind)
	if !isNamespace && !isDefinition {
		return false
	}
	for key := range a.Inventory {
		if isNamespace && key.Namespace == holder.Name || isDefinition && a.cluster.Live.Definition(key.GroupKind()) == holder.Name {
			return true
		}
	}
	return false
}

// BeginWrite notes that a write is in flight, until EndWrite.
func (c *Cluster) BeginWrite(write *Write) { c.orders.writes[write] = true }

// EndWrite notes that a write has been answered.
func (c *Cluster) EndWrite(write *Write) { delete(c.orders.writes, write) }

// noteWritesUnder keeps a new order from being reported while writes that it concerns are in flight.
func (c *Cluster) noteWritesUnder(order *v1alpha1.Order) {
	covered := c.Apps[order.App]
	for write := range c.orders.writes {
		if Covers(order, write.App.Name) || covered != nil && covered.isTouchedBy(write) {
			write.delays = append(write.delays, order.ID)
		}
	}
}
