package frontdoor

import (
	"context"
	"net"
	"sync"
)

// queue is a listener for connections that the door has sorted.
type queue struct {
	address net.Addr
	conns   chan net.Conn
	closed  chan struct{}
	once    sync.Once
}

func newQueue(address net.Addr) *queue {
	return &queue{address: address, conns: make(chan net.Conn), closed: make(chan struct{})}
}

// offer hands a connection to the server, or closes it.
func (q *queue) offer(ctx context.Context, conn net.Conn) {
	select {
	case q.conns <- conn:
		return
	case <-q.closed:
	case <-ctx.Done():
	}
	_ = conn.Close()
}

func (q *queue) Accept() (net.Conn, error) {
	select {
	case conn := <-q.conns:
		return conn, nil
	case <-q.closed:
		return nil, net.ErrClosed
	}
}

func (q *queue) Close() error {
	q.once.Do(func() { close(q.closed) })
	return nil
}

func (q *queue) Addr() net.Addr { return q.address }
