package plan

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hubward/hubward/agent/internal/guard"
	"github.com/hubward/hubward/agent/internal/hooks"
	"github.com/hubward/hubward/agent/internal/live"
	"github.com/hubward/hubward/agent/internal/model"
	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/kube/apply"
	"github.com/hubward/hubward/internal/kube/health"
	"github.com/hubward/hubward/internal/render"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// runHook returns the next step of a hook that is not done.
func (in input) runHook(a *model.App, e *hooks.Execution) []Step {
	mark := e.Phase.Mark()
	object, steps := in.read(a, &e.Object, mark)
	if steps != nil {
		return steps
	}
	if object.Exists || !in.madeRoom[mark+e.ID] {
		if steps = in.followHook(a, e, object); steps != nil {
			return steps
		}
	}
	if object.Exists {
		switch wanted := in.isWanted(e); {
		case wanted && e.IsTask() && e.Phase.Name == render.PreDelete:
			return in.finishHook(a, e, "another app has an ordinary object of its name", "it cannot run")
		case wanted:
			return in.finishHook(a, e, "", "the chart has the object as a hook only to get it early, and it is there")
		}
		if steps = in.makeRoom(a, e, object); steps != nil {
			return steps
		}
	}
	if !in.intended[mark+e.ID] {
		return note(a, "a hook is entered before it is created", func() {
			a.IntendHook(e)
			in.intended[mark+e.ID] = true
		})
	}
	return in.try(Step{Action: RunHook, App: a, Object: &e.Object, Mark: mark, Reason: fmt.Sprintf("it is the next %s hook", e.Phase.Name)})
}

// isOwn reports whether an object was made by this very phase.
func isOwn(e *hooks.Execution, object Reading) bool {
	return object.Exists && object.Mark == e.Phase.Mark()
}

// isWanted reports whether some app wants an ordinary object of the hook's name.
func (in input) isWanted(e *hooks.Execution) bool { return len(in.Claims.On(e.Key())) > 0 }

// followHook notes what has become of this run's object. It returns nil if that is still to be made.
func (in input) followHook(a *model.App, e *hooks.Execution, object Reading) []Step {
	switch entry := a.Inventory[e.Key()]; {
	case isOwn(e, object) && entry != nil && entry.Hook && entry.UID != object.UID:
		return note(a, "the hook's object has been created", func() { entry.UID, a.Unsaved = object.UID, true })
	case isOwn(e, object):
		return in.judgeHook(a, e, object.Object)
	case object.Exists || !e.Step.Started:
		return nil
	case in.Live.Get(e.Ref).Exists:
		return in.awaitHook(a, e, "it has been deleted")
	}
	return in.missHook(a, e)
}

// missHook notes how a hook ended whose object has gone. It returns nil if that is to be made again.
func (in input) missHook(a *model.App, e *hooks.Execution) []Step {
	last, _ := in.Live.Last(e.Key())
	entry := a.Inventory[e.Key()]
	unseen := last.Health == "" || entry != nil && entry.UID != "" && entry.UID != last.UID
	switch ending := last.Ending().Health; {
	case unseen && e.IsTask():
		// A finished Job may be deleted before anyone looks. Only one seen to go unfinished runs again.
		return in.finishHook(a, e, model.Unseen, "it has gone")
	case unseen:
		return nil
	case ending == v1alpha1.HealthHealthy:
		return in.finishHook(a, e, "", "it has succeeded and gone")
	case e.IsTask() && ending != v1alpha1.HealthProgressing, ending == v1alpha1.HealthDegraded && last.Stage == health.Ended:
		return in.judgeHook(a, e, last)
	}
	return nil
}

// judge returns what a hook's own object means now, and why.
func (in input) judge(a *model.App, e *hooks.Execution, object live.Object, waited time.Duration) hooks.Judgement {
	judged := e.Judge(object, waited)
	judged.Why = cmp.Or(judged.Why, a.HealthOf(e.Ref, model.Observed{Object: object, Exists: true}).Message)
	return judged
}

func (in input) judgeHook(a *model.App, e *hooks.Execution, object live.Object) []Step {
	step := e.Step
	if !step.Started || step.Since.IsZero() {
		step.Started, step.Since = true, in.now.UTC().Truncate(time.Second)
	}
	judged := in.judge(a, e, object, a.Waited(step, in.now))
	// A task is left to run, as it will once its image is there. Anything else a sync may make anew.
	step.Failing = judged.Outcome == hooks.Failing && !e.IsTask()
	switch {
	case judged.Outcome == hooks.Failed:
		return in.finishHook(a, e, cmp.Or(judged.Why, "it has failed"), "it has failed")
	case judged.Outcome == hooks.Succeeded:
		return in.finishHook(a, e, "", "it has succeeded")
	case judged.Outcome == hooks.Left:
		return in.noteStep(a, e, state.Step{Started: true, Done: true, Left: true}, "it may need what comes after it")
	case step != e.Step:
		return in.noteStep(a, e, step, "it is under way")
	}
	steps := in.awaitHook(a, e, cmp.Or(judged.Why, "it has not finished"))
	if due := step.Since.Add(step.Excused + judged.For); judged.For > 0 && !a.Frozen && due.Before(steps[0].Until) {
		steps[0].Until = due
	}
	steps[0].failing = judged.Outcome == hooks.Failing
	return steps
}

// awaitHook fails a hook that has been waited for too long. Its object stays, since it may still be at work.
func (in input) awaitHook(a *model.App, e *hooks.Execution, why string) []Step {
	if step := e.Step; step.Since.IsZero() {
		step.Since = in.now.UTC().Truncate(time.Second)
		return in.noteStep(a, e, step, "it is being waited for")
	}
	allowed, err := e.TimeLimit(a.Latest().Policy)
	if err != nil {
		return fail(a, err)
	}
	if a.Waited(e.Step, in.now) <= allowed {
		reason := fmt.Sprintf("waiting for %s: %s (started %s)", e, why, e.Step.Since.Format(time.RFC3339))
		return []Step{{Action: Wait, App: a, Reason: reason, Until: in.now.Add(recheckAfter), excused: true}}
	}
	failure := fmt.Sprintf("it has not ended within the limit of %s, which syncPolicy.progressTimeout can raise: %s", allowed, why)
	return in.noteStep(a, e, state.Step{Started: true, Done: true, Failure: failure, TimedOut: true}, "it has run out of time")
}

// makeRoom deletes what an earlier run left, here or under Helm or Argo CD. An object that must not be deleted is applied over.
func (in input) makeRoom(a *model.App, e *hooks.Execution, object Reading) []Step {
	switch {
	case guard.HoldsData(&e.Object):
		return nil
	case !object.IsHook && !object.Written:
		return fail(a, errors.New("an object of that name exists and is not a hook: delete it, or rename the hook"))
	case object.Terminating:
		return in.awaitHook(a, e, "the object of its last run is being deleted")
	case !e.IsTask() && (!object.IsHook || object.Keep):
		// An ordinary object is the pruner's to delete, and only a task must be made anew to have its effect.
		return nil
	case in.goesOver(a, e, object):
		return nil
	}
	deletion, steps := in.clear(a, &e.Object, object, fmt.Sprintf("a %s hook takes its place", e.Phase.Name), "")
	if steps != nil {
		return steps
	}
	deletion.succeeded = func(Result, time.Time) {
		in.madeRoom[e.Phase.Mark()+e.ID] = true
		delete(in.results, Step{Action: RunHook, App: a, Object: &e.Object}.id())
	}
	return in.try(deletion)
}

// goesOver reports whether a hook is applied over what an earlier run left, so that a task does not run again. One that has
// failed or cannot be changed is replaced all the same, as is a task that only a failed sync has kept from being deleted.
func (in input) goesOver(a *model.App, e *hooks.Execution, object Reading) bool {
	refusal := in.results[Step{Action: RunHook, App: a, Object: &e.Object}.id()]
	return e.InPlace && e.Phase.IsOfSync() && object.IsHook && object.Ending().Health != v1alpha1.HealthDegraded &&
		!apply.MayBeImmutable(refusal) && (!e.IsTask() || !slices.Contains(e.DeletePolicies, render.HookSucceeded))
}

func (in input) finishHook(a *model.App, e *hooks.Execution, failure, reason string) []Step {
	return in.noteStep(a, e, state.Step{Started: true, Done: true, Failure: failure}, reason)
}

func (in input) noteStep(a *model.App, e *hooks.Execution, step state.Step, reason string) []Step {
	return note(a, fmt.Sprintf("%s: %s", e, reason), func() { in.Turns.Note(a, e, step) })
}
