package tunnel

import (
	"sync"
	"time"
)

// deadline is a movable time limit that blocked calls can select on. The zero value has no limit.
type deadline struct {
	mu      sync.Mutex
	timer   *time.Timer
	moves   uint64
	passed  bool
	channel chan struct{}
}

// expired returns a channel that closes when the deadline passes, wherever it is moved meanwhile.
func (d *deadline) expired() <-chan struct{} {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.channel == nil {
		d.channel = make(chan struct{})
	}
	return d.channel
}

// set moves the deadline. If it is reached, onExpiry (which may be nil) runs after the channel has closed.
func (d *deadline) set(at time.Time, onExpiry func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.moves++
	if d.timer != nil {
		d.timer.Stop()
		d.timer = nil
	}
	if d.passed || d.channel == nil {
		d.passed, d.channel = false, make(chan struct{})
	}
	if at.IsZero() {
		return
	}

	expire := func() {
		d.passed = true
		close(d.channel)
		if onExpiry != nil {
			onExpiry()
		}
	}
	wait, move := time.Until(at), d.moves
	if wait <= 0 {
		expire()
		return
	}
	d.timer = time.AfterFunc(wait, func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		if d.moves == move {
			expire()
		}
	})
}

func isClosed(channel <-chan struct{}) bool {
	select {
	case <-channel:
		return true
	default:
		return false
	}
}
