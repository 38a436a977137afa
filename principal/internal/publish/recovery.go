package publish

import (
	"context"
	"maps"
	"slices"

	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
	"github.com/hubward/hubward/principal/internal/wanted"
)

// distrust takes the stored release for one from a backup, beyond which the fleet may have moved.
func (l *leader) distrust() {
	l.Log.Warn("The hub has been restored from a backup; the fleet keeps what it has until the control repo is evaluated")
	l.stored = l.stored.Restored()
	l.stored.Uncounted, l.rebuilt, l.evaluation, l.found = l.joined(), true, nil, nil
	l.Inputs.Resume(nil)
}

// noticeRestore looks in some clusters' reports for a release that the hub has forgotten.
func (l *leader) noticeRestore(ctx context.Context, reported []string) error {
	for _, cluster := range reported {
		if seen := l.seenBy(cluster); seen != nil && l.stored.Forgot(*seen) {
			l.distrust()
			l.seenCommit = seen.Commit
			return l.evaluateLatest(ctx)
		}
	}
	return nil
}

// count has the ledger take in the latest reports, and notes in a release what it guards and whom it still waits for.
func (l *leader) count(current, next *wanted.State, moved bool) {
	reported := slices.Collect(maps.Keys(l.unread))
	if next.Result.MapUnknown {
		// The reports stay unread, since whom to wait for is not known.
		next.Release.Guarded = l.ledger.guard(current, next, nil, moved)
		return
	}
	clear(l.unread)
	l.noticeLoss(next, reported)
	next.Release.Guarded = l.ledger.guard(current, next, reported, moved)
	next.Release.Uncounted = l.stillUncounted(next)
}

// noticeLoss looks in some clusters' reports for another hub than this one, and then waits for the rest of the fleet.
func (l *leader) noticeLoss(next *wanted.State, reported []string) {
	for _, cluster := range reported {
		seen := l.seenBy(cluster)
		if seen == nil || !next.Release.IsStranger(*seen) {
			continue
		}
		if len(next.Release.FormerHubs) == 0 {
			l.doubtBlankFiles(next)
		}
		next.Release.NoteFormerHub(seen.Hub)
		suspectRollouts(next, seen.Commit)
		awaited := slices.Concat(next.Release.Uncounted, l.joined())
		if len(l.ledger.ledger.Clusters()) == 0 {
			// The hub knows of nothing, so any cluster of the map may have apps, whether or not it has joined again.
			awaited = slices.AppendSeq(awaited, maps.Keys(next.Result.Clusters))
		}
		slices.Sort(awaited)
		next.Release.Uncounted = slices.Compact(awaited)
	}
}

// suspectRollouts stops for a look at the rollouts, if the fleet had seen the latest commit in the past that the hub has lost.
func suspectRollouts(next *wanted.State, seenCommit string) {
	if seenCommit != next.Result.Commit {
		return
	}
	for _, progress := range next.Release.Rollouts {
		progress.Suspect()
	}
}

// stillUncounted drops the clusters whose reports the ledger has taken in, and those that will send none.
func (l *leader) stillUncounted(next *wanted.State) []string {
	var left []string
	for _, cluster := range next.Release.Uncounted {
		if !l.ledger.heard[cluster] && next.Cluster(cluster) != nil && l.Roster.Connection(cluster) != v1alpha1.ConnectionRevoked {
			left = append(left, cluster)
		}
	}
	return left
}

// joined returns, sorted, the clusters that the hub has a record of.
func (l *leader) joined() (names []string) {
	for _, record := range l.Caches.Clusters.List() {
		if record.Spec.Agent.Key != "" {
			names = append(names, record.Name)
		}
	}
	slices.Sort(names)
	return names
}

// awaitIfUncounted has the next release wait for the fleet's reports, if the ledger is gone.
func (l *leader) awaitIfUncounted() {
	// Release 1 stored none until some app was applied.
	ofRelease1 := l.stored.Evaluator == "" && !l.stored.Pins.IsZero()
	if joined := l.joined(); l.ledger.absent && !ofRelease1 && len(l.stored.Uncounted) == 0 && joined != nil {
		l.stored = l.stored.Draft()
		l.stored.Uncounted, l.rebuilt = joined, true
	}
}

func (l *leader) seenBy(cluster string) *event.Position {
	if report := l.Roster.Get(cluster); report != nil {
		return report.Status.Position()
	}
	return nil
}
