package reconcile

import (
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/kube/health"
	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/internal/ops/wake"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// app is an app's stored record, and what the session knows beyond it. The session's mutex guards it.
type app struct {
	*state.App
	name string
	wake wake.Signal

	wish
	rendering
	// progress is set while the record has a pending release that is still to be applied.
	progress *progress
	observation
	pruning pruning
	// deleteHookErr stands in for another attempt at the delete hooks until deleteHookRetry is due.
	deleteHookErr   error
	deleteHookRetry backoff

	// secrets are the app's own, decoded when an error first needs them masked.
	secrets []*unstructured.Unstructured

	// busy says that the app's goroutine is in a pass, and may have writes in flight.
	busy  bool
	alarm alarm
	// unsaved says that the record has changes that have not been queued for writing.
	unsaved bool
	// intents is the write that must be durable before any object is created.
	intents state.Ticket
	// Until the store has reached completion, the status gives appliedBefore as the applied content.
	completion    state.Ticket
	appliedBefore digest.Digest
}

// wish is what the latest snapshot says of an app. It is zero before the first.
type wish struct {
	// want is zero for an app that is held or removed.
	want    digest.Digest
	hold    string
	removed bool
	// token is that of the latest sync request.
	token int64
}

func newApp(name string, record *state.App) *app {
	a := &app{App: record, name: name, wake: wake.NewSignal()}
	a.removed = record.Departure != nil
	a.verdict = health.Verdict{Health: v1alpha1.HealthUnknown}
	if latest := record.Latest(); latest != nil {
		a.policy = latest.Policy
	}
	for _, entry := range record.Inventory {
		a.pruning.due = a.pruning.due || entry.Leaving != nil
	}
	return a
}

// isKept reports whether an entry is an ordinary object that has been applied and is still wanted.
func isKept(entry *state.Entry) bool { return entry.Manifest != nil && entry.Leaving == nil }

// hasApplied reports whether any of the app has reached the cluster. An entry alone is only an intent.
func (a *app) hasApplied() bool {
	if a.Applied != nil {
		return true
	}
	for _, entry := range a.Inventory {
		if entry.Manifest != nil {
			return true
		}
	}
	return false
}

func (a *app) appliedHashes() map[manifest.Key]digest.Digest {
	hashes := make(map[manifest.Key]digest.Digest, len(a.Inventory))
	for key, entry := range a.Inventory {
		if isKept(entry) {
			hashes[key] = entry.Hash
		}
	}
	return hashes
}

// isConverging reports whether the app has a pending release that is still what it should get.
func (a *app) isConverging() bool {
	return a.progress != nil && !a.removed && (a.want.IsZero() || a.want == a.Pending.Digest)
}

// claim replaces an app's claims, and wakes those who contest or share them. It needs s.mu.
func (s *session) claim(a *app, hashes map[manifest.Key]digest.Digest) {
	for _, name := range s.claims.Set(a.name, hashes) {
		s.apps[name].wake.Raise()
	}
	s.epoch++
	s.pruner.wake.Raise()
}

// work is an app's goroutine.
func (s *session) work(ctx context.Context, a *app) {
	for ctx.Err() == nil && s.pass(ctx, a) {
		select {
		case <-ctx.Done():
		case <-a.wake:
		case <-a.alarm.take():
		}
	}
}

// pass does all that can be done for an app now. It reports false once the app has been forgotten.
func (s *session) pass(ctx context.Context, a *app) bool {
	s.mu.Lock()
	if s.apps[a.name] != a {
		s.mu.Unlock()
		return false
	}
	a.busy = true
	s.takeRender(a)
	s.takeApproval(a)
	s.startRender(ctx, a)
	converging := a.isConverging()
	s.mu.Unlock()

	if converging {
		s.converge(ctx, a)
	}
	s.repair(ctx, a)

	s.mu.Lock()
	defer s.mu.Unlock()
	a.busy = false
	s.observe(ctx, a)
	if a.unsaved {
		s.save(a)
	}
	if ready := s.isReady(a); ready != a.wasReady {
		a.wasReady = ready
		s.wakeConverging()
	}
	if s.pruner.deferred {
		s.pruner.wake.Raise()
	}
	s.changed.Raise()
	return true
}

// isReady reports whether the apps that depend on this one may go ahead. It needs s.mu.
func (s *session) isReady(a *app) bool {
	current := a.want.IsZero() || a.proposal != nil || a.Applied != nil && a.want == a.Applied.Digest
	return current && !a.removed && (a.progress == nil || a.progress.background) && a.verdict.Health == v1alpha1.HealthHealthy
}

// awaitedDependency returns what an app's dependencies still lack, or "". It needs s.mu.
func (s *session) awaitedDependency(policy state.Policy) string {
	for _, name := range policy.DependsOn {
		if dependency := s.apps[name]; dependency == nil || !s.isReady(dependency) {
			return "waiting for app " + name + " to be applied and healthy"
		}
	}
	return ""
}
