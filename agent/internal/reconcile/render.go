package reconcile

import (
	"context"
	"errors"
	"time"

	"github.com/hubward/hubward/agent/internal/release"
	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/kube/manifest"
)

// quietFetchFailures is how often a fetch may fail unreported: a refusal mostly means that a newer snapshot is on its way.
const quietFetchFailures = 4

// rendering is how far an app has got from a digest to a release.
type rendering struct {
	// policy is that of the latest spec that was read.
	policy state.Policy
	job    *renderJob
	// renderFailure stays until a render succeeds or other content is wanted.
	renderFailure string
	renderRetry   backoff
	// triedToken is the latest sync request for which a render was started.
	triedToken int64
	// failedEarly says that the failed render may only have lacked the app's dependencies.
	failedEarly bool
	// proposal is the release of a manual app that waits for a person.
	proposal *proposal
}

// renderJob runs apart from the app's goroutine, which goes on repairing while the principal is away.
type renderJob struct {
	cancel context.CancelFunc
	token  int64
	// background says that only the cluster's capabilities have changed.
	background bool
	// informed says that the app's dependencies were ready when the render began.
	informed bool

	done  bool
	built *release.Built
	err   error
}

func (a *app) abandonRender() {
	if a.job != nil {
		a.job.cancel()
	}
	a.rendering = rendering{policy: a.policy}
}

// isBehind reports whether the app lacks a render of what it was told to have, or was asked for another.
func (a *app) isBehind() bool {
	switch {
	case a.want.IsZero():
		return false
	case a.token > a.SyncToken:
		return true
	case a.proposal != nil:
		return false
	}
	return a.Latest() == nil || a.Latest().Digest != a.want || a.Stale || a.progress != nil && a.progress.outdated
}

// needsRender needs s.mu.
func (s *session) needsRender(a *app) bool {
	if a.want.IsZero() || a.isBehind() {
		return a.isBehind()
	}
	content := a.Latest()
	if a.proposal != nil {
		content = &a.proposal.built.Content
	} else if content.Manual && a.Pending == nil {
		// Nothing changes a manual app unasked, but a failure must not outlast its cause.
		return a.renderFailure != ""
	}
	return a.renderFailure != "" || content.Capabilities != "" && content.Capabilities != s.kinds.View().Capabilities
}

// startRender needs s.mu.
func (s *session) startRender(ctx context.Context, a *app) {
	if a.job != nil || !s.needsRender(a) {
		return
	}
	informed := len(a.policy.DependsOn) > 0 && s.awaitedDependency(a.policy) == ""
	hurried := a.failedEarly && informed || a.token > a.SyncToken && a.renderFailure != "" && a.token != a.triedToken
	if !a.renderRetry.due() && !hurried {
		a.alarm.set(a.renderRetry.next)
		return
	}
	request := a.renderRequest()
	ctx, cancel := context.WithCancel(ctx)
	job := &renderJob{cancel: cancel, token: a.token, background: !a.isBehind(), informed: informed}
	a.job, a.triedToken = job, a.token
	s.running.Go(func() {
		defer cancel()
		started := time.Now()
		built, err := s.builder.Build(ctx, request)
		if ctx.Err() != nil {
			return
		}
		s.metrics.renderSeconds.Observe(time.Since(started).Seconds())
		s.mu.Lock()
		defer s.mu.Unlock()
		job.done, job.built, job.err = true, built, err
		a.wake.Raise()
	})
}

// renderRequest makes a second render of some content come out as the first did.
func (a *app) renderRequest() release.Request {
	request := release.Request{Digest: a.want}
	switch {
	case a.Pending != nil && a.Pending.Digest == a.want:
		request.Revision, request.Earlier = a.Pending.Revision, map[manifest.Key][]byte{}
		for _, object := range a.Pending.Objects {
			request.Earlier[object.Key()] = object.Manifest
		}
	case a.Applied != nil && a.Applied.Digest == a.want:
		request.Revision, request.Earlier = a.Applied.Revision, map[manifest.Key][]byte{}
		for key, entry := range a.Inventory {
			if entry.Manifest != nil {
				request.Earlier[key] = entry.Manifest
			}
		}
	case a.Applied != nil:
		request.Revision = a.Applied.Revision + 1
	case a.Pending != nil:
		request.Revision = a.Pending.Revision
	}
	return request
}

// protect heeds at once the manifests that forbid pruning, since a later commit may drop them before they are applied.
func (a *app) protect(objects []state.Object) {
	for i := range objects {
		if objects[i].Prune != state.PruneNever {
			continue
		}
		if entry := a.Inventory[objects[i].Key()]; entry != nil && entry.Prune != state.PruneNever {
			entry.Prune, a.unsaved = state.PruneNever, true
		}
	}
}

// takeRender acts on a finished render, and on a sync request for a held app. It needs s.mu.
func (s *session) takeRender(a *app) {
	if a.hold != "" && a.token > a.SyncToken {
		a.SyncToken, a.unsaved = a.token, true
		a.heedSync()
	}
	job := a.job
	if job == nil || !job.done {
		return
	}
	a.job = nil
	if !job.built.Digest.IsZero() {
		a.policy = job.built.Policy
	}
	s.epoch++
	s.pruner.wake.Raise()
	s.wakeConverging()

	asked := job.token > a.SyncToken
	unfetched := errors.Is(job.err, release.ErrFetch)
	if asked && !unfetched {
		a.SyncToken, a.unsaved = job.token, true
	}
	if a.failedEarly = job.err != nil && len(a.policy.DependsOn) > 0 && !job.informed; a.failedEarly {
		s.converging[a] = true
	}
	if job.err != nil {
		if a.renderRetry.fail(); unfetched && a.renderRetry.failures < quietFetchFailures {
			return
		}
		if message := job.err.Error(); message != a.renderFailure {
			a.renderFailure = message
			s.log.WithField("app", a.name).WithError(job.err).Error("The app does not render; its objects are left as they are")
		}
		return
	}
	a.renderFailure, a.renderRetry, a.proposal = "", backoff{}, nil
	a.protect(job.built.Objects)

	underWay := a.progress != nil && a.Pending.Digest == job.built.Digest
	if job.built.Manual && !asked && !underWay {
		s.propose(a, job.built)
		return
	}
	job.built.Repair = !job.background || underWay && a.Pending.Repair
	s.stage(a, job.built, stageOptions{runHooks: true, synced: asked, background: job.background})
}
