package reconcile

import (
	"context"
	"errors"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/hubward/hubward/agent/internal/hooks"
	"github.com/hubward/hubward/agent/internal/kinds"
	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/kube/apply"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/render"
)

func (a *app) hasDeleteHooks() bool {
	return a.Departure != nil && !a.Departure.SkipHooks && a.Applied != nil &&
		len(hooks.In(render.PreDelete, a.Applied.Hooks))+len(hooks.In(render.PostDelete, a.Applied.Hooks)) > 0
}

// deleteHooks returns the run of a removed app's delete hooks, or nil if none is to run.
func (r *round) deleteHooks(l *leaver, allowed []*doomed) (*state.Run, []state.Hook) {
	r.mu.Lock()
	defer r.mu.Unlock()
	a := l.app
	if !a.hasDeleteHooks() {
		return nil, nil
	}
	if a.Departure.Run == nil && slices.ContainsFunc(allowed, func(d *doomed) bool { return !d.hook && !d.terminating && !d.object.Is(state.NamespaceKind) }) {
		a.Departure.Run = hooks.NewRun()
	}
	return a.Departure.Run, a.Applied.Hooks
}

func (r *round) runDeleteHooks(ctx context.Context, l *leaver, run *state.Run, all []state.Hook, phase render.Phase) (done bool, err error) {
	if run == nil {
		return true, nil
	}
	journal := &journal{session: r.session, app: l.app, run: run, stillWanted: r.isCurrent}
	waiting, err := r.advanceHooks(ctx, l, journal.phase(phase, all))
	if waiting != "" {
		l.result.note, l.polls = waiting, true
		return false, nil
	}
	hopeless := err != nil && (errors.As(err, new(*hooks.FailedError)) || apply.IsLasting(err) || apierrors.IsForbidden(err) ||
		apierrors.IsNotFound(err) || errors.Is(err, kinds.ErrUnserved))
	if !hopeless {
		return err == nil, err
	}

	r.log.WithField("app", l.app.name).WithError(err).Error("A delete hook failed")
	r.mu.Lock()
	defer r.mu.Unlock()
	if l.app.Departure == nil {
		return false, errMovedOn
	}
	l.app.Departure.SkipHooks, l.app.unsaved = true, true
	if phase == render.PostDelete {
		return true, nil
	}
	// The hook may have been a backup, so a person decides whether to go on without it.
	for _, entry := range l.app.Inventory {
		entry.Leaving = &state.Leaving{Since: r.position.Sequence + 1, Guard: limit.Clip(err.Error(), limit.MessageBytes)}
	}
	return false, errMovedOn
}

// advanceHooks backs off after an error: an attempt may replace another app's hooks, which starts the next round at once.
func (r *round) advanceHooks(ctx context.Context, l *leaver, phase hooks.Phase) (waiting string, err error) {
	a := l.app
	r.mu.Lock()
	r.runsHooks = true
	due, lastErr := a.deleteHookRetry.due(), a.deleteHookErr
	r.mu.Unlock()
	if !due {
		l.polls = true
		return "", lastErr
	}
	if waiting, err = r.hooks.Advance(ctx, phase); err != nil && !errors.Is(err, errMovedOn) {
		r.mu.Lock()
		defer r.mu.Unlock()
		a.deleteHookErr = err
		a.deleteHookRetry.fail()
	}
	return waiting, err
}
