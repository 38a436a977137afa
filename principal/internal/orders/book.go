package orders

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// Book is one state of the record, by cluster. Neither it nor what it returns ever changes.
type Book struct {
	// Trouble says why the latest record cannot be read. The book then has the last that could.
	Trouble string

	record    *Record
	byCluster map[string]Set
	// standing has the selector of each standing order.
	standing map[*Order]labels.Selector
}

// Set is some orders of one cluster, the oldest first.
type Set []*Order

// Open indexes a record, which must not be changed while the book is in use.
func Open(record *Record) *Book {
	book := &Book{record: record, byCluster: map[string]Set{}, standing: map[*Order]labels.Selector{}}
	for _, order := range record.Orders {
		order.word()
		order.nameInputs()
		for cluster := range order.Clusters {
			book.byCluster[cluster] = append(book.byCluster[cluster], order)
		}
		if selector, err := labels.Parse(order.Selector); err == nil && order.Standing() {
			book.standing[order] = selector
		}
	}
	return book
}

// Serial is the record's, or zero if there is none.
func (b *Book) Serial() uint64 { return b.record.Serial() }

// All returns the orders in force, the oldest first.
func (b *Book) All(now time.Time) []*Order { return Set(b.record.Orders).inForce(now) }

// On returns the orders in force on a cluster.
func (b *Book) On(cluster string, now time.Time) Set { return b.byCluster[cluster].inForce(now) }

// Event returns what a cluster's agent is sent.
func (b *Book) Event(cluster string, now time.Time) *event.Orders {
	sent := &event.Orders{Serial: b.Serial(), Sequence: b.record.Sequence, Orders: []event.Order{}}
	for _, order := range b.On(cluster, now) {
		sent.Orders = append(sent.Orders, event.Order{Order: order.Order, Pin: order.Clusters[cluster].Pin})
	}
	return sent
}

// nextExpiry returns the first time after now at which an order ends by itself, or zero.
func (b *Book) nextExpiry(now time.Time) (next time.Time) {
	for _, order := range b.All(now) {
		if order.Until != nil && (next.IsZero() || order.Until.Time.Before(next)) {
			next = order.Until.Time
		}
	}
	return next
}

// differences returns the clusters whose orders are not what they were in an earlier book, at an earlier time.
func (b *Book) differences(now time.Time, earlier *Book, then time.Time) (clusters []string) {
	for cluster := range b.byCluster {
		same := func(x, y *Order) bool { return x.ID == y.ID && x.Clusters[cluster].same(y.Clusters[cluster]) }
		if !slices.EqualFunc(b.On(cluster, now), earlier.On(cluster, then), same) {
			clusters = append(clusters, cluster)
		}
	}
	for cluster := range earlier.byCluster {
		if b.byCluster[cluster] == nil {
			clusters = append(clusters, cluster)
		}
	}
	return clusters
}

func (c Cover) same(other Cover) bool {
	return c.Since == other.Since && c.Terms.outcome() == other.Terms.outcome() && (c.Pin == other.Pin || c.Pin != nil && other.Pin != nil && *c.Pin == *other.Pin)
}

func (s Set) inForce(now time.Time) Set {
	return s.Where(func(order *Order) bool { return !expired(&order.Order, now) })
}

// Where returns those that pass a test.
func (s Set) Where(keep func(*Order) bool) Set {
	drop := func(order *Order) bool { return !keep(order) }
	if !slices.ContainsFunc(s, drop) {
		return s
	}
	return slices.DeleteFunc(slices.Clone(s), drop)
}

// Of returns an app's own orders or, with no name, the suspensions of the whole cluster.
func (s Set) Of(app string) Set { return s.Where(func(order *Order) bool { return order.App == app }) }

// Suspension returns, of those that cover an app, the one that lasts longest; or nil.
func (s Set) Suspension(app string) (longest *Order) {
	for _, order := range s {
		if order.Kind == v1alpha1.OrderSuspension && (order.App == app || order.App == "") && (longest == nil || !longest.Outlasts(order)) {
			longest = order
		}
	}
	return longest
}

// Pin returns an app's pin, or nil.
func (s Set) Pin(app string) *Order {
	for _, order := range slices.Backward(s) {
		if order.Kind == v1alpha1.OrderPin && order.App == app {
			return order
		}
	}
	return nil
}

// Outlasts reports whether the order ends later than another.
func (o *Order) Outlasts(other *Order) bool {
	return other.Until != nil && (o.Until == nil || o.Until.After(other.Until.Time))
}

// Public returns the order as the API gives it. The order may be nil.
func (o *Order) Public() *v1alpha1.Order {
	if o == nil {
		return nil
	}
	return &o.Order
}

// Obeyed returns the agent's own account of an order, or nil if it has not said that it obeys it. What it reports may be nil.
func Obeyed(reported *event.Orders, id string) *event.Order {
	if reported == nil {
		return nil
	}
	if at := slices.IndexFunc(reported.Orders, func(order event.Order) bool { return order.ID == id }); at >= 0 {
		return &reported.Orders[at]
	}
	return nil
}
