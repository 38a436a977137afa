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

const handshakesPerProcessor = 4

var (
	errFull = errors.New("the principal is near its limit of open files")
	errBusy = errors.New("too many agents are connecting at once")
)

// admission keeps a crowd of agents from taking what the principal needs for its Lease, its repos and people:
// all the open files, or all the processors.
type admission struct {
	// connections is how many the door may hold in all, and agentSlots how many of those are left for agents.
	connections int
	agentSlots  atomic.Int64
	// handshakes has an entry for each agent whose keys are being worked out.
	handshakes chan struct{}

	warnFull func()
	refused  *prometheus.CounterVec
}

func newAdmission(config Config) *admission {
	files := config.OpenFiles
	if files == 0 {
		files = openFileLimit()
	}
	reserved := min(files/8, limit.ReservedFiles)
	a := &admission{connections: files - reserved, handshakes: make(chan struct{}, handshakesPerProcessor*runtime.GOMAXPROCS(0))}
	a.agentSlots.Store(int64(files - 2*reserved))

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

// admittedConn is a connection, with what it holds of the admission's.
type admittedConn struct {
	net.Conn
	admission            *admission
	hasSlot, handshaking atomic.Bool
}

// admitAsAgent takes a slot, and waits for a turn. It gives up early enough for those that get one to finish.
func (c *admittedConn) admitAsAgent(ctx context.Context) error {
	a := c.admission
	left := a.agentSlots.Add(-1)
	if c.hasSlot.Store(true); left < 0 {
		a.refused.WithLabelValues("full").Inc()
		a.warnFull()
		return errFull
	}
	select {
	case a.handshakes <- struct{}{}:
		c.handshaking.Store(true)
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
func (c *admittedConn) Write(data []byte) (int, error) {
	c.endHandshake()
	return c.Conn.Write(data)
}

func (c *admittedConn) Close() error {
	c.endHandshake()
	if c.hasSlot.CompareAndSwap(true, false) {
		c.admission.agentSlots.Add(1)
	}
	return c.Conn.Close()
}

func (c *admittedConn) endHandshake() {
	if c.handshaking.CompareAndSwap(true, false) {
		<-c.admission.handshakes
	}
}
