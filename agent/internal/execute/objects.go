package execute

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hubward/hubward/agent/internal/hooks"
	"github.com/hubward/hubward/agent/internal/plan"
	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/kube/apply"
	"github.com/hubward/hubward/internal/kube/manifest"
)

// send applies a manifest, or only asks what that would do.
func (e *Executor) send(ctx context.Context, client *apply.Client, step *plan.Step) (result plan.Result) {
	request := *step.Request
	if request.Target, _, result.Err = e.Kinds.View().Locate(step.Object.Ref); result.Err != nil {
		return result
	}
	switch step.Action {
	case plan.Compare:
		result.Differs, result.OtherManagers, result.Err = client.Differs(ctx, request)
		return result
	case plan.DryRun:
		return plan.Result{Err: client.CheckReplacement(ctx, request)}
	}
	e.Live.Ignore(step.Object.Key(), request.Ignore)
	applied, err := client.Apply(ctx, request)
	if err == nil && request.Argo != nil && request.Argo.Found != nil {
		applied.Live, err = client.Untrack(ctx, request.Target, applied.Live)
	}
	switch {
	case err != nil:
		return plan.Result{Err: err}
	case applied.Live.GetDeletionTimestamp() != nil:
		return plan.Result{Err: plan.ErrTerminating}
	}
	if step.Repairs {
		result.Undone.Fields, result.Undone.Managers = applied.Undone()
	}
	return plan.Result{
		Undone:        result.Undone,
		Object:        plan.Reading{Exists: true, Object: e.Live.Record(step.Object.Key(), applied.Live)},
		OtherManagers: applied.OtherManagers, TrackedAs: request.Argo.StillTrackedAs(applied.Live),
	}
}

func (e *Executor) runHook(ctx context.Context, client *apply.Client, step *plan.Step) (plan.Reading, error) {
	target, _, err := e.Kinds.View().Locate(step.Object.Ref)
	if err != nil {
		return plan.Reading{}, err
	}
	encoded, err := HookManifest(step.Object, step.Mark)
	if err != nil {
		return plan.Reading{}, err
	}
	applied, err := client.Apply(ctx, apply.Request{Target: target, Manifest: encoded})
	if err != nil {
		return plan.Reading{}, err
	}
	reading := e.reading(applied.Live)
	// It is this phase's own, even if a webhook has taken the mark off.
	reading.Mark, reading.Object = step.Mark, e.Live.Record(step.Object.Key(), applied.Live)
	return reading, nil
}

// HookManifest returns what is sent to run a hook in the phase with a mark.
func HookManifest(hook *state.Object, mark string) ([]byte, error) {
	object, err := hook.Decode()
	if err != nil {
		return nil, err
	}
	object.SetName(hook.Name)
	if err := unstructured.SetNestedField(object.Object, mark, "metadata", "annotations", hooks.Annotation); err != nil {
		return nil, err
	}
	return object.MarshalJSON()
}

// Try has a dry executor carry out a step that reads or deletes. It leaves the watches and their cache as they are.
func (e *Executor) Try(ctx context.Context, step plan.Step) plan.Result {
	step.Mark = ""
	return e.do(ctx, &step)
}

func (e *Executor) read(ctx context.Context, client *apply.Client, step *plan.Step) (plan.Reading, error) {
	view := e.Kinds.View()
	target, _, err := view.Find(step.Object.Ref)
	if err != nil && view.Failing(step.Object.Group) {
		err = fmt.Errorf("API group %s does not answer", step.Object.Group)
	}
	if err != nil {
		return plan.Reading{}, err
	}
	object, err := client.Get(ctx, target)
	reading := e.reading(object)
	if reading.Mark != "" && reading.Mark == step.Mark {
		reading.Object = e.Live.Record(step.Object.Key(), object)
	}
	return reading, err
}

// reading sums up an object that need not be the agent's, and so is kept out of the watches' cache.
func (e *Executor) reading(object *unstructured.Unstructured) (reading plan.Reading) {
	if object == nil {
		return reading
	}
	reading.Exists, reading.Object = true, e.Live.Summarize(manifest.KeyOf(object), object)
	reading.Written, reading.Foreign = apply.WrittenBy(e.Agent, object), apply.IsForeign(e.Agent, object)
	reading.IsHook, reading.Mark = manifest.DirectivesOf(object).Hooks != "", object.GetAnnotations()[hooks.Annotation]
	return reading
}
