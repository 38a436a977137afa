package rehearse

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/hubward/hubward/agent/internal/model"
	"github.com/hubward/hubward/agent/internal/plan"
	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/resourceproxy"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

var (
	outOfTime = fmt.Sprintf("the agent did not get to the end of it within the limit of %s", limit.DryRunTime)
	// namesApp finds the apps in the planner's reasons.
	namesApp = regexp.MustCompile(`\bapp ([a-z0-9](?:[a-z0-9.-]*[a-z0-9])?)(?: of project [a-z0-9.-]+)?`)
)

func keyOf(object v1alpha1.ObjectRef) manifest.Key {
	return manifest.Key{Group: object.Group, Kind: object.Kind, Namespace: object.Namespace, Name: object.Name}
}

// original returns an app as it was, or a blank one.
func (r *rehearsal) original(name string) *model.App {
	return cmp.Or(r.originals[name], &model.App{App: &state.App{}})
}

func (r *rehearsal) reply(late bool) *resourceproxy.PlanReply {
	reply := &resourceproxy.PlanReply{KubernetesVersion: r.view.KubeVersion, Apps: []v1alpha1.AppPlan{}}
	for _, object := range r.fork.Unwanted() {
		if a := r.apps[object.App]; a != nil && !slices.ContainsFunc(r.unwanted, func(before state.Retained) bool { return before.Ref == object.Ref }) {
			a.left = append(a.left, object.Ref)
		}
	}
	for _, a := range r.sorted() {
		switch o := a.objection; {
		case o != nil:
			a.find(nil, &verdict{cause: o.Cause, message: o.Message, refuses: o.Refuses})
		case a.collapses():
		default:
			a.addOutcomes()
			a.addPods()
			r.addDepartures(a)
			r.addStops(a, late)
		}
		if r.hasUnchecked && slices.ContainsFunc(a.Changes, func(change v1alpha1.PlannedChange) bool { return change.Action == v1alpha1.PlannedPrune }) {
			a.Notes = append(a.Notes, "an app that is not checked may take over what is shown as pruned")
		}
		reply.Apps = append(reply.Apps, r.publish(a))
	}
	return reply
}

// find adds a verdict. The object is nil if it is about the whole app.
func (a *app) find(object *state.Ref, v *verdict) {
	finding := v1alpha1.Finding{Cause: v.cause, Message: v.message}
	if object != nil {
		finding.Object = new(object.Of(a.name))
	}
	switch {
	case v.refuses:
		a.Refusals = append(a.Refusals, finding)
	case v.warns:
		a.Warnings = append(a.Warnings, finding)
	default:
		a.NotChecked = append(a.NotChecked, finding)
	}
}

func (a *app) change(object state.Ref, action v1alpha1.PlannedAction, detail string) {
	a.Changes = append(a.Changes, v1alpha1.PlannedChange{
		Object: object.Of(a.name), Action: action, Detail: detail, NeedsApproval: a.gated || a.waiting[object.Key()],
	})
}

// collapses gives one finding in place of all, if some write has failed and the blind ones have not fared alike. Which
// objects those are could spell out what the content was given.
func (a *app) collapses() bool {
	var failed, refused bool
	for _, o := range a.outcomes {
		failed, refused = failed || o.failed, refused || o.refused
	}
	if !failed || !a.unlike.verdicts {
		return false
	}
	v := &verdict{cause: v1alpha1.CauseSecrets, message: "not all of it could be tried, and which part depends on what it reads from the cluster or has generated before"}
	if refused {
		v = &verdict{cause: v1alpha1.CauseInvalid, refuses: true, message: "the API server refuses some of it; " +
			"what and why is withheld, as it depends on what the app reads from the cluster or has generated before"}
	}
	a.Approvals, a.NotChecked = nil, nil
	a.find(nil, v)
	return true
}

func (a *app) addOutcomes() {
	for _, o := range a.sortedOutcomes() {
		if o.verdict != nil {
			a.find(&o.ref, o.verdict)
		}
		if o.unsure != "" {
			a.find(&o.ref, &verdict{cause: v1alpha1.CauseClash, message: o.unsure})
		}
		if o.change != "" && !o.isRefused() {
			a.change(o.ref, o.change, "")
		}
		for _, warning := range o.warnings {
			if !a.unlike.warnings && (a.unlike.pods || !o.repeatsRefusal(warning)) {
				a.find(&o.ref, a.verdictOnWarning(o, warning))
			}
		}
	}
	if a.unlike.warnings && a.warned {
		a.find(nil, &verdict{cause: v1alpha1.CauseAdmission, message: withheldWarning, warns: true})
	}
}

// repeatsRefusal reports whether Pod Security warns of pods that it has refused as well.
func (o *outcome) repeatsRefusal(warning v1alpha1.Finding) bool {
	breach, found := strings.CutPrefix(warning.Message, "would violate PodSecurity")
	return found && o.pods != nil && o.pods.refuses && strings.Contains(o.pods.message, breach)
}

func (a *app) verdictOnWarning(o *outcome, warning v1alpha1.Finding) *verdict {
	if o.enforced != "" && !a.unlike.pods && strings.HasPrefix(warning.Message, o.enforced) {
		return &verdict{cause: warning.Cause, message: "the API server would take it, but refuse its pods, which " + warning.Message, refuses: true}
	}
	return &verdict{cause: warning.Cause, message: warning.Message, warns: true}
}

// addDepartures tells of the objects that the app lets go of and that stay.
func (r *rehearsal) addDepartures(a *app) {
	for _, object := range a.had {
		if claims := r.fork.Claims.On(object.Key()); len(claims) > 0 && claims[0].App != a.name {
			a.change(object, v1alpha1.PlannedMove, "app "+claims[0].App+" takes it over")
		}
	}
	for _, object := range a.left {
		if !r.world.hasDeleted(object.Key()) && !r.world.hasDeleted(state.NamespaceRef(object.Namespace).Key()) && len(r.fork.Claims.On(object.Key())) == 0 {
			a.change(object, v1alpha1.PlannedLeave, "")
		}
	}
}

// addStops tells what the planner itself refuses, and why it has not got to the end. Its reasons name objects and apps,
// and quote the server only under a refusedError.
func (r *rehearsal) addStops(a *app, late bool) {
	stops := slices.Concat(a.failures, a.stops, slices.DeleteFunc(slices.Clone(r.prunerStops), func(step plan.Step) bool { return r.appOf(&step) != a }))
	why := "the agent could not read what it needs of the cluster"
	for _, step := range stops {
		var object *state.Ref
		if step.Object != nil {
			object = &step.Object.Ref
		}
		switch {
		case isRefused(step.Err):
		case step.Action == plan.Fail:
			a.find(object, &verdict{cause: v1alpha1.CauseClash, message: step.Reason, refuses: true})
		default:
			why = "the rehearsal went no further: " + step.Reason
		}
	}
	switch forked := r.fork.Apps[a.name]; {
	case late:
		a.find(nil, &verdict{cause: v1alpha1.CauseLimit, message: outOfTime})
	case forked == nil || isDone(forked):
	case forked.Standoff != nil:
		a.find(nil, &verdict{cause: v1alpha1.CauseClash, message: forked.StandoffMessage(), refuses: true})
	case forked.Hold != "":
		a.find(nil, &verdict{cause: v1alpha1.CauseUnavailable, message: "the app would be held"})
	case len(a.Refusals) == 0:
		a.find(nil, &verdict{cause: v1alpha1.CauseUnavailable, message: why})
	}
}

func isDone(a *model.App) bool {
	return !a.Removed && a.MayPrune() && a.Job == nil && !a.Removal.Due && a.Removal.Note == "" && a.Removal.Failure == ""
}

// publish returns the app's plan as it may leave the cluster, and within the limits.
func (r *rehearsal) publish(a *app) v1alpha1.AppPlan {
	p, own := a.AppPlan, r.original(a.name)
	p.App = a.name
	for _, change := range p.Changes[min(len(p.Changes), limit.DryRunChanges):] {
		if p.Omitted == nil {
			p.Omitted = map[v1alpha1.PlannedAction]int{}
		}
		p.Omitted[change.Action]++
	}
	p.Changes = p.Changes[:min(len(p.Changes), limit.DryRunChanges)]
	for i := range p.Changes {
		p.Changes[i].Object, p.Changes[i].Detail = clipped(own.PublicRef(p.Changes[i].Object)), r.public(p.Changes[i].Detail)
	}
	for _, findings := range []*[]v1alpha1.Finding{&p.Refusals, &p.Warnings, &p.NotChecked} {
		*findings = r.publicFindings(own, *findings)
	}
	for _, texts := range []*[]string{&p.Approvals, &p.Notes} {
		var distinct []string
		for _, text := range *texts {
			if text = r.public(text); !slices.Contains(distinct, text) && len(distinct) < limit.PlanReasons {
				distinct = append(distinct, text)
			}
		}
		*texts = distinct
	}
	return p
}

func (r *rehearsal) publicFindings(own *model.App, findings []v1alpha1.Finding) (distinct []v1alpha1.Finding) {
	type identity struct {
		object  v1alpha1.ObjectRef
		message string
	}
	known := map[identity]bool{}
	for i, finding := range findings {
		if len(distinct) == limit.DryRunFindings {
			return append(distinct, v1alpha1.Finding{Cause: finding.Cause, Message: fmt.Sprintf("and %d more", len(findings)-i)})
		}
		finding.Message = r.public(finding.Message)
		id := identity{message: finding.Message}
		if finding.Object != nil {
			id.object = clipped(own.PublicRef(*finding.Object))
			finding.Object = &id.object
		}
		if !known[id] {
			known[id], distinct = true, append(distinct, finding)
		}
	}
	return distinct
}

// public takes out of a text the secrets in any app's names, and the apps that the asker may not see.
func (r *rehearsal) public(text string) string {
	if text == "" {
		return ""
	}
	for _, a := range r.originals {
		text = a.Public(text)
	}
	return limit.Clip(namesApp.ReplaceAllStringFunc(text, func(mention string) string {
		if r.isForeign(namesApp.FindStringSubmatch(mention)[1]) {
			return "an app of another project"
		}
		return mention
	}), limit.MessageBytes)
}

// clipped bounds the parts of a name that no API server has accepted.
func clipped(object v1alpha1.ObjectRef) v1alpha1.ObjectRef {
	const longest = 256
	for _, part := range []*string{&object.Group, &object.Version, &object.Kind, &object.Namespace, &object.Name} {
		*part = limit.Clip(*part, longest)
	}
	return object
}
