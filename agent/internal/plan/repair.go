package plan

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/hubward/hubward/agent/internal/model"
	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/kube/manifest"
)

// repair applies again what has drifted, or only finds out what has if selfHeal is off.
func repair(in input) []Step {
	a := in.app
	var steps []Step
	var due []*state.Object
	for _, key := range slices.SortedFunc(maps.Keys(a.Drifts), manifest.Key.Compare) {
		drift, entry := a.Drifts[key], a.Inventory[key]
		if !drift.Open || !a.MayRepair(entry) || a.HasJustClearedWay(entry) {
			continue
		}
		// A copy, as the entry may change while a request is in flight.
		switch object, why := new(entry.Object), in.whyUnrepaired(entry); {
		case a.HasLetGo(entry):
			steps = append(steps, reported(nil, a, func() {
				drift.Message, drift.Plan = entry.String()+" is not repaired, as newer content no longer has it", nil
			})...)
		case !drift.Forced && !a.Latest().SelfHeal:
			steps = append(steps, in.inspect(object, drift, "selfHeal is off")...)
		case why != "":
			steps = append(steps, in.inspect(object, drift, why)...)
		case drift.Forced || drift.Retry.Due(in.now):
			due = append(due, object)
		default:
			steps = append(steps, wait(a, "repairs of "+object.String()+" are backing off", drift.Retry.Next)...)
		}
	}
	if len(due) > 0 {
		steps = append(steps, in.reapply(due)...)
	}
	return actionsFirst(steps)
}

func stillDrifted(in input, step Step) bool {
	if step.Object == nil || step.Action == ReadNamespace || step.Action == CreateNamespace {
		return in.app.Departure == nil
	}
	entry := in.app.Inventory[step.Object.Key()]
	return in.app.MayRepair(entry) && !in.app.HasLetGo(entry) && !in.app.HasJustClearedWay(entry)
}

// inspect tells drift that changed a value from drift that only changed who manages a field. Why is what keeps it from being repaired.
func (in input) inspect(object *state.Object, drift *model.Drift, why string) []Step {
	a, seen := in.app, in.Live.Get(object.Ref)
	changed := func(managers []string) string {
		return fmt.Sprintf("%s was changed%s, and %s", object.Ref, model.By(managers), why)
	}
	switch {
	case !seen.Exists:
		return reported(nil, a, func() { drift.Message = fmt.Sprintf("%s is missing, and %s", object.Ref, why) })
	case drift.Checked == seen.ResourceVersion && drift.Why == why:
		return nil
	}
	steps := in.once(Step{Action: Compare, App: a, Object: object, Reason: "others have changed it", succeeded: func(result Result, _ time.Time) {
		if drift.Checked, drift.Why, drift.Message = seen.ResourceVersion, why, ""; result.Differs {
			drift.Message = changed(result.OtherManagers)
		}
	}})
	if steps == nil || acts(steps) {
		return steps
	}
	steps[0].Until = in.now.Add(recheckAfter)
	return reported(steps, a, func() { drift.Message = changed(nil) })
}

func (in input) reapply(objects []*state.Object) (stops []Step) {
	a := in.app
	unready := in.readyRepair(objects)
	if acts(unready) {
		return unready
	}
	for tier := range tiers(objects, state.ApplyOrder) {
		var steps []Step
		for _, object := range tier {
			drift, own, before := a.Drifts[object.Key()], unready, in.Live.Get(object.Ref).ResourceVersion
			if own == nil {
				own = in.write(Step{Action: Apply, App: a, Object: object, Repairs: true, Reason: "it has drifted", succeeded: func(result Result, now time.Time) {
					// An apply changes nothing where a controller has only filled a placeholder.
					if drift.Repaired(result.OtherManagers, now); result.Object.ResourceVersion != before {
						a.Log().WithField("object", object.String()).Info("Repaired drift" + model.By(result.OtherManagers))
						result.Undone.Deleted = before == "" && !object.Expires
						a.NoteRepair(object.Ref, result.Undone, now)
					}
				}})
			}
			if !acts(own) {
				own = reported(own, a, func() { in.failRepair(object, drift, own[0]) })
			}
			steps = append(steps, own...)
		}
		if acts(steps) {
			return steps
		}
		stops = append(stops, steps...)
	}
	return stops
}

// readyRepair writes ahead for the objects that are missing, and brings back their namespace if that went too.
func (in input) readyRepair(objects []*state.Object) []Step {
	a, policy := in.app, in.app.Latest().Policy
	var namespaces []string
	for _, object := range objects {
		if a.Drifts[object.Key()].ByOtherPod {
			if steps := in.once(Step{Action: Verify, App: a, Reason: "the change may be another pod's, whose word then counts"}); steps != nil {
				return steps
			}
		}
		if policy.CreateNamespace && object.Namespace == policy.Namespace && in.Live.Get(object.Ref).IsMissing() {
			namespaces = []string{policy.Namespace}
		}
	}
	return in.ready(objects, namespaces)
}

func (in input) failRepair(object *state.Object, drift *model.Drift, why Step) {
	if message := "could not repair drift: " + why.Reason; message != drift.Message {
		drift.Message = message
		in.app.Log().WithField("object", object.String()).WithField("error", why.Reason).Warn("Could not repair drift; trying again")
	}
	drift.Plan = why.Plan
	drift.Retry.Fail(in.now)
}
