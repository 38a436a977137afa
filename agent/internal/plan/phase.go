package plan

import (
	"fmt"
	"maps"
	"slices"

	"github.com/hubward/hubward/agent/internal/guard"
	"github.com/hubward/hubward/agent/internal/hooks"
	"github.com/hubward/hubward/agent/internal/model"
	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/render"
)

// runHooks runs the hooks of one phase: in order, each once, and through any number of restarts.
func (in input) runHooks(a *model.App, phase hooks.Phase) []Step {
	if phase.Run == nil {
		return nil
	}
	mark := phase.Mark()
	if steps, concluded := in.concluded[mark]; concluded {
		return slices.Clone(steps)
	}
	steps := in.stored(a, a.Barrier, "a hook goes on only from what is on record")
	if steps == nil {
		steps = in.advancePhase(a, phase)
	}
	if _, taken := in.turns[mark]; !taken || acts(steps) {
		return steps
	}
	return note(a, "its hooks can go no further now", func() {
		in.concluded[mark] = steps
		delete(in.turns, mark)
		in.Turns.Leave(phase)
	})
}

func (in input) advancePhase(a *model.App, phase hooks.Phase) []Step {
	done, next := phase.Progress()
	if next == nil {
		return in.endPhase(a, done)
	}
	turn, taken := in.turns[phase.Mark()]
	if !taken {
		return in.takeTurn(a, phase)
	}
	steps := explain(in.runHook(a, next), "%s", next)
	if action := steps[0].Action; turn.resumes && (action == Note || action == Delete || action == RunHook) {
		// Only now that the phase is sure to go on, or two apps that cannot would keep replacing each other's objects.
		if restoring := in.restoreHooks(a, done); restoring != nil {
			return restoring
		}
	}
	return steps
}

func (in input) takeTurn(a *model.App, phase hooks.Phase) []Step {
	resumes := phase.UnderWay() == nil
	awaited := func() string {
		if !resumes {
			return ""
		}
		return in.Turns.Awaited(a, phase)
	}
	if reason := awaited(); reason != "" {
		return []Step{{Action: Wait, App: a, Reason: reason, Until: in.now.Add(recheckAfter), awaitsTurn: true}}
	}
	return note(a, fmt.Sprintf("its %s hooks have the turn", phase.Name), func() {
		// One plan may offer the turn to several removed apps.
		if awaited() != "" {
			return
		}
		in.Turns.Take(a, phase)
		in.turns[phase.Mark()] = turn{app: a, phase: phase, resumes: resumes}
		for _, e := range phase.Executions() {
			delete(in.readings, e.Key())
			delete(in.results, Step{Action: Read, Object: &e.Object}.id())
		}
	})
}

// restoreHooks makes again the earlier hooks that another app has replaced, since those still to run need their own
// ConfigMaps and the like.
func (in input) restoreHooks(a *model.App, done []*hooks.Execution) []Step {
	for _, e := range done {
		if e.IsTask() || in.isWanted(e) {
			continue
		}
		object, steps := in.read(a, &e.Object, e.Phase.Mark())
		if steps != nil {
			return explain(steps, "%s", e)
		} else if !isOwn(e, object) {
			return in.noteStep(a, e, state.Step{}, "its object has been replaced")
		}
	}
	return nil
}

// endPhase carries out the delete policies of a phase that has ended, and returns its failure. As in Helm they wait
// until then, since a Job may need the hooks before it. One that has timed out may need them still.
func (in input) endPhase(a *model.App, done []*hooks.Execution) (failure []Step) {
	for _, e := range slices.Backward(done) {
		if e.Step.Failure != "" {
			failure = fail(a, &hooks.FailedError{Message: fmt.Sprintf("%s failed: %s", e, e.Step.Failure)})
		}
		if e.Step.TimedOut {
			break
		}
		if steps := explain(in.cleanHook(a, e), "deleting %s", e); steps != nil {
			if steps[0].Action == Ask {
				return append(failure, steps...)
			}
			return steps
		}
	}
	return failure
}

func (in input) cleanHook(a *model.App, e *hooks.Execution) []Step {
	policy := render.HookSucceeded
	if e.Step.Failure != "" {
		policy = render.HookFailed
	}
	if e.Step.Cleaned || !slices.Contains(e.DeletePolicies, policy) || guard.HoldsData(&e.Object) || in.isWanted(e) {
		return nil
	}
	object, steps := in.read(a, &e.Object, e.Phase.Mark())
	if steps != nil {
		return steps
	}
	if isOwn(e, object) && !object.Terminating {
		deletion, steps := in.clear(a, &e.Object, object, "the hook's delete policy is "+string(policy), "")
		if steps != nil {
			return steps
		}
		return in.try(deletion)
	}
	cleaned := e.Step
	cleaned.Cleaned = true
	return in.noteStep(a, e, cleaned, "its delete policy has been carried out")
}

// tend follows to their end the hooks whose phases this pass has not waited for, as when an app has stopped rendering or
// its removal has come to wait, so that their turn ends whatever has become of the app. It creates and deletes nothing.
func tend(in input) (steps []Step) {
	if in.app != nil {
		return in.tendPhases(in.app, in.app.ReleasePhases())
	}
	for _, name := range slices.Sorted(maps.Keys(in.appsWhere(func(a *model.App) bool { return a.Departure != nil }))) {
		steps = append(steps, in.tendPhases(in.Apps[name], in.Apps[name].RemovalPhases())...)
	}
	return actionsFirst(steps)
}

func (in input) tendPhases(a *model.App, phases []hooks.Phase) (steps []Step) {
	for _, phase := range phases {
		e, concluded := phase.UnderWay(), in.concluded[phase.Mark()]
		if e != nil && (len(concluded) == 0 || concluded[0].Action != Wait) {
			steps = append(steps, in.tendHook(a, e)...)
		}
	}
	return actionsFirst(steps)
}

// tendHook leaves a hook under way only if it may really be running, and within its time.
func (in input) tendHook(a *model.App, e *hooks.Execution) []Step {
	if e.IsTask() {
		object, steps := in.read(a, &e.Object, e.Phase.Mark())
		switch {
		case acts(steps):
			return steps
		case steps != nil:
			return in.awaitHook(a, e, "it cannot be read: "+steps[0].Reason)
		}
		if steps = in.followHook(a, e, object); steps != nil {
			return steps
		}
	}
	return in.noteStep(a, e, state.Step{}, "it is not running")
}
