package frontdoor

import (
	"io"
	"net"
	"time"

	"github.com/hubward/hubward/internal/limit"
)

// anonymousConn is a connection that can only join, or be told why not. Anybody can open one, so it does not
// get the message sizes and patience that the agents' server has for agents.
type anonymousConn struct {
	net.Conn
	allowance io.Reader
	deadline  *time.Timer
}

func newAnonymousConn(conn net.Conn) *anonymousConn {
	return &anonymousConn{conn, io.LimitReader(conn, limit.StrangerBytes), time.AfterFunc(limit.StrangerTime, func() { _ = conn.Close() })}
}

func (c *anonymousConn) Read(into []byte) (int, error) { return c.allowance.Read(into) }

func (c *anonymousConn) Close() error {
	c.deadline.Stop()
	return c.Conn.Close()
}
