package history

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/ops/wake"
	"github.com/hubward/hubward/principal/internal/changelog"
	"github.com/hubward/hubward/principal/internal/release"
)

const (
	// fileAfter lets a release's snapshots go first, and a burst of releases share a write.
	fileAfter = 500 * time.Millisecond
	retryFile = 2 * time.Second
	pageBytes = 1 << 20
)

// Lead files the changes and the rollouts' events that releases bring, until ctx ends. Both stay in the release for
// a while, so what one leader leaves undone the next one does.
func (s *Store) Lead(ctx context.Context) {
	changed := wake.NewKeys()
	s.Feed.Changes.Subscribe(ctx, changed)
	changed.Raise()
	told := map[string]int64{}
	wake.Retrying(ctx, changed.Signal, retryFile, func(ctx context.Context) error {
		if !wake.Pause(ctx, fileAfter) {
			return nil
		}
		changed.Drain()
		state := s.Feed.Current()
		if state.Release == nil {
			return nil
		}
		return errors.Join(s.file(ctx, state.Release), s.recordRollouts(ctx, state, told))
	}, func(err error) { s.Log.WithError(err).Warn("Cannot write the history; trying again") })
}

// Filed returns the latest change that this replica has seen to be stored, as the leader.
func (s *Store) Filed() uint64 { return s.filed.Load() }

func (s *Store) file(ctx context.Context, latest *release.Release) error {
	if latest.Unfiled.Last() <= s.Filed() {
		return nil
	}
	record, err := s.State.Load(ctx, changesRecord)
	if err != nil {
		return err
	}
	stored, err := s.decodeFiled(record)
	if err != nil {
		return err
	}
	if last := stored.Last(); last < latest.Unfiled.Last() {
		// The trimmed log has copies of the changes, which may so be given their pages.
		stored.Log = *stored.With(&latest.Unfiled).Trimmed(s.Feed.Current().Result)
		if err := s.fileInputs(ctx, stored, stored.Since(last).Changes, latest); err != nil {
			return err
		}
		if err := s.dropPages(ctx, stored); err != nil {
			return err
		}
		encoded, err := json.Marshal(stored)
		if err != nil {
			return err
		}
		if _, err := s.State.Save(ctx, changesRecord, encoded, record.Revision); err != nil {
			return err
		}
	}
	s.changes.put(stored, "")
	s.filed.Store(stored.Last())
	return nil
}

// fileInputs comes before the log is written, and can be done again.
func (s *Store) fileInputs(ctx context.Context, stored *filed, changes []*changelog.Change, latest *release.Release) error {
	due := map[uint64]map[uint64]json.RawMessage{}
	for _, change := range changes {
		pins := latest.Inputs[change.Pins]
		if pins == nil {
			continue
		}
		if len(stored.Pages) == 0 || stored.Pages[len(stored.Pages)-1].Bytes+len(pins) > pageBytes {
			stored.Pages = append(stored.Pages, pageRef{ID: change.ID})
		}
		last := &stored.Pages[len(stored.Pages)-1]
		if change.Page, last.Bytes = last.ID, last.Bytes+len(pins); due[last.ID] == nil {
			due[last.ID] = map[uint64]json.RawMessage{}
		}
		due[last.ID][change.ID] = pins
	}
	for id, inputs := range due {
		content, revision, err := s.readPage(ctx, id)
		if err != nil {
			return err
		}
		for _, change := range stored.Changes {
			if pins := content.Inputs[change.ID]; pins != nil {
				inputs[change.ID] = pins
			}
		}
		encoded, err := json.Marshal(page{Format: format, Inputs: inputs})
		if err != nil {
			return err
		}
		if _, err := s.unwatched.Save(ctx, pageRecord(id), encoded, revision); err != nil {
			return err
		}
	}
	return nil
}

// dropPages deletes those that no change needs, and the oldest once there are too many. Going first, it can leave none behind.
func (s *Store) dropPages(ctx context.Context, stored *filed) error {
	used := map[uint64]bool{}
	for _, change := range stored.Changes {
		used[change.Page] = true
	}
	var kept []pageRef
	room := limit.HistoryInputsBytes
	for _, ref := range slices.Backward(stored.Pages) {
		if used[ref.ID] && room > 0 {
			kept, room = append(kept, ref), room-ref.Bytes
		} else if err := s.unwatched.Delete(ctx, pageRecord(ref.ID)); err != nil {
			return err
		}
	}
	slices.Reverse(kept)
	stored.Pages = kept
	return nil
}
