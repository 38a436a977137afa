package api

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/sync/singleflight"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/cache"

	"github.com/hubward/hubward/internal/evaluate"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/source"
	"github.com/hubward/hubward/internal/source/repoaccess"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
	"github.com/hubward/hubward/principal/internal/summary"
)

const (
	// descentPatience is how long an answer waits for a repo's history. A watch has it in a later line.
	descentPatience    = 2 * time.Second
	concurrentDescents = 4
	rememberedDescents = 4096
)

var (
	commitPrefix = regexp.MustCompile(`^[0-9a-f]{7,64}$`)
	errFetching  = errors.New("its history is being fetched")
)

// sourceStatus is the fleet's status for the apps that the query's repo concerns.
func (s *Server) sourceStatus(c *call, view summary.Fleet, filter *summary.Filter) (*v1alpha1.FleetStatus, error) {
	query := c.URL.Query()
	commit := strings.ToLower(query.Get("commit"))
	repo, err := repoaccess.ParseGit(query.Get("source"), "/")
	switch {
	case query.Get("source") == "":
		return nil, apierrors.NewBadRequest("the query lacks source, the URL of a git repo")
	case err != nil:
		return nil, apierrors.NewBadRequest("source: " + err.Error())
	case query.Has("commit") && !commitPrefix.MatchString(commit):
		return nil, apierrors.NewBadRequest("commit must be a commit's hash, of 7 digits or more")
	}
	found := &v1alpha1.SourceStatus{Revisions: []v1alpha1.SourceRevision{}, Pending: view.IsPending(filter)}
	if view.State.Evaluated() {
		filter.Source = view.Source(repo, filter, nil)
	}
	status := view.Status(filter, time.Now())
	if filter.Source != nil {
		readings := filter.Source.Used()
		having := s.judgeReadings(c.Context(), readings, commit, found)
		if found.Evaluated && len(having) < len(readings) {
			filter.Source = view.Source(repo, filter, having)
			status = view.Status(filter, time.Now())
		}
	}
	if status.Source = found; found.Evaluated {
		found.Errors = v1alpha1.CountProblems(status.Problems, v1alpha1.SeverityError)
		if view.State.Outage() != "" {
			// That is listed too, and is no commit's.
			found.Errors--
		}
	}
	return status, nil
}

// judgeReadings fills in how each reading stands with a commit, and returns those that have it.
func (s *Server) judgeReadings(ctx context.Context, readings []evaluate.Reading, commit string, status *v1alpha1.SourceStatus) map[evaluate.Reading]bool {
	ctx, cancel := context.WithTimeout(ctx, descentPatience)
	defer cancel()
	having, revisions := map[evaluate.Reading]bool{}, make([]v1alpha1.SourceRevision, len(readings))
	for i, reading := range readings {
		revision := &revisions[i]
		*revision = v1alpha1.SourceRevision{RepoURL: shownRepo(reading.URL), Revision: reading.Revision, Commit: reading.Commit, Message: reading.Err}
		if revision.HasCommit = reading.Commit != "" && strings.HasPrefix(reading.Commit, commit); !revision.HasCommit && reading.Commit != "" {
			var err error
			if revision.HasCommit, err = s.descents.of(ctx, reading, reading.Commit, commit); err != nil {
				revision.Due, revision.Message = true, err.Error()
			}
		}
		if revision.HasCommit {
			having[reading] = true
		}
	}
	for i, reading := range readings {
		// Each spelling of a URL is polled by itself, so one may be ahead of another on the very same branch.
		if revision := &revisions[i]; len(having) > 0 && !having[reading] && !revision.Due && reading.Read != (evaluate.Read{}) {
			there, err := s.descents.of(ctx, reading, reading.Revision, commit)
			revision.Due = there || err != nil && !errors.Is(err, source.ErrNoRevision)
		}
	}
	status.Revisions = slices.Compact(revisions)
	status.Evaluated = len(having) > 0 && !slices.ContainsFunc(revisions, func(revision v1alpha1.SourceRevision) bool { return revision.Due })
	return having
}

// shownRepo has no user, since some hosts take a token there.
func shownRepo(url string) string {
	if location, err := repoaccess.ParseGit(url, "."); url != "" && err == nil {
		return location.String()
	}
	return ""
}

// descents remembers which revisions descend from which commits, as a watch asks many times a second.
type descents struct {
	ask      func(ctx context.Context, url, revision, prefix string) (bool, error)
	answers  *cache.LRUExpireCache
	inFlight singleflight.Group
	slots    *semaphore.Weighted
}

type descent struct {
	descends bool
	err      error
}

func newDescents(ask func(ctx context.Context, url, revision, prefix string) (bool, error)) *descents {
	return &descents{ask: ask, answers: cache.NewLRUExpireCache(rememberedDescents), slots: semaphore.NewWeighted(concurrentDescents)}
}

// of returns errFetching once ctx ends, and goes on with the question.
func (d *descents) of(ctx context.Context, reading evaluate.Reading, revision, prefix string) (bool, error) {
	key := fmt.Sprintf("%q %q %q %q %q", reading.URL, reading.Project, reading.Commit, revision, prefix)
	remembered, _ := d.answers.Get(key)
	if known, found := remembered.(descent); found {
		return known.descends, known.err
	}
	asked := d.inFlight.DoChan(key, func() (any, error) {
		ctx, cancel := context.WithTimeout(source.WithProject(context.WithoutCancel(ctx), reading.Project), limit.RepoFetchTime)
		defer cancel()
		if err := d.slots.Acquire(ctx, 1); err != nil {
			return false, errFetching
		}
		defer d.slots.Release(1)
		descends, err := d.ask(ctx, reading.URL, revision, prefix)
		age := time.Hour
		if err != nil || revision != reading.Commit {
			// A server may come back, and a branch may move.
			age = 2 * watchReview
		}
		d.answers.Add(key, descent{descends, err}, age)
		return descends, err
	})
	select {
	case result := <-asked:
		descends, _ := result.Val.(bool)
		return descends, result.Err
	case <-ctx.Done():
		return false, errFetching
	}
}
