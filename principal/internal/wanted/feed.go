package wanted

import (
	"sync/atomic"

	"github.com/hubward/hubward/internal/ops/wake"
)

// Feed holds the state that this replica serves.
type Feed struct {
	// Changes fires for every new state, and names the clusters of the map whose targets it changes.
	Changes wake.Topic

	current atomic.Pointer[State]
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
	previous := f.current.Swap(state)
	var changed []string
	if state.Evaluated() {
		for name := range state.Result.Clusters {
			if !state.Targets(name, nil).Equal(previous.Targets(name, nil)) {
				changed = append(changed, name)
			}
		}
	}
	f.Changes.Publish(changed...)
}
