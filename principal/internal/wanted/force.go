package wanted

import (
	"cmp"
	"slices"

	"github.com/hubward/hubward/internal/evaluate/window"
	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// Awaits names what a forced sync would let through, or nothing if no window or wave is in the way.
func (t Target) Awaits() string {
	switch {
	case t.Gate == nil || t.Gate.Kind != event.HoldWindow && t.Gate.Kind != event.HoldRollout:
		return ""
	case t.Wanted == nil:
		return subjectRemoval
	}
	return t.Wanted.Digest.String()
}

// Recalls reports whether the rollout has been aborted since a content was forced.
func (r *Rollout) Recalls(force v1alpha1.Force) bool {
	return r.Progress.Phase == v1alpha1.RolloutAborted || r.Progress.AbortedIn > uint64(max(force.Sequence, 0))
}

// WasForced reports whether a cluster may have some of the rollout's change by force.
func (r *Rollout) WasForced(cluster string, on *Standing) bool {
	current, _ := r.Current.Share(cluster)
	completed, _ := r.Completed.Share(cluster)
	return slices.ContainsFunc(on.Forces, func(force v1alpha1.Force) bool {
		return cmp.Or(current.App(force.App), completed.App(force.App)) != nil
	})
}

func (on *Standing) force(app string) *v1alpha1.Force {
	if at := slices.IndexFunc(on.Forces, func(force v1alpha1.Force) bool { return force.App == app }); at >= 0 {
		return &on.Forces[at]
	}
	return nil
}

func (on *Standing) appSetOf(app string) string {
	if reported := on.Report.App(app); reported != nil {
		return reported.AppSet
	}
	return ""
}

func (s *State) hasRecalled(force v1alpha1.Force, target Target) bool {
	r := cmp.Or(target.KeptBy, s.Rollout(target.AppSet))
	return r != nil && r.Recalls(force)
}

// isForced reports whether a person has let what a target releases past a closed window.
func (s *State) isForced(on *Standing, target Target, closure *window.Closure) bool {
	force := on.force(target.Name)
	return force != nil && force.For == target.Subject() && (!force.ManualSync || closure.ManualSync) && !s.hasRecalled(*force, target)
}

// passWaves opens the rollouts' gates to what was forced. It returns what is left of their holds on apps that the hub cannot name.
func (s *State) passWaves(on *Standing, t *Targets, broad []event.Hold) []event.Hold {
	if on == nil {
		return broad
	}
	t.follows = t.follows || len(on.Forces) > 0
	for _, force := range on.Forces {
		target := t.Of(force.App, on.appSetOf(force.App))
		switch {
		case force.ManualSync || s.hasRecalled(force, target):
			continue
		case target.KeptBy == nil:
		case target.Awaits() == force.For:
			delete(t.gated, force.App)
		default:
			// Newer content waits for the wave, and the earlier content must not take back what was forced.
			target.Released = nil
			t.put(target)
		}
		if force.For == subjectRemoval && target.Wanted == nil && on.Report.App(force.App) != nil {
			broad = t.holdOthers(on, broad, target)
		}
	}
	return broad
}

// holdOthers names the apps under each hold that would keep one whose removal was forced.
func (t *Targets) holdOthers(on *Standing, broad []event.Hold, removed Target) []event.Hold {
	return slices.DeleteFunc(broad, func(hold event.Hold) bool {
		if !hold.Covers(removed.Name, on.appSetOf(removed.Name)) {
			return false
		}
		for _, app := range on.Report.Apps() {
			force, target := on.force(app.Name), t.Of(app.Name, app.AppSet)
			if hold.Covers(app.Name, app.AppSet) && target.Wanted == nil && target.Gate == nil && (force == nil || force.For != subjectRemoval) {
				t.put(target.shut(hold.Kind, hold.Reason, nil))
			}
		}
		return true
	})
}

// OpenForces returns those of a cluster's that a gate may still need. Its agent must have reported its apps.
func (s *State) OpenForces(cluster string, on *Standing) []v1alpha1.Force {
	if len(on.Forces) == 0 || !s.Evaluated() {
		return on.Forces
	}
	unforced := s.Targets(cluster, on.Report.Agent())
	return slices.DeleteFunc(slices.Clone(on.Forces), func(force v1alpha1.Force) bool {
		target, reported := unforced.Of(force.App, on.appSetOf(force.App)), on.Report.App(force.App)
		switch {
		case target.Held() && target.Gate.Kind != event.HoldRollout:
			// The hold hides whether a wave is in the way.
			return false
		case s.hasRecalled(force, target):
			return target.Released == nil || isUnderWay(target.Released, reported) && reported.Applied == reported.Received
		case target.Gate != nil:
			return force.ManualSync
		case target.Subject() != force.For:
			return true
		case target.Released == nil:
			return reported == nil
		}
		return reported != nil && reported.Applied == force.For && reported.SyncToken >= force.Token &&
			(reported.Sync == v1alpha1.SyncApplied || reported.Sync == v1alpha1.SyncDrifted)
	})
}

// Defers reports whether the agent would spend a sync request now without doing what it is for.
func (s *State) Defers(cluster string, on *Standing, t *Targets, request v1alpha1.SyncRequest) bool {
	if !t.FollowReports() {
		return false
	}
	target, reported := t.Of(request.App, on.appSetOf(request.App)), on.Report.App(request.App)
	force := on.force(request.App)
	switch {
	case target.Held():
		return target.Gate.Kind == event.HoldWindow && request.For != subjectHold
	case target.Released == nil:
		// An agent takes a request for the removal of a manual app only once it has begun that.
		return force != nil && reported != nil && reported.Sync != v1alpha1.SyncRemoving
	case request.Regenerate:
		closure := s.Closure(cluster, target, reported)
		return closure != nil && !s.isForced(on, target, closure)
	}
	return false
}
