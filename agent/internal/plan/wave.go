package plan

import (
	"slices"

	"github.com/hubward/hubward/agent/internal/hooks"
	"github.com/hubward/hubward/agent/internal/state"
)

// applyWaves applies the objects order by order, with each Sync hook in the wave of its weight. A wave is healthy, and
// its hooks have succeeded, before the next begins.
func (in input) applyWaves(all span, phase hooks.Phase) []Step {
	a := in.app
	if phase.Run == nil || len(hooks.In(phase.Name, phase.Hooks)) == 0 {
		return in.applyOrders(all)
	}
	at, objects := phase.Progress(), a.Pending.Objects
	wave, unended := at.Weight()
	var steps []Step
	if !unended {
		steps = in.runHooks(a, phase)
	} else if len(at.Done) > 0 {
		steps = in.stored(a, a.Barrier, "a wave follows only hooks that are on record")
	}
	if steps != nil {
		return steps
	}
	earlier := all.leading(func(i int) bool { return !unended || objects[i].Order < wave })
	for order := range earlier.runs(func(i, j int) bool { return objects[i].Order == objects[j].Order }) {
		// A wave that a hook has followed was healthy then, and that hook may be what has stopped it.
		awaited := (unended || order.end < all.end) && !at.HasBegunAfter(objects[order.start].Order)
		if steps := in.applyOrder(order, awaited); steps != nil {
			return steps
		}
	}
	if !unended {
		return nil
	}
	return in.applyWave(span{earlier.end, all.end}.leading(func(i int) bool { return objects[i].Order == wave }), phase, at)
}

// applyWave makes a wave's objects and hooks in the order of their kinds, none waiting for another's health.
func (in input) applyWave(own span, phase hooks.Phase, at hooks.Progress) []Step {
	objects := in.app.Pending.Objects
	next := slices.IndexFunc(at.Open, func(e *hooks.Execution) bool { return !e.Step.Started })
	if next >= 0 && at.Failed == nil {
		ahead := own.leading(func(i int) bool { return state.KindOrder(objects[i].Ref, at.Open[next].Ref) <= 0 })
		switch steps := in.applyOrder(ahead, false); {
		case acts(steps), steps != nil && steps[0].Action == Wait:
			return steps
		case steps != nil:
			// No hook starts without what it may read. The rest of the wave may be what the refused object needs.
			return in.applyOrder(own, false)
		}
	}
	steps := in.runHooks(in.app, phase)
	if acts(steps) || next >= 0 && at.Failed == nil && steps[0].Action != Fail {
		// The objects that come after a hook wait until it exists.
		return steps
	}
	return actionsFirst(append(steps, in.applyOrder(own, false)...))
}
