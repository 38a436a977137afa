package reconcile

import (
	"context"

	"k8s.io/apimachinery/pkg/types"

	"github.com/hubward/hubward/agent/internal/state"
)

// journal keeps a run of hooks in its app's record.
type journal struct {
	*session
	app *app
	run *state.Run
	// stillWanted is asked, under s.mu, before a hook is created.
	stillWanted func() bool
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
