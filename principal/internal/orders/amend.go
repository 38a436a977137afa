package orders

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// skew is how far an agent's serial may be ahead of the clock, and still be taken for one that a hub gave it.
const skew = 24 * time.Hour

// Fleet is what the hub knows of its clusters at one moment.
type Fleet interface {
	Names() []string
	// IsGone reports whether a cluster is known to be neither in the map nor on the hub.
	IsGone(cluster string) bool
	// Obeying returns the orders that a cluster's agent last reported, or nil.
	Obeying(cluster string) *event.Orders
	// Fits reports whether a cluster matches a selector, has the app if one is named, and is not known to be unable to obey.
	Fits(cluster string, selector labels.Selector, app string) bool
	// ProjectOf returns the project of an app on a cluster, if it is known.
	ProjectOf(cluster, app string) string
}

// Cause says why the hub changed an order by itself.
type Cause string

// The causes.
const (
	// Expired: a suspension's time is up.
	Expired Cause = "expired"
	// Spent: the agent has had the content that ends a pin.
	Spent Cause = "spent"
	// Removed: git has removed a pinned app.
	Removed Cause = "removed"
	// Deleted: the cluster is no more.
	Deleted Cause = "deleted"
	// Matched: the cluster has come to match a standing order.
	Matched Cause = "matched"
	// Recovered: the agent obeys an order that the hub has forgotten.
	Recovered Cause = "recovered"
	// Resumed: the order was ended in a past that the hub has forgotten.
	Resumed Cause = "resumed"
	// filled: the agent has said which content it pinned.
	filled Cause = "filled"
)

// amendment is one change that the record needs for one cluster. Its order is nil for one that is to be recovered.
type amendment struct {
	cause    Cause
	cluster  string
	order    *Order
	reported *event.Order
}

// Lags reports whether the record has to be amended before a cluster's agent may be sent its orders, and so anything at all.
func (b *Book) Lags(fleet Fleet, cluster string, reported *event.Orders, now time.Time) bool {
	if b.Forgot(reported) && slices.ContainsFunc(reported.Taking, func(id string) bool { return !b.knows(id, cluster) }) {
		// The agent is about to say what that is.
		return true
	}
	return b.Trouble != "" || slices.ContainsFunc(b.amendments(fleet, cluster, reported, now), func(a amendment) bool {
		return a.cause == Matched || a.cause == Recovered || a.cause == Resumed
	})
}

// Forgot reports whether an agent has its orders from a past that the record lacks. What it reports may be nil.
func (b *Book) Forgot(reported *event.Orders) bool {
	return reported != nil && !b.record.wrote(reported.Serial)
}

// isBehind reports whether an agent would ignore what it is sent now.
func (b *Book) isBehind(reported *event.Orders, now time.Time) bool {
	return reported != nil && reported.Serial > b.Serial() && isCredible(reported, now)
}

func isCredible(reported *event.Orders, now time.Time) bool {
	return reported.Serial <= serialAt(now.Add(skew))
}

func (b *Book) amendments(fleet Fleet, cluster string, reported *event.Orders, now time.Time) (due []amendment) {
	if own := b.byCluster[cluster]; own != nil && fleet.IsGone(cluster) {
		for _, order := range own {
			due = append(due, amendment{cause: Deleted, cluster: cluster, order: order})
		}
		return due
	}
	for _, order := range b.byCluster[cluster] {
		if cause := b.outdates(order, cluster, reported, now); cause != "" {
			due = append(due, amendment{cause, cluster, order, Obeyed(reported, order.ID)})
		}
	}
	for order, selector := range b.standing {
		if !order.Covers(cluster) && !order.Except[cluster] && !expired(&order.Order, now) && fleet.Fits(cluster, selector, order.App) {
			due = append(due, amendment{cause: Matched, cluster: cluster, order: order})
		}
	}
	if b.Forgot(reported) {
		for i := range reported.Orders {
			if b.lacks(&reported.Orders[i], cluster, reported.Serial, now) {
				due = append(due, amendment{cause: Recovered, cluster: cluster, reported: &reported.Orders[i]})
			}
		}
	}
	return due
}

// outdates says what the clock or the agent's report makes of an order on one cluster, if anything.
func (b *Book) outdates(order *Order, cluster string, reported *event.Orders, now time.Time) Cause {
	cover, obeyed := order.Clusters[cluster], Obeyed(reported, order.ID)
	switch {
	case expired(&order.Order, now):
		return Expired
	case reported == nil || reported.Serial < cover.Since:
	case obeyed != nil:
		if cover.Pin != nil && cover.Pin.Content.IsZero() && obeyed.Pin != nil && !obeyed.Pin.Content.IsZero() {
			return filled
		}
	case slices.Contains(reported.Taking, order.ID):
	case b.Forgot(reported):
		if isCredible(reported, now) {
			return Resumed
		}
	case order.Kind == v1alpha1.OrderPin:
		return Spent
	}
	return ""
}

// knows reports whether an order is in force on a cluster, or was ended there.
func (b *Book) knows(id, cluster string) bool {
	return slices.ContainsFunc(b.byCluster[cluster], func(order *Order) bool { return order.ID == id }) || b.record.hasEnded(id, cluster)
}

// lacks reports whether an order that an agent has from a forgotten past is to be taken back.
func (b *Book) lacks(obeyed *event.Order, cluster string, serial uint64, now time.Time) bool {
	if expired(&obeyed.Order, now) || b.knows(obeyed.ID, cluster) {
		return false
	}
	// An app has one pin, and a person may have made another since the restore.
	later := b.byCluster[cluster].Pin(obeyed.App)
	return obeyed.Kind != v1alpha1.OrderPin || later == nil || later.Clusters[cluster].Since <= serial
}

// Note is what the hub did by itself to an order, on some clusters.
type Note struct {
	Cause    Cause
	Order    v1alpha1.Order
	Clusters []string
	// Projects are those of the order's app there.
	Projects []string
}

// amend makes the changes that some clusters call for.
func (r *Record) amend(fleet Fleet, clusters []string, now time.Time) []*Note {
	book := Open(r)
	var due []amendment
	for _, cluster := range clusters {
		reported := fleet.Obeying(cluster)
		if due = append(due, book.amendments(fleet, cluster, reported, now)...); book.isBehind(reported, now) {
			r.changed, r.overtakes = true, max(r.overtakes, reported.Serial)
		}
	}
	var notes notebook
	// Clusters are added first, since an order goes with its last one.
	for _, a := range due {
		if a.cause == Matched || a.cause == Recovered || a.cause == filled {
			notes.add(a.cause, r.cover(fleet, a), a.cluster)
		}
	}
	for _, a := range due {
		if a.cause != Matched && a.cause != Recovered && a.cause != filled {
			notes.add(a.cause, a.order, a.cluster)
			if r.drop(a.order, a.cluster); a.cause == Deleted {
				delete(a.order.Except, a.cluster)
			}
		}
	}
	return notes.all
}

// cover adds a cluster to an order, or the agent's word to its pin, and returns the order.
func (r *Record) cover(fleet Fleet, a amendment) *Order {
	order := a.order
	if order == nil {
		order = r.recover(a.reported.Order)
	}
	cover, covered := order.Clusters[a.cluster]
	if !covered && order.App != "" {
		cover.Project = fleet.ProjectOf(a.cluster, order.App)
	}
	if a.reported != nil {
		cover.Pin = a.reported.Pin
	}
	order.Clusters[a.cluster], r.changed = cover, true
	return order
}

// recover returns the order that an agent tells of. Only an account that is the same in every word joins another's, so that
// no agent has a say in what other clusters obey.
func (r *Record) recover(told v1alpha1.Order) *Order {
	for _, order := range r.Orders {
		if known := order.Order; known.ID == told.ID && known.Kind == told.Kind && known.App == told.App && known.By == told.By &&
			known.Reason == told.Reason && known.At.Equal(&told.At) && known.Until.Equal(told.Until) {
			return order
		}
	}
	order := &Order{Order: told, Clusters: map[string]Cover{}, Recovered: true}
	at := len(r.Orders)
	for at > 0 && r.Orders[at-1].At.After(told.At.Time) {
		at--
	}
	r.Orders = slices.Insert(r.Orders, at, order)
	return order
}

type notebook struct {
	all   []*Note
	byKey map[noteKey]*Note
}

type noteKey struct {
	cause Cause
	order *Order
}

func (n *notebook) add(cause Cause, order *Order, cluster string) {
	if cause == filled {
		return
	}
	key := noteKey{cause, order}
	note := n.byKey[key]
	if note == nil {
		if n.byKey == nil {
			n.byKey = map[noteKey]*Note{}
		}
		note = &Note{Cause: cause, Order: order.Order}
		n.byKey[key], n.all = note, append(n.all, note)
	}
	note.Clusters = append(note.Clusters, cluster)
	if project := order.Clusters[cluster].Project; project != "" && !slices.Contains(note.Projects, project) {
		note.Projects = append(note.Projects, project)
	}
}
