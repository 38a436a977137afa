// Package wake tells a loop that there is something to look at. It carries no payloads, so a burst
// collapses into one wake-up, nothing is dropped, and the one who wakes never waits.
package wake

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"
)

// Signal wakes one reader.
type Signal chan struct{}

// NewSignal returns a signal that has not been raised.
func NewSignal() Signal { return make(Signal, 1) }

// Raise makes the reader's next, or current, receive succeed.
func (s Signal) Raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// Keys is a Signal that also gathers the names of what changed. Unlike a work queue it can be waited for in a
// select, and hands over a whole burst at once.
type Keys struct {
	Signal

	mu    sync.Mutex
	names map[string]struct{}
}

// NewKeys returns an empty set.
func NewKeys() *Keys { return &Keys{Signal: NewSignal(), names: map[string]struct{}{}} }

// Add notes names and raises the signal, also when there are none.
func (k *Keys) Add(names ...string) {
	k.mu.Lock()
	for _, name := range names {
		k.names[name] = struct{}{}
	}
	k.mu.Unlock()
	k.Raise()
}

// Drain returns the names added since the last call, sorted.
func (k *Keys) Drain() []string {
	k.mu.Lock()
	defer k.mu.Unlock()
	names := slices.Sorted(maps.Keys(k.names))
	clear(k.names)
	return names
}

// Topic passes the names of what changed to any number of readers. The zero value is ready to use.
type Topic struct {
	mu      sync.Mutex
	readers map[*Keys]struct{}
}

// Subscribe adds later changes to keys, until ctx ends.
func (t *Topic) Subscribe(ctx context.Context, keys *Keys) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.readers == nil {
		t.readers = map[*Keys]struct{}{}
	}
	t.readers[keys] = struct{}{}
	context.AfterFunc(ctx, func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		delete(t.readers, keys)
	})
}

// Publish wakes every reader.
func (t *Topic) Publish(names ...string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for keys := range t.readers {
		keys.Add(names...)
	}
}

// Pause waits, so that changes gather between two rounds of a loop. It reports false if ctx ended first.
func Pause(ctx context.Context, duration time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(duration):
		return true
	}
}

// Retrying calls round for each wake-up until ctx ends. A round that fails is reported, and is also run again after retry.
func Retrying(ctx context.Context, changed <-chan struct{}, retry time.Duration, round func(context.Context) error, failed func(error)) {
	var due <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case <-changed:
		case <-due:
		}
		due = nil
		if err := round(ctx); err != nil && ctx.Err() == nil {
			failed(err)
			due = time.After(retry)
		}
	}
}
