package reconcile

import (
	"cmp"
	"context"
	"slices"

	"github.com/hubward/hubward/agent/internal/claims"
	"github.com/hubward/hubward/agent/internal/guard"
	"github.com/hubward/hubward/agent/internal/release"
	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/event"
)

const unlistedMessage = "this cluster is not in the cluster map of the control repo, so it has no apps; nothing is deleted without approval"

// accept makes a snapshot the one that counts. It wakes only the apps that the snapshot changes.
func (s *session) accept(ctx context.Context, snapshot *event.Snapshot) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.isNews(snapshot) {
		return
	}
	if snapshot.Unlisted && (s.snapshot == nil || !s.snapshot.Unlisted) {
		s.log.Warn("This cluster is not in the cluster map of the control repo, so it has no apps; nothing is deleted without approval")
	}
	s.snapshot = snapshot
	s.position.Hub, s.position.Sequence = snapshot.Hub, snapshot.Sequence
	s.store.SetPosition(s.position)
	s.epoch++

	wishes := s.wishes(snapshot)
	among := s.countApplied()
	for name, next := range wishes {
		a := s.apps[name]
		if a == nil {
			a = newApp(name, &state.App{Inventory: state.Inventory{}})
			s.apps[name] = a
			s.running.Go(func() { s.work(ctx, a) })
		}
		if next != a.wish || a.proposal != nil {
			s.rewish(a, next)
		}
	}
	for _, a := range s.apps {
		if a.removed {
			s.depart(a, among)
		}
	}
	s.pruner.wake.Raise()
	s.changed.Raise()
}

// isNews reports whether a snapshot is still to be accepted. It needs s.mu.
func (s *session) isNews(snapshot *event.Snapshot) bool {
	return snapshot != s.snapshot && (snapshot.Hub != s.position.Hub || snapshot.Sequence >= s.position.Sequence)
}

// wishes returns what the snapshot says of each app that it names or that the agent has.
func (s *session) wishes(snapshot *event.Snapshot) map[string]wish {
	wishes := make(map[string]wish, len(snapshot.Apps))
	var broad []event.Hold
	for _, hold := range snapshot.Holds {
		if hold.App == "" {
			broad = append(broad, hold)
		} else {
			wishes[hold.App] = wish{hold: holdReason(hold)}
		}
	}
	for _, ref := range snapshot.Apps {
		wishes[ref.Name] = wish{want: ref.Digest}
	}
	for name, a := range s.apps {
		if _, named := wishes[name]; named {
			continue
		}
		// An app that is moving between sets is safe under a hold on either.
		covering := slices.IndexFunc(broad, func(hold event.Hold) bool {
			return hold.Covers(name, a.policy.AppSet) || a.Applied != nil && hold.Covers(name, a.Applied.AppSet)
		})
		if wishes[name] = (wish{removed: true}); covering >= 0 {
			wishes[name] = wish{hold: holdReason(broad[covering])}
		}
	}
	for _, request := range snapshot.Syncs {
		if next, known := wishes[request.App]; known {
			next.token = max(next.token, request.Token)
			wishes[request.App] = next
		}
	}
	return wishes
}

func holdReason(hold event.Hold) string { return cmp.Or(hold.Reason, "held by the principal") }

// countApplied counts the apps that have something on the cluster, but for those whose removal is approved.
func (s *session) countApplied() int {
	count := 0
	for _, a := range s.apps {
		if a.hasApplied() && !a.pruning.approved {
			count++
		}
	}
	return count
}

func (s *session) rewish(a *app, next wish) {
	if next.want != a.want {
		a.abandonRender()
		// Apps that yielded to this one while it was changing must look again.
		s.wakeConverging()
	}
	a.wish = next
	if !next.want.IsZero() && a.Departure != nil {
		s.reinstate(a)
	}
	a.wake.Raise()
}

// depart notes that an app is removed. What trips the guard is stored at once, so that no later snapshot can undo it.
func (s *session) depart(a *app, among int) {
	if a.Departure == nil {
		s.log.WithField("app", a.name).Info("The app is no longer wanted")
		a.Departure, a.Stale, a.unsaved = &state.Departure{Among: among, Keep: !a.policy.Prune || a.policy.KeepOnRemoval}, true, true
		for _, entry := range a.Inventory {
			if entry.Leaving == nil {
				entry.Leaving = &state.Leaving{Since: s.snapshot.Sequence, Shared: s.isShared(entry)}
			}
		}
		a.progress, a.pruning = nil, pruning{due: true}
		delete(s.converging, a)
		s.claim(a, nil)
	}
	if reason := guard.OnRemoval(s.snapshot, a.DeletionPolicy()); reason != "" && a.Departure.Guard == "" {
		a.Departure.Guard, a.unsaved = reason, true
	}
	if a.unsaved {
		s.save(a)
	}
}

// isShared reports whether an app that stays has applied the object too. A workload or a volume that two apps have
// is rather a rename made in two commits.
func (s *session) isShared(entry *state.Entry) bool {
	return release.IsSupport(entry.Ref) && slices.ContainsFunc(s.claims.On(entry.Key()), func(claim claims.Claim) bool {
		other := s.apps[claim.App]
		theirs := other.Inventory[entry.Key()]
		return !other.removed && theirs != nil && isKept(theirs)
	})
}

// reinstate takes back an app's removal. Its record is stale, so it is rendered again.
func (s *session) reinstate(a *app) {
	a.Departure, a.pruning, a.deleteHookRetry = nil, pruning{}, backoff{}
	for _, entry := range a.Inventory {
		if entry.Manifest != nil || entry.Hook || entry.Made {
			entry.Leaving = nil
		} else if entry.Leaving != nil {
			entry.Leaving.Approved = false
		}
	}
	s.claim(a, a.appliedHashes())
	s.save(a)
}
