package inputs

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/hubward/hubward/internal/data/filetree"
	"github.com/hubward/hubward/internal/ops/wake"
	"github.com/hubward/hubward/internal/source"
	"github.com/hubward/hubward/internal/source/gitrepo"
	"github.com/hubward/hubward/internal/source/repoaccess"
)

// poller is the state of one Run: the repos and calls that recent rounds asked for.
type poller struct {
	live    *Live
	ctx     context.Context // Rounds start work that lasts as long as the Run.
	workers workers
	control *repoWatch
	calls   *callTable
	heads   headIndex

	mu     sync.Mutex
	rounds uint64
	others map[gitrepo.Repo]*repoWatch
	// notifyTimer is the timer that will wake evaluation for the answers that have come so far, at notifyAt.
	notifyTimer *time.Timer
	notifyAt    time.Time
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

func startPoller(ctx context.Context, live *Live) *poller {
	p := &poller{live: live, ctx: ctx, others: map[gitrepo.Repo]*repoWatch{}}
	p.calls = newCallTable(p)
	p.control = p.watchRepo(live.clients.control, true)
	return p
}

// wait returns once all work has ended, which the end of the context brings about.
func (p *poller) wait() {
	p.workers.mu.Lock()
	p.workers.stopped = true
	p.workers.mu.Unlock()
	p.workers.group.Wait()
}

// view is what one round sees. It reads each repo as of one moment.
type view struct {
	*poller
	number uint64
	began  time.Time
	commit string
	tree   filetree.Tree
	states sync.Map // *repoWatch to *repoState
	// controlState is the control repo's among them.
	controlState *repoState
}

func (p *poller) begin() (*Round, error) {
	p.mu.Lock()
	state := p.control.latest()
	p.rounds++
	v := &view{poller: p, number: p.rounds, began: time.Now(), controlState: state}
	p.mu.Unlock()
	if err := p.mayEvaluate(state); err != nil {
		return nil, err
	}
	if state.control == nil {
		return nil, cmp.Or(state.err, repoError(p.control.location, source.ErrPending))
	}
	v.commit, v.tree = state.control.Commit(), state.control
	v.states.Store(p.control, state)
	p.calls.moveTo(v)
	round := p.live.clients.newRound(state.control, v.answer, v.finish).scopedBy(p.live.clients.keyring(), p.control.location)
	round.signed, round.populated = state.signed, &p.live.populated
	return round, nil
}

func (v *view) answer(ctx context.Context, q question) answer {
	if q.kind == kindChart {
		return v.live.sums.check(q.key, v.calls.answer(v, q), v.tree, v.began)
	}
	if q.forge() != nil {
		return v.forgeAnswer(q)
	}
	if q.kind != kindRepo && q.kind != kindBranches {
		return v.calls.answer(v, q)
	}
	location, err := v.live.clients.locate(ctx, q.url)
	if err != nil {
		return answer{err: err}
	}
	v.mu.Lock()
	watch := v.watchOf(location)
	state, _ := v.states.LoadOrStore(watch, watch.latest())
	found := watch.answer(state.(*repoState), key{kind: q.kind, revision: q.revision}, v.number)
	v.mu.Unlock()
	return v.vet(watch, q.revision, found)
}

// watchOf needs the lock.
func (p *poller) watchOf(location repoaccess.Location) *repoWatch {
	if location == p.control.location {
		return p.control
	}
	repo := p.live.clients.repos.Open(location)
	if p.others[repo] == nil {
		p.others[repo] = p.watchRepo(location, false)
	}
	return p.others[repo]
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

func (p *poller) refreshRepos() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.control.due.Raise()
	for _, watch := range p.others {
		watch.due.Raise()
	}
}

// gatherTime is how long an answer waits for others, so that they share an evaluation.
const gatherTime = 20 * time.Millisecond

// notify wakes the reader of Changed within the given time.
func (p *poller) notify(within time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := time.Now()
	if p.notifyAt.After(now) {
		if p.notifyAt.Before(now.Add(within)) {
			return
		}
		p.notifyTimer.Stop()
	}
	p.notifyAt, p.notifyTimer = now.Add(within), time.AfterFunc(within, p.live.changed.Raise)
}

// newBackoff spaces out the retries of a read, which are never further apart than a minute or its usual interval.
func newBackoff(interval time.Duration) *wake.Backoff {
	return wake.NewBackoff(time.Second, min(time.Minute, interval))
}
