package tunnel

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/pkg/api/agentv1"
)

var errSessionClosed = errors.New("the other side closed the session")

type signalStream interface {
	Send(*agentv1.TunnelSignal) error
	Recv() (*agentv1.TunnelSignal, error)
}

// signals is either end of a session's stream.
type signals struct {
	stream    signalStream
	heartbeat time.Duration
	// outgoing carries the IDs of tunnels to ask for, and onOpen gets those that the other side asks for.
	outgoing <-chan uint64
	onOpen   func(id uint64)
}

func heartbeatOrDefault(heartbeat time.Duration) time.Duration {
	if heartbeat <= 0 {
		return event.HeartbeatInterval
	}
	return heartbeat
}

// run returns why the session ended. The caller then ends the stream, which releases both loops.
func (s signals) run(ctx context.Context) error {
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)

	timeout := event.MissedHeartbeats * s.heartbeat
	watchdog := time.AfterFunc(timeout, func() { end(fmt.Errorf("%w for %s", ErrNoAnswer, timeout)) })
	defer watchdog.Stop()
	beat := time.NewTicker(s.heartbeat)
	defer beat.Stop()

	go s.send(ctx, beat.C)
	go func() {
		interval := s.heartbeat
		for {
			signal, err := s.stream.Recv()
			if errors.Is(err, io.EOF) {
				err = errSessionClosed
			}
			if err != nil {
				end(err)
				return
			}
			watchdog.Reset(timeout)
			// The two sides may be set differently, so each beats as often as the stricter one needs.
			asked := max(time.Duration(signal.GetHeartbeatMillis())*time.Millisecond, event.FastestHeartbeat)
			if signal.GetHeartbeatMillis() != 0 && asked < interval {
				interval = asked
				beat.Reset(interval)
			}
			if id := signal.GetOpen(); id != 0 && s.onOpen != nil {
				s.onOpen(id)
			}
		}
	}()

	<-ctx.Done()
	return context.Cause(ctx)
}

// send stops at a failure without reporting it, since Recv then returns the stream's real status.
func (s signals) send(ctx context.Context, beat <-chan time.Time) {
	heartbeat := &agentv1.TunnelSignal{HeartbeatMillis: uint32(s.heartbeat.Milliseconds())}
	for next := heartbeat; s.stream.Send(next) == nil; {
		select {
		case <-beat:
			next = heartbeat
		case id := <-s.outgoing:
			next = &agentv1.TunnelSignal{Open: id}
		case <-ctx.Done():
			return
		}
	}
}
