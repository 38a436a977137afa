package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/sirupsen/logrus"

	"github.com/hubward/hubward/agent/internal/guard"
	"github.com/hubward/hubward/agent/internal/hooks"
	"github.com/hubward/hubward/agent/internal/model"
	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/render"
)

// runHooks runs the hooks of one phase: a weight at a time, each once, and through any number of restarts.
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
	at := phase.Progress()
	if at.Open == nil {
		return in.endPhase(a, at)
	}
	turn, taken := in.turns[phase.Mark()]
	if !taken {
		return in.takeTurn(a, phase)
	}
	if at.Failed != nil {
		return in.windDown(a, at)
	}
	steps := in.runWeight(a, at.Open)
	if action := steps[0].Action; turn.resumes && (action == Note || action == Delete || action == RunHook) {
		// Only now that the phase is sure to go on, or two apps that cannot would keep replacing each other's objects.
		if restoring := in.restoreHooks(a, at.Done); restoring != nil {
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

func failureOf(e *hooks.Execution) error {
	return &hooks.FailedError{Message: fmt.Sprintf("%s failed: %s", e, e.Step.Failure)}
}

// windDown lets the tasks end that were started beside a hook which has failed. The app shows the failure meanwhile.
func (in input) windDown(a *model.App, at hooks.Progress) (stops []Step) {
	for _, e := range at.Open {
		steps := in.tendHook(a, e)
		switch {
		case acts(steps):
			return steps
		case !e.IsTask():
			return in.noteStep(a, e, state.Step{}, "its phase has failed")
		}
		stops = append(stops, steps...)
	}
	stops[0].Reason, stops[0].failing = fmt.Sprintf("%s; %s", failureOf(at.Failed), stops[0].Reason), true
	return stops
}

// endPhase carries out the delete policies of a phase that has ended, and returns its failure. As in Helm they wait
// until then, since a Job may need the hooks before it. One that has timed out may need them still.
func (in input) endPhase(a *model.App, at hooks.Progress) (failure []Step) {
	if at.Failed != nil {
		failure = fail(a, failureOf(at.Failed))
	}
	if slices.ContainsFunc(at.Done, func(e *hooks.Execution) bool { return e.Step.TimedOut }) {
		return failure
	}
	for _, e := range slices.Backward(at.Done) {
		if e.Step.Left && !e.Step.Cleaned {
			return explain(in.revisitHook(a, e), "%s", e)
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

// revisitHook takes a last look at a hook that its phase went on without. No delete policy applies to one that has
// still not ended, and the release warns of it.
func (in input) revisitHook(a *model.App, e *hooks.Execution) []Step {
	object, steps := in.read(a, &e.Object, e.Phase.Mark())
	if steps != nil {
		return steps
	}
	judged := hooks.Judgement{Outcome: hooks.Succeeded}
	if isOwn(e, object) {
		judged = in.judge(a, e, object.Object, limit.HookPatience)
	}
	switch judged.Outcome {
	case hooks.Succeeded:
		return in.finishHook(a, e, "", "it has succeeded after all")
	case hooks.Failed:
		return in.finishHook(a, e, cmp.Or(judged.Why, "it has failed"), "it has failed after all")
	}
	warning := fmt.Sprintf("went on without %s after %s: %s", e, limit.HookPatience, judged.Why)
	return note(a, warning, func() {
		a.Log().WithFields(logrus.Fields{"hook": e.String(), "reason": judged.Why}).Warn("Went on without a hook")
		if a.Pending != nil && a.Pending.Run == e.Phase.Run {
			a.Pending.Warnings = slices.Concat([]string{warning}, a.Pending.Warnings)
		}
		in.Turns.Note(a, e, state.Step{Started: true, Done: true, Left: true, Cleaned: true})
	})
}

func (in input) cleanHook(a *model.App, e *hooks.Execution) []Step {
	policy := render.HookSucceeded
	if e.Step.Failure != "" {
		policy = render.HookFailed
	}
	if e.IsArgos() && e.Phase.IsOfSync() {
		// That is for the end of the whole sync.
		return nil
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
		if concluded := in.concluded[phase.Mark()]; len(concluded) > 0 && concluded[0].Action == Wait {
			continue
		}
		for _, e := range phase.Progress().Open {
			if e.Step.UnderWay() {
				steps = append(steps, in.tendHook(a, e)...)
			}
		}
	}
	return actionsFirst(steps)
}

// tendHook leaves a hook under way only if it may really be running, and within its time.
func (in input) tendHook(a *model.App, e *hooks.Execution) []Step {
	if e.IsTask() || e.Step.Started {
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
