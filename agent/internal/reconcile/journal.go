package reconcile

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/hubward/hubward/agent/internal/hooks"
	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/ops/wake"
	"github.com/hubward/hubward/internal/render"
)

// tendEvery leaves an app that is waiting for a hook the time to look at it by itself.
const tendEvery = 2 * recheckAfter

// journal keeps a run of hooks in its app's record.
type journal struct {
	*session
	app *app
	run *state.Run
	// stillWanted is asked, under s.mu, before a hook is created.
	stillWanted func() bool
}

func (j *journal) phase(name render.Phase, all []state.Hook) hooks.Phase {
	return hooks.Phase{App: j.app.name, Name: name, RunID: j.run.ID, Hooks: all, Journal: j}
}

// phases returns the phases of every run on record, whether or not its app is going on with it.
func (s *session) phases() []hooks.Phase {
	s.mu.Lock()
	defer s.mu.Unlock()
	var phases []hooks.Phase
	add := func(a *app, run *state.Run, all []state.Hook) {
		var names []render.Phase
		for _, hook := range all {
			names = append(names, hook.Phases...)
		}
		slices.Sort(names)
		j := &journal{session: s, app: a, run: run, stillWanted: func() bool { return false }}
		for _, name := range slices.Compact(names) {
			phases = append(phases, j.phase(name, all))
		}
	}
	for _, a := range s.apps {
		if a.Pending != nil && a.Pending.Run != nil {
			add(a, a.Pending.Run, a.Pending.Hooks)
		}
		if a.Departure != nil && a.Departure.Run != nil && a.Applied != nil {
			add(a, a.Departure.Run, a.Applied.Hooks)
		}
	}
	return phases
}

// tendHooks runs apart from the apps and the pruner, so that none of their waits can keep a hook from ending.
func (s *session) tendHooks(ctx context.Context) {
	for wake.Pause(ctx, tendEvery) {
		if err := s.hooks.Tend(ctx); err != nil && ctx.Err() == nil {
			s.log.WithError(err).Warn("Could not note how far a hook has got")
		}
	}
}

func (s *session) turnEnded() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.wakeConverging()
	s.pruner.wake.Raise()
}

func (j *journal) Step(id string) state.Step {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.run.Steps[id]
}

func (j *journal) Note(ctx context.Context, id string, step state.Step) error {
	j.mu.Lock()
	ticket := j.saveStep(id, step)
	j.mu.Unlock()
	return j.store.Await(ctx, ticket)
}

// saveStep needs s.mu.
func (j *journal) saveStep(id string, step state.Step) state.Ticket {
	if j.run.Steps == nil {
		j.run.Steps = map[string]state.Step{}
	}
	j.run.Steps[id] = step
	return j.save(j.app)
}

func (j *journal) Intend(ctx context.Context, hook *state.Hook, id string, step state.Step) error {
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
	ticket := j.saveStep(id, step)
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
