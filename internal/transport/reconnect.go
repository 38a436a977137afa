package transport

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/sirupsen/logrus"

	"github.com/hubward/hubward/internal/ops/wake"
)

const (
	firstCeiling = 500 * time.Millisecond
	// lastCeiling brings every agent back within seconds of a principal, however long that was away.
	lastCeiling = 6 * time.Second
	// stableAfter keeps a peer that accepts and hangs up from resetting the backoff.
	stableAfter = 10 * time.Second
	// repeatAfter is how long the same failure is kept out of the log.
	repeatAfter = time.Minute
)

// Reconnect runs session until ctx ends. However a session ends, the next follows after a random delay.
func Reconnect(ctx context.Context, log logrus.FieldLogger, session func(context.Context) error) {
	var (
		delays     backoff
		lastLogged string
		loggedAt   time.Time
	)
	for {
		started := time.Now()
		err := session(ctx)
		if ctx.Err() != nil {
			return
		}
		if err != nil && (err.Error() != lastLogged || time.Since(loggedAt) > repeatAfter) {
			log.WithError(err).Warn("Not connected; trying again")
			lastLogged, loggedAt = err.Error(), time.Now()
		}
		if !wake.Pause(ctx, delays.next(time.Since(started))) {
			return
		}
	}
}

type backoff struct{ ceiling time.Duration }

// next draws the delay after capping, so that the cap cannot erase the jitter.
func (b *backoff) next(lasted time.Duration) time.Duration {
	if b.ceiling == 0 || lasted >= stableAfter {
		b.ceiling = firstCeiling
	} else {
		b.ceiling = min(2*b.ceiling, lastCeiling)
	}
	floor := b.ceiling / 10
	return floor + rand.N(b.ceiling-floor)
}
