package frontdoor

import (
	"context"
	"errors"
	"math"
	"net"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/procfs"
	"golang.org/x/time/rate"

	"github.com/hubward/hubward/internal/limit"
)

const turnsPerProcessor = 4

var (
	errFull = errors.New("the principal is near its limit of open files")
	errBusy = errors.New("too many agents are connecting at once")
)

// admission keeps a crowd of agents from taking what the principal needs for its Lease, its repos and people:
// all the open files, or all the processors.
type admission struct {
	// connections is how many the door may hold in all, and places how many of those are left for agents.
	connections int
	places      atomic.Int64
	// turns has an entry for each agent whose keys are being worked out.
	turns chan struct{}

	warnFull func()
	refused  *prometheus.CounterVec
}

func newAdmission(config Config) *admission {
	files := config.OpenFiles
	if files == 0 {
		files = openFileLimit()
	}
	reserved := min(files/8, limit.ReservedFiles)
	a := &admission{connections: files - reserved, turns: make(chan struct{}, turnsPerProcessor*runtime.GOMAXPROCS(0))}
	a.places.Store(int64(files - 2*reserved))

	seldom := &rate.Sometimes{Interval: time.Minute}
	a.warnFull = func() {
		seldom.Do(func() {
			config.Log.Errorf("Refusing agents: each takes two of the %d files that this process may open. Raise the limit, or add a replica", files)
		})
	}
	a.refused = promauto.With(config.Metrics).NewCounterVec(prometheus.CounterOpts{
		Name: "hubward_agent_connections_refused_total",
		Help: "Agents' connections that were turned away: for want of open files (full), or since too many came at once (busy).",
	}, []string{"reason"})
	a.refused.WithLabelValues("full")
	a.refused.WithLabelValues("busy")
	return a
}

// openFileLimit gives no limit on a system that has no /proc to tell it.
func openFileLimit() int {
	if self, err := procfs.Self(); err == nil {
		if limits, err := self.Limits(); err == nil {
			return int(min(limits.OpenFiles, math.MaxInt32))
		}
	}
	return math.MaxInt32
}

// visitor is a connection, with what it holds of the admission's.
type visitor struct {
	net.Conn
	admission         *admission
	hasPlace, hasTurn atomic.Bool
}

// admitAsAgent takes a place, and waits for a turn. It gives up early enough for those that get one to finish.
func (v *visitor) admitAsAgent(ctx context.Context) error {
	a := v.admission
	left := a.places.Add(-1)
	if v.hasPlace.Store(true); left < 0 {
		a.refused.WithLabelValues("full").Inc()
		a.warnFull()
		return errFull
	}
	select {
	case a.turns <- struct{}{}:
		v.hasTurn.Store(true)
		// Work that is already waiting goes first, so agents are let in no faster than they can be served.
		runtime.Gosched()
		return nil
	case <-time.After(limit.HandshakeTime / 2):
		a.refused.WithLabelValues("busy").Inc()
		return errBusy
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Write ends the turn, so that none is held while waiting for the far end.
func (v *visitor) Write(data []byte) (int, error) {
	v.endTurn()
	return v.Conn.Write(data)
}

func (v *visitor) Close() error {
	v.endTurn()
	if v.hasPlace.CompareAndSwap(true, false) {
		v.admission.places.Add(1)
	}
	return v.Conn.Close()
}

func (v *visitor) endTurn() {
	if v.hasTurn.CompareAndSwap(true, false) {
		<-v.admission.turns
	}
}
