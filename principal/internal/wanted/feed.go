package wanted

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hubward/hubward/internal/ops/wake"
)

// clockCheck bounds how late a window is when the machine's clock is set.
const clockCheck = 10 * time.Second

// Feed holds the state that this replica serves.
type Feed struct {
	// Changes fires for every new state, and names the clusters of the map whose targets it changes.
	Changes wake.Topic

	current    atomic.Pointer[State]
	publishing sync.Mutex
}

// NewFeed returns a feed whose state has not been evaluated.
func NewFeed() *Feed {
	feed := new(Feed)
	feed.current.Store(new(State))
	return feed
}

// Current is never nil.
func (f *Feed) Current() *State { return f.current.Load() }

// Publish replaces the state. It is for one caller at a time.
func (f *Feed) Publish(state *State) {
	f.publishing.Lock()
	defer f.publishing.Unlock()
	f.publish(state)
}

// KeepTime publishes the state anew whenever a window starts or ends, until ctx ends.
func (f *Feed) KeepTime(ctx context.Context) {
	changes := wake.NewKeys()
	f.Changes.Subscribe(ctx, changes)
	for {
		var due <-chan time.Time
		if until := f.lookAgain(); !until.IsZero() {
			due = time.After(min(time.Until(until), clockCheck))
		}
		select {
		case <-ctx.Done():
			return
		case <-changes.Signal:
			changes.Drain()
		case <-due:
		}
	}
}

// lookAgain returns when the windows next change, or zero.
func (f *Feed) lookAgain() time.Time {
	f.publishing.Lock()
	defer f.publishing.Unlock()
	state := *f.Current()
	if state.LookAtWindows(time.Now(), nil); state.Windows != f.Current().Windows {
		f.publish(&state)
	}
	return state.Windows.Until()
}

func (f *Feed) publish(state *State) {
	state.LookAtWindows(time.Now(), f.Current().Windows)
	previous := f.current.Swap(state)
	var changed []string
	if state.Evaluated() {
		turned := !state.Windows.SameAs(previous.Windows)
		for name := range state.Result.Clusters {
			if turned || !state.Targets(name, nil).Equal(previous.Targets(name, nil)) {
				changed = append(changed, name)
			}
		}
	}
	f.Changes.Publish(changed...)
}
