// Package transport has what all connections between the two sides share. The packages beneath it are those connections.
package transport

import (
	"context"
	"net"
	"sync"
)

// Listener gives a server connections that were accepted, or dialled, by someone else.
type Listener struct {
	address net.Addr
	conns   chan net.Conn
	closed  chan struct{}
	once    sync.Once
}

// NewListener returns a listener that gives address as its own.
func NewListener(address net.Addr) *Listener {
	return &Listener{address: address, conns: make(chan net.Conn), closed: make(chan struct{})}
}

// Offer hands a connection to the server, or closes it.
func (l *Listener) Offer(ctx context.Context, conn net.Conn) {
	select {
	case l.conns <- conn:
		return
	case <-l.closed:
	case <-ctx.Done():
	}
	_ = conn.Close()
}

func (l *Listener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.conns:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *Listener) Close() error {
	l.once.Do(func() { close(l.closed) })
	return nil
}

func (l *Listener) Addr() net.Addr { return l.address }
