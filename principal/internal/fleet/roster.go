package fleet

import (
	"time"

	"github.com/hubward/hubward/internal/kube/hub"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
	"github.com/hubward/hubward/principal/internal/orders"
)

// Roster joins the live reports with the hub's record of who has joined, and with people's orders.
type Roster struct {
	*View
	Records *hub.Cache[*v1alpha1.Cluster]
	// Orders may be nil.
	Orders *orders.Keeper
	// Started is when this replica began to listen. Grace is how long an agent has to come back, from
	// then or from when it was lost, before it counts as offline.
	Started time.Time
	Grace   time.Duration
}

// Connection says whether a cluster's agent is there.
func (r *Roster) Connection(cluster string) v1alpha1.Connection {
	record, recorded := r.Records.Get(cluster)
	report := r.Get(cluster)
	switch {
	case recorded && record.Spec.Agent.Revoked:
		return v1alpha1.ConnectionRevoked
	case report != nil && report.Connected:
		return v1alpha1.ConnectionConnected
	case recorded && record.Spec.Agent.Key != "":
		return v1alpha1.ConnectionDisconnected
	default:
		return v1alpha1.ConnectionNotJoined
	}
}

// Reconnecting reports whether a cluster is disconnected and still within its grace.
func (r *Roster) Reconnecting(cluster string, now time.Time) bool {
	if r.Connection(cluster) != v1alpha1.ConnectionDisconnected {
		return false
	}
	since := r.Started
	if report := r.Get(cluster); report != nil {
		since = report.Since
	}
	return now.Sub(since) < r.Grace
}
