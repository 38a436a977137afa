package plan

import (
	"errors"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/hubward/hubward/agent/internal/argocd"
	"github.com/hubward/hubward/agent/internal/kinds"
	"github.com/hubward/hubward/agent/internal/model"
	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/kube/apply"
	"github.com/hubward/hubward/internal/kube/manifest"
)

// standoff decides whether an app is Argo CD's for now, before anything of it is written.
func standoff(in input) []Step {
	a := in.app
	var steps []Step
	switch {
	case a.Removed:
	case a.Standoff != nil:
		steps = in.reviewStandoff()
	case a.NeedsSurvey():
		steps = first(in.awaitWatches, in.surveyApplied, in.surveyRelease)
	}
	if steps == nil || acts(steps) {
		return actionsFirst(steps)
	}
	if steps[0].Err != nil {
		steps[0].Until = in.now.Add(recheckAfter)
	}
	return reported(steps, a, func() {
		if p := a.Progress; p != nil {
			p.Attempted, p.Excused, p.Unread, p.Failure, p.Plans = true, a.Standoff != nil, steps[0].quiet, "", nil
			if p.Waiting = steps[0].Reason; p.Unread {
				p.Waiting = ""
			}
		}
	})
}

// applications returns those on this cluster. One without Argo CD is asked nothing.
func (in input) applications() (*argocd.Applications, []Step) {
	if in.Live.Definition(manifest.ArgoApplication) == "" {
		return nil, nil
	}
	return in.argo, in.once(Step{Action: FindApplications, Reason: "Argo CD may manage the same objects", succeeded: func(result Result, _ time.Time) {
		in.argo = result.Applications
	}})
}

// managing returns the Application on this cluster that manages an object, or "".
func (in input) managing(apps *argocd.Applications, object *state.Object) (string, []Step) {
	if apps.IsEmpty() || object.MetadataOnly {
		return "", nil
	}
	seen := in.Live.Get(object.Ref)
	if name := apps.Managing(object.Key(), seen.Argo); name != "" || seen.Exists || seen.Unserved {
		return name, nil
	}
	reading, steps := in.read(in.app, object, "")
	if steps != nil && !errors.Is(steps[0].Err, kinds.ErrUnserved) && !apierrors.IsForbidden(steps[0].Err) {
		return "", explain(steps, "reading %s to see whether it is Argo CD's", object.Ref)
	}
	return apps.Managing(object.Key(), reading.Argo), nil
}

// awaitWatches keeps an agent that has just started from writing before it has seen what Argo CD did meanwhile.
func (in input) awaitWatches() (steps []Step) {
	for _, entry := range in.app.Inventory {
		// Asking is what starts each watch, so none is left out.
		if entry.IsHubwards() && in.Live.Get(entry.Ref).IsPending() && steps == nil {
			steps = []Step{{Action: Wait, App: in.app, Reason: "its objects have not been read yet", quiet: true}}
		}
	}
	return steps
}

// surveyApplied reads the objects that seem to be missing too, since Argo CD takes the agent's label off one that it replaces.
func (in input) surveyApplied() (reads []Step) {
	for _, entry := range in.app.Inventory.Sorted() {
		if !entry.IsHubwards() {
			continue
		}
		seen := in.Look(entry)
		if seen.IsMissing() && !seen.Expired {
			reading, steps := in.read(in.app, new(entry.Object), "")
			if seen.Argo = reading.Argo; acts(steps) {
				reads = append(reads, steps...)
			}
		}
		if seen.Argo != nil {
			return standDown(in.app, entry.Ref, seen.Argo.Application, state.SignWritten)
		}
	}
	return reads
}

// surveyRelease stands down before a release's first hook or write, if an Application on this cluster has one of its objects.
func (in input) surveyRelease() []Step {
	a := in.app
	apps, steps := in.applications()
	if steps != nil {
		return steps
	}
	for i := range a.Pending.Objects {
		object := &a.Pending.Objects[i]
		name, reads := in.managing(apps, object)
		if name != "" {
			return standDown(a, object.Ref, name, state.SignExists)
		}
		steps = append(steps, reads...)
	}
	if steps != nil {
		return steps
	}
	return note(a, "no Application on this cluster has its objects", a.NoteSurveyed)
}

func standDown(a *model.App, object state.Ref, application string, sign state.Sign) []Step {
	return note(a, "Argo CD manages "+object.String(), func() { a.StandDown(object, application, sign) })
}

// reviewStandoff ends a standoff once its Application has left this cluster, or a person says that Argo CD has let go.
func (in input) reviewStandoff() []Step {
	a, s := in.app, in.app.Standoff
	apps, steps := in.applications()
	name := ""
	if steps == nil && in.wants(s.Object) {
		name, steps = in.managing(apps, &state.Object{Ref: s.Object})
	}
	synced := a.SyncToken > s.Token
	switch {
	case steps != nil:
		return steps
	case name != "" && (s.Sign != state.SignExists || s.Application != name):
		return standDown(a, s.Object, name, state.SignExists)
	case name != "":
		return reported(wait(a, "its Application is still there", in.now.Add(recheckAfter)), a, func() { a.Argo.HasLetGo = false })
	case !synced && s.Sign != state.SignExists:
		return wait(a, "only a person can tell that Argo CD has let go", time.Time{})
	case in.Snapshot == nil || a.IsBehind() || a.Proposal != nil || a.RenderFailure != "" || a.Want.IsZero() && !synced:
		// Argo CD may have applied commits meanwhile, which the stored release would undo.
		return reported(wait(a, "its present content is not ready to take over from Argo CD", time.Time{}), a, func() { a.Argo.HasLetGo = !a.Want.IsZero() })
	}
	return note(a, "Argo CD has let go", a.EndStandoff)
}

// wants reports whether the app's latest release has an object.
func (in input) wants(object state.Ref) bool {
	if pending := in.app.Pending; pending != nil {
		return slices.ContainsFunc(pending.Objects, func(other state.Object) bool { return other.Key() == object.Key() })
	}
	return in.app.Has(object.Key())
}

// unlessArgos keeps a stage from working on a release that is, or may be, Argo CD's.
func unlessArgos(plan func(input) []Step) func(input) []Step {
	return func(in input) []Step {
		if in.app.Standoff != nil || in.app.NeedsSurvey() {
			return nil
		}
		return plan(in)
	}
}

// repairUnlessArgos is repair, but for drift that is Argo CD's doing.
func repairUnlessArgos(in input) []Step {
	a := in.app
	if a.Standoff != nil || a.IsRetaking() {
		return nil
	}
	steps := repair(in)
	if !acts(steps) {
		return steps
	}
	if unread := in.awaitWatches(); unread != nil {
		return unread
	}
	if entry := a.KeptDeleted(in.now); entry != nil {
		return standDown(a, entry.Ref, entry.TrackedAs, state.SignDeleted)
	}
	// Repairs go on if the Applications cannot be listed.
	apps, finding := in.applications()
	if acts(finding) {
		return finding
	}
	for _, step := range steps {
		if step.Object != nil && !step.Object.MetadataOnly && a.Has(step.Object.Key()) {
			if name := apps.Managing(step.Object.Key(), nil); name != "" {
				return standDown(a, step.Object.Ref, name, state.SignExists)
			}
		}
	}
	return steps
}

// isForbiddenByStandoff reports whether a step that was planned a moment ago would change what is now left to Argo CD.
func isForbiddenByStandoff(step *Step) bool {
	return step.App != nil && step.App.Standoff != nil && step.writes()
}

// noteArgo records what an apply has found out about Argo CD. It comes before the entry is brought up to date.
func noteArgo(step *Step, result Result, now time.Time) {
	a, entry := step.App, step.App.Inventory[step.Object.Key()]
	var refusal *apply.ArgoError
	switch {
	case errors.As(result.Err, &refusal) && a.Standoff == nil:
		a.StandDown(step.Object.Ref, refusal.Marks.Application, state.SignWritten)
	case result.Err != nil || entry == nil:
	case result.TrackedAs != "":
		entry.Retake, entry.TrackedAs = false, result.TrackedAs
	case step.Repairs && !entry.Retake && entry.UID != result.Object.UID:
		a.NoteRemade(entry, now)
	default:
		entry.Retake = false
	}
}

// abandon forgets the objects of removed apps that are left to Argo CD, which so deletes none and runs no hook.
func abandon(removals []*removal) (steps []Step) {
	for _, r := range removals {
		if a := r.app; a.Standoff != nil && (len(a.Inventory) > 0 || !a.Departure.SkipHooks) {
			steps = append(steps, note(a, "its objects stay Argo CD's", func() {
				clear(a.Inventory)
				a.Departure.SkipHooks = true
				a.AllowRemoval()
			})...)
		}
	}
	return steps
}

// spareArgos takes off the candidates what Argo CD has taken back. Of a removed app it then has all.
func (in input) spareArgos(removals []*removal) (steps []Step) {
	if !slices.ContainsFunc(removals, func(r *removal) bool { return len(r.candidates) > 0 }) {
		return nil
	}
	apps, steps := in.applications()
	if steps != nil {
		return steps
	}
	for _, r := range removals {
		for _, c := range r.candidates {
			name := apps.Managing(c.object.Key(), c.Argo)
			switch {
			case name == "" && c.Argo == nil:
			case r.app.Removed && !c.entry.Hook && !c.object.Is(state.NamespaceKind):
				if name == "" {
					name = c.Argo.Application
				}
				return standDown(r.app, c.object.Ref, name, state.SignWritten)
			default:
				steps = append(steps, drop(r.app, c.entry, "it is Argo CD's")...)
			}
		}
	}
	return steps
}
