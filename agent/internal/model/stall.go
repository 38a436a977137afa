package model

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/internal/kube/health"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

const (
	// formerMilestones is how many are remembered beyond the present ones, to tell going round in circles from progress.
	formerMilestones = 256
	// keepAfter is how long progress stays unstored, so that a change which is soon healthy costs no write.
	keepAfter = 15 * time.Second
	// dependencyRecheck is how often an app looks at the progress of one that it waits for, which sends it no news of that.
	dependencyRecheck = 30 * time.Second
)

// Stall times an app that waits or is not healthy.
type Stall struct {
	// headway is nil while there is nothing to time. The app's record follows it from keepAt on.
	headway *state.Headway
	keepAt  time.Time
	// timeout is zero for none.
	timeout time.Duration
	// judged says that this process has seen how the app stands.
	judged, stalled bool
}

// standing is how far an app that is not settled has got.
type standing struct {
	// attempt stands for the content and the sync request, each of which starts afresh.
	attempt    health.Milestone
	milestones []health.Milestone
	// since is when the app that it waits for last made progress.
	since time.Time
	// excused says that it waits for a person, a hook or something paused, and unread that the watches have yet to say.
	excused, unread bool
	// patience is how long what it waits for may take by its own account.
	patience time.Duration
	// awaited is the first object that neither is healthy nor waits on purpose.
	awaited *state.Entry
}

// advance returns the headway after one more look. Before may be nil, and is returned if nothing has changed.
func advance(before *state.Headway, at standing, now time.Time) *state.Headway {
	next := &state.Headway{Attempt: at.attempt, Since: now, Seen: at.milestones, Excused: at.excused}
	if before == nil || before.Attempt != at.attempt {
		return next
	}
	former := sets.New(before.Seen...)
	if before.Excused == at.excused && former.HasAll(at.milestones...) {
		if at.excused || !at.since.After(before.Since) {
			return before
		}
		next.Since = at.since
	}
	seen := slices.DeleteFunc(slices.Clone(before.Seen), sets.New(at.milestones...).Has)
	next.Seen = slices.Concat(seen[max(0, len(seen)-formerMilestones):], at.milestones)
	return next
}

// timeStall fails an app that has made no progress for too long. It returns when to look again, or zero.
func (a *App) timeStall(now time.Time) (again time.Time) {
	s := &a.Stall
	if a.overdue = ""; a.Progress != nil {
		a.Progress.overdue = ""
	}
	unapplied := a.IsConverging() || a.FailedEarly
	if a.Removed || !unapplied && (a.Applied == nil || a.Verdict.Health == v1alpha1.HealthHealthy) {
		if *s = (Stall{judged: true}); a.Headway != nil {
			a.Headway, a.Unsaved = nil, true
		}
		return time.Time{}
	}
	if a.awaitedApp() != "" {
		again = now.Add(dependencyRecheck)
	}
	at := a.standing()
	if at.unread && !s.judged && s.headway != nil {
		// What the agent has not read since it started is neither progress nor the lack of it.
		return again
	}
	s.headway, s.timeout, s.judged = advance(s.headway, at, now), max(limit.ProgressTime, at.patience), true
	if own := a.Policy.ProgressTimeout; own != nil {
		s.timeout = own.Duration
	}
	again = earliest(again, a.keepHeadway(now))
	switch deadline := s.headway.Since.Add(s.timeout + a.frozenFor(s.headway.Since, now)); {
	case s.timeout == 0 || s.headway.Excused:
		s.stalled = false
	case now.Before(deadline) && a.Frozen:
		s.stalled = false
	case now.Before(deadline):
		s.stalled, again = false, earliest(again, deadline)
	default:
		if !s.stalled {
			a.Log().Warn("The app has made " + s.verdict())
		}
		s.stalled = true
		a.showStall(at.awaited)
	}
	return again
}

func (s *Stall) verdict() string {
	text := s.timeout.String()
	if strings.HasSuffix(text, "m0s") {
		text = strings.Replace(strings.TrimSuffix(text, "0s"), "h0m", "h", 1)
	}
	return "no progress for " + text
}

// showStall puts the failure with the content that it is about, so that new content starts without it.
func (a *App) showStall(awaited *state.Entry) {
	switch why := a.Stall.verdict(); {
	case a.FailedEarly:
		a.overdue = why
	case a.IsConverging():
		a.Progress.overdue = why
	case a.Verdict.Health != v1alpha1.HealthDegraded && awaited != nil:
		message := why + ": " + awaited.String() + ": " + a.HealthOf(awaited.Ref, a.cluster.Look(awaited)).Message
		a.Verdict = health.Verdict{Health: v1alpha1.HealthDegraded, Message: message}
	}
}

// Stuck says why the app's wait counts as a failure, or is "". The app goes on by itself if the wait ends.
func (a *App) Stuck() string {
	switch p := a.Progress; {
	case a.FailedEarly && a.overdue != "":
		return a.overdue + ": " + cmp.Or(a.cluster.AwaitedDependency(a.Policy), "trying again") + "; so far it does not render: " + a.RenderFailure
	case !a.IsConverging() || a.IsBehind() || a.RenderFailure != "" || a.Proposal != nil || p.Failure != "":
		return ""
	case p.HookFails:
		return p.Waiting
	case p.overdue != "":
		return p.overdue + ": " + cmp.Or(p.Waiting, "it is still being applied")
	}
	return ""
}

func (a *App) standing() (at standing) {
	if at.attempt = health.MilestoneOf(a.Want, a.SyncToken); !a.FailedEarly {
		at = a.standingOfObjects()
		at.attempt = health.MilestoneOf(a.Latest().Inputs(), a.SyncToken)
	}
	if name := a.awaitedApp(); name != "" {
		at.milestones = append(at.milestones, health.MilestoneOf("awaits", name))
		a.inherit(a.lastAwaited(), &at)
	}
	return at
}

// standingOfObjects looks at what is applied, or at as much of a pending release as is.
func (a *App) standingOfObjects() (at standing) {
	var entries []*state.Entry
	if a.IsConverging() {
		for i, done := range a.Progress.Done {
			if entry := a.Inventory[a.Pending.Objects[i].Key()]; done && entry != nil {
				entries = append(entries, entry)
			}
		}
	} else {
		entries = slices.DeleteFunc(a.Inventory.Sorted(), func(entry *state.Entry) bool { return entry.Manifest == nil })
	}
	healthy, paused := 0, false
	for _, entry := range entries {
		seen := a.cluster.Look(entry)
		switch verdict := seen.Judgement(); {
		case verdict.Health == v1alpha1.HealthHealthy:
			healthy++
		case verdict.Paused:
			paused = true
		default:
			at.awaited, at.unread = cmp.Or(at.awaited, entry), at.unread || seen.IsPending()
			if seen.Advance != nil {
				at.milestones, at.patience = append(at.milestones, seen.Advance.Milestones...), max(at.patience, seen.Advance.Patience)
			}
		}
	}
	at.milestones = append(at.milestones, health.MilestoneOf(a.IsConverging(), len(entries), healthy))
	at.excused = paused && at.awaited == nil
	if a.IsConverging() {
		at.excused, at.unread = at.excused || a.Progress.Excused, at.unread || a.Progress.Unread
	}
	return at
}

// awaitedApp returns the first dependency that holds the app up, or "".
func (a *App) awaitedApp() string {
	switch {
	case a.FailedEarly:
		return a.cluster.firstUnready(a.Policy)
	case a.IsConverging() && !a.Progress.Started:
		return a.cluster.firstUnready(a.Pending.Policy)
	}
	return ""
}

// lastAwaited returns the app at the end of the chain that this one waits for. It is nil if that is missing, or the chain a ring.
func (a *App) lastAwaited() *App {
	last := a
	for passed := sets.New[*App](); last != nil && last.awaitedApp() != ""; last = a.cluster.Apps[last.awaitedApp()] {
		if passed.Has(last) {
			return nil
		}
		passed.Insert(last)
	}
	return last
}

// inherit counts another app's progress, and its reasons to wait, as those of an app that waits for it.
func (a *App) inherit(other *App, at *standing) {
	if other == nil || other.Removed || other.RenderFailure != "" {
		return
	}
	theirs := &other.Stall
	switch {
	case other.Frozen, other.Proposal != nil && other.Applied == nil, other.Applied == nil && a.cluster.awaitsRollout(other.Name):
		at.excused = true
	case theirs.headway == nil || !theirs.judged:
		at.unread = !theirs.judged
	case other.hasFailed():
		at.since = theirs.headway.Since
	default:
		at.since, at.patience = theirs.headway.Since, theirs.timeout
		at.excused = theirs.headway.Excused || theirs.timeout == 0 && a.Policy.ProgressTimeout == nil
	}
}

func (a *App) hasFailed() bool {
	if a.IsConverging() {
		return a.Progress.Failure != "" || a.Progress.HookFails
	}
	return a.Verdict.Health == v1alpha1.HealthDegraded && !a.Stall.stalled
}

// awaitsRollout reports whether an app's new content waits for its wave, or for a window.
func (c *Cluster) awaitsRollout(name string) bool {
	return c.Snapshot != nil && slices.ContainsFunc(c.Snapshot.Holds, func(hold event.Hold) bool {
		return hold.App == name && (hold.Kind == event.HoldRollout || hold.Kind == event.HoldWindow)
	})
}

// keepHeadway has the headway stored once it is due, and returns when that is, or zero.
func (a *App) keepHeadway(now time.Time) time.Time {
	switch s := &a.Stall; {
	case s.headway == a.Headway:
		s.keepAt = time.Time{}
	case s.keepAt.IsZero():
		s.keepAt = now.Add(keepAfter)
	case !now.Before(s.keepAt):
		a.Headway, a.Unsaved, s.keepAt = s.headway, true, time.Time{}
	}
	return a.Stall.keepAt
}

// earliest takes zero for never.
func earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
