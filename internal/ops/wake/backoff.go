package wake

import (
	"math"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// spread is how many times longer than the shortest the longest delay of a step is.
const spread = 10

// Backoff spaces out retries. Each delay is drawn from between a ceiling and a tenth of it, also once the ceiling
// has stopped doubling, so that those who failed together do not come back together.
type Backoff struct{ initial, current wait.Backoff }

// NewBackoff returns a backoff whose ceiling doubles from first to last.
func NewBackoff(first, last time.Duration) *Backoff {
	// The library adds its jitter after capping, so it is given the floors.
	floors := wait.Backoff{Duration: min(first, last) / spread, Cap: last / spread, Factor: 2, Jitter: spread - 1, Steps: math.MaxInt}
	return &Backoff{initial: floors, current: floors}
}

// Next returns how long to wait after one more failure.
func (b *Backoff) Next() time.Duration { return b.current.Step() }

// Reset forgets the failures so far.
func (b *Backoff) Reset() { b.current = b.initial }
