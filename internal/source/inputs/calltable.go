package inputs

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/source"
)

const (
	defaultRequeue = 30 * time.Minute
	// busyLaneTime is how long an answer waits for the other calls of its lane before it is announced.
	busyLaneTime = 2 * time.Second
)

// callTable keeps the answers of plugins and chart repositories current.
type callTable struct {
	following *following

	mu    sync.Mutex
	calls map[key]*call
	lanes map[string]*lane
	// commit is the control commit that plugins' answers are for, as of the given round.
	commit string
	round  uint64
}

// call is a question that is asked again and again.
type call struct {
	question
	answer   answer
	usedBy   uint64
	failures int
	// since is the time from which on a read is fresh enough.
	since  time.Time
	queued bool
	// cancel is set while the call runs, and again says that it must run once more.
	cancel  context.CancelFunc
	again   bool
	timer   *time.Timer
	dropped bool
}

// lane queues the calls of one AppSet or chart repository, so that a slow one delays no other.
type lane struct {
	queue   []*call
	workers int
	// unannounced says that an answer has changed since the lane was last idle.
	unannounced bool
}

func newCallTable(f *following) *callTable {
	return &callTable{following: f, calls: map[key]*call{}, lanes: map[string]*lane{}}
}

func (q question) lane() string {
	switch {
	case q.plugin != nil:
		return "AppSet " + q.plugin.AppSet
	case q.exec != nil:
		return "AppSet " + q.exec.AppSet
	}
	return q.url
}

func (q question) pending() answer {
	switch {
	case q.plugin != nil:
		return answer{err: fmt.Errorf("plugin %s: %w", q.plugin.ConfigMap, source.ErrPending)}
	case q.exec != nil:
		return answer{err: fmt.Errorf("exec plugin %s: %w", q.exec.Name, source.ErrPending)}
	}
	return answer{err: fmt.Errorf("chart %s: %w", q.name, source.ErrPending)}
}

// moveTo forgets plugins' answers when a round is of a new commit, which they may depend on.
func (t *callTable) moveTo(v *view) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if v.number > t.round {
		if v.commit != t.commit {
			t.dropLocked(func(c *call) bool { return c.kind != kindChart })
		}
		t.commit, t.round = v.commit, v.number
	}
}

func (t *callTable) answer(v *view, q question) answer {
	t.mu.Lock()
	defer t.mu.Unlock()
	if q.kind != kindChart && v.commit != t.commit {
		return q.pending()
	}
	c := t.calls[q.key]
	if c == nil {
		c = &call{question: q, answer: q.pending()}
		t.calls[q.key] = c
		t.enqueue(c, v.began)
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
			if interrupt && c.cancel != nil {
				c.cancel()
			}
			t.enqueue(c, now)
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
	case c.answer.chart != nil && c.answer.chart.Version == c.revision:
		return 0
	}
	return t.following.live.config.PollInterval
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
			c.dropped = true
			c.stopTimer()
			if c.cancel != nil {
				c.cancel()
			}
		}
	}
}

func (c *call) stopTimer() {
	if c.timer != nil {
		c.timer.Stop()
	}
}

// enqueue needs the lock.
func (t *callTable) enqueue(c *call, since time.Time) {
	c.stopTimer()
	if since.After(c.since) {
		c.since = since
	}
	if c.again = c.cancel != nil; c.again || c.queued || c.dropped {
		return
	}
	name := c.lane()
	if t.lanes[name] == nil {
		t.lanes[name] = &lane{}
	}
	lane := t.lanes[name]
	lane.queue, c.queued = append(lane.queue, c), true
	if lane.workers < limit.PluginCallsPerAppSet {
		lane.workers++
		t.following.workers.start(func() { t.work(name, lane) })
	}
}

func (t *callTable) work(name string, lane *lane) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for len(lane.queue) > 0 && t.following.ctx.Err() == nil {
		c := lane.queue[0]
		lane.queue, c.queued = lane.queue[1:], false
		if !c.dropped && t.run(c) {
			lane.unannounced = true
			t.following.announce(busyLaneTime)
		}
	}
	if lane.workers--; lane.workers == 0 {
		delete(t.lanes, name)
		if lane.unannounced {
			t.following.announce(gatherTime)
		}
	}
}

// run asks once, giving up the lock meanwhile, and reports whether the answer changed.
func (t *callTable) run(c *call) (changed bool) {
	live := t.following.live
	ctx, cancel := context.WithCancel(t.following.ctx)
	defer cancel()
	q, since, started := c.question, c.since, time.Now()
	c.cancel = cancel
	t.mu.Unlock()
	found := live.world.ask(ctx, q, since)
	t.mu.Lock()
	c.cancel = nil

	if ctx.Err() == nil {
		live.metrics.observe(c.kind, started, found.err != nil)
		if changed = !c.answer.equal(found); changed {
			c.answer = found
		}
		if c.failures++; found.err == nil {
			c.failures = 0
		}
	}
	if c.again {
		t.enqueue(c, since)
	} else if !c.dropped {
		t.schedule(c)
	}
	return changed
}

func (t *callTable) schedule(c *call) {
	wait := t.interval(c)
	if c.failures > 0 {
		wait = retryDelay(c.failures+1, wait)
	}
	if wait > 0 {
		c.timer = time.AfterFunc(wait, func() {
			t.mu.Lock()
			defer t.mu.Unlock()
			// The slack lets the charts of one repository share a download of its index.
			t.enqueue(c, time.Now().Add(-wait/2))
		})
	}
}
