package event

import (
	"fmt"
	"time"
)

const (
	// Protocol is the version that this build speaks. Adding a field or an event type does not raise it,
	// since both sides skip what they do not know.
	Protocol = 1
	// oldestProtocol is the oldest version that a principal still serves.
	oldestProtocol = 1

	// HeartbeatInterval is how often each side speaks on an idle stream. Heartbeats are events rather than
	// HTTP/2 pings because meshes and load balancers do not count pings as activity.
	HeartbeatInterval = 10 * time.Second
	// FastestHeartbeat is the shortest interval that the other side can ask for.
	FastestHeartbeat = 20 * time.Millisecond
	// SlowestHeartbeat is the longest.
	SlowestHeartbeat = 5 * time.Minute
	// MissedHeartbeats is how many intervals of silence end a session.
	MissedHeartbeats = 3

	// ChunkBytes is the most of a blob that one event carries, so that heartbeats get through a slow link.
	ChunkBytes = 64 << 10
)

// CheckProtocol says what to do about an agent whose protocol this build cannot serve.
func CheckProtocol(agent int) error {
	switch {
	case agent > Protocol:
		return fmt.Errorf("the agent speaks protocol %d and this principal speaks up to %d: upgrade the principal first", agent, Protocol)
	case agent < oldestProtocol:
		return fmt.Errorf("the agent speaks protocol %d and this principal needs %d or later: upgrade the agent", agent, oldestProtocol)
	}
	return nil
}
