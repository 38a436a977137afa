package reconcile

import (
	"math/rand/v2"
	"time"
)

const (
	firstRetry = 200 * time.Millisecond
	lastRetry  = 30 * time.Second
)

// backoff spaces out the attempts at one thing. The zero value allows an attempt now.
type backoff struct {
	failures int
	next     time.Time
}

func (b *backoff) fail() {
	delay := min(firstRetry<<min(b.failures, 16), lastRetry)
	b.failures++
	b.next = time.Now().Add(delay - rand.N(delay/4))
}

func (b *backoff) due() bool { return !time.Now().Before(b.next) }

// hurry allows the next attempt now, because its chances have changed.
func (b *backoff) hurry() { b.next = time.Time{} }

// alarm is the earliest of several moments at which a loop must look again.
type alarm struct{ at time.Time }

func (a *alarm) set(at time.Time) {
	if a.at.IsZero() || at.Before(a.at) {
		a.at = at
	}
}

// take returns a channel that fires at that moment, or never, and clears the alarm.
func (a *alarm) take() <-chan time.Time {
	if a.at.IsZero() {
		return nil
	}
	defer func() { a.at = time.Time{} }()
	return time.After(time.Until(a.at))
}
