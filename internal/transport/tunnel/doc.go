// Package tunnel gives a principal connections to agents, which accept none.
//
// An agent keeps one session open with Serve. For each Server.Dial the principal asks on that session, and
// the agent opens a gRPC stream, which both ends use as a net.Conn. A stream has its own flow control, so a
// stalled tunnel holds up no other. Tunnels end with their session.
package tunnel

import "errors"

var (
	// ErrOffline means that the cluster's agent has no session with this principal.
	ErrOffline = errors.New("its agent is not connected")
	// ErrNoAnswer means that the other side is connected but silent.
	ErrNoAnswer = errors.New("no answer")
	// ErrBusy means that the cluster has as many tunnels as it may.
	ErrBusy = errors.New("too many requests are open")
	// ErrBroken is what reads and writes return once a tunnel has ended without either side closing it.
	ErrBroken = errors.New("the tunnel broke")
)
