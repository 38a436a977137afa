package reconcile

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hubward/hubward/agent/internal/guard"
	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/agent/internal/volumes"
	"github.com/hubward/hubward/internal/limit"
)

// findData notes which objects own a PersistentVolumeClaim.
func (r *round) findData(ctx context.Context) error {
	found := map[string]*volumes.Owners{}
	for _, l := range r.apps {
		for _, d := range l.doomed {
			if l.policy.Ephemeral || d.terminating {
				continue
			}
			namespace := d.object.Namespace
			if found[namespace] == nil {
				var err error
				if found[namespace], err = volumes.Find(ctx, r.clients.metadata, r.kinds.View(), namespace); err != nil {
					return err
				}
			}
			if data := found[namespace].Of(d.uid); data != "" {
				d.data = fmt.Sprintf("%s %s", d.object.Ref, data)
			}
		}
	}
	return nil
}

// decide asks the guard, and stores what must outlast this round.
func (r *round) decide(ctx context.Context) (guard.Decision, error) {
	r.mu.Lock()
	if !r.isCurrent() {
		r.mu.Unlock()
		return guard.Decision{}, errMovedOn
	}
	decision := guard.Decide(r.guardInput())
	r.announce(decision)

	var ticket state.Ticket
	for _, l := range r.apps {
		if reason := decision.Tripped[l.app.name]; reason != "" {
			l.app.Departure.Guard, l.app.unsaved = reason, true
		}
		l.result.approved = l.app.removed && len(l.doomed) > 0
		for _, d := range l.doomed {
			if decision.Approved[d.object.Key()] {
				d.entry.Leaving.Approved, l.app.unsaved = true, true
			}
			l.result.approved = l.result.approved && (d.entry.Leaving.Approved || d.terminating)
		}
		if l.app.unsaved {
			r.save(l.app)
		}
		if len(l.doomed) > 0 {
			ticket = r.store.Latest()
		}
	}
	r.mu.Unlock()
	// Were the removal not on record, an agent that restarted now would bring the objects back.
	return decision, r.store.Await(ctx, ticket)
}

// announce publishes the plans, and logs each that is new or has come to need a person. It needs s.mu.
func (r *round) announce(decision guard.Decision) {
	for _, plan := range decision.Plans {
		log, reasons := r.log.WithField("plan", plan.ID).WithField("objects", plan.ObjectCount), strings.Join(plan.Reasons, "; ")
		switch wasPassing, known := r.passing[plan.ID]; {
		case known && wasPassing == decision.Passing[plan.ID]:
		case decision.Passing[plan.ID]:
			log.Info("A deletion waits until it is known what every app wants: " + reasons)
		default:
			log.Warn("A deletion waits for hubward approve: " + reasons)
		}
	}
	r.plans, r.passing = decision.Plans, decision.Passing
}

// guardInput needs s.mu.
func (r *round) guardInput() guard.Input {
	input := guard.Input{Snapshot: r.snapshot, Deserted: true}
	if len(r.apps) == 0 {
		return input
	}
	input.Unknown, input.Unread = r.doubts()
	for _, a := range r.session.apps {
		input.Deserted = input.Deserted && a.removed
	}
	for _, l := range r.apps {
		app := guard.App{Name: l.app.name, Ephemeral: l.policy.Ephemeral, Departure: l.app.Departure}
		app.Lost = l.wasApplied && app.Departure != nil && !app.Departure.Moved
		for _, d := range l.doomed {
			leaving := *d.entry.Leaving
			// What is already going needs nobody's word.
			leaving.Approved = leaving.Approved || d.terminating
			app.Objects = append(app.Objects, guard.Object{Ref: d.object.Ref, UID: d.uid, Leaving: leaving, Data: d.data})
		}
		input.Apps = append(input.Apps, app)
	}
	return input
}

// doubts returns why it is not known what every app wants, and those of the reasons that hide an app's namespace too.
// It needs s.mu.
func (s *session) doubts() (unknown, unread []string) {
	add := func(a *app, subject, cause string) {
		reason := limit.Clip(fmt.Sprintf("%s, and might want these objects: %s", subject, cause), limit.MessageBytes)
		if len(unknown) < limit.PlanReasons {
			unknown = append(unknown, reason)
		}
		if len(unread) < limit.PlanReasons && (a == nil || a.Latest() == nil && a.policy.Namespace == "") {
			unread = append(unread, reason)
		}
	}
	for _, hold := range s.snapshot.Holds {
		switch {
		case hold.App != "":
			add(s.apps[hold.App], "app "+hold.App+" is held", holdReason(hold))
		case hold.AppSet != "":
			add(nil, "AppSet "+hold.AppSet+" is held", holdReason(hold))
		default:
			add(nil, "some apps are held", holdReason(hold))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.apps)) {
		if a := s.apps[name]; a.renderFailure != "" {
			add(a, "app "+name+" does not render", a.renderFailure)
		}
	}
	return unknown, unread
}
