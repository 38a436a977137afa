package event

import (
	"fmt"
	"time"
)

const (
	// Protocol is the level that this build understands. There is one protocol, which only grows: a release that adds
	// anything which an agent must not overlook raises the level.
	Protocol = 2
	// PreviousProtocol is the level of the release before this one. An older agent is sent only its own upgrade.
	PreviousProtocol = 1
	// ManualRemovalProtocol is the first level at which an agent asks before it removes a manual app.
	ManualRemovalProtocol = 2
	// RegenerateProtocol is the first level at which a sync can ask for new generated values.
	RegenerateProtocol = 2
	// DoubtProtocol is the first level at which an agent heeds a snapshot's doubts and Uncounted, and reports what it has seen.
	DoubtProtocol = 2
	// HealthProtocol is the first level at which an agent judges by a snapshot's health rules.
	HealthProtocol = 2
	// OrderProtocol is the first level at which an agent obeys suspensions and pins, and keeps a history.
	OrderProtocol = 2
	// ChecksProtocol is the first level at which an agent answers the checks of a wave.
	ChecksProtocol = 2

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

// CheckProtocol refuses an agent that is newer than this build, whose reports it might misread.
func CheckProtocol(agent int) error {
	if agent > Protocol {
		return fmt.Errorf("the agent speaks protocol %d and this principal speaks up to %d: upgrade the principal first", agent, Protocol)
	}
	return nil
}
