package tunnel

import (
	"context"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/hubward/hubward/internal/limit"
)

// controlStream is the principal's end of an agent's session, on which it asks for tunnels.
type controlStream struct {
	life     context.Context
	end      context.CancelCauseFunc
	requests chan uint64

	mu      sync.Mutex
	pending map[uint64]*request
	open    int
}

// request is a Dial that waits for its tunnel. The hand-over is unbuffered, so a tunnel has exactly one
// owner however it races with the caller giving up.
type request struct {
	answer chan *conn
	gone   chan struct{}
}

func newControlStream(ctx context.Context) *controlStream {
	life, end := context.WithCancelCause(ctx)
	return &controlStream{life: life, end: end, requests: make(chan uint64), pending: map[uint64]*request{}}
}

func (s *controlStream) dial(ctx context.Context, id uint64, timeout time.Duration) (net.Conn, error) {
	waiting, err := s.expect(id)
	if err != nil {
		return nil, err
	}
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.pending, id)
		close(waiting.gone)
	}()
	timer := time.NewTimer(timeout)
	defer timer.Stop()

	for ask := s.requests; ; {
		select {
		case ask <- id:
			ask = nil
		case tunnel := <-waiting.answer:
			return tunnel, nil
		case <-timer.C:
			return nil, fmt.Errorf("%w from its agent within %s", ErrNoAnswer, timeout)
		case <-s.life.Done():
			return nil, ErrOffline
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (s *controlStream) expect(id uint64) (*request, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.open+len(s.pending) >= limit.TunnelsPerCluster {
		return nil, fmt.Errorf("%w: the limit is %d", ErrBusy, limit.TunnelsPerCluster)
	}
	s.pending[id] = &request{answer: make(chan *conn), gone: make(chan struct{})}
	return s.pending[id], nil
}

// claim takes a pending request, if there is one, and counts its tunnel as open until release.
func (s *controlStream) claim(id uint64) *request {
	s.mu.Lock()
	defer s.mu.Unlock()
	waiting := s.pending[id]
	if waiting != nil {
		delete(s.pending, id)
		s.open++
	}
	return waiting
}

func (s *controlStream) release() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.open--
}
