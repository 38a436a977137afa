package model

import (
	"reflect"
	"slices"
	"time"

	"github.com/hubward/hubward/agent/internal/build"
	"github.com/hubward/hubward/agent/internal/state"
)

// terms returns those of the last spec that a snapshot named and that was read, or nil.
func (a *App) terms() *state.Terms {
	var terms state.Terms
	latest := a.Latest()
	switch {
	case a.Past.LastRead != nil:
		terms = *a.Past.LastRead
	case latest == nil, latest.Terms().Of.ID.IsZero():
		return nil
	default:
		terms = latest.Terms()
	}
	if latest != nil {
		// A rollback passes the manual gate, and must not take along what else waits there.
		terms.Policy.Offered, terms.Policy.Prune = latest.Offered, terms.Policy.Prune && (latest.Prune || !terms.Policy.Manual)
	}
	return &terms
}

// noteRead remembers the terms of a spec that a snapshot has named. Lasting says that no release is about to store them.
func (a *App) noteRead(content *state.Content, lasting bool) {
	terms, latest, before := content.Terms(), a.Latest(), a.Past.LastRead
	if a.Past.LastRead = &terms; latest == nil {
		return
	}
	a.noteHeld(latest)
	isNews := a.Past.LastRead != nil && (before == nil || before.Of != terms.Of)
	a.Unsaved = a.Unsaved || isNews && (lasting || terms.Policy.Manual && !reflect.DeepEqual(terms.Bounds, latest.Bounds))
}

// noteHeld forgets the terms that were last read if some content holds them too.
func (a *App) noteHeld(content *state.Content) {
	if read := a.Past.LastRead; read != nil && read.Of == content.Terms().Of {
		a.Past.LastRead = nil
	}
}

// noteTold forgets the terms that were last read once the snapshot names the latest release's spec again, which is not read anew.
func (a *App) noteTold(next Target) {
	told := next.Want
	if next.IsPinned() {
		told = next.Told
	}
	if latest := a.Latest(); a.Past.LastRead != nil && latest != nil && !told.IsZero() && latest.Terms().Of.Digest == told {
		a.Past.LastRead, a.Unsaved = nil, true
	}
}

// pinMark returns what the latest release is to say of a pin.
func (a *App) pinMark() state.Pinned {
	if !a.IsPinned() {
		return state.Pinned{}
	}
	mark := state.Pinned{Order: a.Pin.Order}
	if terms := a.terms(); terms != nil {
		mark.Under = terms.Of
	}
	return mark
}

// duePinned is DueBuild for a pinned app, whose release changes for nothing but new terms. Those get one chance to
// come before the rollback, which does not wait for the principal.
func (a *App) duePinned() build.Mode {
	unread := !a.Told.IsZero() && a.pinMark().Under.Digest != a.Told
	switch {
	case unread && (!a.triedTerms || !a.IsBehind()):
		return build.ReadTerms
	case a.Progress != nil && a.Progress.Outdated:
		return build.Force
	case a.IsBehind():
		return build.Follow
	}
	return 0
}

// readTerms notes what came of reading a pinned app's present spec. A failure is tried again unreported.
func (a *App) readTerms(job *Job, now time.Time) {
	if a.triedTerms = true; job.Err != nil {
		a.RenderRetry.Fail(now)
		return
	}
	a.RenderRetry = Retry{}
	a.noteRead(&job.Result.Content, true)
}

// back returns what makes the app's next build a rollback, or nil.
func (a *App) back() *build.Back {
	if a.IsPinned() {
		return a.backTo(a.Pin)
	}
	// A cluster that never had the content, as it was away, goes forward to it.
	to := state.ContentRef{Digest: a.Want}
	at := slices.IndexFunc(a.Past.Earlier, func(earlier state.Earlier) bool { return earlier.Is(to) })
	if at >= 0 {
		to = a.Past.Earlier[at].ContentRef
	}
	if !a.Recalled || a.Applied == nil || a.Latest().Digest == a.Want {
		return nil
	} else if applied := a.Applied.Ref().Is(to); applied && !a.Past.Overwritten || !applied && at < 0 {
		return nil
	}
	return &build.Back{App: a.Name, To: to, Intact: a.isIntact(), Kept: a.Past.Kept.Is(to)}
}

func (a *App) backTo(pin Pin) *build.Back {
	return &build.Back{App: a.Name, To: pin.To, Order: pin.Order, Terms: a.terms(), Intact: a.isIntact(), Kept: a.Past.Kept.Is(pin.To)}
}

// Present returns the content that the app was last told to have, pins aside. It is zero for an app that has left git.
func (a *App) Present() state.ContentRef {
	present, told := state.ContentRef{}, a.Want
	if terms := a.terms(); terms != nil {
		present = terms.Of
	} else if latest := a.Latest(); latest != nil {
		present = latest.Terms().Of
	}
	if a.IsPinned() {
		told = a.Told
	}
	switch {
	case a.Removed, a.IsPinned() && a.cluster.Snapshot != nil && targets(a.cluster.Snapshot, map[string]*App{a.Name: a})[a.Name].Removed:
		return state.ContentRef{}
	case !told.IsZero() && told != present.Digest:
		return state.ContentRef{Digest: told}
	}
	return present
}

// Rehearsal returns the request that a new pin would lead to.
func (a *App) Rehearsal(to state.ContentRef) build.Request {
	request := a.BuildRequest(build.Follow)
	request.Digest, request.Regenerate, request.Back = to.Digest, false, a.backTo(Pin{Order: "rehearsal", To: to})
	return request
}

// AppOrStranger returns an app, or a blank one that is no part of the cluster.
func (c *Cluster) AppOrStranger(name string) *App {
	if a := c.Apps[name]; a != nil {
		return a
	}
	return &App{App: &state.App{Inventory: state.Inventory{}}, Name: name, cluster: c}
}

// Anticipating returns a copy of the app, only to be read, that keeps the secrets of a result which it has not been given.
func (a *App) Anticipating(result *build.Result) *App {
	copied, record := *a, *a.App
	copied.App, record.InNames = &record, slices.Concat(a.InNames, result.InNames)
	record.WasSensitive = record.WasSensitive || result.Sensitive
	return &copied
}
