package publish

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"sync"
	"time"

	"github.com/hubward/hubward/internal/evaluate"
	"github.com/hubward/hubward/internal/evaluate/rollout"
	"github.com/hubward/hubward/internal/evaluate/window"
	"github.com/hubward/hubward/internal/kube/secretstore"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/ops/wake"
	"github.com/hubward/hubward/principal/internal/checks"
	"github.com/hubward/hubward/principal/internal/release"
	"github.com/hubward/hubward/principal/internal/wanted"
)

// reportSpacing lets the reports of a busy fleet gather. New inputs never wait for it.
const reportSpacing = 100 * time.Millisecond

// ownSocket is the part of a network error that differs at each try, and so would cost a release at each poll.
var ownSocket = regexp.MustCompile(`\S+:\d+->`)

// leader is one term of leading.
type leader struct {
	*Publisher
	// stored is the release on the hub, at revision.
	stored   *release.Release
	revision secretstore.Revision
	// fresh says that this term has yet to write, which it must even if nothing changed: the hub may have
	// been restored to a sequence that agents ignore.
	fresh bool
	// rebuilt says that earlier content or the ledger has been found or lost, and no release has told the fleet yet.
	rebuilt bool
	// evaluation is the latest one, until it is released.
	evaluation *evaluation
	ledger     *ledgerKeeper
	reported   *wake.Keys
	// unread are the clusters whose reports the ledger has yet to take in.
	unread map[string]bool
	// found is the release that the term began with, until it writes one. It is nil for one that is known to be restored.
	found *release.Release
	born  bornBlank
	// seenCommit is the last that some agent saw before the hub was restored, until a release has heeded that.
	seenCommit string
	// waved has each AppSet as it was when its waves were last known.
	waved map[string]*evaluate.AppSet
	asker *checks.Asker
	// inquiries are those of the last step, by AppSet.
	inquiries map[string]*rollout.Inquiry
	// windows are those of the last evaluation that could read them.
	windows *window.Set
	tracked tracked
}

type evaluation struct {
	result  *evaluate.Result
	pins    []byte
	emptied []string
}

// Lead evaluates the control repo and writes releases until ctx ends. Only the holder of the Lease calls it.
func (p *Publisher) Lead(ctx context.Context) {
	p.role.Lock()
	defer p.role.Unlock()
	p.metrics.leading.Set(1)
	defer p.metrics.leading.Set(0)

	for ctx.Err() == nil {
		if err := p.lead(ctx); ctx.Err() == nil {
			p.Log.WithError(err).Error("Cannot lead; starting over")
			wake.Pause(ctx, retryAfter)
		}
	}
}

func (p *Publisher) lead(ctx context.Context) error {
	var polling sync.WaitGroup
	defer polling.Wait()
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)

	l := &leader{Publisher: p, fresh: true, reported: wake.NewKeys(), unread: map[string]bool{}, waved: map[string]*evaluate.AppSet{}}
	l.asker = checks.NewAsker(p.AskChecks, p.requested)
	defer l.asker.Stop()
	p.Roster.Changes.Subscribe(ctx, l.reported)
	l.reported.Add(p.Roster.Clusters()...)
	if err := l.load(ctx); err != nil {
		return p.troubled(err)
	}
	defer l.ledger.flush(ctx)
	p.Inputs.RememberCharts(l.stored.Charts, l.stored.Inputs, l.stored.Pins)
	p.Inputs.Resume(l.stored.Inputs[l.stored.Pins])

	// The stored inputs go first, so that what newer ones change is told from what this version does.
	if l.evaluation != nil {
		if _, err := l.step(ctx); err != nil {
			return err
		}
	}
	polling.Go(func() { end(p.Inputs.Run(ctx)) })
	return l.run(ctx)
}

// load reads from the API server, since the cache may not have the last leader's last word yet.
func (l *leader) load(ctx context.Context) error {
	record, err := l.Store.Load(ctx, release.RecordName)
	if err != nil {
		return err
	}
	if l.stored, err = release.Decode(record); err != nil {
		return err
	}
	l.revision = record.Revision
	switch served := l.Feed.Current().Release; {
	case served != nil && (l.stored == nil || served.Hub == l.stored.Hub && served.Sequence > l.stored.Sequence):
		// The record was deleted or put back under a running principal, which still knows better.
		l.stored = served
	case l.stored == nil:
		l.stored = release.New()
	case l.stored.StoredIn != "" && l.stored.StoredIn != l.revision.UID():
		// Its gap lets the agents say what they have seen before they are sent anything.
		found := l.stored
		l.recallBlankFiles(ctx)
		l.distrust()
		l.found = found
	default:
		l.found = l.stored
		err := l.adopt(ctx, l.stored)
		if different, differs := errors.AsType[*resultError](err); differs {
			// What this version makes of the same inputs is a change like any other.
			different.result.Family = l.stored.Family // The replay knew only a part of it.
			l.evaluation = &evaluation{different.result, l.stored.Inputs[l.stored.Pins], l.stored.Emptied}
			l.born = newBornBlank(different.result, l.stored.Emptied)
		} else if err != nil {
			l.Log.WithError(err).Warn("Cannot rebuild all of the last release; going on from the control repo")
		}
	}
	if current := l.Feed.Current(); current.Serves(l.stored) {
		l.waved = maps.Clone(current.Result.AppSets)
		l.born = newBornBlank(current.Result, l.stored.Emptied)
	}
	if l.ledger, err = loadLedger(ctx, l.Publisher); err == nil {
		l.awaitIfUncounted()
	}
	return err
}

func (l *leader) run(ctx context.Context) error {
	var (
		reported <-chan struct{} = l.reported.Signal
		spaced   <-chan time.Time
		due      = time.After(0)
	)
	for {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-l.Inputs.Changed():
			if err := l.evaluateLatest(ctx); err != nil {
				return err
			}
		case <-reported:
			reported, spaced = nil, time.After(reportSpacing)
		case <-spaced:
			reported = l.reported.Signal
			continue
		case <-l.requested:
		case <-due:
		}

		again, err := l.step(ctx)
		switch {
		case secretstore.IsStale(err):
			return fmt.Errorf("another writer has changed the release: %w", err)
		case err != nil && ctx.Err() == nil:
			l.Log.WithError(err).Warn("Cannot write the release; trying again")
			again = time.Now().Add(retryAfter)
		case err == nil:
			// Not before, so that no reading is dropped while the failure in it has yet to be stored.
			l.asker.Pursue(ctx, l.inquiries)
		}
		if due = nil; !again.IsZero() {
			due = time.After(time.Until(again))
		}
	}
}

func (l *leader) evaluateLatest(ctx context.Context) error {
	round, err := l.Inputs.Begin(ctx)
	if err != nil {
		l.Log.WithError(err).Debug("Nothing to evaluate yet")
		return nil
	}
	defer round.Close()
	options := l.Options
	options.Family = l.stored.Family
	result, err := l.evaluate(ctx, l.evaluator, round, options)
	if err != nil {
		return err
	}
	round.Recall(result.Recalled)
	pins, err := round.Pins()
	if err != nil {
		return err
	}
	l.evaluation = &evaluation{result, pins, l.emptied(ctx, round, result)}
	return nil
}

// step writes and serves a new release if anything calls for one. It returns when to step again unprompted.
func (l *leader) step(ctx context.Context) (again time.Time, err error) {
	reported := l.reported.Drain()
	for _, cluster := range reported {
		l.unread[cluster] = true
	}
	if err := l.noticeRestore(ctx, reported); err != nil {
		return again, err
	}
	now := time.Now()
	current := l.Feed.Current()
	next := &wanted.State{Release: l.stored.Draft()}
	next.Release.StoredIn = l.revision.UID()
	l.noteRepo(next.Release)

	switch {
	case l.evaluation != nil:
		next.Result = l.evaluation.result
		next.Release.Pin(next.Result, l.evaluation.pins)
		next.Release.Emptied, next.Release.Charts = l.evaluation.emptied, l.Inputs.ChartSums()
		next.Release.Owners = formerOwners(l.stored.Owners, current, next, l.Roster)
		l.followWindows(current, next, now)
		l.followContent(ctx, current, next, now)
		suspectRollouts(next, l.seenCommit)
	case current.Serves(l.stored):
		next.Result = current.Result
	}
	wasIncomplete := l.archive.incomplete
	if next.Evaluated() {
		next.LookAtWindows(now, current.Windows)
		again = earlier(l.advanceRollouts(ctx, current, next, now), next.Windows.Until())
		moved := next.Result != current.Result || !reflect.DeepEqual(next.Release.Rollouts, l.stored.Rollouts)
		l.count(current, next, moved)
		next.Release.Manual = l.manualRemovals(current, next)
		next.Release.DropUnusedInputs()
	}
	counted := len(next.Release.Uncounted) == 0 && len(l.stored.Uncounted) > 0
	again = earlier(again, l.ledger.saveIfDue(ctx, now, counted || !reflect.DeepEqual(next.Release.Guarded, l.stored.Guarded)))

	l.rebuilt = l.rebuilt || wasIncomplete != l.archive.incomplete
	switch {
	case l.fresh && l.evaluation != nil || l.rebuilt || !reflect.DeepEqual(next.Release, l.stored):
		if next.Release.Follow(l.stored, now); l.found != nil {
			next.Release.NoteGap(l.found)
		}
		tracked := l.noteChange(ctx, current, next, now)
		if l.revision, err = next.Release.Save(ctx, l.Store, l.revision); err != nil {
			return again, err
		}
		l.tracked = tracked
		l.stored, l.fresh, l.rebuilt = next.Release, l.fresh && l.evaluation == nil, false
		if l.found != nil {
			// The agents that have reported already may have seen into the gap.
			l.found = nil
			l.reported.Add(l.Roster.Clusters()...)
		}
	case next.Result == current.Result || !next.Evaluated():
		return again, nil
	default:
		l.tracked = l.tracked.of(next.Result)
	}
	if l.evaluation != nil {
		l.noteWaves(next.Result)
		l.evaluation, l.seenCommit = nil, ""
	}
	l.serve(current, next)
	return again, nil
}

// noteRepo records why the control repo is not followed, if it is not.
func (l *leader) noteRepo(next *release.Release) {
	next.RepoError = ""
	if err := l.Inputs.Err(); err != nil {
		next.RepoError = limit.Clip(ownSocket.ReplaceAllString(err.Error(), ""), limit.MessageBytes)
	}
	if refusal, known := l.Inputs.Refusal(); known {
		next.Refusal = refusal
	}
}

func (l *leader) serve(current, next *wanted.State) {
	l.Feed.Publish(next)
	l.announce(current, next)
}

// earlier returns the earlier of two times, of which a zero one means never.
func earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
