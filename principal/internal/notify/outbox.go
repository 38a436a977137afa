package notify

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/ops/wake"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

const (
	firstRetry, lastRetry = 2 * time.Second, time.Minute
	// rejections is how often a message is tried that the receiver takes for malformed. It must not block those behind it.
	rejections = 3
	// deniedFactor keeps the repos that a token cannot write to from using up its quota.
	deniedFactor = 15
	// concurrentLanes is how many repos of one receiver are spoken to at once.
	concurrentLanes = 4
)

// message is one thing that a receiver is owed. It is stored, and never changes.
type message struct {
	ID     string           `json:"id"`
	At     time.Time        `json:"at"`
	Notice *v1alpha1.Notice `json:"notice,omitempty"`
	Post   *post            `json:"post,omitempty"`
}

// lane names the messages that go one after another: all of a chat's, or the statuses of one repo.
func (m *message) lane() string {
	if m.Post == nil {
		return ""
	}
	return m.Post.lane()
}

// outbox is what one receiver has yet to take. It does no I/O.
type outbox struct {
	Queue []*message `json:"queue,omitempty"`
	// Troubles are by lane, and last until it has taken a message. Misconfigured says why none could be sent.
	Troubles      map[string]string `json:"troubles,omitempty"`
	Misconfigured string            `json:"misconfigured,omitempty"`

	// lanes has those that are busy, or that wait to try again.
	lanes map[string]*lane
}

type lane struct {
	busy    bool
	backoff *wake.Backoff
	// retry is when backoff lets it try again, and asked when the receiver does.
	retry, asked time.Time
	rejected     int
}

// refusalError is an answer other than success.
type refusalError struct {
	error
	status     int
	retryAfter time.Duration
}

// add returns how many messages had to make room.
func (o *outbox) add(m *message) (dropped int) {
	if m.Post != nil {
		o.Queue = slices.DeleteFunc(o.Queue, func(other *message) bool { return other.Post.commitRef == m.Post.commitRef })
	}
	first, count := -1, 0
	for i, other := range o.Queue {
		if other.lane() != m.lane() {
			continue
		}
		if count++; first < 0 {
			first = i
		}
	}
	if count >= limit.NotificationQueue {
		o.Queue, dropped = slices.Delete(o.Queue, first, first+1), 1
	}
	o.Queue = append(o.Queue, m)
	return dropped
}

// expire returns how many messages have been tried for too long.
func (o *outbox) expire(now time.Time) (dropped int) {
	before := len(o.Queue)
	o.Queue = slices.DeleteFunc(o.Queue, func(m *message) bool { return now.Sub(m.At) > limit.NotificationRetryTime })
	return before - len(o.Queue)
}

// due returns the messages to send now, whose lanes are then busy, and when another may be due.
func (o *outbox) due(now time.Time) (due []*message, again time.Time) {
	busy, seen := 0, map[string]bool{}
	for _, l := range o.lanes {
		if l.busy {
			busy++
		}
	}
	for _, m := range o.Queue {
		name := m.lane()
		l := o.lanes[name]
		switch {
		case seen[name], l != nil && l.busy, busy >= concurrentLanes:
		case l != nil && (now.Before(l.retry) || now.Before(l.asked)):
			again = sooner(again, slices.MaxFunc([]time.Time{l.retry, l.asked}, time.Time.Compare))
		default:
			o.lane(name).busy = true
			due, busy = append(due, m), busy+1
		}
		seen[name] = true
	}
	return due, again
}

func (o *outbox) lane(name string) *lane {
	if o.lanes == nil {
		o.lanes = map[string]*lane{}
	}
	if o.lanes[name] == nil {
		o.lanes[name] = &lane{backoff: wake.NewBackoff(firstRetry, lastRetry)}
	}
	return o.lanes[name]
}

// settle takes what came of sending a message, and reports whether that was the last try at one that did not arrive.
func (o *outbox) settle(m *message, err error, now time.Time) (dropped bool) {
	name, at := m.lane(), slices.Index(o.Queue, m)
	if err == nil {
		delete(o.lanes, name)
		delete(o.Troubles, name)
		o.Queue = slices.DeleteFunc(o.Queue, func(other *message) bool { return other == m })
		return false
	}
	if o.Troubles == nil {
		o.Troubles = map[string]string{}
	}
	l := o.lane(name)
	l.busy, l.retry, o.Troubles[name] = false, now.Add(l.backoff.Next()), err.Error()
	refused, answered := errors.AsType[refusalError](err)
	if !answered {
		return false
	}
	if m.Post != nil && slices.Contains([]int{http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound}, refused.status) && refused.retryAfter == 0 {
		l.retry = now.Add(deniedFactor * l.retry.Sub(now))
	}
	l.asked = now.Add(min(refused.retryAfter, limit.RetryAfterTime))
	if slices.Contains([]int{http.StatusBadRequest, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity}, refused.status) {
		l.rejected++
	}
	switch {
	case at < 0:
	case l.rejected >= rejections:
		o.Queue, l.rejected = slices.Delete(o.Queue, at, at+1), 0
		return true
	case m.Post != nil && refused.status == http.StatusNotFound:
		// The commit may be gone, and the repo's others not.
		o.Queue = append(slices.Delete(o.Queue, at, at+1), m)
	}
	return false
}

// retryNow is for when something has changed that may mend a failure. It leaves what the receiver has asked for.
func (o *outbox) retryNow() {
	for _, l := range o.lanes {
		l.retry = time.Time{}
		l.backoff.Reset()
	}
}

// forgetIdle drops the troubles of the lanes that have nothing to send, and of which keep wants none.
func (o *outbox) forgetIdle(keep func(lane string) bool) {
	maps.DeleteFunc(o.Troubles, func(name, _ string) bool {
		return !keep(name) && !slices.ContainsFunc(o.Queue, func(m *message) bool { return m.lane() == name })
	})
}

// trouble says in one line why the receiver is not getting its messages, if it is not.
func (o *outbox) trouble() string {
	if o.Misconfigured != "" || len(o.Troubles) == 0 {
		return o.Misconfigured
	}
	name := slices.Min(slices.Collect(maps.Keys(o.Troubles)))
	switch {
	case name == "":
		return o.Troubles[name]
	case len(o.Troubles) > 1:
		return fmt.Sprintf("%s, and %d more repos: %s", name, len(o.Troubles)-1, o.Troubles[name])
	}
	return name + ": " + o.Troubles[name]
}
