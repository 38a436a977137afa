package inputs

import (
	"context"

	"github.com/hubward/hubward/internal/source/repoaccess"
)

// Locate returns a repo as the project of ctx reads it, or the control repo if url is empty.
func (l *Live) Locate(ctx context.Context, url string) (repoaccess.Location, error) {
	return l.clients.locateCached(ctx, url)
}

// HasPolled reports whether this Run has tried the control repo. Until then Err has nothing to go by.
func (l *Live) HasPolled() bool {
	running := l.current()
	if running == nil {
		return false
	}
	state := running.control.latest()
	return state.refs != nil || state.control != nil || state.err != nil
}
