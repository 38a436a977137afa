package rehearse

import (
	"bytes"
	"context"
	"errors"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hubward/hubward/agent/internal/access"
	"github.com/hubward/hubward/agent/internal/build"
	"github.com/hubward/hubward/agent/internal/execute"
	"github.com/hubward/hubward/agent/internal/model"
	"github.com/hubward/hubward/agent/internal/plan"
	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/kube/apply"
	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// trial is one dry run.
type trial struct {
	apply.Result
	err      error
	warnings []string
}

// write dry-runs a step. It gives the planner only the errors that it may have an answer to.
func (r *rehearsal) write(ctx context.Context, a *app, step *plan.Step) error {
	o := r.outcomeOf(a, step.Action, step.Object.Ref)
	var seen model.Observed
	var replaces, cleared bool
	r.locked(func() {
		seen, replaces = r.world.Get(step.Object.Ref), r.world.hasDeleted(step.Object.Key())
		cleared = len(o.inTheWay) > 0 && !slices.ContainsFunc(o.inTheWay, func(key manifest.Key) bool { return !r.world.hasDeleted(key) })
	})
	switch {
	case o.settled:
		return nil
	case cleared:
		if *o = (outcome{ref: o.ref, change: o.change, warnings: o.warnings, settled: true}); replaces {
			o.change = v1alpha1.PlannedRecreate
		}
		r.noteHoldings(a, o, step.Object)
		r.admitPodsOfManifest(ctx, a, o, step)
		return nil
	}

	actual := r.try(ctx, step, *step.Object, replaces)
	blind, twin := actual, a.blind(step.Object)
	if twin.Manifest != nil && !bytes.Equal(twin.Manifest, step.Object.Manifest) {
		blind = r.try(ctx, step, twin, replaces)
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	*o = outcome{ref: o.ref}
	r.describe(ctx, o, step, seen, &actual)
	r.judge(ctx, a, o, step, actual, blind)
	r.weigh(ctx, a, o, step, actual, blind)
	if _, isArgos := errors.AsType[*apply.ArgoError](actual.err); step.Action == plan.Apply && (o.refused || isArgos) {
		return actual.err
	}
	o.settled = true
	return nil
}

// blind returns the object as it is with nothing from the cluster. It has no manifest if that is not known.
func (a *app) blind(object *state.Object) state.Object {
	if a.candidate == nil {
		return state.Object{Ref: object.Ref}
	}
	return a.candidate.Blind(*object)
}

// try sends the step's requests, with a manifest. Replaces says that the rehearsal has deleted the live object.
func (r *rehearsal) try(ctx context.Context, step *plan.Step, object state.Object, replaces bool) (t trial) {
	ctx = access.CollectingWarnings(ctx, &t.warnings)
	request := apply.Request{}
	if step.Request != nil {
		if request = *step.Request; request.Argo != nil {
			request.Argo = new(*request.Argo)
		}
	}
	client, err := r.client(step)
	if err == nil {
		request.Target, _, err = r.view.Locate(object.Ref)
	}
	if request.Manifest = object.Manifest; err == nil && step.Action == plan.RunHook {
		request.Manifest, err = execute.HookManifest(&object, step.Mark)
	}
	if step.SparesHelms {
		ctx = apply.SparingHelms(ctx)
	}
	switch {
	case err != nil:
	case step.Action == plan.CreateNamespace:
		t.Live, err = client.Create(ctx, request.Target, execute.NewNamespace(object.Name, r.fork.Agent))
	case step.Action == plan.Apply:
		t.Result, err = client.Apply(ctx, request)
	default:
		err = tryHook(ctx, client, request, replaces)
	}
	slices.Sort(t.warnings)
	t.err, t.warnings = err, slices.Compact(t.warnings)
	return t
}

// tryHook asks of a hook that takes the place of an earlier run's object whether it could be made without that.
func tryHook(ctx context.Context, client *apply.Client, request apply.Request, replaces bool) error {
	if replaces {
		if err := client.CheckReplacement(ctx, request); !errors.Is(err, apply.ErrNoReplacement) {
			return err
		}
		return nil
	}
	_, err := client.Apply(ctx, request)
	if apply.MayBeImmutable(err) && client.CheckReplacement(ctx, request) == nil {
		return nil
	}
	return err
}

// describe says what the real write would do.
func (r *rehearsal) describe(ctx context.Context, o *outcome, step *plan.Step, seen model.Observed, actual *trial) {
	switch {
	case step.Action == plan.RunHook:
		o.change = v1alpha1.PlannedHook
		return
	case seen.UID == rehearsedUID(o.ref):
		// Another app has it too, or the agent has made the namespace first.
		return
	case !seen.Exists && actual.Before == nil:
		o.change = v1alpha1.PlannedCreate
		return
	}
	if o.change = v1alpha1.PlannedUpdate; actual.err != nil {
		return
	}
	if seen.Exists && seen.UID == actual.Live.GetUID() && apply.OwnershipOf(actual.Live, step.Object.Ignore).Fingerprint == seen.Fingerprint {
		o.change = ""
	}
	if o.change == "" || !hasPods(actual.Live) && !variesInUsage(actual.Live) {
		return
	}
	if actual.Before == nil {
		actual.Before, _ = r.get(ctx, step)
	}
	switch {
	case !hasPods(actual.Live):
	case actual.Before == nil:
		o.unsure = "it could not be read, so whether its pods restart is not known"
	case restarts(actual.Before, actual.Live):
		o.change = v1alpha1.PlannedRestart
	case actual.Before.GetUID() != step.Request.UID && apply.HasPredecessor(actual.Before, step.Object.Ignore):
		o.unsure = "it would be taken over from another tool; what only that has set then goes, which a dry run does not show and may restart its pods"
	}
}

func (r *rehearsal) get(ctx context.Context, step *plan.Step) (*unstructured.Unstructured, error) {
	client, err := r.client(step)
	target, _, unserved := r.view.Find(step.Object.Ref)
	if err != nil || unserved != nil {
		return nil, err
	}
	return client.Get(ctx, target)
}

// judge takes every text and number from the blind trial, and notes where that is unlike the real one.
func (r *rehearsal) judge(ctx context.Context, a *app, o *outcome, step *plan.Step, actual, blind trial) {
	realVerdict, blindVerdict := r.verdictOn(a, step, actual.err), r.verdictOn(a, step, blind.err)
	alike := reflect.DeepEqual(realVerdict, blindVerdict)
	o.refused = realVerdict != nil && realVerdict.refuses
	if o.failed = realVerdict != nil; alike {
		o.verdict = blindVerdict
	}
	if quotes := o.verdict != nil && !o.verdict.whole; quotes || len(blind.warnings) > 0 {
		quote := r.quoter(ctx, a, step, new(a.blind(step.Object)))
		if quotes {
			o.verdict.message += quote.refusal(blind.err)
		}
		for _, warning := range blind.warnings {
			o.warnings = append(o.warnings, v1alpha1.Finding{Cause: causeOfWarning(warning), Message: quote.warning(warning)})
		}
	}
	r.locked(func() {
		a.unlike.verdicts = a.unlike.verdicts || !alike
		a.unlike.warnings = a.unlike.warnings || len(actual.warnings) != len(blind.warnings)
		a.warned = a.warned || len(actual.warnings) > 0
	})
}

// weigh looks at what follows from a write, and its own dry run does not show.
func (r *rehearsal) weigh(ctx context.Context, a *app, o *outcome, step *plan.Step, actual, blind trial) {
	if step.Action == plan.RunHook && !o.failed {
		r.admitPodsOfManifest(ctx, a, o, step)
	}
	if step.Action != plan.Apply || o.change == "" {
		return
	}
	target, _, _ := r.view.Locate(o.ref) // If it is not served, there is nothing to count.
	resource, before := target.Resource.GroupResource(), actual.Before
	o.demand, o.usage = demandOf(before, blind.Live, o.change), usageOf(resource, before, blind.Live, o.change)
	if blind.Live != actual.Live &&
		(!reflect.DeepEqual(o.demand, demandOf(before, actual.Live, o.change)) || !reflect.DeepEqual(o.usage, usageOf(resource, before, actual.Live, o.change))) {
		r.locked(func() { a.unlike.demand = true })
	}
	if r.noteHoldings(a, o, step.Object); !o.failed {
		r.admitPods(ctx, a, o, step, ifMakingPods(before, actual.Live, o.change), ifMakingPods(before, blind.Live, o.change))
	}
}

// verdictOn returns nil for a write that passes. Unless it is whole, the server's words are still to be added.
func (r *rehearsal) verdictOn(a *app, step *plan.Step, err error) *verdict {
	object := step.Object
	if r.altered.redefines(object.Ref) {
		return &verdict{cause: v1alpha1.CauseCreated, message: "the change itself defines its kind, or alters the schema", whole: true}
	} else if err == nil {
		return nil
	}
	v, ignored := new(verdict), object.Ignore
	switch v.cause, v.refuses = classify(err); {
	case errors.Is(err, apply.ErrHelms):
		v.message, v.whole = build.ErrTakeover.Error(), true
	case v.cause == v1alpha1.CauseAPI && r.view.Failing(object.Group):
		*v = verdict{cause: v1alpha1.CauseUnavailable, message: "its API group does not answer: "}
	case v.cause == v1alpha1.CauseAPI && object.IsCustom() && r.mayBeBrought(a):
		*v = verdict{cause: v1alpha1.CauseCreated, message: "another app of the change may define its kind; as things are now, "}
	case v.cause == v1alpha1.CauseQuota && step.Action == plan.RunHook && r.hasDeleted(object.Key()):
		*v = verdict{cause: v1alpha1.CauseCreated, message: "the quota still counts the hook's last run: "}
	case v.refuses && object.Is(state.SecretKind) && !ignored.IsEmpty():
		*v = verdict{cause: v1alpha1.CauseSecrets, message: "it would keep live values, and no Secret is read for unmerged content: "}
	}
	r.altered.doubt(v, object.Ref, err)
	return v
}

func (r *rehearsal) hasDeleted(key manifest.Key) (deleted bool) {
	r.locked(func() { deleted = r.world.hasDeleted(key) })
	return deleted
}

// mayBeBrought reports whether a kind may come with an app that is not checked, or from an operator that is new.
func (r *rehearsal) mayBeBrought(a *app) bool {
	return r.hasUnchecked || a.candidate != nil && r.newDependency(a) != ""
}
