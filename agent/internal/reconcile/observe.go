package reconcile

import (
	"context"
	"fmt"
	"slices"

	"github.com/hubward/hubward/agent/internal/live"
	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/kube/health"
	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// observation is what the last pass saw of an app's objects.
type observation struct {
	verdict   health.Verdict
	count     int
	conflicts []string
	wasReady  bool

	// drifts has the objects that others have changed, lately or still.
	drifts map[manifest.Key]*drift
	// drifted says which object is not as applied and why that is so, or is "".
	drifted string
	// repairOnce has the next pass repair, whatever selfHeal and the pace of repairs say.
	repairOnce bool
}

// sighting is what the watches know of an object.
type sighting struct {
	live.Object
	exists bool
	// expired says that a Job which does not exist is not missing either; see lookAfter.
	expired bool
	// synced says that an object which was not seen does not exist. Until then err is what is in the way, if anything.
	synced bool
	err    error
}

// look also starts the watch that covers the object, if there is none.
func (s *session) look(ctx context.Context, object state.Ref) sighting {
	var seen sighting
	_, resource, err := s.kinds.View().Find(object)
	if seen.err = err; err == nil {
		seen.synced, seen.err = s.live.Watch(ctx, resource, object.Namespace)
	}
	seen.Object, seen.exists = s.live.Get(object.Key())
	return seen
}

func (s sighting) isPending() bool { return !s.exists && !s.synced && s.err == nil }

func (s sighting) isMissing() bool { return !s.exists && s.synced }

// matches reports whether the object is as the entry's apply left it.
func (s sighting) matches(entry *state.Entry) bool {
	return s.expired || s.exists && s.UID == entry.UID && s.Fingerprint == entry.Fingerprint
}

func (s sighting) verdict() health.Verdict {
	switch {
	case s.exists, s.expired:
		return s.Verdict
	case s.synced:
		return health.Verdict{Health: v1alpha1.HealthProgressing, Message: "it is missing"}
	case s.err != nil:
		return health.Verdict{Health: v1alpha1.HealthUnknown, Message: "it cannot be watched: " + s.err.Error()}
	}
	return health.Verdict{Health: v1alpha1.HealthUnknown, Message: "it has not been read yet"}
}

// observe judges an app by its least healthy object. It needs s.mu.
func (s *session) observe(ctx context.Context, a *app) {
	worst := health.Verdict{Health: v1alpha1.HealthHealthy}
	var culprit state.Ref
	a.count, a.conflicts = 0, nil
	for key, entry := range a.Inventory {
		if entry.Manifest == nil {
			continue
		}
		a.count++
		verdict := s.lookAfter(ctx, a, entry).verdict()
		if health.Worse(verdict.Health, worst.Health) || verdict.Health == worst.Health && entry.Compare(culprit) < 0 {
			worst, culprit = verdict, entry.Ref
		}
		if claims := s.claims.On(key); len(claims) > 1 && claims[0].Hash == entry.Hash {
			for _, claim := range claims {
				if claim.Hash != entry.Hash && claim.App != a.name {
					a.conflicts = append(a.conflicts, fmt.Sprintf("conflict: app %s also wants %s, with other content; app %s keeps it", claim.App, entry.Ref, a.name))
				}
			}
		}
	}
	slices.Sort(a.conflicts)
	a.conflicts = slices.Clone(a.conflicts[:min(len(a.conflicts), limit.WarningsPerApp)])

	switch {
	case a.Applied == nil:
		worst = health.Verdict{Health: v1alpha1.HealthUnknown}
	case worst.Health != v1alpha1.HealthHealthy:
		worst.Message = culprit.String() + ": " + worst.Message
	}
	a.verdict = worst
}
