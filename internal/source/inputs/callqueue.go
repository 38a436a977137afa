package inputs

import (
	"context"
	"time"

	"k8s.io/client-go/util/workqueue"

	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/source/webfile"
)

// busyQueueTime is how long an answer waits for the other calls of its queue before evaluation is woken.
const busyQueueTime = 2 * time.Second

// callQueue runs the calls of one AppSet, forge, chart repository or web server, so that a slow one delays no other.
// The table's lock guards its counts.
type callQueue struct {
	name string
	keys workqueue.TypedDelayingInterface[key]
	ctx  context.Context // It ends with the queue's last call.
	stop context.CancelFunc

	calls, workers, running int
	// unnotified says that an answer has changed since the queue was last idle.
	unnotified bool
}

func (q question) queueName() string {
	switch {
	case q.plugin != nil:
		return "AppSet " + q.plugin.AppSet
	case q.exec != nil:
		return "AppSet " + q.exec.AppSet
	case q.forge() != nil:
		return q.forgeQueue()
	case q.kind == kindFile:
		// The files of one server share a queue. One with a bad URL fails in any.
		location, _ := webfile.Locate(q.url)
		return location.Host
	}
	return q.url
}

// joinQueue returns the queue for a new call, with a worker for each call up to the limit. It needs the lock.
func (t *callTable) joinQueue(q question) *callQueue {
	queue := t.queues[q.queueName()]
	if queue == nil {
		queue = &callQueue{name: q.queueName(), keys: workqueue.NewTypedDelayingQueue[key]()}
		queue.ctx, queue.stop = context.WithCancel(t.poller.ctx)
		context.AfterFunc(queue.ctx, queue.keys.ShutDown)
		t.queues[queue.name] = queue
	}
	if queue.calls++; queue.workers < min(queue.calls, limit.PluginCallsPerAppSet) {
		queue.workers++
		t.poller.workers.start(func() {
			for next, stopped := queue.keys.Get(); !stopped; next, stopped = queue.keys.Get() {
				t.process(queue, next)
			}
		})
	}
	return queue
}

// leaveQueue needs the lock.
func (t *callTable) leaveQueue(queue *callQueue) {
	if queue.calls--; queue.calls == 0 {
		queue.stop()
		delete(t.queues, queue.name)
	}
}

func (t *callTable) process(queue *callQueue, next key) {
	t.mu.Lock()
	defer t.mu.Unlock()
	// A delayed key cannot be taken back, so it may come for a run that has since been dropped or put off.
	switch c := t.calls[next]; {
	case queue.ctx.Err() != nil || c == nil || c.due.IsZero():
	case time.Now().Before(c.due):
		queue.keys.AddAfter(next, time.Until(c.due))
	default:
		queue.running++
		changed := t.run(queue.ctx, c)
		if queue.running--; changed {
			queue.unnotified = true
			t.poller.notify(busyQueueTime)
		}
	}
	queue.keys.Done(next)
	if queue.unnotified && queue.running == 0 && queue.keys.Len() == 0 {
		queue.unnotified = false
		t.poller.notify(gatherTime)
	}
}
