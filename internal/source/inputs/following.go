package inputs

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/hubward/hubward/internal/ops/wake"
	"github.com/hubward/hubward/internal/source"
	"github.com/hubward/hubward/internal/source/gitrepo"
	"github.com/hubward/hubward/internal/source/repoaccess"
)

// following is the state of one Run: the repos and calls that recent rounds asked for.
type following struct {
	live    *Live
	ctx     context.Context // Rounds start work that lasts as long as the Run.
	workers workers
	control *repoWatch
	calls   *callTable

	mu     sync.Mutex
	rounds uint64
	others map[gitrepo.Repo]*repoWatch
	// waking is the timer that will announce the answers that have come so far, at wakeAt.
	waking *time.Timer
	wakeAt time.Time
}

// workers is a WaitGroup that may be added to while it is waited for; what comes too late does not run.
type workers struct {
	mu      sync.Mutex
	stopped bool
	group   sync.WaitGroup
}

func (w *workers) start(work func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.stopped {
		w.group.Go(work)
	}
}

func follow(ctx context.Context, live *Live) *following {
	f := &following{live: live, ctx: ctx, others: map[gitrepo.Repo]*repoWatch{}}
	f.calls = newCallTable(f)
	f.control = f.watchRepo(live.world.control, true)
	return f
}

// wait returns once all work has ended, which the end of the context brings about.
func (f *following) wait() {
	f.workers.mu.Lock()
	f.workers.stopped = true
	f.workers.mu.Unlock()
	f.workers.group.Wait()
}

// view is what one round sees. It reads each repo as of one moment.
type view struct {
	*following
	number uint64
	began  time.Time
	commit string
	states sync.Map // *repoWatch to *repoState
}

func (f *following) begin() (*Round, error) {
	f.mu.Lock()
	state := f.control.latest()
	f.rounds++
	v := &view{following: f, number: f.rounds, began: time.Now()}
	f.mu.Unlock()
	if state.control == nil {
		return nil, cmp.Or(state.err, repoError(f.control.location, source.ErrPending))
	}
	v.commit = state.control.Commit()
	v.states.Store(f.control, state)
	f.calls.moveTo(v)
	return newRound(state.control, v.answer, v.finish), nil
}

func (v *view) answer(_ context.Context, q question) answer {
	if q.kind != kindRepo && q.kind != kindBranches {
		return v.calls.answer(v, q)
	}
	location, err := v.live.world.locate(q.url)
	if err != nil {
		return answer{err: err}
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	watch := v.watchOf(location)
	state, _ := v.states.LoadOrStore(watch, watch.latest())
	return watch.answer(state.(*repoState), key{kind: q.kind, revision: q.revision}, v.number)
}

// watchOf needs the lock.
func (f *following) watchOf(location repoaccess.Location) *repoWatch {
	if location.Key() == f.control.location.Key() {
		return f.control
	}
	repo := f.live.world.repos.Open(location)
	if f.others[repo] == nil {
		f.others[repo] = f.watchRepo(location, false)
	}
	return f.others[repo]
}

// finish stops following what neither this round nor a later one asked for.
func (v *view) finish(whole bool) {
	if !whole {
		return
	}
	v.calls.drop(func(c *call) bool { return c.usedBy < v.number })
	v.mu.Lock()
	defer v.mu.Unlock()
	v.control.dropUnused(v.number)
	for repo, watch := range v.others {
		if watch.dropUnused(v.number) {
			watch.stop()
			delete(v.others, repo)
		}
	}
}

func (f *following) refreshRepos() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.control.due.Raise()
	for _, watch := range f.others {
		watch.due.Raise()
	}
}

// gatherTime is how long an answer waits for others, so that they share an evaluation.
const gatherTime = 20 * time.Millisecond

// announce wakes the reader of Changed within the given time.
func (f *following) announce(within time.Duration) {
	f.mu.Lock()
	defer f.mu.Unlock()
	now := time.Now()
	if f.wakeAt.After(now) {
		if f.wakeAt.Before(now.Add(within)) {
			return
		}
		f.waking.Stop()
	}
	f.wakeAt, f.waking = now.Add(within), time.AfterFunc(within, f.live.changed.Raise)
}

// newBackoff spaces out the retries of a read, which are never further apart than a minute or its usual interval.
func newBackoff(interval time.Duration) *wake.Backoff {
	return wake.NewBackoff(time.Second, min(time.Minute, interval))
}
