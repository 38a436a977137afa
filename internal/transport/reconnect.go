package transport

import (
	"context"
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

// Reconnect calls connect, which lasts as long as its connection, until ctx ends. However one connection ends,
// the next follows after a random delay.
func Reconnect(ctx context.Context, log logrus.FieldLogger, connect func(context.Context) error) {
	var (
		backoff    = wake.NewBackoff(firstCeiling, lastCeiling)
		lastLogged string
		loggedAt   time.Time
	)
	for again := true; again; again = wake.Pause(ctx, backoff.Next()) {
		started := time.Now()
		err := connect(ctx)
		if ctx.Err() != nil {
			return
		}
		if time.Since(started) >= stableAfter {
			backoff.Reset()
		}
		if err != nil && (err.Error() != lastLogged || time.Since(loggedAt) > repeatAfter) {
			log.WithError(err).Warn("Not connected; trying again")
			lastLogged, loggedAt = err.Error(), time.Now()
		}
	}
}
