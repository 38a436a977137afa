package reconcile

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/hubward/hubward/agent/internal/hooks"
	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/kube/apply"
)

// conclude records how the attempt ended, and reports whether the app has failed.
func (t *attempt) conclude(ctx context.Context, result outcome, err error) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.isCurrent() {
		return false
	}
	p := t.progress
	if err != nil {
		p.retry.fail()
		t.app.alarm.set(p.retry.next)
		if result.failure = err.Error(); errors.As(err, new(*hooks.FailedError)) {
			result.failure += "; hubward sync runs it again"
		} else if p.retry.failures < quietFailures && t.mayPass(err) {
			result = outcome{waiting: "trying again: " + err.Error()}
		}
	}
	if result.failure != "" && result.failure != p.failure {
		t.log.WithField("app", t.app.name).WithField("error", result.failure).Error("The app could not be applied; nothing of it is pruned")
	}
	if p.attempted, p.outcome = true, result; result == (outcome{}) {
		t.complete(ctx)
	}
	return result.failure != ""
}

// mayPass reports whether an error may be gone in a moment. The API server takes one to use a new schema.
func (t *attempt) mayPass(err error) bool {
	return !apply.IsLasting(err) || slices.ContainsFunc(t.release.Objects, func(o state.Object) bool { return o.Is(state.CRDKind) })
}

// complete makes the pending release the applied one, and marks what it no longer has. It needs s.mu.
func (t *attempt) complete(ctx context.Context) {
	a, content := t.app, t.release.Content
	emptied := ""
	if len(t.release.Objects) == 0 && !content.AllowEmpty {
		emptied = fmt.Sprintf("app %s had objects and now renders none", a.name)
	}
	for key, entry := range a.Inventory {
		switch {
		case t.stillHas(key, entry):
			entry.Leaving = nil
			continue
		case entry.Leaving == nil && entry.Hook:
			entry.Leaving = &state.Leaving{Since: t.position.Sequence}
		case entry.Leaving == nil:
			entry.Leaving = &state.Leaving{Since: t.position.Sequence, Guard: emptied}
		case emptied == "":
			// The app has objects again or may be empty, so what it still lacks is pruned like any other object.
			entry.Leaving.Guard = ""
		}
		entry.Manifest, a.pruning.due = nil, true
	}

	if a.Applied != nil && t.store.Durable(a.completion) {
		a.appliedBefore = a.Applied.Digest
	}
	if a.Applied == nil || a.Applied.Digest != content.Digest {
		t.log.WithField("app", a.name).WithField("objects", len(t.release.Objects)).Info("Applied")
	}
	a.Applied, a.Pending, a.progress = &content, nil, nil
	delete(t.converging, a)
	if ticket := t.save(a); !t.progress.background {
		a.completion = ticket
	}
	// Health is judged in the same breath, so that no status pairs the new content with an old verdict.
	t.observe(ctx, a)
	t.pruner.wake.Raise()
}
