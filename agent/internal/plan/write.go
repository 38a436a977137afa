package plan

import (
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/hubward/hubward/agent/internal/guard"
	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/kube/apply"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// write returns an Apply, or what follows from its refusal.
func (in input) write(step Step) []Step {
	steps := in.try(step)
	if refusal := steps[0].Err; refusal != nil {
		steps = in.refused(step, refusal)
	}
	if errors.Is(steps[0].Err, ErrTerminating) {
		return wait(step.App, fmt.Sprintf("%s %s", step.Object.Ref, ErrTerminating), in.now.Add(recheckAfter))
	}
	return explain(steps, "%s", step.Object.Ref)
}

// refused finds out whether all that stands in a manifest's way is the object itself, or one that the app no longer wants.
func (in input) refused(write Step, refusal error) []Step {
	a, object, mayBeImmutable := write.App, write.Object, apply.MayBeImmutable(refusal)
	if !mayBeImmutable && !apierrors.IsForbidden(refusal) {
		return fail(a, in.withSuspect(object, refusal))
	}
	steps := in.once(Step{Action: DryRun, App: a, Object: object, Reason: "it may be valid but for what is there"})
	var clash *apply.ClashError
	switch {
	case steps == nil && mayBeImmutable:
		return in.recreate(write, refusal)
	case acts(steps):
		return steps
	case steps == nil, errors.Is(steps[0].Err, apply.ErrNoReplacement):
	case errors.As(steps[0].Err, &clash):
		return in.resolveClash(write, refusal, clash.Holders[0])
	case object.Recreate && mayBeImmutable:
		return explain(steps, "not recreated, because its replacement would be refused")
	}
	return fail(a, in.withSuspect(object, refusal))
}

// recreate deletes an object whose immutable field has changed, if its manifest allows that, so that it can be applied anew.
func (in input) recreate(write Step, refusal error) []Step {
	a, object := write.App, write.Object
	switch {
	case !object.Recreate:
		return fail(a, fmt.Errorf("%w; annotate it %s: \"true\" to have it deleted and created again", refusal, v1alpha1.AnnotationRecreate))
	case guard.HoldsData(object) || guard.IsAgents(object.Ref, in.Agent):
		return fail(a, fmt.Errorf("%w; it is not recreated, because it is retained", refusal))
	}
	old, steps := in.read(a, object, "")
	switch {
	case steps != nil:
		return steps
	case !old.Exists:
		return fail(a, refusal)
	case old.Terminating:
		return fail(a, ErrTerminating)
	}
	deletion, steps := in.clear(a, object, old, "an immutable field has changed", a.Doubts.New(a.Doubts.Pending))
	if steps != nil {
		return steps
	}
	if entry := a.Inventory[object.Key()]; entry.UID != "" {
		return note(a, "its replacement will have another UID", func() {
			entry.UID = ""
			a.Barrier = a.Save()
		})
	}
	deletion.succeeded = func(result Result, _ time.Time) {
		if !result.Object.Exists {
			delete(in.results, write.id())
		}
	}
	return in.try(deletion)
}

// request says how to apply an object, from the latest that is known of it.
func (in input) request(object *state.Object) *apply.Request {
	request := &apply.Request{Manifest: object.Manifest, Ignore: object.Ignore, Autoscalers: apply.Autoscalers{Targeted: object.Autoscaled}}
	entry, seen := in.app.Inventory[object.Key()], in.Live.Get(object.Ref)
	request.UID, request.Drifted = entry.UID, seen.Exists && entry.Manifest != nil && !seen.Matches(entry)
	request.Previous, request.Argo = entry.Manifest, in.app.Encounter(object)
	request.Drifted = request.Drifted || seen.Argo != nil
	if request.Adopted = entry.Adopted; seen.Exists && seen.AppliedAt != "" {
		request.Seen = seen.UID
	}
	if entry.Retake {
		request.UID, request.Drifted = "", true
	}
	// Until the watch has said otherwise, assume so: dropping the field unawares would scale a workload to one.
	request.OwnsReplicas = seen.Replicas || seen.IsPending() && entry.UID != ""
	if entry.Autoscaled && !object.Autoscaled {
		for key, other := range in.app.Inventory {
			if other.Is(state.AutoscalerKind) && other.Namespace == object.Namespace && len(in.Claims.On(key)) == 0 {
				request.Autoscalers.Leaving = append(request.Autoscalers.Leaving, other.Name)
			}
		}
	}
	return request
}
