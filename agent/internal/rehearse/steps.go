package rehearse

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/hubward/hubward/agent/internal/build"
	"github.com/hubward/hubward/agent/internal/kinds"
	"github.com/hubward/hubward/agent/internal/plan"
	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/kube/apply"
	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

var statefulSetKind = schema.GroupKind{Group: "apps", Kind: "StatefulSet"}

// refusedError marks a failure that an outcome tells of. Its own text may have anything, and is only for the planner.
type refusedError struct{ error }

func (e refusedError) Unwrap() error { return e.error }

func isRefused(err error) bool { return errors.As(err, new(refusedError)) }

type outcomeKey struct {
	manifest.Key
	action plan.Action
}

// outcome is what came of one sort of step for one object. Only the step that is under way for it writes to it.
type outcome struct {
	ref state.Ref
	// change is empty for an object that stays as it is, and for a step that is not worth telling of.
	change v1alpha1.PlannedAction
	// failed says that the real request has, and refused that the server has refused it. verdict is the blind one's.
	failed, refused bool
	verdict         *verdict
	warnings        []v1alpha1.Finding
	// enforced is the beginning of a warning that means a refusal of pods which could not be tried, or "".
	enforced string
	// settled says that the step passes from now on, with no request.
	settled bool
	// inTheWay are the objects that are all that keeps it from being written: itself, or those that hold its addresses.
	inTheWay []manifest.Key
	// unsure says why the change may be more than it seems.
	unsure string
	demand *demand
	usage  usage
	// pods is the verdict on a dry run of one of its pods.
	pods *verdict
	// holds is what it asks for that no other object can have.
	holds []string
}

func (o *outcome) isRefused() bool { return o.verdict != nil && o.verdict.refuses }

func (a *app) sortedOutcomes() (sorted []*outcome) {
	for _, key := range slices.SortedFunc(maps.Keys(a.outcomes), func(x, y outcomeKey) int { return cmp.Or(x.Compare(y.Key), cmp.Compare(x.action, y.action)) }) {
		sorted = append(sorted, a.outcomes[key])
	}
	return sorted
}

func (r *rehearsal) outcomeOf(a *app, action plan.Action, object state.Ref) *outcome {
	r.mu.Lock()
	defer r.mu.Unlock()
	key := outcomeKey{object.Key(), action}
	if a.outcomes[key] == nil {
		a.outcomes[key] = &outcome{ref: object}
	}
	return a.outcomes[key]
}

// do stands in for the executor.
func (r *rehearsal) do(ctx context.Context, step *plan.Step) (result plan.Result) {
	a := r.appOf(step)
	switch step.Action {
	case plan.Read, plan.ReadNamespace:
		return r.read(ctx, a, step)
	case plan.FindVolumes, plan.FindClaims, plan.FindApplications:
		result = r.Executor.Try(ctx, *step)
	case plan.DryRun:
		result.Err = r.checkReplacement(ctx, a, step)
	case plan.Apply, plan.RunHook, plan.CreateNamespace:
		// A repair, and what other apps have left to do, would come with or without the change.
		if a != nil && !step.Repairs {
			result.Err = r.write(ctx, a, step)
		}
		if result.Err == nil {
			r.locked(func() { result.Object = r.world.write(step) })
		}
	case plan.Delete:
		if a != nil {
			r.delete(ctx, a, step)
		}
		r.locked(func() { r.world.written[step.Object.Key()] = plan.Reading{} })
	case plan.Render:
		r.locked(func() { step.Job.Result, step.Job.Err = &build.Result{}, errors.New("it is rendered only once") })
	}
	if result.Err != nil {
		result.Err = refusedError{result.Err}
	}
	return result
}

// read takes an object that cannot be read for absent, and says so.
func (r *rehearsal) read(ctx context.Context, a *app, step *plan.Step) (result plan.Result) {
	written := false
	if r.locked(func() { result.Object, written = r.world.written[step.Object.Key()] }); written {
		return result
	}
	result = r.Executor.Try(ctx, *step)
	if result.Err != nil && a != nil && !errors.Is(result.Err, kinds.ErrUnserved) && ctx.Err() == nil {
		o := r.outcomeOf(a, plan.Read, step.Object.Ref)
		cause, _ := classify(result.Err)
		if cause != v1alpha1.CausePermission {
			cause = v1alpha1.CauseUnavailable
		}
		o.verdict = &verdict{cause: cause, message: "it cannot be read: " + result.Err.Error()}
	}
	if result.Err = nil; result.Object.Exists {
		result.Object.Object = healthy(result.Object.Object)
	}
	return result
}

func (r *rehearsal) client(step *plan.Step) (*apply.Client, error) {
	as, err := r.Cluster.As(step.Account)
	if err != nil {
		return nil, err
	}
	return as.Objects.Dry(), nil
}

// checkReplacement notes what a refused write may pass without.
func (r *rehearsal) checkReplacement(ctx context.Context, a *app, step *plan.Step) error {
	client, err := r.client(step)
	request := *step.Request
	if err == nil {
		request.Target, _, err = r.view.Locate(step.Object.Ref)
	}
	if err != nil || a == nil {
		return err
	}
	o := r.outcomeOf(a, plan.Apply, step.Object.Ref)
	err = client.CheckReplacement(ctx, request)
	if clash, clashes := errors.AsType[*apply.ClashError](err); clashes {
		o.inTheWay = nil
		for _, holder := range clash.Holders {
			key := step.Object.Key()
			key.Namespace, key.Name = holder.Namespace, holder.Name
			o.inTheWay = append(o.inTheWay, key)
		}
	} else if err == nil && o.verdict != nil && o.verdict.cause == v1alpha1.CauseInvalid {
		o.verdict.cause = v1alpha1.CauseImmutable
	}
	if err == nil {
		o.inTheWay = []manifest.Key{step.Object.Key()}
	}
	return err
}

// delete tells of a prune, and of the refusal of any deletion.
func (r *rehearsal) delete(ctx context.Context, a *app, step *plan.Step) {
	object, uid := step.Clearance.Object()
	var isHook, rehearsed bool
	r.locked(func() {
		entry := step.App.Inventory[object.Key()]
		isHook, rehearsed = entry != nil && entry.Hook, uid == rehearsedUID(object)
	})
	o := r.outcomeOf(a, plan.Delete, object)
	if step.Prunes && !isHook {
		o.change = v1alpha1.PlannedPrune
	}
	if rehearsed {
		return
	}
	if o.change != "" && object.Is(statefulSetKind) {
		r.findClaimsOf(ctx, a, step)
	}
	if err := r.Executor.Try(ctx, *step).Err; err != nil && ctx.Err() == nil {
		cause, refuses := classify(err)
		o.verdict = &verdict{cause: cause, message: "it cannot be deleted: ", refuses: refuses}
		if r.altered.doubt(o.verdict, object, err); !o.verdict.whole {
			o.verdict.message += r.quoter(ctx, a, step, nil).refusal(err)
		}
	}
}

// findClaimsOf notes the claims that a StatefulSet has made and would leave. They are in no inventory.
func (r *rehearsal) findClaimsOf(ctx context.Context, a *app, step *plan.Step) {
	set, err := r.get(ctx, step)
	if err != nil || set == nil {
		return // The deletion reads it too, and tells.
	}
	templates := claimTemplatesOf(set)
	if policy, _, _ := unstructured.NestedString(set.Object, "spec", "persistentVolumeClaimRetentionPolicy", "whenDeleted"); len(templates) == 0 || policy == "Delete" {
		return
	}
	found := r.Executor.Try(ctx, plan.Step{Action: plan.FindVolumes, Object: step.Object})
	if found.Err != nil {
		r.outcomeOf(a, plan.FindVolumes, step.Object.Ref).verdict = &verdict{cause: v1alpha1.CauseUnavailable, message: found.Err.Error()}
		return
	}
	for _, template := range templates {
		made := regexp.MustCompile(fmt.Sprintf(`^%s-\d+$`, regexp.QuoteMeta(template.GetName()+"-"+set.GetName())))
		claims := slices.DeleteFunc(slices.Clone(found.Volumes.In(set.GetNamespace())), func(claim state.Ref) bool { return !made.MatchString(claim.Name) })
		r.locked(func() { a.left = append(a.left, claims...) })
	}
}
