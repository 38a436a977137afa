package reconcile

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/hubward/hubward/agent/internal/hooks"
	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/render"
)

// journal keeps a run of hooks in its app's record.
type journal struct {
	*session
	app *app
	run *state.Run
	// stillWanted is asked, under s.mu, before a hook is created.
	stillWanted func() bool
}

func (j *journal) Open(phase hooks.Phase) (waiting string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if slices.Contains(j.run.Open, phase.Name) {
		return ""
	}
	for _, hook := range hooks.In(phase.Name, phase.Hooks) {
		for _, other := range j.apps {
			if other != j.app && !hook.Generated && other.reserves(&hook) {
				return fmt.Sprintf("waiting for app %s, which is running a hook that is also named %s", other.name, hook.Ref)
			}
		}
	}
	j.run.Open, j.app.unsaved = append(j.run.Open, phase.Name), true
	return ""
}

func (j *journal) Close(phase hooks.Phase) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if at := slices.Index(j.run.Open, phase.Name); at >= 0 {
		j.run.Open, j.app.unsaved = slices.Delete(j.run.Open, at, at+1), true
		j.wakeConverging()
		j.pruner.wake.Raise()
	}
}

// reserves reports whether the app is in a phase that has a hook of the same name. It needs s.mu.
func (a *app) reserves(hook *state.Hook) bool {
	var run *state.Run
	var all []state.Hook
	if a.isConverging() {
		run, all = a.Pending.Run, a.Pending.Hooks
	} else if a.hasDeleteHooks() {
		run, all = a.Departure.Run, a.Applied.Hooks
	}
	return run != nil && slices.ContainsFunc(all, func(own state.Hook) bool {
		return own.Key() == hook.Key() && slices.ContainsFunc(own.Phases, func(phase render.Phase) bool { return slices.Contains(run.Open, phase) })
	})
}

func (j *journal) Step(id string) state.Step {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.run.Steps[id]
}

func (j *journal) Note(ctx context.Context, id string, step state.Step) error {
	j.mu.Lock()
	if j.run.Steps == nil {
		j.run.Steps = map[string]state.Step{}
	}
	j.run.Steps[id] = step
	ticket := j.save(j.app)
	j.mu.Unlock()
	return j.store.Await(ctx, ticket)
}

func (j *journal) Intend(ctx context.Context, hook *state.Hook) error {
	j.mu.Lock()
	if !j.stillWanted() {
		j.mu.Unlock()
		return errMovedOn
	}
	if existing := j.app.Inventory[hook.Key()]; existing == nil || !isKept(existing) || len(j.claims.On(hook.Key())) == 0 {
		entry := state.Intent(&hook.Object)
		if entry.Hook = true; hook.Generated {
			entry.Run = j.run.ID
		}
		if j.app.Departure != nil {
			// A delete hook runs only once the removal has passed the guard, and goes with the rest.
			entry.Leaving = &state.Leaving{Approved: true}
		}
		j.app.Inventory[hook.Key()] = entry
	}
	ticket := j.save(j.app)
	j.mu.Unlock()
	return j.store.Await(ctx, ticket)
}

func (j *journal) Created(hook *state.Object, uid types.UID) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if entry := j.app.Inventory[hook.Key()]; entry != nil && entry.Hook {
		entry.UID = uid
	}
}

func (j *journal) Conceal(hook *state.Object, err error) error { return j.conceal(j.app, hook, err) }

func (j *journal) Wanted(hook *state.Object) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return len(j.claims.On(hook.Key())) > 0
}
