package state

import (
	"time"

	"github.com/hubward/hubward/internal/kube/health"
)

// Headway is how an app that is not healthy has got on.
type Headway struct {
	// Attempt stands for the content and the sync request that the rest is about.
	Attempt health.Milestone `json:"attempt"`
	// Since is when it last made progress.
	Since time.Time `json:"since"`
	// Seen has the milestones that it has reached, the latest last.
	Seen []health.Milestone `json:"seen,omitempty"`
	// Excused says that it waits on purpose, so that its time begins only when that ends.
	Excused bool `json:"excused,omitempty"`
}
