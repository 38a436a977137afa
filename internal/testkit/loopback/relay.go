package loopback

import (
	"net"
	"slices"
	"sync"
)

// Direction is a set of the ways that bytes flow through a Relay.
type Direction int

// The directions.
const (
	ToBackend Direction = 1 << iota
	ToClient
	BothWays = ToBackend | ToClient
)

const relayBufferBytes = 32 << 10

// Relay is a TCP load balancer that can be made to fail as networks do.
type Relay struct {
	listener net.Listener
	workers  sync.WaitGroup

	mu       sync.Mutex
	changed  *sync.Cond // stalled or links changed
	backends []string
	turn     int
	cut      bool
	stalled  Direction
	links    map[*link]bool
}

type link struct{ client, backend net.Conn }

// StartRelay hands connections to the backends in turn, passing over those that refuse.
func StartRelay(backends ...string) (*Relay, error) {
	listener, err := net.Listen("tcp4", net.JoinHostPort(Host, "0"))
	if err != nil {
		return nil, err
	}
	r := &Relay{listener: listener, backends: backends, links: map[*link]bool{}}
	r.changed = sync.NewCond(&r.mu)
	r.workers.Go(r.accept)
	return r, nil
}

// Address returns the host:port to dial.
func (r *Relay) Address() string { return r.listener.Addr().String() }

// Route changes where new connections go.
func (r *Relay) Route(backends ...string) { r.change(func() { r.backends, r.turn = backends, 0 }) }

// Cut closes every connection, and each new one until Restore.
func (r *Relay) Cut() {
	r.change(func() {
		r.cut = true
		for l := range r.links {
			r.drop(l)
		}
	})
}

// Stall stops forwarding in a direction until Restore, but keeps the sockets open.
func (r *Relay) Stall(direction Direction) { r.change(func() { r.stalled = direction }) }

// Restore ends a cut or a stall.
func (r *Relay) Restore() { r.change(func() { r.cut, r.stalled = false, 0 }) }

// Close ends the relay and its connections.
func (r *Relay) Close() {
	_ = r.listener.Close()
	r.Cut()
	r.workers.Wait()
}

func (r *Relay) change(edit func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	edit()
	r.changed.Broadcast()
}

func (r *Relay) drop(l *link) {
	delete(r.links, l)
	_ = l.client.Close()
	_ = l.backend.Close()
}

func (r *Relay) accept() {
	for {
		client, err := r.listener.Accept()
		if err != nil {
			return
		}
		r.workers.Go(func() { r.serve(client) })
	}
}

func (r *Relay) serve(client net.Conn) {
	l := &link{client: client, backend: r.dial()}
	if l.backend == nil {
		_ = client.Close()
		return
	}
	r.change(func() {
		r.links[l] = true
		if r.cut {
			r.drop(l)
		}
	})
	r.workers.Go(func() { r.forward(l, l.client, l.backend, ToClient) })
	r.forward(l, l.backend, l.client, ToBackend)
}

func (r *Relay) dial() net.Conn {
	var candidates []string
	r.change(func() {
		if !r.cut && len(r.backends) > 0 {
			first := r.turn % len(r.backends)
			candidates = slices.Concat(r.backends[first:], r.backends[:first])
			r.turn++
		}
	})
	for _, address := range candidates {
		if backend, err := net.Dial("tcp4", address); err == nil {
			return backend
		}
	}
	return nil
}

// forward copies one direction. A stall holds back the end of the stream too, as a dead network would.
func (r *Relay) forward(l *link, to, from net.Conn, direction Direction) {
	defer r.change(func() { r.drop(l) })
	buffer := make([]byte, relayBufferBytes)
	for {
		size, readErr := from.Read(buffer)
		r.awaitFlow(l, direction)
		if _, err := to.Write(buffer[:size]); err != nil || readErr != nil {
			return
		}
	}
}

func (r *Relay) awaitFlow(l *link, direction Direction) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for r.stalled&direction != 0 && r.links[l] {
		r.changed.Wait()
	}
}
