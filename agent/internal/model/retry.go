package model

import (
	"math"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// With their jitter, the delays double from at most 200 ms to at most 30 s.
var delays = wait.Backoff{Duration: 150 * time.Millisecond, Cap: 22500 * time.Millisecond, Factor: 2, Jitter: 1.0 / 3, Steps: math.MaxInt}

// Retry says when the next attempt at one thing is due. A queue's rate limiter cannot, as any watch may wake an app
// sooner and its other work must then go ahead. The zero value allows an attempt now.
type Retry struct {
	Failures int
	Next     time.Time
	backoff  wait.Backoff
}

// Fail puts the next attempt off.
func (r *Retry) Fail(now time.Time) {
	if r.Failures++; r.Failures == 1 {
		r.backoff = delays
	}
	r.Next = now.Add(r.backoff.Step())
}

// Due reports whether an attempt may be made.
func (r *Retry) Due(now time.Time) bool { return !now.Before(r.Next) }

// Hurry allows the next attempt now, because its chances have changed.
func (r *Retry) Hurry() { r.Next = time.Time{} }
