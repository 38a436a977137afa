package hooks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hubward/hubward/agent/internal/guard"
	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/kube/apply"
	"github.com/hubward/hubward/internal/kube/health"
	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/render"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

const (
	// annotationRun tells this run's object from an earlier run's.
	annotationRun = "hubward.io/hook-run"
	// A generated name is as long as the API server would make it.
	longestPrefix, suffixLength = 58, 5
)

// execution is one hook in one phase of one run.
type execution struct {
	*Runner
	state.Hook
	journal  Journal
	id, mark string
	step     state.Step
}

func (e *execution) note(ctx context.Context, step state.Step) error {
	e.step = step
	return e.journal.Note(ctx, e.id, step)
}

// checkTime fails a hook that has been waited for too long. Its object stays, since it may still be at work.
func (e *execution) checkTime(ctx context.Context, waiting string) error {
	if e.step.Since.IsZero() {
		return e.startClock(ctx)
	}
	object, err := e.Decode()
	if err != nil {
		return err
	}
	ownSeconds, _, _ := unstructured.NestedInt64(object.Object, "spec", "activeDeadlineSeconds")
	seconds := max(ownSeconds, int64(limit.HookTime.Seconds()))
	if time.Since(e.step.Since).Seconds() <= float64(seconds) {
		return nil
	}
	failure := fmt.Sprintf("it has not ended within the limit of %s, which its activeDeadlineSeconds can raise: %s", time.Duration(seconds)*time.Second, waiting)
	return e.note(ctx, state.Step{Started: true, Done: true, Failure: failure, TimedOut: true})
}

func (e *execution) startClock(ctx context.Context) error {
	e.step.Since = time.Now().UTC().Truncate(time.Second)
	return e.note(ctx, e.step)
}

// advance returns what the hook is waiting for, or "" once it is done.
func (e *execution) advance(ctx context.Context) (waiting string, err error) {
	target, object, err := e.read(ctx)
	if err != nil {
		return "", err
	}
	if waiting, made, err := e.follow(ctx, object); made {
		return waiting, err
	}
	if object != nil {
		if e.journal.Wanted(&e.Object) {
			// The chart has the object as a hook only to get it early, and it is there.
			return "", e.finish(ctx, "")
		}
		if cleared, err := e.makeRoom(ctx, target, object); err != nil || !cleared {
			return "the object of its last run is being deleted", err
		}
	}
	return e.create(ctx, target)
}

// follow notes what has become of this run's object, unless that is still to be made.
func (e *execution) follow(ctx context.Context, object *unstructured.Unstructured) (waiting string, made bool, err error) {
	switch {
	case object != nil && e.isOurs(object):
		waiting, err = e.observe(ctx, object)
		return waiting, true, err
	case object == nil && e.step.Started:
		if _, stillCached := e.Live.Get(e.Key()); stillCached {
			return "it has been deleted", true, nil
		}
		// A finished Job may be deleted before anyone looks. Only one seen to go unfinished runs again.
		if last, seen := e.Live.Last(e.Key()); !seen || last.Health != v1alpha1.HealthProgressing {
			waiting, err = e.judge(ctx, last.Verdict)
			return waiting, true, err
		}
	}
	return "", false, nil
}

// settle is advance without writes to the hook's object. A hook that is not running goes back to not having begun.
func (e *execution) settle(ctx context.Context) error {
	if !e.runs() {
		return e.note(ctx, state.Step{})
	}
	_, object, err := e.read(ctx)
	if err != nil {
		return e.checkTime(ctx, "it cannot be read: "+err.Error())
	}
	switch waiting, made, err := e.follow(ctx, object); {
	case !made:
		return e.note(ctx, state.Step{})
	case waiting != "" && err == nil:
		return e.checkTime(ctx, waiting)
	default:
		return err
	}
}

func (e *execution) read(ctx context.Context) (apply.Target, *unstructured.Unstructured, error) {
	view, err := e.Kinds.Learn(ctx, e.GroupVersionKind())
	if err != nil {
		return apply.Target{}, nil, err
	}
	target, resource, err := view.Locate(e.Ref)
	if err != nil {
		return target, nil, err
	}
	// A watch that fails says so in the log, and the caller's timer then takes its place.
	_, _ = e.Live.Watch(ctx, resource, e.Namespace)
	object, err := e.Client.Get(ctx, target)
	return target, object, err
}

func (e *execution) runs() bool { return e.Kind == "Job" || e.Kind == "Pod" }

func (e *execution) isOurs(object *unstructured.Unstructured) bool {
	return object.GetAnnotations()[annotationRun] == e.mark
}

// makeRoom deletes what an earlier run left, here or under Helm or Argo CD. An object that must not be deleted
// is applied over.
func (e *execution) makeRoom(ctx context.Context, target apply.Target, object *unstructured.Unstructured) (bool, error) {
	if guard.HoldsData(&e.Object) {
		return true, nil
	}
	wasHook := manifest.DirectivesOf(object).Hooks != ""
	if !wasHook && !apply.WrittenBy(e.Agent, object) {
		return false, errors.New("an object of that name exists and is not a hook: delete it, or rename the hook")
	}
	if object.GetDeletionTimestamp() != nil {
		return false, nil
	}
	// An ordinary object is the guard's to delete, and only a Job or Pod must be made anew to have its effect.
	if !e.runs() && (!wasHook || state.PruneRuleOf(object) == state.PruneNever) {
		return true, nil
	}
	return e.Client.Delete(ctx, target, object.GetUID())
}

func (e *execution) create(ctx context.Context, target apply.Target) (waiting string, err error) {
	object, err := e.Decode()
	if err != nil {
		return "", err
	}
	object.SetName(e.Name)
	if err := unstructured.SetNestedField(object.Object, e.mark, "metadata", "annotations", annotationRun); err != nil {
		return "", err
	}
	encoded, err := object.MarshalJSON()
	if err != nil {
		return "", err
	}
	e.step.Intended = true
	if err := e.journal.Intend(ctx, &e.Hook, e.id, e.step); err != nil {
		return "", err
	}
	result, err := e.Client.Apply(ctx, apply.Request{Target: target, Manifest: encoded})
	if err != nil {
		return "", e.journal.Conceal(&e.Object, err)
	}
	return e.observe(ctx, result.Live)
}

func (e *execution) observe(ctx context.Context, object *unstructured.Unstructured) (waiting string, err error) {
	e.journal.Created(&e.Object, object.GetUID())
	seen := e.Live.Record(e.Key(), object)
	// As in Helm, any other kind has done its part by existing.
	if !e.runs() && !e.Is(state.CRDKind) {
		return "", e.finish(ctx, "")
	}
	return e.judge(ctx, seen.Verdict)
}

func (e *execution) judge(ctx context.Context, verdict health.Verdict) (waiting string, err error) {
	switch verdict.Health {
	case v1alpha1.HealthDegraded:
		return "", e.finish(ctx, verdict.Message)
	case v1alpha1.HealthProgressing, v1alpha1.HealthUnknown:
		if !e.step.Started {
			e.step.Started = true
			err = e.startClock(ctx)
		}
		return cmp.Or(verdict.Message, "it has not finished"), err
	default:
		return "", e.finish(ctx, "")
	}
}

func (e *execution) finish(ctx context.Context, failure string) error {
	return e.note(ctx, state.Step{Started: true, Done: true, Failure: failure})
}

// clean carries out the delete policy of a hook that is done.
func (e *execution) clean(ctx context.Context) error {
	policy := render.HookSucceeded
	if e.step.Failure != "" {
		policy = render.HookFailed
	}
	if e.step.Cleaned || !slices.Contains(e.DeletePolicies, policy) || guard.HoldsData(&e.Object) || e.journal.Wanted(&e.Object) {
		return nil
	}
	target, object, err := e.read(ctx)
	if err == nil && object != nil && e.isOurs(object) {
		_, err = e.Client.Delete(ctx, target, object.GetUID())
	}
	if err != nil {
		return err
	}
	e.step.Cleaned = true
	return e.note(ctx, e.step)
}
