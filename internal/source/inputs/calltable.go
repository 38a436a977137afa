package inputs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/hubward/hubward/internal/ops/wake"
	"github.com/hubward/hubward/internal/source"
)

const defaultRequeue = 30 * time.Minute

// callTable keeps the answers of plugins, forges, chart repositories and web servers current.
type callTable struct {
	poller *poller

	mu     sync.Mutex
	calls  map[key]*call
	queues map[string]*callQueue
	// commit is the control commit that plugins' answers are for, as of the given round.
	commit string
	round  uint64
}

// call is a question that is asked again and again.
type call struct {
	question
	answer  answer
	usedBy  uint64
	queue   *callQueue
	backoff *wake.Backoff
	// due is when the call is to run next. It is zero if no run is planned.
	due time.Time
	// since is the time from which on a read is fresh enough.
	since time.Time
	// cancel ends the latest run.
	cancel context.CancelFunc
	// prompted says that something has asked for the next run ahead of its time.
	prompted bool
}

func newCallTable(p *poller) *callTable {
	return &callTable{poller: p, calls: map[key]*call{}, queues: map[string]*callQueue{}}
}

func (q question) pending() answer {
	switch {
	case q.plugin != nil:
		return answer{err: fmt.Errorf("plugin %s: %w", q.plugin.ConfigMap, source.ErrPending)}
	case q.exec != nil:
		return answer{err: fmt.Errorf("exec plugin %s: %w", q.exec.Name, source.ErrPending)}
	case q.forge() != nil:
		return answer{err: fmt.Errorf("%s on %s: %w", q.forge().Name, q.forge().Forge, source.ErrPending)}
	case q.kind == kindFile:
		return answer{err: fmt.Errorf("a remote file: %w", source.ErrPending)}
	}
	return answer{err: fmt.Errorf("chart %s: %w", q.name, source.ErrPending)}
}

// moveTo forgets plugins' answers when a round is of a new commit, which they may depend on.
func (t *callTable) moveTo(v *view) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if v.number > t.round {
		if v.commit != t.commit {
			t.dropLocked(func(c *call) bool { return !c.isFetch() })
		}
		t.commit, t.round = v.commit, v.number
	}
}

func (t *callTable) answer(v *view, q question) answer {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !q.isFetch() && v.commit != t.commit {
		return q.pending()
	}
	c := t.calls[q.key]
	if c == nil {
		c = &call{question: q, answer: q.pending(), queue: t.joinQueue(q), cancel: func() {}}
		c.backoff = newBackoff(t.interval(c))
		t.calls[q.key] = c
		c.schedule(0, v.began)
	}
	c.usedBy, c.tree = max(c.usedBy, v.number), q.tree
	return c.answer
}

// askAgain repeats the chosen calls. Their answers stand until new ones come. With interrupt, a call that is
// running is out of date and is not waited for.
func (t *callTable) askAgain(chosen func(*call) bool, interrupt bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	now := time.Now()
	for _, c := range t.calls {
		if (c.answer.err != nil || t.interval(c) > 0) && chosen(c) {
			if interrupt {
				c.cancel()
			}
			c.prompted = true
			c.schedule(0, now)
		}
	}
}

// interval is how long a good answer stands, or 0 for ever.
func (t *callTable) interval(c *call) time.Duration {
	switch {
	case c.plugin != nil:
		return cmp.Or(max(c.plugin.RequeueAfter, 0), defaultRequeue)
	case c.exec != nil:
		return cmp.Or(max(c.exec.RequeueAfter, 0), defaultRequeue)
	case c.forge() != nil:
		return cmp.Or(c.forge().RequeueAfter, defaultRequeue)
	case errors.Is(c.answer.err, source.ErrNoFile):
		return repoPolls * t.poller.live.config.PollInterval
	case c.answer.chart != nil && c.answer.chart.Version == c.revision:
		return 0
	}
	return t.poller.live.config.PollInterval
}

func (t *callTable) drop(chosen func(*call) bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.dropLocked(chosen)
}

func (t *callTable) dropLocked(chosen func(*call) bool) {
	for key, c := range t.calls {
		if chosen(c) {
			delete(t.calls, key)
			t.poller.heads.set(key, nil)
			c.cancel()
			t.leaveQueue(c.queue)
		}
	}
}

// schedule replaces the planned run. It needs the table's lock.
func (c *call) schedule(after time.Duration, since time.Time) {
	c.due, c.since = time.Now().Add(after), since
	c.queue.keys.AddAfter(c.key, after)
}

// run asks once, giving up the lock meanwhile, and reports whether the answer changed.
func (t *callTable) run(ctx context.Context, c *call) (changed bool) {
	live := t.poller.live
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	q, since, started := c.question, c.since, time.Now()
	c.due, c.cancel = time.Time{}, cancel
	t.mu.Unlock()
	found := live.clients.ask(ctx, q, since)
	t.mu.Lock()
	if ctx.Err() != nil {
		// The call was dropped, or is already queued again.
		return false
	}

	live.metrics.observe(c.kind, started, found.failed())
	if changed = !c.answer.equal(found); changed {
		c.answer = found
	}
	if changed && found.heads != nil {
		t.poller.noteHeads(c.key, found.heads)
	}
	c.replan(found, changed, since)
	wait := t.interval(c)
	if found.failed() && c.unlessMissing(found, c.pulls != nil && live.populated.has(c.populatedName())).failed() {
		wait = c.backoff.Next()
	} else {
		c.backoff.Reset()
	}
	if wait > 0 && c.due.IsZero() {
		// The slack lets the charts of one repository share a download of its index.
		c.schedule(wait, time.Now().Add(wait/2))
	}
	return changed
}
