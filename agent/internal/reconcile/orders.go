package reconcile

import (
	"time"

	"github.com/hubward/hubward/internal/event"
)

// delivery is a set of orders as it arrived.
type delivery struct {
	orders *event.Orders
	// outdated was the latest snapshot then, if that was of an earlier session.
	outdated *event.Snapshot
}

// Obey hands over the cluster's orders, which must not be changed afterwards. It never blocks, and ignores a lower serial.
// Early says that their session has had no snapshot yet.
func (r *Reconciler) Obey(orders *event.Orders, early bool) {
	next := &delivery{orders: orders}
	if early {
		next.outdated = r.latest.Load()
	}
	for {
		before := r.orders.Load()
		if before != nil && before.orders.Serial > orders.Serial {
			return
		}
		if r.orders.CompareAndSwap(before, next) {
			r.delivered.Raise()
			return
		}
	}
}

// takeOrders gives the model a delivery, which may be nil, unless it has had that. It is called with the model on loan.
func (c *controller) takeOrders(latest *delivery) {
	if latest != c.taken {
		c.taken = latest
		c.model.Obey(latest.orders, latest.outdated, time.Now())
		c.reconciler.changed.Raise()
	}
}
