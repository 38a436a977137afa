package frontdoor

import (
	"io"
	"net"
	"time"

	"github.com/hubward/hubward/internal/limit"
)

// stranger is a connection that can only join, or be told why not. Anybody can open one, so it does not
// get the message sizes and patience that the agents' server has for agents.
type stranger struct {
	net.Conn
	allowance io.Reader
	deadline  *time.Timer
}

func newStranger(conn net.Conn) *stranger {
	return &stranger{conn, io.LimitReader(conn, limit.StrangerBytes), time.AfterFunc(limit.StrangerTime, func() { _ = conn.Close() })}
}

func (s *stranger) Read(into []byte) (int, error) { return s.allowance.Read(into) }

func (s *stranger) Close() error {
	s.deadline.Stop()
	return s.Conn.Close()
}
