package model

import (
	"errors"
	"slices"
	"time"

	"github.com/hubward/hubward/agent/internal/build"
	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// quietFetchFailures is how often a fetch may fail unreported: a refusal mostly means that a newer snapshot is on its way.
const quietFetchFailures = 4

// Rendering is how far an app has got from a digest to a release.
type Rendering struct {
	// Policy is that of the latest spec that was read.
	Policy state.Policy
	Job    *Job
	// RenderFailure stays until a render succeeds or other content is wanted.
	RenderFailure string
	RenderRetry   Retry
	// Permit is that of the spec that does not render. It is nil if there is none, or the spec was not read.
	Permit *v1alpha1.Permit
	// TriedToken is the latest sync request for which a render was started.
	TriedToken int64
	// FailedEarly says that the failed render may only have lacked the app's dependencies.
	FailedEarly bool
	// Proposal is the release that waits for a person.
	Proposal *Proposal
	// Renewing says that a generated certificate nears expiry, until a render has seen to it.
	Renewing bool
	// refreshed says that this process has rendered the wanted spec again unasked.
	refreshed bool
	// triedTerms says that the spec which a pinned app's snapshot names has been asked for.
	triedTerms bool
	// overdue is set once an app that has failed early has waited too long.
	overdue string
	values  valuesRead
}

// Job is a render. It runs apart from the app's other steps, which go on repairing while the principal is away.
type Job struct {
	Request build.Request
	Cancel  func()
	Token   int64
	// ValuesSerial is that of the watches on values when the render began.
	ValuesSerial uint64
	// Informed says that the app's dependencies were ready when the render began.
	Informed bool
	// KeysChanged says that a key Secret has changed since it began.
	KeysChanged bool
	// Permit is set once the spec has been read, if it has one.
	Permit *v1alpha1.Permit
	// Result is set once the render has ended, also with an error.
	Result *build.Result
	Err    error
}

// Proposal is new content of a manual app, or a takeover that differs from Helm's release. It is not stored: after a restart it is rendered again.
type Proposal struct {
	Result *build.Result
	Plan   v1alpha1.Plan
}

// IsBehind reports whether the app lacks a render of what it was told to have, or was asked for another.
func (a *App) IsBehind() bool {
	switch {
	case a.Want.IsZero():
		return false
	case a.HasNewValues(), a.Token > a.SyncToken:
		return true
	case a.Proposal != nil:
		return false
	}
	return a.Latest() == nil || a.Latest().Digest != a.Want || a.Latest().Pinned != a.pinMark() || a.Stale || a.Progress != nil && a.Progress.Outdated
}

// DueBuild returns the build that the app needs, or zero.
func (a *App) DueBuild() build.Mode {
	switch {
	case a.Want.IsZero():
		return 0
	case a.IsPinned():
		return a.duePinned()
	case a.Token > a.SyncToken, a.Proposal == nil && a.Progress != nil && a.Progress.Outdated:
		return build.Force
	case a.IsBehind():
		return build.Follow
	case a.RenderFailure != "":
		// Nothing changes a manual app unasked, but a failure must not outlast its cause.
		return build.Refresh
	}
	content := a.newest()
	// Another version's release follows the capabilities only once this one is seen to render it alike, which takes the old ones.
	unchecked := content.Renderer != a.cluster.Version && !a.refreshed
	follows := content.Capabilities != "" && (!content.Manual || a.Pending != nil || a.Proposal != nil)
	switch {
	case a.Renewing, follows && (unchecked || content.Capabilities != a.cluster.Live.Capabilities()):
		return build.Refresh
	case content.ContentID.IsZero():
		return build.Identify
	}
	return 0
}

// IsNewOffer reports whether content comes with a document that a manual parent has changed. What its sources do under
// one document is no concern of the parent's.
func (a *App) IsNewOffer(result *build.Result) bool {
	return result.Offered != "" && (a.Latest() == nil || a.Latest().Offered != result.Offered)
}

// newest returns the content that was rendered last, or nil.
func (a *App) newest() *state.Content {
	if a.Proposal != nil {
		return &a.Proposal.Result.Content
	}
	return a.Latest()
}

// RenewAt returns when the app is to be rendered for the sake of its generated certificates, or zero.
func (a *App) RenewAt() time.Time {
	if a.Want.IsZero() || a.IsPinned() || a.Renewing || a.newest() == nil {
		return time.Time{}
	}
	return a.newest().Generated.RenewAt
}

// NeedsRender reports whether a render is due or under way, which may change what the app wants.
func (a *App) NeedsRender() bool {
	mode := a.DueBuild()
	return mode != 0 && !mode.OnlyReads() || a.Job != nil && !a.Job.Request.Mode.OnlyReads() || a.IsPinned() && a.IsBehind()
}

// BuildRequest returns what a build needs to know of the app's stored releases.
func (a *App) BuildRequest(mode build.Mode) build.Request {
	if mode == build.ReadTerms {
		return build.Request{Digest: a.Told, Mode: mode}
	}
	request := build.Request{Digest: a.Want, Mode: mode, Back: a.back(), Regenerate: a.Regenerate && a.Token > a.SyncToken}
	request.Survey = a.Progress != nil && a.Progress.MetHelm
	if a.Pending != nil {
		request.Pending = &build.Stored{Content: a.Pending.Content, Objects: a.Pending.Objects, Whole: a.Progress != nil && !a.Stale}
	}
	if a.Applied != nil {
		request.Applied = &build.Stored{Content: *a.Applied, Objects: a.appliedObjects(), Whole: a.Pending == nil && !a.Stale}
	}
	return request
}

// EndJob notes what came of the app's finished render. It returns the release, if there is one, and whether a sync asked for it.
func (a *App) EndJob(now time.Time) (result *build.Result, synced bool) {
	job := a.Job
	switch a.Job = nil; job.Request.Mode {
	case build.Identify:
		a.identify(job, now)
		return nil, false
	case build.ReadTerms:
		a.readTerms(job, now)
		return nil, false
	}
	if !job.Result.Digest.IsZero() {
		if !job.Result.IsPinned() {
			a.noteRead(&job.Result.Content, job.Err != nil)
		}
		a.Policy = job.Result.Policy
		a.noteContent(&job.Result.Content)
		a.nameAccount(a.Policy.ServiceAccount)
	}
	if !a.WasManual && (a.Policy.Manual || a.RemovalIsManual()) {
		a.WasManual, a.Unsaved = true, true
	}
	a.cluster.wantsChanged()
	a.cluster.WakeConverging()

	synced = job.Token > a.SyncToken
	unfetched := errors.Is(job.Err, build.ErrFetch)
	if synced && !unfetched {
		a.SyncToken, a.Unsaved = job.Token, true
	}
	if a.FailedEarly = job.Err != nil && len(a.Policy.DependsOn) > 0 && !job.Informed; a.FailedEarly {
		a.cluster.converging[a.Name] = true
	}
	a.noteInNames(job.Result.InNames)
	if job.Err == nil {
		a.Rendering = Rendering{Policy: a.Policy, TriedToken: a.TriedToken, refreshed: job.Request.Mode == build.Refresh, values: valuesRead{serial: job.ValuesSerial}}
		a.protect(job.Result)
		a.noteDropped(job.Result.Objects)
		return job.Result, synced
	}
	// Other terms may be what a pin that has failed needs.
	a.triedTerms = false
	if a.RenderRetry.Fail(now); job.KeysChanged && a.Policy.Sensitive {
		a.RenderRetry.Hurry()
	}
	a.Permit, job.Err = job.Result.Permit, a.keepWithheld("the render", job.Err)
	a.noteFailedValues(job)
	if message := job.Err.Error(); message != a.RenderFailure && (!unfetched || a.RenderRetry.Failures >= quietFetchFailures) {
		a.RenderFailure = message
		a.Log().WithError(job.Err).Error("The app does not render; its objects are left as they are")
	}
	return nil, false
}

// identify gives a stored release its content ID. A failure is no fault of the app's, and is tried again unreported.
func (a *App) identify(job *Job, now time.Time) {
	if job.Err != nil {
		a.RenderRetry.Fail(now)
	} else if latest := a.Latest(); latest.Digest == job.Result.Digest {
		latest.ContentID, a.RenderRetry, a.Unsaved = job.Result.ContentID, Retry{}, true
		a.noteContent(latest)
		latest.Generated, latest.Helm, latest.Bounds = job.Result.Generated, job.Result.Helm, job.Result.Bounds
	}
}

// protect heeds at once the manifests that forbid pruning, since a later commit may drop them before they are applied.
func (a *App) protect(result *build.Result) {
	kept := slices.Clone(result.Skipped)
	for i := range result.Objects {
		if object := &result.Objects[i]; object.Prune == state.PruneNever {
			kept = append(kept, object.Key())
		}
	}
	for _, key := range kept {
		if entry := a.Inventory[key]; entry != nil && entry.Prune != state.PruneNever {
			entry.Prune, a.Unsaved = state.PruneNever, true
		}
	}
}
