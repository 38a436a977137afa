package plan

import (
	"errors"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/hubward/hubward/agent/internal/guard"
	"github.com/hubward/hubward/agent/internal/kinds"
	"github.com/hubward/hubward/agent/internal/model"
	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// confirm finds out which of the candidates are there and are the agent's, and drops the entries of the rest.
func (in input) confirm(removals []*removal) (steps []Step) {
	for _, r := range removals {
		r.candidates = slices.DeleteFunc(r.candidates, func(c *candidate) bool {
			own := in.confirmOne(r.app, c)
			if own == nil || acts(own) {
				steps = append(steps, own...)
				return false
			}
			own[0].Until = in.now.Add(recheckAfter)
			r.stop(explain(own, "could not prune %s", c.object.Ref))
			return true
		})
	}
	return steps
}

func (in input) confirmOne(a *model.App, c *candidate) (steps []Step) {
	key := c.object.Key()
	if _, read := in.readings[key]; !read {
		if seen := in.Live.Get(c.object.Ref); seen.Exists && seen.UID == c.entry.UID {
			c.Reading = Reading{Exists: true, Object: seen.Object}
			return nil
		}
	}
	if c.Reading, steps = in.read(a, &c.object, ""); steps != nil {
		switch err := steps[0].Err; {
		case errors.Is(err, kinds.ErrUnserved):
			return drop(a, c.entry, "the cluster no longer has its kind")
		case c.entry.UID == "" && apierrors.IsForbidden(err):
			return drop(a, c.entry, "what the agent may not even read, it has not written")
		case apierrors.IsForbidden(err) && in.Live.Get(c.object.Ref).IsMissing():
			return drop(a, c.entry, "it has gone, as its account may have with it")
		}
		return steps
	}
	// Without a UID on record, the agent was stopped between its write and the answer, or never wrote at all.
	_, wasRetained := in.Retained[key]
	unrecorded := c.entry.UID == "" || c.entry.Leaving.Unconfirmed && !c.Foreign
	if ours := c.UID == c.entry.UID || unrecorded && c.Written && !wasRetained; !c.Exists || !ours || c.Keep {
		return drop(a, c.entry, "it is gone, someone else's, or kept")
	}
	return nil
}

func (in input) guardInput(removals []*removal) guard.Input {
	input := guard.Input{Snapshot: in.Heard()}
	if len(removals) == 0 {
		return input
	}
	input.Holds, input.Deserted = in.holds(), true
	for _, a := range in.Apps {
		input.Deserted = input.Deserted && a.Removed
	}
	for _, r := range removals {
		app := guard.App{Name: r.app.Name, AppSet: r.policy.AppSet, Ephemeral: r.policy.Ephemeral, Departure: r.app.Departure, Moving: r.moving}
		app.Project, app.Doubts = r.policy.Project, r.app.PresentDoubts()
		app.Uncounted = in.Heard().Uncounted && r.policy.AppSet != ""
		app.Lost = r.app.Removal.HadApplied && app.Departure != nil && !app.Departure.Moved
		app.SkipsHooks = r.app.SkipsPreDelete() && slices.ContainsFunc(r.candidates, (*candidate).isOrdinary)
		for _, c := range r.candidates {
			leaving := *c.entry.Leaving
			// What is already going needs nobody's word.
			leaving.Approved = leaving.Approved || c.Terminating
			app.Objects = append(app.Objects, guard.Object{Ref: c.object.Ref, UID: c.UID, Leaving: leaving, Data: c.data, Adopted: c.Adopted || c.entry.Adopted})
		}
		input.Apps = append(input.Apps, app)
	}
	return input
}

// holds returns why it is not known what every app wants, each reason with what it may concern.
func (in input) holds() (holds []guard.Hold) {
	add := func(a *model.App, permit *v1alpha1.Permit, project, subject, cause string) {
		holds = append(holds, guard.Hold{
			Reason: subject + event.MightWant, Cause: cause, Project: project,
			Permit: permit, Unread: a == nil || a.Latest() == nil && a.Policy.Namespace == "",
		})
	}
	for _, hold := range in.Heard().Holds {
		switch {
		case hold.App != "":
			add(in.Apps[hold.App], hold.Permit, hold.Project, "app "+hold.App+" is held", model.HoldReason(hold))
		case hold.AppSet != "":
			add(nil, hold.Permit, hold.Project, "AppSet "+hold.AppSet+" is held", model.HoldReason(hold))
		case hold.OnlyProject:
			add(nil, hold.Permit, hold.Project, "some apps of project "+hold.Project+" are held", model.HoldReason(hold))
		default:
			add(nil, hold.Permit, hold.Project, "some apps are held", model.HoldReason(hold))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(in.appsWhere(func(a *model.App) bool { return a.RenderFailure != "" }))) {
		a := in.Apps[name]
		add(a, a.Permit, a.Policy.Project, "app "+name+" does not render", a.RenderFailure)
	}
	return holds
}

// noteDecision stores what must outlast this plan: a guard that has tripped, and approvals, since what is left after
// some deletions would make another plan.
func noteDecision(removals []*removal, decision *guard.Decision) (steps []Step) {
	for _, r := range removals {
		a, tripped, released := r.app, decision.Tripped[r.app.Name], slices.Contains(decision.Released, r.app.Name)
		var approved []*candidate
		r.report.Approved = a.Removed && len(r.candidates) > 0 && !a.RemovalWaits()
		for _, c := range r.candidates {
			if decision.Approved[c.object.Key()] && !c.entry.Leaving.Approved {
				approved = append(approved, c)
			}
			r.report.Approved = r.report.Approved && (c.entry.Leaving.Approved || c.Terminating)
		}
		if tripped == "" && approved == nil && !released {
			continue
		}
		steps = append(steps, note(a, "the guard's decision is stored", func() {
			if tripped != "" {
				a.Departure.Guard = tripped
			}
			for _, c := range approved {
				c.entry.Leaving.Approved = true
			}
			if a.Removal.Barrier = a.Save(); released {
				a.AllowRemoval()
			}
		})...)
	}
	return steps
}
