package model

import (
	"reflect"
	"slices"
	"time"

	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// orders are the cluster's suspensions and pins.
type orders struct {
	// Orders has those in force. Its list is replaced and never changed, since the store and statuses share it.
	event.Orders
	// tickets has, by ID, the write that puts an order on record.
	tickets map[string]state.Ticket
	// writes are in flight.
	writes map[*Write]bool
	// restrained has the apps that are suspended, or have yet to get the content that came meanwhile.
	restrained map[string]*App

	// outdated is a snapshot that the hub is about to follow with another. It is waited for until patience, and then overdue.
	outdated *event.Snapshot
	patience time.Time
	overdue  bool
}

// Obey makes a set of orders the one that counts, unless it is older. Outdated, if not nil, is a snapshot of an earlier session.
func (c *Cluster) Obey(next *event.Orders, outdated *event.Snapshot, now time.Time) {
	o := &c.orders
	if next.Serial < o.Serial {
		return
	}
	before := o.Orders.Orders
	o.Orders = *next
	o.Orders.Orders, _ = c.settled(unexpired(next.Orders, now), before)
	o.outdated, o.patience, o.overdue = outdated, now.Add(limit.ResumeSnapshotTime), false
	c.followPins()
	c.ordersChanged(now)

	ticket, tickets := c.Store.PutOrders(o.Orders), map[string]state.Ticket{}
	for _, order := range o.Orders.Orders {
		if slices.ContainsFunc(before, func(known event.Order) bool { return reflect.DeepEqual(known, order) }) {
			tickets[order.ID] = o.tickets[order.ID]
			continue
		}
		tickets[order.ID] = ticket
		c.noteWritesUnder(&order.Order)
	}
	o.tickets = tickets
	// The pruner's passes keep the time for all orders.
	c.Wake(Pruner)
}

func (c *Cluster) ordersChanged(now time.Time) {
	for _, a := range c.Apps {
		a.reviewSuspension(now)
	}
}

func unexpired(all []event.Order, now time.Time) []event.Order {
	expired := func(order event.Order) bool { return order.Until != nil && !now.Before(order.Until.Time) }
	if !slices.ContainsFunc(all, expired) {
		return all
	}
	return slices.DeleteFunc(slices.Clone(all), expired)
}

// NoteTime ends what has had its time, and brings up to date what restrains an app or, for nil, any.
func (c *Cluster) NoteTime(a *App, now time.Time) {
	o := &c.orders
	if o.patience.IsZero() {
		o.patience = now.Add(limit.ResumeSnapshotTime)
	}
	o.overdue = !now.Before(o.patience)
	switch left := unexpired(o.Orders.Orders, now); {
	case len(left) < len(o.Orders.Orders):
		o.Orders.Orders = left
		c.ordersChanged(now)
	case a == nil:
		for _, other := range o.restrained {
			other.reviewSuspension(now)
		}
	case o.restrained[a.Name] == a:
		a.reviewSuspension(now)
	}
}

// OrdersDue returns when NoteTime may next change something for the cluster, or zero.
func (c *Cluster) OrdersDue() (due time.Time) {
	for _, order := range c.orders.Orders.Orders {
		if order.Until != nil {
			due = earliest(due, order.Until.Time)
		}
	}
	if len(c.orders.restrained) > 0 && c.awaitsSnapshot() {
		due = earliest(due, c.orders.patience)
	}
	return due
}

// awaitsSnapshot reports whether the hub may have content that it has yet to tell of.
func (c *Cluster) awaitsSnapshot() bool {
	o := &c.orders
	return !o.overdue && (c.Snapshot == nil || c.Snapshot == o.outdated || c.Snapshot.Sequence < o.Sequence)
}

// Orders returns those in force. The caller must not change them.
func (c *Cluster) Orders() []event.Order { return c.orders.Orders.Orders }

// OrderOf returns the latest order of a kind that covers an app, or nil.
func (c *Cluster) OrderOf(kind v1alpha1.OrderKind, app string) (latest *event.Order) {
	all := c.Orders()
	for i := range all {
		if order := &all[i]; order.Kind == kind && Covers(&order.Order, app) && (latest == nil || !order.At.Before(&latest.At)) {
			latest = order
		}
	}
	return latest
}

// Covers reports whether one of the cluster's orders is about an app.
func Covers(order *v1alpha1.Order, app string) bool { return order.App == app || order.App == "" }

// Obeys reports whether an order would survive a crash, and no write that was sent before it and that it concerns is in flight.
func (c *Cluster) Obeys(id string) bool {
	for write := range c.orders.writes {
		if slices.Contains(write.delays, id) {
			return false
		}
	}
	return c.Store.Durable(c.orders.tickets[id])
}

// Obeyed returns the orders that the agent can vouch for, or nil if it has never been sent any.
func (c *Cluster) Obeyed() *event.Orders {
	if c.orders.Serial == 0 && len(c.Orders()) == 0 {
		return nil
	}
	obeyed := &event.Orders{Serial: c.orders.Serial, Orders: []event.Order{}}
	for _, order := range c.Orders() {
		if c.Obeys(order.ID) {
			obeyed.Orders = append(obeyed.Orders, order)
		} else {
			obeyed.Taking = append(obeyed.Taking, order.ID)
		}
	}
	return obeyed
}
