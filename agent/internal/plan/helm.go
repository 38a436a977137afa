package plan

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/hubward/hubward/agent/internal/build"
	"github.com/hubward/hubward/agent/internal/guard"
	"github.com/hubward/hubward/agent/internal/helmrelease"
	"github.com/hubward/hubward/agent/internal/model"
	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/kube/apply"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// awaitSurvey has a release built again that has met an object of Helm's, or a record that is not as it was read.
// Finding out only now spares every other app a read of its objects.
func (in input) awaitSurvey() []Step {
	a, p := in.app, in.app.Progress
	if p.MetHelm {
		return wait(a, "Helm has some of its objects, and its records are being read", time.Time{})
	}
	for _, err := range in.results {
		if errors.Is(err, apply.ErrHelms) || errors.Is(err, helmrelease.ErrChanged) {
			return note(a, "it has to do with a release of Helm's", func() {
				p.MetHelm, p.Outdated = true, true
				in.Wake(a.Name)
			})
		}
	}
	return nil
}

// retireRecords hides from Helm the releases whose objects the app has. Where the app does not go on from a release,
// a lasting refusal only warns.
func (in input) retireRecords(helm *state.Helm) []Step {
	a, record := in.app, helm.Unretired()
	if record == nil {
		return nil
	} else if steps := in.stored(a, a.Barrier, "a restarted agent would not find a retired record"); steps != nil {
		return steps
	}
	step := Step{
		Action: RetireRecord, App: a, Object: &state.Object{Ref: record.Newest}, Record: record, Reason: "Helm must not delete the app's objects",
		succeeded: func(Result, time.Time) {
			helm.NoteRetired(record.UID)
			a.Unsaved = true
			a.Log().WithField("release", record.Namespace+"/"+record.Name).Info("Retired Helm's record")
		},
	}
	if err := in.results[step.id()]; !record.Taken && (apierrors.IsForbidden(err) || errors.Is(err, helmrelease.ErrChanged)) {
		return note(a, "Helm's record stays", func() {
			helm.Leave(record.HelmOwner, "its record could not be retired: "+err.Error())
			a.Unsaved = true
		})
	}
	steps := explain(in.try(step), "retiring the record of %s", record.ReleaseName)
	if steps[0].stops() {
		steps[0].Until = in.now.Add(recheckAfter)
	}
	return steps
}

// takeoverPlan returns the plan of a release that would change more than a takeover may.
func takeoverPlan(a *model.App, result *build.Result) *v1alpha1.Plan {
	plan := &v1alpha1.Plan{Action: v1alpha1.PlanApply, Apps: []string{a.Name}}
	// The objects' hashes are no terms: a random annotation would make each render another plan.
	terms := slices.Concat([]string{fmt.Sprintf("%s %s %d", a.Name, result.Inputs(), result.Revision)}, result.Takeover.Differences)
	for _, record := range result.Helm.Records {
		terms = append(terms, fmt.Sprint(record.UID, " ", record.Status))
	}
	for i := range result.Objects {
		plan.Objects = append(plan.Objects, result.Objects[i].Of(a.Name))
	}
	terms = a.Salted(slices.Concat(addHelmsDropped(plan, a, result, terms), result.Takeover.Fields))
	plan.ID, plan.ObjectCount = guard.PlanID(v1alpha1.PlanApply, terms), len(plan.Objects)
	plan.Reasons = []string{fmt.Sprintf("app %s differs from %s: taking it over is an upgrade, which runs its hooks", a.Name, result.Takeover.From)}
	if fields := result.Takeover.Fields; len(fields) > 0 {
		plan.Reasons[0] = a.Withhold("taking over Helm's release", plan.Reasons[0], strings.Join(fields, "; "))
	}
	for i, difference := range result.Takeover.Differences {
		if rest := len(result.Takeover.Differences) - i; len(plan.Reasons) == limit.PlanReasons-1 && rest > 1 {
			plan.Reasons = append(plan.Reasons, fmt.Sprintf("and %d more differences", rest))
			break
		}
		plan.Reasons = append(plan.Reasons, difference)
	}
	for i := range plan.Reasons {
		plan.Reasons[i] = limit.Clip(plan.Reasons[i], limit.MessageBytes)
	}
	return plan
}

// addHelmsDropped lists in a plan what Helm had and the release would prune, and returns the terms with theirs.
func addHelmsDropped(plan *v1alpha1.Plan, a *model.App, result *build.Result, terms []string) []string {
	for _, entry := range result.Helm.Dropped {
		dropped := entry.Of(a.Name)
		dropped.Action = v1alpha1.PlanDelete
		plan.Objects, terms = append(plan.Objects, dropped), append(terms, entry.Key().String()+" "+string(entry.UID))
	}
	return terms
}
