package plan

import (
	"slices"

	"github.com/hubward/hubward/agent/internal/guard"
	"github.com/hubward/hubward/agent/internal/hooks"
	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/internal/render"
)

// Argo CD's delete policies go by how the whole sync ends, and not by the hook or its phase. So a PreSync ServiceAccount
// is still there for a PostSync Job, and a hook that has succeeded goes with HookFailed if another fails.

// cleanAfterSuccess deletes the hooks with HookSucceeded, once nothing else is left to do.
func (in input) cleanAfterSuccess() []Step {
	return in.cleanSync(render.HookSucceeded, func(*hooks.Execution) bool { return true })
}

// cleanAfterFailure deletes the hooks with HookFailed. A release that has failed by other than a hook goes on once it
// can, and its later hooks may then need the earlier ones that are not tasks.
func (in input) cleanAfterFailure(syncFailHasEnded bool) []Step {
	stopped := false
	for _, e := range in.syncHooks() {
		if e.Step.TimedOut {
			// It may still be running, and need the others.
			return nil
		}
		stopped = stopped || e.Step.Failure != "" && e.Phase.Name != render.SyncFail
	}
	return in.cleanSync(render.HookFailed, func(e *hooks.Execution) bool {
		if slices.Contains(e.Phases, render.SyncFail) {
			return syncFailHasEnded
		}
		return stopped || e.IsTask()
	})
}

// syncHooks returns the pending release's hooks in each phase but those of a removal, whether or not they have run.
func (in input) syncHooks() (all []*hooks.Execution) {
	for _, phase := range in.app.ReleasePhases() {
		if phase.IsOfSync() {
			all = append(all, phase.Executions()...)
		}
	}
	return all
}

// cleanSync deletes the objects that the app's hooks have made, in this run or an earlier one. The inventory tells which
// those are, so it needs no record of its own progress.
func (in input) cleanSync(policy render.DeletePolicy, due func(*hooks.Execution) bool) []Step {
	all, unended := in.syncHooks(), map[manifest.Key]bool{}
	for _, e := range all {
		unended[e.Key()] = unended[e.Key()] || e.Step.UnderWay() || e.Step.Left || e.Step.TimedOut
	}
	all = slices.DeleteFunc(all, func(e *hooks.Execution) bool {
		entry := in.app.Inventory[e.Key()]
		return entry == nil || !entry.Hook || !slices.Contains(e.DeletePolicies, policy) || in.Live.Get(e.Ref).IsMissing() ||
			unended[e.Key()] || !e.IsArgos() || !due(e) || guard.HoldsData(&e.Object) || in.isWanted(e)
	})
	if len(all) == 0 {
		return nil
	}
	if steps := in.stored(in.app, in.app.Barrier, "a hook is deleted only once its end is on record"); steps != nil {
		return steps
	}
	users := in.Turns.InUse()
	for _, e := range slices.Backward(all) {
		if user := users[e.Key()]; user != nil && user != in.app {
			continue
		}
		if steps := in.deleteHook(e, policy); steps != nil {
			return explain(steps, "deleting hook %s", e.Ref)
		}
	}
	return nil
}

func (in input) deleteHook(e *hooks.Execution, policy render.DeletePolicy) []Step {
	object, steps := in.read(in.app, &e.Object, e.Phase.Mark())
	if steps != nil || !object.Exists || object.Terminating || object.UID != in.app.Inventory[e.Key()].UID {
		return steps
	}
	deletion, steps := in.clear(in.app, &e.Object, object, "the hook's delete policy is "+string(policy), "")
	if steps != nil {
		return steps
	}
	return in.try(deletion)
}

// thenClean has a clean-up come before a failure is reported. If it cannot go on, the failure still shows first.
func thenClean(failure, cleaning []Step) []Step {
	return actionsFirst(append(slices.Clip(failure), cleaning...))
}
