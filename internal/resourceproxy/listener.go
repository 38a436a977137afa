package resourceproxy

import (
	"net"
	"sync"
)

// tunnelListener gives an HTTP server the tunnels that the agent opened.
type tunnelListener struct {
	tunnels   chan net.Conn
	closed    chan struct{}
	closeOnce sync.Once
}

func newTunnelListener() *tunnelListener {
	return &tunnelListener{tunnels: make(chan net.Conn), closed: make(chan struct{})}
}

func (l *tunnelListener) offer(tunnel net.Conn) {
	select {
	case l.tunnels <- tunnel:
	case <-l.closed:
		_ = tunnel.Close()
	}
}

func (l *tunnelListener) Accept() (net.Conn, error) {
	select {
	case tunnel := <-l.tunnels:
		return tunnel, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *tunnelListener) Close() error {
	l.closeOnce.Do(func() { close(l.closed) })
	return nil
}

func (*tunnelListener) Addr() net.Addr { return &net.UnixAddr{Net: "tunnel", Name: "principal"} }
