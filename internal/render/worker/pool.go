package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"golang.org/x/sync/semaphore"
	"k8s.io/apimachinery/pkg/util/cache"

	"github.com/hubward/hubward/internal/limit"
)

const (
	// leastShare is the memory that each of several workers should have, which is enough for all but the largest charts.
	leastShare = 192 << 20
	// rememberedDeaths is far more jobs than should ever kill a worker.
	rememberedDeaths = 10_000
	// quickTime is how long a job may keep a worker before it counts as slow.
	quickTime = time.Second
)

// Config configures a Pool. The zero value suits a command.
type Config struct {
	// Memory is what all workers together may use; zero, or anything more, means limit.WorkerBytes.
	Memory int64
	// Time is the processor time that one job may take; zero means limit.WorkerTime.
	Time time.Duration
	// Idle is how long a worker with no job is kept; zero means limit.WorkerIdleTime.
	Idle time.Duration
	// Environment is the parent's. Workers get only its time zone, which charts can see.
	Environment []string
	Metrics     prometheus.Registerer
}

// Pool starts workers as they are needed. The program must call Serve first of all. It is safe for concurrent use.
type Pool struct {
	// Deadly is where the pool's users note the jobs that killed a worker, each under keys of its own type. Trying
	// one again would only keep others waiting, and only its user knows what makes it the same job.
	Deadly *cache.LRUExpireCache

	config Config
	size   int64
	// turns has a unit for each worker that may run.
	turns *semaphore.Weighted
	// slow has a unit for each worker that slow jobs may keep, which leaves one for the others.
	slow   *semaphore.Weighted
	starts prometheus.Counter
	deaths *prometheus.CounterVec

	mu sync.Mutex
	// idle ends with the worker that was used last, so that the others grow old.
	idle []*process
}

// NewPool starts nothing.
func NewPool(config Config) *Pool {
	config.Memory = min(cmp.Or(config.Memory, limit.WorkerBytes), limit.WorkerBytes)
	config.Time, config.Idle = cmp.Or(config.Time, limit.WorkerTime), cmp.Or(config.Idle, limit.WorkerIdleTime)
	// To os/exec, a nil environment means all of the parent's.
	config.Environment = slices.DeleteFunc(append([]string{}, config.Environment...), func(variable string) bool {
		return !strings.HasPrefix(variable, "TZ=") && !strings.HasPrefix(variable, "ZONEINFO=")
	})
	// Even one processor gets two workers, so that an endless loop does not hold up every other job.
	size := max(min(int64(max(runtime.GOMAXPROCS(0), 2)), config.Memory/leastShare), 1)
	metrics := promauto.With(config.Metrics)
	p := &Pool{
		Deadly: cache.NewLRUExpireCache(rememberedDeaths), config: config, size: size,
		turns: semaphore.NewWeighted(size), slow: semaphore.NewWeighted(max(size-1, 1)),
		starts: metrics.NewCounter(prometheus.CounterOpts{
			Name: "hubward_worker_starts_total", Help: "Worker processes started, to pack or render apps, or to run scripts.",
		}),
		deaths: metrics.NewCounterVec(prometheus.CounterOpts{
			Name: "hubward_worker_deaths_total", Help: "Worker processes that died in the middle of a job, by cause.",
		}, []string{"cause"}),
	}
	for _, cause := range causes {
		p.deaths.WithLabelValues(string(cause))
	}
	return p
}

// StopIdle ends the workers that have no job, and waits for them. The pool can still be used.
func (p *Pool) StopIdle() {
	for worker := p.takeIdle(); worker != nil; worker = p.takeIdle() {
		worker.stop()
	}
}

// run gives a job a share of the memory. If it dies of something that its neighbours, an earlier job or the machine
// may have caused, it runs again with all the memory in a new worker, so that the outcome depends on the job alone.
func (p *Pool) run(ctx context.Context, job call) error {
	err := p.runShared(ctx, job, true)
	if errors.Is(err, errSlow) {
		err = p.asSlow(ctx, 1, func() error { return p.runShared(ctx, job, false) })
	}
	if death, died := errors.AsType[*DeathError](err); died && slices.Contains([]Cause{CauseMemory, CauseCrash, CauseKilled}, death.Cause) {
		// Waiting for every worker while a slow job has one would keep all other jobs waiting behind this one.
		return p.asSlow(ctx, max(p.size-1, 1), func() error { return p.runAlone(ctx, job) })
	}
	return err
}

var errSlow = errors.New("the job is slow, and other slow jobs have their share of the workers")

func (p *Pool) asSlow(ctx context.Context, units int64, run func() error) error {
	if err := p.slow.Acquire(ctx, units); err != nil {
		return err
	}
	defer p.slow.Release(units)
	return run()
}

// whileQuick returns a context that ends with errSlow if a job outlasts quickTime and there is no room for another slow one.
func (p *Pool) whileQuick(ctx context.Context) (quick context.Context, done func()) {
	quick, end := context.WithCancelCause(ctx)
	admitted := make(chan bool, 1)
	timer := time.AfterFunc(quickTime, func() {
		hasRoom := p.slow.TryAcquire(1)
		if admitted <- hasRoom; !hasRoom {
			end(errSlow)
		}
	})
	return quick, func() {
		if !timer.Stop() && <-admitted {
			p.slow.Release(1)
		}
		end(nil)
	}
}

func (p *Pool) runShared(ctx context.Context, job call, asQuick bool) error {
	err := p.turns.Acquire(ctx, 1)
	if err != nil {
		return err
	}
	defer p.turns.Release(1)
	worker := p.takeIdle()
	if worker == nil {
		if worker, err = p.start(p.config.Memory / p.size); err != nil {
			return err
		}
	}
	if asQuick {
		var done func()
		ctx, done = p.whileQuick(ctx)
		defer done()
	}
	alive, err := worker.do(ctx, job)
	if alive {
		p.keep(worker)
	}
	return p.count(err)
}

func (p *Pool) runAlone(ctx context.Context, job call) error {
	if err := p.turns.Acquire(ctx, p.size); err != nil {
		return err
	}
	defer p.turns.Release(p.size)
	p.StopIdle()
	worker, err := p.start(p.config.Memory)
	if err != nil {
		return err
	}
	alive, err := worker.do(ctx, job)
	if alive {
		worker.stop()
	}
	return p.count(err)
}

func (p *Pool) start(memory int64) (*process, error) {
	worker, err := startProcess(p.config.Environment, memory)
	if err != nil {
		return nil, fmt.Errorf("%w: %v", ErrUnavailable, err) //nolint:errorlint // A missing binary must not pass for a missing file of the app.
	}
	p.starts.Inc()
	return worker, nil
}

func (p *Pool) count(err error) error {
	if death, died := errors.AsType[*DeathError](err); died {
		p.deaths.WithLabelValues(string(death.Cause)).Inc()
	}
	return err
}

func (p *Pool) keep(worker *process) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = append(p.idle, worker)
	worker.reaper = time.AfterFunc(p.config.Idle, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if index := slices.Index(p.idle, worker); index >= 0 {
			p.idle = slices.Delete(p.idle, index, index+1)
			worker.stop()
		}
	})
}

func (p *Pool) takeIdle() *process {
	p.mu.Lock()
	defer p.mu.Unlock()
	last := len(p.idle) - 1
	if last < 0 {
		return nil
	}
	worker := p.idle[last]
	p.idle = slices.Delete(p.idle, last, last+1)
	worker.reaper.Stop()
	return worker
}
