package rehearse

import (
	"context"
	"errors"
	"net/http"
	"runtime/debug"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/hubward/hubward/internal/kube/apistatus"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/render"
)

const (
	// grace is how long a render may go on once real work wants the workers. Ending it costs a worker's start, which takes about as long.
	grace = 30 * time.Millisecond
	// tidyAfter is how long after the last rehearsal its memory is given back.
	tidyAfter = 2 * time.Second
)

var errPreempted = errors.New("a real render has come")

// Render renders an app.
type Render = func(context.Context, render.Request) (*render.Result, error)

// Gate keeps rehearsals out of the way of real work, and of each other. It is safe for concurrent use.
type Gate struct {
	render       Render
	places, turn *semaphore.Weighted

	mu sync.Mutex
	// renders counts the real renders under way. calm lasts while there is none, and busy while there is any.
	renders          int
	calm, busy       context.Context
	endCalm, endBusy context.CancelFunc
	tidy             *time.Timer
}

// NewGate returns a gate in front of the workers.
func NewGate(render Render) *Gate {
	g := &Gate{render: render, places: semaphore.NewWeighted(limit.DryRunQueue + 1), turn: semaphore.NewWeighted(1)}
	g.calm, g.endCalm = context.WithCancel(context.Background())
	return g
}

// Enter waits until no other rehearsal is under way.
func (g *Gate) Enter(ctx context.Context) (leave func(), err error) {
	busy := apistatus.Errorf(http.StatusTooManyRequests, "the agent is busy with other dry runs; try again")
	if !g.places.TryAcquire(1) {
		return nil, busy
	} else if g.turn.Acquire(ctx, 1) != nil {
		g.places.Release(1)
		return nil, busy
	}
	if g.tidy != nil {
		g.tidy.Stop()
	}
	return func() {
		// An idle agent would not collect for minutes.
		g.tidy = time.AfterFunc(tidyAfter, debug.FreeOSMemory)
		g.turn.Release(1)
		g.places.Release(1)
	}, nil
}

// Real is the Render for real work.
func (g *Gate) Real(ctx context.Context, request render.Request) (*render.Result, error) {
	g.count(1)
	defer g.count(-1)
	return g.render(ctx, request)
}

func (g *Gate) count(more int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.renders += more; g.renders == 0 {
		g.calm, g.endCalm = context.WithCancel(context.Background())
		g.endBusy()
	} else if g.renders == more {
		g.busy, g.endBusy = context.WithCancel(context.Background())
		g.endCalm()
	}
}

// Yielding is the Render for rehearsals. It begins only while there is no real one, and begins again if one has come.
func (g *Gate) Yielding(ctx context.Context, request render.Request) (*render.Result, error) {
	for ctx.Err() == nil {
		g.mu.Lock()
		calm, busy := g.calm, g.busy
		g.mu.Unlock()
		if calm.Err() != nil {
			select {
			case <-ctx.Done():
			case <-busy.Done():
			}
			continue
		}
		attempt, end := context.WithCancelCause(ctx)
		stop := context.AfterFunc(calm, func() { time.AfterFunc(grace, func() { end(errPreempted) }) })
		result, err := g.render(attempt, request)
		stop()
		if end(nil); err == nil || !errors.Is(context.Cause(attempt), errPreempted) {
			return result, err
		}
	}
	return nil, context.Cause(ctx)
}
