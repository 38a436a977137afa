package reconcile

import (
	"cmp"
	"context"

	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/kube/health"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// lookAfter is look for an app's entry. A Job that has gone by its ttlSecondsAfterFinished counts as still there, as it
// ended: made again, it would run for ever. It needs s.mu.
func (s *session) lookAfter(ctx context.Context, a *app, entry *state.Entry) sighting {
	seen := s.look(ctx, entry.Ref)
	if entry.Expires && !entry.Expired && entry.UID != "" {
		s.noteEnd(a, entry, seen)
	}
	seen.recall(entry)
	return seen
}

// noteEnd stores how a Job has ended. It may do so while nobody watches, so only one seen to go unfinished runs again.
func (s *session) noteEnd(a *app, entry *state.Entry, seen sighting) {
	last := seen.Object
	if !seen.exists {
		last, _ = s.live.Last(entry.Key())
	}
	if last.UID != entry.UID {
		last.Verdict = health.Verdict{}
	}
	if last.Health == v1alpha1.HealthDegraded && entry.Failure == "" {
		entry.Failure, a.unsaved = cmp.Or(last.Message, "it has failed"), true
	}
	if !seen.isMissing() {
		return
	}
	a.unsaved = true
	if entry.Expired = last.Health != v1alpha1.HealthProgressing; !entry.Expired {
		entry.UID = ""
	}
}

// recall gives the sighting of an expired Job the health that it ended with.
func (s *sighting) recall(entry *state.Entry) {
	if s.expired = !s.exists && entry != nil && entry.Expired; !s.expired {
		return
	}
	if s.Verdict = (health.Verdict{Health: v1alpha1.HealthHealthy}); entry.Failure != "" {
		s.Verdict = health.Verdict{Health: v1alpha1.HealthDegraded, Message: entry.Failure}
	}
}

// heedSync has the next pass repair all drift, and the Jobs that failed and have expired run again. While a release is
// pending they are left to it: repair would make them from the old manifest, and ahead of its hooks. It needs s.mu.
func (a *app) heedSync() {
	a.repairOnce = true
	for _, entry := range a.Inventory {
		if !entry.Expired || entry.Failure == "" {
			continue
		}
		if entry.Rerun, a.unsaved = a.Pending != nil, true; !entry.Rerun {
			entry.Expired, entry.Failure, entry.UID = false, "", ""
		}
	}
}
