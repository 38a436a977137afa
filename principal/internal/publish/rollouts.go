package publish

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/hubward/hubward/internal/evaluate"
	"github.com/hubward/hubward/internal/evaluate/rollout"
	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/principal/internal/wanted"
	"github.com/hubward/hubward/principal/internal/waves"
)

// graceCheck is how often a rollout looks at clusters that may be about to count as offline.
const graceCheck = time.Second

// followContent starts, ends or leaves alone each AppSet's rollout, as a new evaluation calls for.
func (l *leader) followContent(ctx context.Context, current, next *wanted.State, now time.Time) {
	rollouts := map[string]*rollout.Progress{}
	for name, progress := range next.Release.Rollouts {
		// A set that is there, whole, and has no waves any more goes everywhere at once.
		if set := next.Result.AppSets[name]; set == nil || set.Rollout != nil || isHeld(next.Result, name) {
			rollouts[name] = progress.Clone()
		}
	}
	for name, set := range next.Result.AppSets {
		if set.Rollout == nil {
			continue
		}
		if rollouts[name] == nil {
			// Whatever the set was at the last release, nothing included, is what the fleet has.
			rollouts[name] = rollout.New()
			if record, found := l.Caches.AppSetStates.Get(name); found && len(record.Spec.Requests) > 0 {
				// These were for rollouts that the set had before.
				rollouts[name].Handled = record.Spec.Requests[len(record.Spec.Requests)-1].Serial
			}
			if !l.stored.Pins.IsZero() {
				rollouts[name].Current.Commit = l.stored.Commits[0]
				rollouts[name].Repin(rollout.Content{Pins: l.stored.Pins})
			}
		}
		rollouts[name].Configure(*set.Rollout)
	}
	if next.Release.Rollouts = nil; len(rollouts) == 0 {
		return
	}
	next.Release.Rollouts = rollouts

	appSets := slices.Collect(maps.Keys(rollouts))
	l.archive.keep(current, appSets)
	l.archive.keep(next, appSets)
	if !next.Result.MapUnknown {
		for name, progress := range rollouts {
			l.compareContent(ctx, next, name, progress, now)
		}
	}
}

func (l *leader) compareContent(ctx context.Context, next *wanted.State, appSet string, progress *rollout.Progress, now time.Time) {
	content := l.archive.content(ctx, next, appSet, next.Release.Pins, false)
	latest := rollout.Content{ID: content.ID, Commit: next.Result.Commit, Pins: next.Release.Pins}
	since := func(earlier rollout.Content) wanted.Difference {
		if earlier.ID == content.ID {
			return wanted.Difference{}
		}
		if before := l.archive.content(ctx, next, appSet, earlier.Pins, false); before != nil {
			return content.Since(before)
		}
		return wanted.Difference{Changed: true}
	}

	switch difference := since(progress.Current); {
	case difference == wanted.Difference{}:
		progress.Repin(latest)
	case !difference.Changed:
		// Some apps are held. The older pins stay, to compare with once the hold ends.
	case progress.Active() && since(progress.Completed) == wanted.Difference{}:
		progress.Revert(latest, now)
	default:
		progress.Start(latest, now)
	}
}

func isHeld(result *evaluate.Result, appSet string) bool {
	return slices.ContainsFunc(result.Holds, func(hold event.Hold) bool { return hold.App == "" && hold.AppSet == appSet })
}

// advanceRollouts moves each rollout on by what people have asked and the clusters report.
func (l *leader) advanceRollouts(ctx context.Context, current, next *wanted.State, now time.Time) (again time.Time) {
	for name, progress := range next.Release.Rollouts {
		progress = progress.Clone()
		if record, found := l.Caches.AppSetStates.Get(name); found {
			progress.Handle(record.Spec.Requests, now)
		}
		next.Release.Rollouts[name] = progress
	}
	l.archive.attach(ctx, current, next)
	if l.archive.incomplete {
		again = now.Add(rebuildAfter)
	}
	if next.Result.MapUnknown {
		return again
	}

	for _, attached := range next.Rollouts {
		if !attached.Progress.Active() {
			continue
		}
		observed := waves.Observe(next.Result, attached, l.Roster, now)
		again = earlier(again, attached.Progress.Advance(observed, now))
		for _, wave := range observed {
			if slices.ContainsFunc(wave.Members, func(member rollout.Member) bool { return member.State == rollout.Reconnecting }) {
				again = earlier(again, now.Add(graceCheck))
			}
		}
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
