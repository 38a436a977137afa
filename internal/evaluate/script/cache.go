package script

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/data/memo"
	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/render/worker"
)

// Cache remembers runs from one evaluation to the next. The zero value is ready, and safe for concurrent use.
type Cache struct {
	runs  memo.Cache[runKey, *slot]
	files memo.Cache[fileKey, fact]
}

type runKey struct {
	view, path string
	// row is zero for the run that never looked at its row, and so serves them all.
	parameters, row values.Hash
	traced          bool
}

type slot struct {
	renewing sync.Mutex
	last     atomic.Pointer[memory]
}

func (c *Cache) slot(key runKey) *slot {
	found, _ := c.runs.Get(key, func() (*slot, error) { return new(slot), nil })
	return found
}

// Sweep drops the runs that nobody has asked for since the last sweep.
func (c *Cache) Sweep() {
	c.runs.Sweep()
	c.files.Sweep()
}

// memory is a run, with the answers that it got. It never changes.
type memory struct {
	outcome
	items []Item
	// answers has the hash of the answer to each query.
	answers []values.Hash
}

// Round is the scripts of one evaluation. It is safe for concurrent use.
type Round struct {
	cache       *Cache
	workers     *worker.Pool
	listener    Listener
	unavailable atomic.Pointer[error]
}

// Begin starts an evaluation. Without workers, scripts run in this process, with no bound on their time.
func (c *Cache) Begin(workers *worker.Pool, listener Listener) *Round {
	return &Round{cache: c, workers: workers, listener: listener}
}

// Err says that no worker could be started. The round's errors then say nothing about its inputs.
func (r *Round) Err() error {
	if err := r.unavailable.Load(); err != nil {
		return *err
	}
	return nil
}

// recall returns the run for a call, and counts it unless the set has had it before.
func (r *Runner) recall(ctx context.Context, call Call) (*memory, error) {
	common := runKey{view: r.view.name, path: call.Path, parameters: values.HashOf(call.Parameters), traced: r.Traced}
	own := common
	own.row = values.HashOf(call.Row)
	if made := cmp.Or(r.had[common], r.had[own]); made != nil {
		return made, nil
	}
	shared := r.view.cache.slot(common)
	made := shared.last.Load()
	if !r.stands(made) {
		var err error
		if made, err = r.renew(ctx, r.view.cache.slot(own), call); err != nil {
			return nil, err
		}
	}
	if made.UsedRow {
		r.had[own] = made
		shared.last.Store(nil)
	} else {
		r.had[common] = made
		shared.last.Store(made)
	}
	r.count(made)
	return made, nil
}

func (r *Runner) renew(ctx context.Context, kept *slot, call Call) (*memory, error) {
	kept.renewing.Lock()
	defer kept.renewing.Unlock()
	if last := kept.last.Load(); r.stands(last) {
		return last, nil
	} else if r.err != nil {
		return nil, r.err
	}
	made, err := r.run(ctx, call)
	kept.last.Store(made)
	return made, err
}

// stands asks in the order that the run did, and so asks nothing that a new run would not.
func (r *Runner) stands(last *memory) bool {
	for i := 0; last != nil && i < len(last.Queries); i++ {
		known := r.view.fact(last.Queries[i])
		if known.hash != last.answers[i] || !last.Died && r.lookUp(last.Queries[i], known) != nil {
			return false
		}
	}
	return last != nil
}

func (r *Runner) run(ctx context.Context, call Call) (*memory, error) {
	v := r.view
	s, _ := v.sessions.Get(call.Path, func() (*sessionEnd, error) { return newSessionEnd(), nil })
	asked := request{
		Session: s.id, Path: call.Path, Parameters: values.JSON(call.Parameters), Row: values.JSON(call.Row),
		Steps: v.steps, Trace: r.Traced, Print: r.Traced || v.listener.Print != nil,
	}
	out, err := s.run(ctx, v.workers, asked, func(next query) (reply, error) {
		answer, known := v.answer(next)
		return answer, r.lookUp(next, known)
	})
	switch {
	case r.err != nil:
		return nil, r.err
	case errors.Is(err, worker.ErrUnavailable):
		v.unavailable.Store(&err)
		return nil, err
	case worker.WillRecur(err):
		// The worker has taken with it which of the session's answers this run used.
		problem := document.Errorf(call.Path, 0, "%v", err)
		out = outcome{Problem: &problem, OverLimit: true, Died: true, UsedRow: true, Steps: limit.ScriptStepsPerAppSet, Queries: s.queries()}
	case err != nil:
		return nil, err
	}
	made := &memory{outcome: out, answers: make([]values.Hash, len(out.Queries))}
	for i, asked := range out.Queries {
		made.answers[i] = v.fact(asked).hash
	}
	if v.report(made); out.Rows != "" {
		if made.items, err = itemsOf(out.Rows, out.Places); err != nil {
			return nil, err
		}
	}
	if made.Rows, made.Places = "", nil; !r.Traced {
		made.Printed = nil
	}
	return made, nil
}

func (r *Round) report(made *memory) {
	if r.listener.Ran != nil {
		r.listener.Ran(made.ending())
	}
	for i := 0; i < len(made.Printed) && r.listener.Print != nil; i++ {
		r.listener.Print(made.Printed[i])
	}
}

// sessionEnd is the parent's end of the runs of one script in one view, for which a worker keeps what it has been told.
type sessionEnd struct {
	id uint64

	mu   sync.Mutex
	told map[query]bool

	// local serves where there are no workers.
	localMu sync.Mutex
	local   *session
}

var sessionIDs atomic.Uint64

func newSessionEnd() *sessionEnd {
	return &sessionEnd{id: sessionIDs.Add(1), told: map[query]bool{}, local: newSession(0)}
}

func (s *sessionEnd) run(ctx context.Context, workers *worker.Pool, asked request, answer func(query) (reply, error)) (outcome, error) {
	if workers == nil {
		s.localMu.Lock()
		defer s.localMu.Unlock()
		return s.local.run(ctx, asked, answer)
	}
	return running.Run(ctx, workers, asked, askParent.AnsweredBy(func(next query) (reply, error) {
		s.mu.Lock()
		s.told[next] = true
		s.mu.Unlock()
		return answer(next)
	}))
}

func (s *sessionEnd) queries() []query {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Keys(s.told))
}
