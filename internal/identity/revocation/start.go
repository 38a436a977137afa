package revocation

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hubward/hubward/internal/identity/auth"
	"github.com/hubward/hubward/internal/identity/grant"
	"github.com/hubward/hubward/internal/kube/hub"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/ops/wake"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

const (
	eagerPoll   = 50 * time.Millisecond
	overduePoll = time.Second
)

// start is what a principal found on the hub when it started. A snapshot of etcd looks like any other restart,
// so every start waits for the agents that were connected.
type start struct {
	// inherited has the IDs of the tokens that were there.
	inherited map[string]bool
	// restored says that the hub's objects were made anew from a backup.
	restored bool
	// absent has the clusters that were not connected.
	absent map[string]bool
	// heard has the clusters whose agents have told this replica all that they keep.
	heard sync.Map
	// confirmed says that some agent is back.
	confirmed atomic.Bool
	// settled is closed when the wait is over, and overdue when a restored hub has waited in vain.
	settled, overdue chan struct{}
}

func newStart(caches *hub.Caches) *start {
	s := &start{inherited: map[string]bool{}, absent: map[string]bool{}, settled: make(chan struct{}), overdue: make(chan struct{})}
	for _, secret := range caches.Secrets.List() {
		if id, found := grant.IDOf(secret.Name); found {
			s.inherited[id] = true
		}
	}
	if secret, found := caches.Secrets.Get(SecretName); found {
		recorded, actual := string(secret.Data[keyAuthority]), authorityUID(caches)
		s.restored = recorded != "" && actual != "" && recorded != actual
	}
	for _, cluster := range caches.Clusters.List() {
		// A backup's word on who was connected may be weeks old.
		s.absent[cluster.Name] = !s.restored && cluster.Status.Connection == v1alpha1.ConnectionDisconnected
	}
	return s
}

func authorityUID(caches *hub.Caches) string {
	if secret, found := caches.Secrets.Get(auth.SecretName); found {
		return string(secret.UID)
	}
	return ""
}

// rollCall counts the joined clusters whose agents are back, and those that are not: expected, or absent already.
type rollCall struct{ back, expected, absent int }

// enough reports whether a principal knows all that it is going to learn soon.
func (r rollCall) enough(restored, late bool) bool {
	switch {
	case r.back+r.expected+r.absent == 0:
		return true
	case r.back > 0:
		return late || r.expected == 0
	default:
		return late && !restored
	}
}

// Heard notes that a cluster's agent has handed back what it keeps.
func (l *Ledger) Heard(cluster string) {
	if record, found := l.config.Caches.Clusters.Get(cluster); found && l.counts(record.Spec.Agent) {
		l.start.confirmed.Store(true)
	}
	if !closed(l.start.settled) {
		l.start.heard.Store(cluster, true)
	}
}

// Unconfirmed reports whether a token could have come back with a snapshot of etcd, as no agent has been heard since the start.
func (l *Ledger) Unconfirmed(id string) bool {
	if !l.start.inherited[id] || l.start.confirmed.Load() {
		return false
	}
	l.confirm()
	return !l.start.confirmed.Load()
}

func (l *Ledger) confirm() {
	if l.callRoll().enough(true, true) {
		l.start.confirmed.Store(true)
	}
}

// Restoring reports whether the hub is known to have been restored, and the agents are still awaited.
func (l *Ledger) Restoring() bool { return l.start.restored && !closed(l.start.settled) }

// Settled is closed once the agents have been heard.
func (l *Ledger) Settled() <-chan struct{} { return l.start.settled }

// await waits for Settled. It fails with ErrUnsure if a restored hub hears no agent in time.
func (l *Ledger) await(ctx context.Context) error {
	select {
	case <-l.start.settled:
	case <-l.start.overdue:
	case <-ctx.Done():
		return ctx.Err()
	}
	if !closed(l.start.settled) {
		return ErrUnsure
	}
	return nil
}

func closed(channel <-chan struct{}) bool {
	select {
	case <-channel:
		return true
	default:
		return false
	}
}

func (l *Ledger) counts(pinned v1alpha1.AgentIdentity) bool {
	return pinned.Joined() && !l.HasAgent(pinned)
}

func (l *Ledger) callRoll() (roll rollCall) {
	for _, cluster := range l.config.Caches.Clusters.List() {
		_, heard := l.start.heard.Load(cluster.Name)
		switch {
		case !l.counts(cluster.Spec.Agent):
		case heard || l.config.Connected(cluster.Name):
			roll.back++
		case l.start.absent[cluster.Name]:
			roll.absent++
		default:
			roll.expected++
		}
	}
	return roll
}

func (l *Ledger) settle(ctx context.Context) {
	deadline, poll := time.Now().Add(limit.ReminderTime), eagerPoll
	for late := false; !l.callRoll().enough(l.start.restored, late); late = time.Now().After(deadline) {
		if late && !closed(l.start.overdue) {
			l.config.Log.Warn("The hub was restored and no agent is back, so tokens from before the restore are not taken yet")
			close(l.start.overdue)
			poll = overduePoll
		}
		if !wake.Pause(ctx, poll) {
			return
		}
	}
	// The cache may not yet have what agents told other replicas.
	reading, cancel := context.WithTimeout(ctx, saveTimeout)
	defer cancel()
	if all, err := save(reading, l.config.Hub, nil, ""); err == nil {
		l.Add(all)
	}
	l.confirm()
	close(l.start.settled)
	l.start.heard.Clear()
	l.due.Raise()
}
