// Package fleet keeps the latest report of every agent, whichever replica it is connected to.
package fleet

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/hubward/hubward/internal/ops/wake"
)

// Local stands for this replica.
const Local = ""

// View is the reports of the whole fleet. It is safe for concurrent use.
type View struct {
	// Changes names each cluster whose report changed.
	Changes wake.Topic

	mu sync.RWMutex
	// reports has, for each cluster, what each replica says: an agent that moves is briefly known to two.
	reports map[string]map[string]*Report
}

// NewView returns an empty view.
func NewView() *View { return &View{reports: map[string]map[string]*Report{}} }

// Set records what a replica says of a cluster.
func (v *View) Set(replica string, report *Report) {
	v.mu.Lock()
	v.set(replica, report)
	v.mu.Unlock()
	v.Changes.Publish(report.Cluster)
}

func (v *View) set(replica string, report *Report) {
	byReplica := v.reports[report.Cluster]
	if byReplica == nil {
		byReplica = map[string]*Report{}
		v.reports[report.Cluster] = byReplica
	}
	byReplica[replica] = report
	best := newest(byReplica)
	// This replica's own word is kept, since its peers have yet to be told.
	maps.DeleteFunc(byReplica, func(replica string, other *Report) bool {
		return replica != Local && other != best && !other.Connected
	})
}

// LoseReplica marks as disconnected every agent that a replica had.
func (v *View) LoseReplica(replica string, now time.Time) {
	var lost []string
	v.mu.Lock()
	for cluster, byReplica := range v.reports {
		if report := byReplica[replica]; report != nil && report.Connected {
			v.set(replica, report.Lost(now))
			lost = append(lost, cluster)
		}
	}
	v.mu.Unlock()
	v.Changes.Publish(lost...)
}

// Forget drops what is known of a cluster that was removed from the hub.
func (v *View) Forget(cluster string) {
	v.mu.Lock()
	delete(v.reports, cluster)
	v.mu.Unlock()
	v.Changes.Publish(cluster)
}

// Get returns a cluster's report, or nil if no running replica has heard from it.
func (v *View) Get(cluster string) *Report {
	v.mu.RLock()
	defer v.mu.RUnlock()
	return newest(v.reports[cluster])
}

// Connected reports whether a cluster's agent has a session with any replica.
func (v *View) Connected(cluster string) bool {
	report := v.Get(cluster)
	return report != nil && report.Connected
}

// From returns what one replica says of a cluster, or nil.
func (v *View) From(replica, cluster string) *Report {
	v.mu.RLock()
	defer v.mu.RUnlock()
	return v.reports[cluster][replica]
}

// Clusters returns the name of every cluster that has a report.
func (v *View) Clusters() []string {
	v.mu.RLock()
	defer v.mu.RUnlock()
	return slices.Collect(maps.Keys(v.reports))
}

func newest(byReplica map[string]*Report) (best *Report) {
	for _, report := range byReplica {
		switch {
		case best == nil:
			best = report
		case report.Connected != best.Connected:
			if report.Connected {
				best = report
			}
		case report.Since.After(best.Since):
			best = report
		}
	}
	return best
}
