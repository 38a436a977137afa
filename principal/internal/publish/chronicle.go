package publish

import (
	"context"
	"time"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/evaluate"
	"github.com/hubward/hubward/internal/source"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
	"github.com/hubward/hubward/principal/internal/changelog"
	"github.com/hubward/hubward/principal/internal/wanted"
)

// mostUnfiled keeps the release small while the history cannot be written. Older changes then leave a gap in it.
const mostUnfiled = 20

// tracked is what the next evaluation is compared with, as of the release with those pins.
type tracked struct {
	*changelog.Tracker
	pins digest.Digest
}

// noteChange puts what an evaluation changes in the release that is about to be written, which so has it without a
// write of its own. It returns what to compare the next with, once that release is stored.
func (l *leader) noteChange(ctx context.Context, current, next *wanted.State, now time.Time) tracked {
	draft := next.Release
	defer draft.DropUnusedInputs()
	filed := l.filed()
	if unfiled := draft.Unfiled.Changes; len(unfiled) >= mostUnfiled {
		filed = max(filed, unfiled[len(unfiled)-mostUnfiled].ID)
	}
	draft.Unfiled = *draft.Unfiled.Since(filed)
	if l.evaluation == nil {
		return l.tracked
	}

	pins, after := l.evaluation.pins, tracked{pins: draft.Pins}
	change, lists := &changelog.Change{Gap: true}, map[string][]string(nil)
	if before := l.tracker(current); before != nil {
		after.Tracker, change, lists = before.Next(next.Result, pins, func(reading evaluate.Reading) (v1alpha1.Commit, []string) {
			return l.Inputs.Describe(source.WithProject(ctx, reading.Project), reading.URL, reading.Commit)
		})
	} else if !next.Result.MapUnknown {
		after.Tracker = changelog.Track(next.Result, pins)
	}
	// The first one has the inputs of what the fleet already had, for a rollback.
	if change.Gap = change.Gap || draft.Change == 0; len(change.Parts) == 0 && (!change.Gap || next.Result.MapUnknown) {
		return after
	}
	change.ID, change.After, change.At = draft.Sequence, draft.Change, now.UTC().Truncate(time.Millisecond)
	change.Commit, change.Pins, change.Before = next.Result.Commit, draft.Pins, l.stored.Pins
	draft.Change, draft.Unfiled = change.ID, *draft.Unfiled.With(&changelog.Log{Changes: []*changelog.Change{change}, Lists: lists})
	return after
}

// tracker returns nil if it is not known what the stored release came to, as after a restore.
func (l *leader) tracker(current *wanted.State) *changelog.Tracker {
	switch {
	case l.tracked.Tracker != nil && l.tracked.pins == l.stored.Pins:
		return l.tracked.Tracker
	case current.Serves(l.stored) && !current.Result.MapUnknown:
		return changelog.Track(current.Result, l.stored.Inputs[l.stored.Pins])
	case len(l.stored.Commits) == 0:
		return changelog.Fresh()
	}
	return nil
}

func (l *leader) filed() uint64 {
	if l.Filed == nil {
		return 0
	}
	return l.Filed()
}

// of swaps in an evaluation that came to the same, so that the one before it can be freed.
func (t tracked) of(result *evaluate.Result) tracked {
	if t.Tracker != nil {
		t.Tracker = t.Again(result)
	}
	return t
}
