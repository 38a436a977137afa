// Package orders keeps people's suspensions and pins. They are one record on the hub, which any replica writes and all
// watch, so that an order needs neither git nor a leader, and costs one write for any number of clusters.
package orders

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

const (
	// RecordName is the record's name in the principal's store.
	RecordName  = "orders"
	format      = 1
	keptSerials = 1000
	idLength    = 10
)

// Record is every order in force.
type Record struct {
	Format int `json:"format"`
	// Serials are those of the latest writes, in rising order, and First that of the very first. They follow the clock, so
	// an agent that has any other has it from a past that the hub has lost.
	Serials []uint64 `json:"serials"`
	First   uint64   `json:"first"`
	// Orders has the oldest first. An ID repeats only if agents have brought back different accounts of an order.
	Orders []*Order `json:"orders"`
	// Ended are the latest that people have ended.
	Ended []Ending `json:"ended,omitempty"`
	// Sequence is that of the release at the last resume.
	Sequence uint64 `json:"sequence,omitempty"`

	// changed says that an edit is to be written, under a serial above overtakes.
	changed   bool
	overtakes uint64
}

// Order is one order, and the clusters that it covers.
type Order struct {
	v1alpha1.Order `json:",inline"`
	Clusters       map[string]Cover `json:"clusters"`
	// Selector or All has the leader add the clusters that come to match, other than those in Except.
	Selector string          `json:"selector,omitempty"`
	All      bool            `json:"all,omitempty"`
	Except   map[string]bool `json:"except,omitempty"`
	// Recovered says that agents brought it back. It then takes no room from people's orders.
	Recovered bool `json:"recovered,omitempty"`
	Pinning   `json:",inline"`

	account, request string
	inputNames       map[string][]string
}

// Cover is what an order says of one cluster.
type Cover struct {
	// Since is the serial of the write that added the cluster, which sets it.
	Since uint64 `json:"since"`
	// Project is the app's, for when the hub no longer knows the app.
	Project string `json:"project,omitempty"`
	// Pin is set for a pin. Revision describes the pinned content, as far as that is known.
	Pin      *event.Pin         `json:"pin,omitempty"`
	Revision *v1alpha1.Revision `json:"revision,omitempty"`
	Terms    Terms              `json:"terms,omitzero"`
}

// Commit returns the control repo's commit that brought the pinned content, if that is known.
func (c Cover) Commit() string {
	if c.Revision == nil || c.Revision.Commit == nil || c.Revision.Commit.RepoURL != "" {
		return ""
	}
	return c.Revision.Commit.SHA
}

// Ending says where a person ended an order. With no clusters, that was everywhere.
type Ending struct {
	ID       string   `json:"id"`
	Clusters []string `json:"clusters,omitempty"`
}

// New returns an order that covers no cluster yet.
func New(kind v1alpha1.OrderKind, app, by, reason string, now time.Time) *Order {
	return &Order{
		Order:    v1alpha1.Order{ID: strings.ToLower(rand.Text()[:idLength]), Kind: kind, App: app, By: by, Reason: reason, At: metav1.NewTime(now.Truncate(time.Second))},
		Clusters: map[string]Cover{},
	}
}

// Standing reports whether the order also covers clusters that come to match.
func (o *Order) Standing() bool { return o.All || o.Selector != "" }

// Names returns its clusters, sorted.
func (o *Order) Names() []string { return slices.Sorted(maps.Keys(o.Clusters)) }

func expired(order *v1alpha1.Order, now time.Time) bool {
	return order.Until != nil && !now.Before(order.Until.Time)
}

func decode(content []byte) (*Record, error) {
	record := &Record{Format: format}
	if content == nil {
		return record, nil
	}
	if err := json.Unmarshal(content, record); err != nil {
		return nil, fmt.Errorf("the stored orders are damaged: %w", err)
	}
	if record.Format != format {
		return nil, fmt.Errorf("the stored orders have format %d and this principal reads %d: upgrade it", record.Format, format)
	}
	return record, nil
}

// Serial is that of the last write, or zero.
func (r *Record) Serial() uint64 {
	if len(r.Serials) == 0 {
		return 0
	}
	return r.Serials[len(r.Serials)-1]
}

// wrote reports whether a serial is of this record's own past.
func (r *Record) wrote(serial uint64) bool {
	at, found := slices.BinarySearch(r.Serials, serial)
	return found || serial == 0 || at == 0 && len(r.Serials) > 0 && serial >= r.First
}

// Add puts an order in force. On its clusters it replaces those of the same kind and app.
func (r *Record) Add(order *Order) error {
	names := order.Names()
	for _, other := range slices.Clone(r.Orders) {
		if other.Kind != order.Kind || other.App != order.App {
			continue
		}
		if replaced := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !other.Covers(name) }); len(replaced) > 0 {
			r.End(other.ID, replaced)
		}
	}
	// An edit may be tried again, and must then find the order as it was given.
	added := *order
	added.Clusters = maps.Clone(order.Clusters)
	r.Orders, r.changed = append(r.Orders, &added), true

	count, covered := 0, 0
	for _, order := range r.Orders {
		if !order.Recovered {
			count, covered = count+1, covered+len(order.Clusters)
		}
	}
	switch {
	case count > limit.Orders:
		return &LimitError{fmt.Sprintf("there would be more than the limit of %d orders: resume some first", limit.Orders)}
	case covered > limit.OrderedClusters:
		return &LimitError{fmt.Sprintf("the orders would cover more than the limit of %d clusters in all: resume some first", limit.OrderedClusters)}
	}
	return nil
}

// LimitError says that the record has no room for an order.
type LimitError struct{ message string }

func (e *LimitError) Error() string { return e.message }

// End ends an order on some clusters for good, whether or not the hub knows that they have it. With none, it does so everywhere.
func (r *Record) End(id string, clusters []string) {
	for _, order := range slices.Clone(r.Orders) {
		if order.ID == id && len(clusters) == 0 {
			r.drop(order, order.Names()...)
		} else if order.ID == id {
			r.drop(order, clusters...)
		}
	}
	r.Ended, r.changed = append(r.Ended, Ending{id, slices.Sorted(slices.Values(clusters))}), true
	kept, names := 0, 0
	for _, ending := range slices.Backward(r.Ended) {
		if names += len(ending.Clusters); kept == limit.RememberedResumes || kept > 0 && names > limit.OrderedClusters/4 {
			break
		}
		kept++
	}
	r.Ended = r.Ended[len(r.Ended)-kept:]
}

func (r *Record) hasEnded(id, cluster string) bool {
	return slices.ContainsFunc(r.Ended, func(ending Ending) bool {
		if ending.ID != id {
			return false
		}
		_, named := slices.BinarySearch(ending.Clusters, cluster)
		return named || len(ending.Clusters) == 0
	})
}

// Covers reports whether the order is for a cluster.
func (o *Order) Covers(cluster string) bool {
	_, covered := o.Clusters[cluster]
	return covered
}

// drop takes clusters out of an order, and an order that has none left out of the record.
func (r *Record) drop(order *Order, clusters ...string) {
	for _, cluster := range clusters {
		if delete(order.Clusters, cluster); !order.Standing() {
			continue
		}
		if order.Except == nil {
			order.Except = map[string]bool{}
		}
		order.Except[cluster] = true
	}
	if r.changed = true; len(order.Clusters) == 0 {
		r.Orders = slices.DeleteFunc(r.Orders, func(other *Order) bool { return other == order })
	}
}

// stamp gives the record the serial of its next write, which is at least the given one.
func (r *Record) stamp(least uint64) {
	serial := max(least, r.Serial()+1)
	if len(r.Serials) == 0 {
		r.First = serial
	}
	r.Serials = append(r.Serials[max(0, len(r.Serials)+1-keptSerials):], serial)
	for _, order := range r.Orders {
		for name, cover := range order.Clusters {
			if cover.Since == 0 {
				cover.Since = serial
				order.Clusters[name] = cover
			}
		}
	}
}

func serialAt(now time.Time) uint64 { return uint64(max(now.UnixMilli(), 1)) }
