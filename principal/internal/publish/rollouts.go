package publish

import (
	"context"
	"slices"
	"time"

	"github.com/hubward/hubward/internal/evaluate"
	"github.com/hubward/hubward/internal/evaluate/rollout"
	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
	"github.com/hubward/hubward/principal/internal/wanted"
	"github.com/hubward/hubward/principal/internal/waves"
)

// graceCheck is how often a rollout looks at clusters that may be about to count as offline.
const graceCheck = time.Second

func isHeld(result *evaluate.Result, appSet string) bool {
	if set := result.AppSets[appSet]; set != nil && set.Held {
		return true
	}
	return slices.ContainsFunc(result.Holds, func(hold event.Hold) bool { return hold.App == "" && hold.AppSet == appSet })
}

// advanceRollouts moves each rollout on by what people have asked and the clusters report.
func (l *leader) advanceRollouts(ctx context.Context, current, next *wanted.State, now time.Time) (again time.Time) {
	l.inquiries = nil
	for name, progress := range next.Release.Rollouts {
		progress = progress.Clone()
		l.handleRequests(current, name, progress, now)
		if next.Release.Rollouts[name] = progress; endsAtOnce(next.Result, name, progress) {
			delete(next.Release.Rollouts, name)
		}
	}
	l.archive.attach(ctx, current, next)
	if l.archive.incomplete {
		again = now.Add(rebuildAfter)
	}
	if refusal := next.Refusal(); next.Result.MapUnknown || refusal != nil && refusal.Withdrawn {
		return again
	}

	for _, attached := range next.Rollouts {
		if !attached.Progress.Active() {
			continue
		}
		again = earlier(again, l.advance(next, attached, now))
	}

	next.Rollouts = slices.DeleteFunc(next.Rollouts, func(attached *wanted.Rollout) bool {
		removed := !attached.Progress.Active() && next.Result.AppSets[attached.AppSet] == nil && !isHeld(next.Result, "")
		if removed {
			delete(next.Release.Rollouts, attached.AppSet)
		}
		return removed
	})
	return again
}

// advance moves one rollout on, and notes what its clusters are to be asked.
func (l *leader) advance(next *wanted.State, r *wanted.Rollout, now time.Time) (again time.Time) {
	progress := r.Progress
	if r.Completed != nil {
		progress.Completed.Altered = r.Completed.Altered
	}
	observed := waves.Observe(next, r, l.Roster, now)
	for i, wave := range observed {
		if wave.Name == progress.Wave {
			observed[i].Readings = l.asker.Readings(r.AppSet, progress.InquiryKey())
		}
		if slices.ContainsFunc(wave.Members, func(member rollout.Member) bool { return member.State == rollout.Reconnecting }) {
			again = now.Add(graceCheck)
		}
	}
	before := progress.ID
	again = earlier(again, progress.Advance(observed, now))
	l.noteAbort(progress, before)
	if inquiry := progress.Inquiry(observed); inquiry != nil {
		if l.inquiries == nil {
			l.inquiries = map[string]*rollout.Inquiry{}
		}
		l.inquiries[r.AppSet] = inquiry
	}
	return again
}

// noteAbort records which release has the abort, if the rollout has been aborted since it had an ID.
func (l *leader) noteAbort(progress *rollout.Progress, id string) {
	if progress.ID != id && progress.Phase == v1alpha1.RolloutAborted {
		progress.AbortedIn = l.stored.Sequence + 1
	}
}

// handleRequests carries out what people have asked of a rollout, by how its clusters stand with what is being served.
func (l *leader) handleRequests(current *wanted.State, appSet string, progress *rollout.Progress, now time.Time) {
	requests := l.requests(appSet)
	if !progress.Pending(requests) {
		return
	}
	before := progress.ID
	progress.Handle(requests, waves.ForRequests(current, current.Rollout(appSet), l.Roster, now), now)
	l.noteAbort(progress, before)
}

// requests returns what people have asked of an AppSet's rollouts, oldest first.
func (l *leader) requests(appSet string) []v1alpha1.RolloutRequest {
	if record, found := l.Caches.AppSetStates.Get(appSet); found {
		return record.Spec.Requests
	}
	return nil
}
