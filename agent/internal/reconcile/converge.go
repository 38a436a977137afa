package reconcile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hubward/hubward/agent/internal/hooks"
	"github.com/hubward/hubward/agent/internal/release"
	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/render"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

const (
	// quietFailures is how often an error that may pass by itself is retried, over about five seconds, before
	// the app counts as failed and so halts a rollout.
	quietFailures = 5
	// recheckAfter is for waits that no watch may end, as on an object without the agent's label.
	recheckAfter = 5 * time.Second
)

// errMovedOn ends a pass whose release is no longer what the app should get.
var errMovedOn = errors.New("other content is wanted")

// progress is how far a pending release has got. It is not stored: a restarted agent finds out again.
type progress struct {
	// started says that the dependencies have been waited for, and attempted that one pass has ended.
	started, attempted bool
	storeFirst         bool
	// outdated says that the render read the cluster before the app's dependencies were there.
	lookedUp, waited, outdated bool
	background                 bool
	// definesKinds says that a CustomResourceDefinition was written since the catalog was last refreshed.
	definesKinds bool
	// done has a flag for each of the release's objects, set once it is as wanted.
	done  []bool
	retry backoff
	// syncFailRetry spaces out the attempts at SyncFail hooks that cannot be run.
	syncFailRetry backoff
	// syncFailTrouble is why those hooks could not be run, or did not succeed.
	syncFailTrouble error
	outcome
}

// outcome is why a release is not applied yet. It is zero once it is.
type outcome struct {
	waiting string
	failure string
	// transient marks a wait of moments, which is not worth showing.
	transient bool
}

// attempt is one pass at a pending release.
type attempt struct {
	*session
	app      *app
	release  *state.Release
	progress *progress
	// contested is what keeps some object from being written, while the rest go ahead.
	contested outcome
}

func (s *session) converge(ctx context.Context, a *app) {
	s.mu.Lock()
	t := &attempt{session: s, app: a, release: a.Pending, progress: a.progress}
	due := a.isConverging() && t.mayStart() && t.progress.retry.due()
	if !due && t.progress != nil && !t.progress.retry.due() {
		a.alarm.set(t.progress.retry.next)
	}
	failed := t.progress != nil && t.progress.failure != ""
	s.mu.Unlock()

	if due {
		result, err := t.advance(ctx)
		if ctx.Err() != nil || errors.Is(err, errMovedOn) {
			return
		}
		failed = t.conclude(ctx, result, err)
	}
	if failed {
		t.runSyncFailHooks(ctx)
	}
}

// runSyncFailHooks backs off after an error: an attempt may replace another app's hooks, which wakes that app to do the same.
func (t *attempt) runSyncFailHooks(ctx context.Context) {
	retry := &t.progress.syncFailRetry
	if retry.due() {
		_, err := t.runHooks(ctx, render.SyncFail)
		t.mu.Lock()
		t.progress.syncFailTrouble = err
		t.mu.Unlock()
		if err == nil || errors.As(err, new(*hooks.FailedError)) {
			return
		}
		t.log.WithField("app", t.app.name).WithError(err).Warn("Could not run the hooks for a failed sync")
		retry.fail()
	}
	t.app.alarm.set(retry.next)
}

// mayStart holds new content back until the app's dependencies are healthy. It needs s.mu.
func (t *attempt) mayStart() bool {
	p := t.progress
	if p.started {
		return true
	}
	if p.waiting = t.awaitedDependency(t.release.Policy); p.waiting != "" {
		p.waited, p.attempted = true, true
		return false
	}
	if p.waited && p.lookedUp && !p.outdated && !t.app.want.IsZero() {
		p.outdated = true
		t.app.wake.Raise()
	}
	// A render that is due knows better what the dependencies have brought.
	p.started = t.app.renderFailure != "" || !t.needsRender(t.app)
	return p.started
}

// advance applies what it can: the foundation, the hooks before, each order in turn, and the hooks after.
func (t *attempt) advance(ctx context.Context) (outcome, error) {
	before, after := render.PreInstall, render.PostInstall
	if t.release.Revision > 1 {
		before, after = render.PreUpgrade, render.PostUpgrade
	}
	objects := t.release.Objects
	foundation := span{0, spanEnd(objects, 0, func(o *state.Object) bool { return o.Order == release.Foundation })}
	steps := []func(context.Context) (outcome, error){
		t.writeAhead,
		func(ctx context.Context) (outcome, error) { return t.applyOrder(ctx, foundation, true) },
		func(ctx context.Context) (outcome, error) { return t.runHooks(ctx, before) },
	}
	for start := foundation.end; start < len(objects); {
		order := span{start, spanEnd(objects, start, func(o *state.Object) bool { return o.Order == objects[start].Order })}
		steps = append(steps, func(ctx context.Context) (outcome, error) { return t.applyOrder(ctx, order, order.end < len(objects)) })
		start = order.end
	}
	steps = append(steps,
		t.publishKinds,
		func(ctx context.Context) (outcome, error) { return t.beforeLastHooks(ctx, after), nil },
		func(ctx context.Context) (outcome, error) { return t.runHooks(ctx, after) })

	for _, step := range steps {
		if result, err := step(ctx); err != nil || result != (outcome{}) {
			return result, err
		}
	}
	return outcome{}, nil
}

// publishKinds has the catalog know the app's kinds before the apps that depend on it are rendered.
func (t *attempt) publishKinds(ctx context.Context) (outcome, error) {
	if !t.progress.definesKinds {
		return outcome{}, nil
	}
	err := t.kinds.Refresh(ctx)
	t.progress.definesKinds = err != nil
	return outcome{}, err
}

func (t *attempt) beforeLastHooks(ctx context.Context, phase render.Phase) outcome {
	awaitsHealth := t.release.Run != nil && slices.ContainsFunc(hooks.In(phase, t.release.Hooks), func(hook state.Hook) bool { return hook.AfterHealthy })
	if t.contested != (outcome{}) || !awaitsHealth {
		return t.contested
	}
	return t.awaitHealth(ctx, span{0, len(t.release.Objects)})
}

func (t *attempt) runHooks(ctx context.Context, phase render.Phase) (outcome, error) {
	if t.release.Run == nil {
		return outcome{}, nil
	}
	journal := &journal{session: t.session, app: t.app, run: t.release.Run, stillWanted: t.isCurrent}
	waiting, err := t.hooks.Advance(ctx, journal.phase(phase, t.release.Hooks))
	if waiting != "" {
		t.app.alarm.set(time.Now().Add(recheckAfter))
	}
	return outcome{waiting: waiting}, err
}

// isCurrent needs s.mu.
func (t *attempt) isCurrent() bool { return t.app.progress == t.progress && t.app.isConverging() }

// awaitHealth returns why the objects of a span are not all healthy.
func (t *attempt) awaitHealth(ctx context.Context, objects span) outcome {
	t.mu.Lock()
	defer t.mu.Unlock()
	var result outcome
	for i := objects.start; i < objects.end; i++ {
		ref := t.release.Objects[i].Ref
		entry := t.app.Inventory[ref.Key()]
		if !t.progress.done[i] || entry == nil {
			continue
		}
		switch verdict := t.lookAfter(ctx, t.app, entry).verdict(); {
		case verdict.Health == v1alpha1.HealthDegraded:
			return outcome{failure: fmt.Sprintf("%s is degraded, so what comes after it is not applied: %s", ref, verdict.Message)}
		case verdict.Health != v1alpha1.HealthHealthy:
			result.waiting = cmp.Or(result.waiting, fmt.Sprintf("waiting for %s to be healthy: %s", ref, verdict.Message))
		}
	}
	return result
}
