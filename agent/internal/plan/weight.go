package plan

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/hubward/hubward/agent/internal/hooks"
	"github.com/hubward/hubward/agent/internal/model"
	"github.com/hubward/hubward/agent/internal/state"
)

// runWeight makes and follows the hooks of one weight or wave that are not done. Each is made once the one before
// exists, since it may be just what that one needs. Only Helm's tasks wait for each other to end.
func (in input) runWeight(a *model.App, open []*hooks.Execution) []Step {
	var stops []Step
	queue := queue{busy: slices.ContainsFunc(open, func(e *hooks.Execution) bool { return e.Step.Started && e.Queues() })}
	for _, e := range open {
		if !e.Step.Started && !queue.admits(e) {
			continue
		}
		steps := explain(in.runHook(a, e), "%s", e)
		switch {
		case acts(steps):
			return steps
		case steps[0].Err != nil && mayNeedTask(e, open):
			queue.putOff(e, steps[0].Reason)
			continue
		case steps[0].Action != Wait, !e.Step.Started, e.Is(state.CRDKind):
			queue.closed = true
		}
		stops = append(stops, steps...)
	}
	slices.SortStableFunc(stops, func(a, b Step) int { return cmp.Compare(urgency(b), urgency(a)) })
	if len(stops) > 1 && stops[0].Action == Wait {
		stops[0].Reason += fmt.Sprintf(", and for %d more of its weight", len(stops)-1)
	}
	if queue.refusal != "" {
		stops[0].Reason += "; still to be made is " + queue.refusal
	}
	return stops
}

// queue says which hooks of a weight may be made now.
type queue struct {
	// closed says that an earlier hook is not there yet, and busy that one of Helm's tasks is running.
	closed, busy bool
	// refused is the first, by name, of the hooks that have been put off, and refusal is why.
	refused, refusal string
}

func (q *queue) admits(e *hooks.Execution) bool {
	return !q.closed && (!q.busy || !e.Queues()) && (q.refused == "" || !e.IsTask() || e.Name < q.refused)
}

func (q *queue) putOff(e *hooks.Execution, why string) {
	if q.refused == "" || e.Name < q.refused {
		q.refused, q.refusal = e.Name, why
	}
}

// mayNeedTask reports whether Helm would make a custom resource only after a task that has yet to end. That task may
// define its kind, or wait for its webhook.
func mayNeedTask(e *hooks.Execution, open []*hooks.Execution) bool {
	return e.IsCustom() && !e.IsTask() && !e.Step.Started &&
		slices.ContainsFunc(open, func(other *hooks.Execution) bool { return other.IsTask() && other.Name < e.Name })
}

// urgency ranks the reasons to stop, as an app shows only the first.
func urgency(step Step) int {
	switch {
	case step.Action != Wait:
		return 2
	case step.failing:
		return 1
	}
	return 0
}
