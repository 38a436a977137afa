package plan

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/internal/render"
)

// requireUnshared keeps an exclusive app from beginning a release while another app that stays has one of its objects.
// For an isolated app, only those of other projects count.
func (in input) requireUnshared() (steps []Step) {
	a := in.app
	if !a.Progress.MayShare {
		return nil
	}
	if err := in.checkSuccession(); err != nil {
		return fail(a, err)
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
	if in.mayBeForestalling() {
		return wait(a, "its new objects wait until the other projects' apps have said what they want", in.now.Add(time.Second))
	}
	return note(a, "no other app has its objects", a.ClaimRelease)
}

// mayBeForestalling reports whether an isolated app could get an object only by having been rendered before the platform's app.
func (in input) mayBeForestalling() bool {
	a := in.app
	if a.Pending.Isolation == nil || !slices.ContainsFunc(a.Pending.Objects, func(object state.Object) bool { return !a.Has(object.Key()) }) {
		return false
	}
	for _, other := range in.Apps {
		if other.Policy.Isolation == nil && other.NeedsRender() && other.RenderFailure == "" {
			return true
		}
	}
	return false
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
		if other == a || other.Removed || a.Has(key) && !other.Has(key) || !a.Pending.Exclusive && other.Policy.Project == a.Pending.Project {
			continue
		}
		step := Step{Action: Fail, App: a, Object: object, Until: in.now.Add(recheckAfter)}
		step.Reason = fmt.Sprintf("app %s also has %s, and this app may share no object (FailOnSharedResource), so nothing of it is applied", other.Name, object.Ref)
		if !a.Pending.Exclusive {
			step.Reason = fmt.Sprintf("app %s of project %s also has %s, and a Project's app takes no object of another project, so nothing of it is applied",
				other.Name, other.Policy.Project, object.Ref)
		}
		if other.IsBehind() && other.RenderFailure == "" {
			// The same commit may move the object.
			step.Action, step.quiet = Wait, true
		}
		steps = append(steps, step)
	}
	return steps
}

// checkSuccession refuses an isolated app that has the name of another project's, and would come to own, and so to prune,
// what its permit does not reach.
func (in input) checkSuccession() error {
	a := in.app
	if a.Pending.Isolation == nil || a.Applied == nil || a.Applied.Project == a.Pending.Project {
		return nil
	}
	for _, key := range slices.SortedFunc(maps.Keys(a.Inventory), manifest.Key.Compare) {
		entry := a.Inventory[key]
		refusal := render.PermitsObject(a.Pending.Isolation, key)
		if entry.Is(state.NamespaceKind) {
			refusal = render.Permits(a.Pending.Isolation, key.Name)
		}
		if refusal != nil {
			return fmt.Errorf("an app of this name in project %s still has %s, which project %s may not touch: give this app another name, or remove that one first",
				a.Applied.Project, entry.Ref, a.Pending.Project)
		}
	}
	return nil
}
