package plan

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/hubward/hubward/agent/internal/guard"
	"github.com/hubward/hubward/agent/internal/model"
	"github.com/hubward/hubward/agent/internal/state"
)

// removal is the part of a plan to prune that concerns one app.
type removal struct {
	app    *model.App
	policy state.Policy
	// candidates are the objects that no app wants and nothing retains, and moving those that other apps would take
	// from a manual one.
	candidates []*candidate
	moving     []guard.Object
	report     model.PruneReport
	// heldWith says why some candidate waits for another app's plan, if one does.
	heldWith string
	// hooksFirst says that another app's custom resources wait for this one's pre-delete hooks, which so cannot wait for those.
	hooksFirst bool
	// stops say why the app can get no further.
	stops []Step
}

type candidate struct {
	entry *state.Entry
	// object is a copy, as the entry may change while a request is in flight.
	object state.Object
	// Reading has the UID that is to be deleted.
	Reading
	// data says which PersistentVolumeClaim would go with it, if any.
	data string
	// goesWith has, for a PersistentVolume, the other candidates that take its claims away.
	goesWith []state.Ref
	// held says why it stays for another removed app, if it does.
	held string
}

// isOrdinary reports whether the candidate is part of its app rather than what a hook has left, and is still to be deleted.
func (c *candidate) isOrdinary() bool { return !c.entry.Hook && !c.Terminating }

// stop shows on the app why it can get no further.
func (r *removal) stop(steps []Step) {
	r.stops = append(r.stops, steps...)
	o := outcomeOf(steps)
	if o.err != nil {
		r.report.Failure = o.err.Error()
	}
	if o.waiting != "" {
		r.report.Note = o.waiting
	}
}

// prune deletes the objects that have left their apps. It sorts out what is leaving, confirms what is there, asks
// the guard, has the answer stored, and only then deletes.
func prune(in input) []Step {
	leaving := in.appsWhere(func(a *model.App) bool {
		return a.MayPrune() && (a.Removed || a.Removal.IsOpen()) && (in.Snapshot != nil || a.IsPinned())
	})
	if in.Snapshot == nil && len(leaving) == 0 {
		return nil
	}
	for _, a := range in.Apps {
		if isInFlight(a) && mayConcern(a, leaving) {
			return reported(wait(nil, "some app is about to say what it wants", time.Time{}), nil, func() { in.Pruning.Deferred = true })
		}
	}
	var removals []*removal
	for _, name := range slices.Sorted(maps.Keys(leaving)) {
		removals = append(removals, &removal{app: leaving[name], policy: leaving[name].DeletionPolicy()})
	}

	decision := guard.Decision{Plans: in.Pruning.Plans, Passing: in.Pruning.Passing}
	steps := first(
		in.forgetRetained,
		func() []Step { return abandon(removals) },
		func() []Step { return in.sortOut(removals) },
		func() []Step { return in.confirm(removals) },
		func() []Step { return in.spareArgos(removals) },
		func() []Step { return in.keepVolumes(removals) },
		func() []Step { return in.findVolumes(removals) },
		func() []Step {
			decision = guard.Decide(in.guardInput(removals))
			return noteDecision(removals, &decision)
		},
		func() []Step { return in.pruneBlockers(removals, &decision) },
		func() []Step { return in.storeRemovals(removals) },
		func() []Step { return in.takeDown(removals, &decision) },
	)
	if acts(steps) {
		return actionsFirst(steps)
	}
	for _, r := range removals {
		// What stops the whole plan also keeps on record an app that has nothing left but its post-delete hooks.
		if steps != nil && (len(r.candidates) > 0 || r.app.HasDeleteHooks()) {
			r.report.Failure = "could not prune: " + steps[0].Reason
		}
	}
	for _, r := range removals {
		steps = append(steps, r.stops...)
	}
	return reported(steps, nil, func() { in.publish(removals, &decision) })
}

func (in input) appsWhere(wanted func(*model.App) bool) map[string]*model.App {
	apps := map[string]*model.App{}
	for name, a := range in.Apps {
		if wanted(a) {
			apps[name] = a
		}
	}
	return apps
}

// isInFlight reports whether an app is about to say what it wants, or to apply it for the first time.
func isInFlight(a *model.App) bool {
	if a.Removed {
		return a.Busy
	}
	return a.RenderFailure == "" && a.NeedsRender() || a.IsConverging() && !a.Progress.Attempted
}

// mayConcern is false for an app that is being rendered, however slowly, under a permit that covers nothing which is leaving.
func mayConcern(a *model.App, leaving map[string]*model.App) bool {
	if a.Job == nil || a.Job.Permit == nil || a.IsConverging() || leaving[a.Name] != nil {
		return true
	}
	hold := guard.Hold{Permit: a.Job.Permit}
	for _, other := range leaving {
		for _, entry := range other.Inventory {
			if entry.Leaving != nil && hold.Overlaps(entry.Ref) {
				return true
			}
		}
	}
	return false
}

func (in input) storeRemovals(removals []*removal) []Step {
	var ticket state.Ticket
	for _, r := range removals {
		if len(r.candidates) > 0 {
			ticket = max(ticket, r.app.Removal.Barrier)
		}
	}
	return in.stored(nil, ticket, "were the removal not on record, an agent that restarted now would bring the objects back")
}

// publish tells the model how each app and each plan stands, and forgets the removed apps that have nothing left.
func (in input) publish(removals []*removal, decision *guard.Decision) {
	plans := slices.Clone(decision.Plans)
	in.Pruning.Deferred, in.Pruning.RunsHooks, in.Pruning.Swept = false, false, len(removals) > 0
	for _, a := range in.Apps {
		if !a.MayPrune() {
			a.Removal.Suspend()
		}
	}
	for _, r := range removals {
		a := r.app
		for _, step := range r.stops {
			if step.Plan != nil {
				plans = append(plans, *step.Plan)
			}
		}
		if a.Removal.PruneReport = r.report; a.Removed && len(a.Inventory) == 0 && r.report.Note == "" && r.report.Failure == "" {
			in.Forget(a, in.now)
		} else if a.Departure != nil && a.Departure.Run != nil {
			in.Pruning.RunsHooks = true
		}
	}
	passing := make(map[string]bool, len(plans))
	in.Pruning.Plans = nil
	for _, plan := range plans {
		if _, repeated := passing[plan.ID]; repeated {
			continue
		}
		passing[plan.ID], in.Pruning.Plans = decision.Passing[plan.ID], append(in.Pruning.Plans, plan)
		log, reasons := in.Log.WithField("plan", plan.ID).WithField("objects", plan.ObjectCount), strings.Join(plan.Reasons, "; ")
		switch wasPassing, known := in.Pruning.Passing[plan.ID]; {
		case known && wasPassing == passing[plan.ID]:
		case passing[plan.ID]:
			log.Info("A deletion waits for what is not known yet: " + reasons)
		default:
			log.Warn("A deletion waits for hubward approve: " + reasons)
		}
	}
	in.Pruning.Passing = passing
}
