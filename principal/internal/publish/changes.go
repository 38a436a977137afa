package publish

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/hubward/hubward/internal/evaluate"
	"github.com/hubward/hubward/internal/evaluate/rollout"
	"github.com/hubward/hubward/principal/internal/wanted"
)

// followContent starts, ends or leaves alone each AppSet's rollout, as a new evaluation calls for.
func (l *leader) followContent(ctx context.Context, current, next *wanted.State, now time.Time) {
	rollouts := map[string]*rollout.Progress{}
	for name, progress := range next.Release.Rollouts {
		if !endsAtOnce(next.Result, name, progress) {
			rollouts[name] = progress.Clone()
		}
	}
	for name, set := range next.Result.AppSets {
		if set.Rollout != nil && rollouts[name] == nil {
			rollouts[name] = l.firstProgress(current, name)
		}
	}
	if next.Release.Rollouts = nil; len(rollouts) == 0 {
		return
	}
	next.Release.Rollouts = rollouts
	latest := l.archive.current(next, slices.Collect(maps.Keys(rollouts)))
	if !next.Result.MapUnknown {
		l.followRenames(ctx, current, next, latest, now)
	}
	for name, progress := range rollouts {
		if set := next.Result.AppSets[name]; set != nil && set.Rollout != nil {
			progress.Configure(*set.Rollout)
			l.followMoves(progress, set)
		}
		if !next.Result.MapUnknown {
			l.compareContent(ctx, current, next, name, latest[name], now)
			if progress.Active() {
				progress.NotePlaces(waveOf(next.Result, name, progress.Spec))
			}
		}
	}
}

func (l *leader) followMoves(progress *rollout.Progress, set *evaluate.AppSet) {
	for _, name := range append([]string{set.Name}, progress.FormerNames...) {
		if before := l.waved[name]; before != nil && before.Rollout != nil {
			progress.NoteMoves(*before.Rollout, before.Wave, set.Wave)
			return
		}
	}
}

// noteWaves keeps what a set that cannot be read had before, so that no mistake hides a move between waves.
func (l *leader) noteWaves(result *evaluate.Result) {
	maps.DeleteFunc(l.waved, func(name string, _ *evaluate.AppSet) bool { return !isHeld(result, name) && !isHeld(result, "") })
	for name, set := range result.AppSets {
		if set.Rollout != nil {
			l.waved[name] = set
		}
	}
}

// endsAtOnce reports whether a set is there, whole, and has no waves any more, so that its content goes everywhere.
// A rollout that was stopped stays so until a person or new content ends that.
func endsAtOnce(result *evaluate.Result, appSet string, progress *rollout.Progress) bool {
	set := result.AppSets[appSet]
	return set != nil && set.Rollout == nil && !isHeld(result, appSet) && !progress.Stopped()
}

// firstProgress is that of a set which has had no rollout. Whatever it was at the last release, nothing
// included, is what the fleet has.
func (l *leader) firstProgress(current *wanted.State, appSet string) *rollout.Progress {
	progress := rollout.New()
	l.skipOldRequests(appSet, progress)
	if l.stored.Pins.IsZero() {
		return progress
	}
	before := rollout.Content{Pins: l.stored.Pins}
	if current.Serves(l.stored) {
		before.ID = l.archive.current(current, []string{appSet})[appSet].ID
	}
	progress.Current.Commit = l.stored.Commits[0]
	progress.Repin(before)
	return progress
}

// skipOldRequests passes over those that were for rollouts which a set of this name had before.
func (l *leader) skipOldRequests(appSet string, progress *rollout.Progress) {
	if requests := l.requests(appSet); len(requests) > 0 {
		progress.Handled = max(progress.Handled, requests[len(requests)-1].Serial)
	}
}

// followRenames finds, for each set that has left the repo, a set that had no apps and now has some of its own. That
// one carries its rollout on. One that only shares a namespace with it may be the same under new names, or may not.
func (l *leader) followRenames(ctx context.Context, current, next *wanted.State, latest map[string]*wanted.Content, now time.Time) {
	rollouts := next.Release.Rollouts
	names := slices.Sorted(maps.Keys(rollouts))
	for _, from := range names {
		if next.Result.AppSets[from] != nil {
			continue
		}
		progress := rollouts[from]
		l.handleRequests(current, from, progress, now)
		had := []*wanted.Content{l.archive.earlier(ctx, next, from, progress.Current, false), l.archive.earlier(ctx, next, from, progress.Completed, false)}
		for _, to := range names {
			if next.Result.AppSets[to] == nil || rollouts[to].Active() || !l.archive.earlier(ctx, next, to, rollouts[to].Current, false).Empty() {
				continue
			}
			overlap := latest[to].Overlap(had...)
			if overlap.App && rollouts[from] != nil {
				progress.Rename(from, to, now)
				l.skipOldRequests(to, progress)
				rollouts[to] = progress
				delete(rollouts, from)
			} else if overlap.Namespace && progress.Stopped() && !rollouts[to].Paused {
				rollouts[to].PauseFor(from, now)
			}
		}
	}
}

func (l *leader) compareContent(ctx context.Context, current, next *wanted.State, appSet string, content *wanted.Content, now time.Time) {
	progress := next.Release.Rollouts[appSet]
	latest := rollout.Content{ID: content.ID, Commit: next.Result.Commit, Pins: next.Release.Pins}
	since := func(earlier rollout.Content) wanted.Difference {
		if earlier.ID == content.ID {
			return wanted.Difference{}
		}
		if before := l.archive.earlier(ctx, next, appSet, earlier, false); before != nil {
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
		// A halt or an abort ends with new content, and the same content under another set is not that.
		moved := progress.Stopped() && !progress.Paused && l.archive.earlier(ctx, next, appSet, progress.Current, false).MovesIn(next.Result)
		progress.Brought = l.brought(ctx, current, next, appSet, content)
		if progress.Start(latest, now); moved {
			progress.PauseFor(appSet, now)
		}
	}
}
