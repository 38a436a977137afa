package model

import (
	"maps"
	"slices"

	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

const (
	// spentPins is how many an app's record remembers. The hub forgets one moments after the agent has.
	spentPins = 3

	// NothingHealthy is why a rollback has no default.
	NothingHealthy = "the agent has seen no earlier content of the app healthy"
)

// Pin is the order that keeps an app at earlier content. It is zero for an app that has none.
type Pin struct {
	Order string
	// To is zero until the agent has found which content is meant, where the hub could not ask it.
	To state.ContentRef
}

// IsPinned reports whether a pin, and not the snapshot, says what the app is to have.
func (t *Target) IsPinned() bool { return t.Pin.Order != "" }

// under returns what a pin makes of a snapshot's target.
func (t Target) under(pin Pin) Target {
	pinned := Target{Want: pin.To.Digest, Pin: pin, Told: t.Want, Token: t.Token}
	if pin.To.IsZero() {
		pinned.Hold = "it is pinned as it is, since " + NothingHealthy
	}
	return pinned
}

func isPin(order *event.Order) bool { return order.Kind == v1alpha1.OrderPin && order.Pin != nil }

func pinOf(order *event.Order) Pin {
	return Pin{Order: order.ID, To: state.ContentRef{ID: order.Pin.Content, Digest: order.Pin.Digest}}
}

// pins returns the one that counts for each pinned app.
func (c *Cluster) pins() map[string]Pin {
	pins := map[string]Pin{}
	for _, order := range c.Orders() {
		if isPin(&order) {
			if latest := c.OrderOf(v1alpha1.OrderPin, order.App); latest.ID == order.ID {
				pins[order.App] = pinOf(&order)
			}
		}
	}
	return pins
}

// settled returns the orders without the pins that are spent, and with the content that each of the others means.
// Before are the orders as they were last settled.
func (c *Cluster) settled(orders, before []event.Order) (settled []event.Order, changed bool) {
	for _, order := range orders {
		if isPin(&order) && c.spends(&order) {
			changed = true
			continue
		}
		if isPin(&order) && pinOf(&order).To.IsZero() {
			to := c.meantBy(&order, before)
			order.Pin, changed = &event.Pin{Content: to.ID, Digest: to.Digest, From: order.Pin.From, Change: order.Pin.Change}, changed || !to.IsZero()
		}
		settled = append(settled, order)
	}
	return settled, changed
}

// spends reports whether some content has ended a pin. That is stored with the app, and so no later than the content is.
func (c *Cluster) spends(pin *event.Order) bool {
	a := c.Apps[pin.App]
	if c.spent[pin.ID] || a != nil && slices.Contains(a.Past.Spent, pin.ID) {
		return true
	}
	if c.Snapshot == nil || !slices.ContainsFunc(c.Snapshot.Apps, func(ref event.AppRef) bool { return ref.Name == pin.App && slices.Contains(ref.Ends, pin.ID) }) {
		return false
	}
	if c.spent[pin.ID] = true; a != nil {
		a.Log().WithField("order", pin.ID).Info("A commit has ended the pin")
		a.Past.Spent = append(a.Past.Spent[max(0, len(a.Past.Spent)+1-spentPins):], pin.ID)
		a.Save()
	}
	return true
}

// meantBy returns the content of a pin that names none, or zero. The first answer stands.
func (c *Cluster) meantBy(pin *event.Order, before []event.Order) state.ContentRef {
	for _, known := range before {
		if known.ID == pin.ID && isPin(&known) && !pinOf(&known).To.IsZero() {
			return pinOf(&known).To
		}
	}
	a := c.Apps[pin.App]
	if a == nil || !a.observed {
		return state.ContentRef{}
	}
	except := append(broughtSince(a.History.Revisions, pin.Pin.Change), state.ContentRef{ID: pin.Pin.From})
	if latest := a.Latest(); latest != nil && latest.Pinned.Order == pin.ID {
		return latest.Ref()
	} else if latest != nil && latest.IsPinned() {
		except = append(except, latest.Pinned.Under)
	}
	return a.LastHealthy(except...)
}

// broughtSince returns the contents that a change of the hub's, or a later one, has brought. The latest counts too
// if nothing says what brought it. Zero names no change.
func broughtSince(revisions []state.Revision, change uint64) (contents []state.ContentRef) {
	for i, revision := range revisions {
		unexplained := i == len(revisions)-1 && revision.Origin == state.Origin{} && !revision.Found
		if change != 0 && revision.Pin == "" && (revision.Change >= change || unexplained) {
			contents = append(contents, revision.Ref())
		}
	}
	return contents
}

// settlePins brings the stored orders up to date with the snapshot and the apps, and reports whether that has changed any.
func (c *Cluster) settlePins() bool {
	o := &c.orders
	settled, changed := c.settled(o.Orders.Orders, nil)
	if changed {
		o.Orders.Orders = settled
		c.Store.PutOrders(o.Orders)
	}
	return changed
}

// followPins has the apps follow a change of their pins.
func (c *Cluster) followPins() {
	if !maps.Equal(c.pins(), c.pinned) {
		c.follow()
	}
}

// pin lays the pins over a snapshot's targets, which have none before the first.
func (c *Cluster) pin(all map[string]Target) map[string]Target {
	for name := range c.pinned {
		if a := c.Apps[name]; a != nil && (c.Snapshot == nil || c.Snapshot == c.orders.outdated) {
			// What it is to have in the pin's place is for the next snapshot to say.
			all[name] = Target{}
		}
	}
	c.pinned = c.pins()
	for name, pin := range c.pinned {
		if _, named := all[name]; named || c.Apps[name] != nil || !pin.To.IsZero() {
			all[name] = all[name].under(pin)
		}
	}
	return all
}

// findPinned notes that the app has been looked at, which a pin that names no content waits for.
func (a *App) findPinned() {
	a.observed = a.observed || !a.IsUnjudged()
	if a.IsPinned() && a.Pin.To.IsZero() && a.cluster.settlePins() {
		a.cluster.follow()
	}
}

// passesSuspension reports whether the app is in the midst of a rollback that was ordered under its suspension.
func (a *App) passesSuspension() bool {
	pin := a.cluster.OrderOf(v1alpha1.OrderPin, a.Name)
	if pin == nil || a.Suspension == nil || pin.At.Before(&a.Suspension.At) || a.Latest() == nil || a.Latest().Pinned.Order != pin.ID {
		return false
	}
	if a.Pending != nil {
		return a.Applied == nil || a.Applied.Pinned.Order != pin.ID
	}
	for _, entry := range a.Inventory {
		if entry.Leaving != nil && entry.Leaving.Ordered && !slices.Contains(a.Removal.Retained, entry.Ref) {
			return true
		}
	}
	return false
}

// unheard stands for the snapshot until one arrives: any app might be held.
var unheard = &event.Snapshot{Holds: []event.Hold{{Kind: event.HoldPending, Reason: "the agent has had no snapshot since it started"}}}

// Heard returns the snapshot, or before the first one that holds everything. Only a rollback deletes anything then.
func (c *Cluster) Heard() *event.Snapshot {
	if c.Snapshot == nil {
		return unheard
	}
	return c.Snapshot
}
