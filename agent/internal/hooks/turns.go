package hooks

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/kube/manifest"
)

// turns keeps apps with a hook of one name from replacing each other's objects. Nothing is reserved: a phase has the
// turn during a call that works on it, and between calls only while one of its hooks is under way. Tend sees to it that
// every such hook ends, whatever has become of its app.
type turns struct {
	mu sync.Mutex
	// busy has the names that calls are working on. Each channel is closed when its call returns.
	busy map[manifest.Key]chan struct{}
	// advanced has the marks of the phases that have waited for a hook since the last Tend.
	advanced map[string]bool
}

// lock waits out the calls that work on a phase's names. It takes all at once, so two cannot each wait for the other.
func (t *turns) lock(phase Phase) (unlock func()) {
	hooks, returned := In(phase.Name, phase.Hooks), make(chan struct{})
	t.mu.Lock()
	defer t.mu.Unlock()
	for {
		at := slices.IndexFunc(hooks, func(hook state.Hook) bool { return t.busy[hook.Key()] != nil })
		if at < 0 {
			break
		}
		other := t.busy[hooks[at].Key()]
		t.mu.Unlock()
		<-other
		t.mu.Lock()
	}
	if t.busy == nil {
		t.busy = map[manifest.Key]chan struct{}{}
	}
	for _, hook := range hooks {
		t.busy[hook.Key()] = returned
	}
	return func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		for _, hook := range hooks {
			delete(t.busy, hook.Key())
		}
		close(returned)
	}
}

func (t *turns) noteAdvanced(phase Phase) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.advanced == nil {
		t.advanced = map[string]bool{}
	}
	t.advanced[phase.mark()] = true
}

func (t *turns) takeAdvanced() map[string]bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	advanced := t.advanced
	t.advanced = nil
	return advanced
}

// underWay returns the hook that a phase has begun and not ended, or nil.
func (r *Runner) underWay(phase Phase) *execution {
	for _, e := range r.executions(phase) {
		if e.step.UnderWay() {
			return e
		}
	}
	return nil
}

// awaitTurn says which other app has a hook under way in a phase that shares a name with this one, or returns "".
func (r *Runner) awaitTurn(phase Phase) (waiting string) {
	names := map[manifest.Key]bool{}
	for _, hook := range In(phase.Name, phase.Hooks) {
		if !hook.Generated {
			names[hook.Key()] = true
		}
	}
	for _, other := range r.Phases() {
		for _, hook := range In(other.Name, other.Hooks) {
			if other.App == phase.App || hook.Generated || !names[hook.Key()] {
				continue
			}
			if e := r.underWay(other); e != nil {
				return fmt.Sprintf("waiting for app %s, which also has a hook named %s, to end its %s hook %s", other.App, hook.Ref, other.Name, e.Ref)
			}
		}
	}
	return ""
}

// InUse returns the names of the hooks of every phase that has one under way, each with its app.
func (r *Runner) InUse() map[manifest.Key]string {
	users := map[manifest.Key]string{}
	for _, phase := range r.Phases() {
		if r.underWay(phase) != nil {
			for _, e := range r.executions(phase) {
				users[e.Key()] = phase.App
			}
		}
	}
	return users
}

// Tend follows to their end the hooks whose phases have not been advanced since its last call, as when an app has
// stopped rendering or its removal has come to wait. It creates and deletes nothing.
func (r *Runner) Tend(ctx context.Context) error {
	advanced := r.turns.takeAdvanced()
	var errs []error
	for _, phase := range r.Phases() {
		if advanced[phase.mark()] || r.underWay(phase) == nil {
			continue
		}
		unlock := r.turns.lock(phase)
		errs = append(errs, r.settle(ctx, phase))
		if r.underWay(phase) == nil {
			r.OnTurnEnd()
		}
		unlock()
	}
	return errors.Join(errs...)
}

// settle leaves a phase's hook under way only if it may really be running, and within its time. It needs the lock.
func (r *Runner) settle(ctx context.Context, phase Phase) error {
	if e := r.underWay(phase); e != nil && ctx.Err() == nil {
		return e.settle(ctx)
	}
	return nil
}
