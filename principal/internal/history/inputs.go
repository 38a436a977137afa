package history

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/hubward/hubward/internal/kube/secretstore"
	"github.com/hubward/hubward/principal/internal/changelog"
)

// ErrForgotten says that the hub never had a change, or no longer has it or its inputs.
var ErrForgotten = errors.New("the hub does not have the inputs of that change")

// Inputs are those of one change.
type Inputs struct {
	// Change is what a Revision names it by, and Commit the control repo's at the time.
	Change uint64
	Commit string
	// Pins are for inputs.Live.Replay.
	Pins []byte
}

// page is the stored form of some changes' inputs. They are much alike, and so compress well together.
type page struct {
	Format int                        `json:"format"`
	Inputs map[uint64]json.RawMessage `json:"inputs"`
}

func pageRecord(id uint64) string { return "inputs-" + strconv.FormatUint(id, 10) }

// Inputs returns those of the change that a Revision names. Its error may be ErrForgotten.
func (s *Store) Inputs(ctx context.Context, change uint64) (*Inputs, error) {
	return s.find(ctx, func(log *changelog.Log, _ []string) (*changelog.Change, error) {
		if at := slices.IndexFunc(log.Changes, func(other *changelog.Change) bool { return other.ID == change }); at >= 0 {
			return log.Changes[at], nil
		}
		return nil, ErrForgotten
	})
}

// InputsAt returns the inputs that stood at the commit whose hash starts with prefix. That is a commit of any repo that
// brought a change, or a recent one of the control repo that brought none. Its error may be ErrForgotten.
func (s *Store) InputsAt(ctx context.Context, prefix string) (*Inputs, error) {
	return s.find(ctx, func(log *changelog.Log, commits []string) (*changelog.Change, error) {
		return changeAt(log, commits, strings.ToLower(prefix))
	})
}

// changeAt takes the control repo's latest commits, the newest first.
func changeAt(log *changelog.Log, commits []string, prefix string) (*changelog.Change, error) {
	found := map[string]*changelog.Change{}
	for _, change := range log.Changes {
		if strings.HasPrefix(change.Commit, prefix) && found[change.Commit] == nil {
			found[change.Commit] = change
		}
		for _, cause := range change.Causes {
			if cause.Commit != nil && strings.HasPrefix(cause.Commit.SHA, prefix) {
				found[cause.Commit.SHA] = change
			}
		}
	}
	for at, commit := range commits {
		if strings.HasPrefix(commit, prefix) && found[commit] == nil {
			found[commit] = changeBefore(log, commits[at:])
		}
	}
	if len(found) > 1 {
		return nil, fmt.Errorf("several commits start with %s: give more digits", prefix)
	}
	for _, change := range found {
		if change != nil {
			return change, nil
		}
	}
	return nil, ErrForgotten
}

// changeBefore returns the last change at one of some commits, unless one that followed it may have been dropped.
func changeBefore(log *changelog.Log, commits []string) *changelog.Change {
	for _, change := range slices.Backward(log.Changes) {
		if change.At.Before(log.Dropped) {
			break
		} else if slices.Contains(commits, change.Commit) {
			return change
		}
	}
	return nil
}

func (s *Store) find(ctx context.Context, pick func(*changelog.Log, []string) (*changelog.Change, error)) (*Inputs, error) {
	latest := s.Feed.Current().Release
	if latest == nil {
		return nil, errors.New("the control repo has not been evaluated yet")
	}
	log, err := s.Changes(ctx, latest)
	if err != nil {
		return nil, err
	}
	change, err := pick(log, latest.Commits)
	if err != nil {
		return nil, err
	}
	inputs := &Inputs{Change: change.ID, Commit: change.Commit, Pins: latest.Inputs[change.Pins]}
	if inputs.Pins == nil && change.Page != 0 {
		stored, _, err := s.readPage(ctx, change.Page)
		if err != nil {
			return nil, err
		}
		inputs.Pins = stored.Inputs[change.ID]
	}
	if inputs.Pins == nil {
		return nil, ErrForgotten
	}
	return inputs, nil
}

func (s *Store) readPage(ctx context.Context, id uint64) (*page, secretstore.Revision, error) {
	record, err := s.unwatched.Load(ctx, pageRecord(id))
	if err != nil {
		return nil, record.Revision, err
	}
	stored := &page{Format: format, Inputs: map[uint64]json.RawMessage{}}
	return stored, record.Revision, decode(s.unwatched.SecretName(pageRecord(id)), record.Content, stored, &stored.Format)
}
