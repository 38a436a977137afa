package plan

import (
	"fmt"

	"github.com/hubward/hubward/agent/internal/state"
)

// requireUnshared keeps an exclusive app from beginning a release while another app that stays has one of its objects.
func (in input) requireUnshared() (steps []Step) {
	a := in.app
	if !a.Progress.MayShare {
		return nil
	}
	for i := range a.Pending.Objects {
		steps = append(steps, in.sharers(&a.Pending.Objects[i])...)
	}
	for i := range a.Pending.Hooks {
		steps = append(steps, in.sharers(&a.Pending.Hooks[i].Object)...)
	}
	if steps != nil {
		return steps
	}
	return note(a, "no other app has its objects", a.ClaimRelease)
}

// sharers passes over definitions and managed namespaces, which Argo CD tracks for no app.
func (in input) sharers(object *state.Object) (steps []Step) {
	if object.Is(state.CRDKind) || object.MetadataOnly {
		return nil
	}
	a, key := in.app, object.Key()
	for _, claim := range in.Claims.On(key) {
		other := in.Apps[claim.App]
		// An app that only wants what this one has does not have it.
		if other == a || other.Removed || a.Has(key) && !other.Has(key) {
			continue
		}
		step := Step{Action: Fail, App: a, Object: object, Until: in.now.Add(recheckAfter)}
		step.Reason = fmt.Sprintf("app %s also has %s, and this app may share no object (FailOnSharedResource), so nothing of it is applied", other.Name, object.Ref)
		if other.IsBehind() && other.RenderFailure == "" {
			// The same commit may move the object.
			step.Action, step.quiet = Wait, true
		}
		steps = append(steps, step)
	}
	return steps
}
