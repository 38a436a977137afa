package inputs

import (
	"context"
	"errors"
	"maps"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/hubward/hubward/internal/data/filetree"
	"github.com/hubward/hubward/internal/ops/wake"
	"github.com/hubward/hubward/internal/source"
	"github.com/hubward/hubward/internal/source/gitrepo"
	"github.com/hubward/hubward/internal/source/repoaccess"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// repoWatch polls one repo, and answers all questions about it from one listing.
type repoWatch struct {
	poller    *poller
	location  repoaccess.Location
	isControl bool
	due       wake.Signal
	stop      context.CancelFunc

	mu            sync.Mutex
	state         *repoState
	subscriptions map[key]*subscription
}

// repoState is a repo at one moment, and never changes.
type repoState struct {
	refs    *gitrepo.Refs
	answers map[key]answer
	// err is why the last read failed. The control repo's state is then otherwise its last good one.
	err error
	// control is the tree to evaluate.
	control filetree.Tree
	// With allowed signers, signed describes that tree, and refusal says why it is not the head's.
	signed  *signedHead
	refusal *v1alpha1.Refusal
}

type subscription struct {
	usedBy uint64
	// told is the answer that evaluation has, or has been woken for.
	told answer
}

func (p *poller) watchRepo(location repoaccess.Location, isControl bool) *repoWatch {
	ctx, stop := context.WithCancel(p.ctx)
	w := &repoWatch{poller: p, location: location, isControl: isControl, due: wake.NewSignal(), stop: stop, state: &repoState{}, subscriptions: map[key]*subscription{}}
	if isControl {
		w.due.Raise()
	}
	p.workers.start(func() { w.run(ctx) })
	if location.Scheme == repoaccess.File {
		p.workers.start(func() { gitrepo.Watch(ctx, location.String(), w.due.Raise) })
	}
	return w
}

func (w *repoWatch) repo() gitrepo.Repo { return w.poller.live.clients.repos.Open(w.location) }

func (w *repoWatch) latest() *repoState {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.state
}

func (w *repoWatch) answer(state *repoState, q key, round uint64) answer {
	if state.refusal != nil && q.kind == kindRepo && (q.revision == "" || w.poller.live.namesHead(state.refs, q.revision)) {
		return answer{tree: state.control, tag: state.signed.Tag}
	}
	if w.isControl && q.kind == kindRepo && (q.revision == "" || q.revision == w.poller.live.config.Revision) {
		return treeAnswer(w.location, state.refs, q.revision)(state.control, nil)
	}
	found, known := state.answers[q]
	if !known {
		found = w.fromListing(state, q)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.subscriptions[q] == nil {
		w.subscriptions[q] = &subscription{}
	}
	w.subscriptions[q].usedBy = max(w.subscriptions[q].usedBy, round)
	if !known || state != w.state {
		w.subscriptions[q].told = found
		w.due.Raise()
	}
	return found
}

// fromListing answers a new question about the control repo from the listing that its commit came from. Another
// repo's listing may be older than the commit that asks, and must not say that a new branch is absent.
func (w *repoWatch) fromListing(state *repoState, q key) answer {
	if w.isControl {
		if q.kind == kindBranches {
			return answer{branches: state.refs.Branches()}
		}
		tree, err := w.repo().Cached(state.refs, q.revision)
		// A forge may have seen a branch that is newer than the listing.
		if !errors.Is(err, gitrepo.ErrNotFetched) && len(w.poller.heads.disputing(w.location, q.revision, answer{err: err})) == 0 {
			return treeAnswer(w.location, state.refs, q.revision)(tree, err)
		}
	}
	return answer{err: repoError(w.location, source.ErrPending)}
}

// dropUnused forgets the questions that were last asked before a round, and reports whether none is left.
func (w *repoWatch) dropUnused(round uint64) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	maps.DeleteFunc(w.subscriptions, func(_ key, subscription *subscription) bool { return subscription.usedBy < round })
	// An answer that is no longer polled must not be given to a later round.
	kept := *w.state
	kept.answers = maps.Clone(kept.answers)
	maps.DeleteFunc(kept.answers, func(q key, _ answer) bool { return w.subscriptions[q] == nil })
	if len(kept.answers) != len(w.state.answers) {
		w.state = &kept
	}
	return len(w.subscriptions) == 0
}

func (w *repoWatch) run(ctx context.Context) {
	live := w.poller.live
	wait, backoff := live.config.PollInterval, newBackoff(live.config.PollInterval)
	for {
		select {
		case <-ctx.Done():
			return
		case <-w.due:
		case <-time.After(wait):
		}
		started := time.Now()
		state := w.read(ctx)
		if ctx.Err() != nil {
			return
		}
		w.publish(state)
		failed := state.failed()
		live.metrics.observe(kindRepo, started, failed)
		if failed {
			wait = backoff.Next()
		} else {
			wait = live.config.PollInterval
			backoff.Reset()
		}
	}
}

func (w *repoWatch) read(ctx context.Context) *repoState {
	repo, live := w.repo(), w.poller.live
	w.mu.Lock()
	last, questions := w.state, slices.Collect(maps.Keys(w.subscriptions))
	w.mu.Unlock()

	state := &repoState{answers: make(map[key]answer, len(questions))}
	var err error
	if state.refs, err = repo.Refs(ctx); err == nil && w.isControl {
		state.control, err = repo.Tree(ctx, state.refs, live.config.Revision)
	}
	if err != nil {
		state.refs, state.control, state.err = last.refs, last.control, repoError(w.location, err)
		state.signed, state.refusal = last.signed, last.refusal
		if errors.Is(err, source.ErrNoRevision) {
			// The control branch being gone says nothing about the revisions that were asked for.
			err = errors.New(err.Error())
		}
	} else if w.isControl {
		live.metrics.controlRead.SetToCurrentTime()
		if live.clients.signatures != nil {
			live.judgeHead(ctx, repo, state)
		}
	}
	for _, q := range questions {
		if err != nil && w.isControl {
			found, known := last.answers[q]
			if !known {
				found = w.fromListing(last, q)
			}
			if !errors.Is(found.err, source.ErrPending) {
				state.answers[q] = found
				continue
			}
		}
		state.answers[q] = w.reconcile(q, askRepo(ctx, w.location, repo, state.refs, err, q), last.answers[q])
	}
	return state
}

func (w *repoWatch) publish(state *repoState) {
	w.mu.Lock()
	last := w.state
	w.state = state
	sameError := answer{err: last.err}.equal(answer{err: state.err})
	sameRefusal := reflect.DeepEqual(last.refusal, state.refusal)
	changed := w.isControl && (last.control != state.control || !sameError || !sameRefusal)
	for q, found := range state.answers {
		if subscription := w.subscriptions[q]; subscription != nil && !subscription.told.equal(found) {
			subscription.told, changed = found, true
		}
	}
	w.mu.Unlock()

	log := w.poller.live.config.Log.WithField("repo", w.location.String())
	if !sameError && state.err != nil {
		log.WithError(state.err).Error("Cannot read the repo; what comes from it stays as it is")
	} else if !sameError {
		log.Info("The repo can be read again")
	}
	if !sameRefusal && state.refusal != nil {
		log.WithField("commit", state.refusal.Commit).WithField("reason", state.refusal.Reason).Error("The head is refused; the fleet keeps what it has")
	}
	if changed && w.isControl {
		w.poller.live.changed.Raise()
	} else if changed {
		w.poller.notify(gatherTime)
	}
}

func (s *repoState) failed() bool {
	for _, found := range s.answers {
		if found.err != nil && !errors.Is(found.err, source.ErrNoRevision) {
			return true
		}
	}
	return s.err != nil
}
