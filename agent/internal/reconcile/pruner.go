package reconcile

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/hubward/hubward/agent/internal/guard"
	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/agent/internal/volumes"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/manifest"
	"github.com/hubward/hubward/internal/wake"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// pruner is the one path by which objects that left an app are deleted. A round sorts out what is leaving,
// confirms what is there, asks the guard, stores the answer, and only then deletes.
type pruner struct {
	*session
	wake  wake.Signal
	alarm alarm
	retry backoff

	// The rest is guarded by s.mu.
	plans []v1alpha1.Plan
	// deleting has the objects whose delete is in flight, and which no app may apply meanwhile.
	deleting map[manifest.Key]bool
	// deferred says that a round waits for apps to render and apply.
	deferred  bool
	runsHooks bool
}

// pruning is what the pruner has to say of one app.
type pruning struct {
	// due says that some objects have left the app and the pruner has not dealt with them yet.
	due bool
	// approved says that the app is removed and that all of its deletions have been approved.
	approved bool
	// emptied says that the app renders nothing and its objects wait for approval.
	emptied  bool
	note     string
	failure  string
	retained []state.Ref
}

// round is one pass of the pruner. Its conclusions hold while the session's epoch is the same.
type round struct {
	*pruner
	epoch uint64
	apps  []*leaver
}

// leaver is an app with entries on their way out.
type leaver struct {
	app    *app
	policy state.Policy
	doomed []*doomed
	result pruning
	// moved says that other apps want some of its objects, and renamed that some of those are in a namespace.
	moved, renamed bool
	// polls and again ask for another round: in case no watch tells, and at once.
	polls, again bool
}

// doomed is an object that no app wants and nothing retains.
type doomed struct {
	entry *state.Entry
	// object, hook and guarded are copied from the entry, for use without the lock.
	object        state.Object
	hook, guarded bool
	uid           types.UID
	terminating   bool
	data          string
}

func (p *pruner) run(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-p.wake:
		case <-p.alarm.take():
		}
		err := p.prune(ctx)
		switch {
		case errors.Is(err, errMovedOn):
			p.wake.Raise()
		case err != nil && ctx.Err() == nil:
			if p.retry.fail(); p.retry.failures == 1 {
				p.log.WithError(err).Warn("Could not prune; trying again")
			}
			p.alarm.set(p.retry.next)
		default:
			p.retry = backoff{}
		}
	}
}

func (p *pruner) prune(ctx context.Context) error {
	p.mu.Lock()
	r := p.open(ctx)
	p.mu.Unlock()
	if r == nil {
		return nil
	}
	defer p.changed.Raise()

	err := r.confirm(ctx)
	var decision guard.Decision
	if err == nil {
		err = r.findData(ctx)
	}
	if err == nil {
		decision, err = r.decide(ctx)
	}
	if err == nil {
		return r.close(errors.Join(r.carryOut(ctx, decision)...))
	}
	return r.close(r.failAll(err))
}

// failAll shows an error that stops the whole round on every app with something to delete, and returns it.
func (r *round) failAll(err error) error {
	for _, l := range r.apps {
		if len(l.doomed) > 0 {
			l.result.failure = "could not prune: " + err.Error()
		}
	}
	return err
}

// open starts a round, unless what the apps want is not known yet. It needs s.mu.
func (p *pruner) open(ctx context.Context) *round {
	if p.snapshot == nil {
		return nil
	}
	for _, a := range p.apps {
		if p.deferred = p.isInFlight(a); p.deferred {
			return nil
		}
	}
	p.deferred, p.runsHooks = false, false
	r := &round{pruner: p, epoch: p.epoch}
	r.sortOut(ctx)
	return r
}

// isInFlight reports whether an app is about to say what it wants, or to apply it for the first time.
func (p *pruner) isInFlight(a *app) bool {
	if a.removed {
		return a.busy
	}
	return a.renderFailure == "" && (a.job != nil || p.needsRender(a)) || a.isConverging() && !a.progress.attempted
}

// isCurrent needs s.mu.
func (r *round) isCurrent() bool { return r.epoch == r.session.epoch }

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
				d.data = d.object.Ref.String() + " " + data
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
	for _, plan := range decision.Plans {
		if !slices.ContainsFunc(r.plans, func(known v1alpha1.Plan) bool { return known.ID == plan.ID }) {
			r.log.WithField("plan", plan.ID).WithField("objects", plan.ObjectCount).Warn("A deletion waits for hubward approve: " + strings.Join(plan.Reasons, "; "))
		}
	}
	r.plans = decision.Plans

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
			l.result.approved = l.result.approved && d.entry.Leaving.Approved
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

// guardInput needs s.mu.
func (r *round) guardInput() guard.Input {
	input := guard.Input{Snapshot: r.snapshot}
	if len(r.apps) == 0 {
		return input
	}
	unknown := func(subject, cause string) {
		if len(input.Unknown) < limit.PlanReasons {
			input.Unknown = append(input.Unknown, limit.Clip(fmt.Sprintf("%s, and might want these objects: %s", subject, cause), limit.MessageBytes))
		}
	}
	for _, hold := range r.snapshot.Holds {
		switch {
		case hold.App != "":
			unknown("app "+hold.App+" is held", holdReason(hold))
		case hold.AppSet != "":
			unknown("AppSet "+hold.AppSet+" is held", holdReason(hold))
		default:
			unknown("some apps are held", holdReason(hold))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(r.session.apps)) {
		if failure := r.session.apps[name].renderFailure; failure != "" {
			unknown("app "+name+" does not render", failure)
		}
	}
	for _, l := range r.apps {
		app := guard.App{Name: l.app.name, Ephemeral: l.policy.Ephemeral, Departure: l.app.Departure, Moved: l.moved}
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

// close publishes the round's results, forgets the removed apps that have nothing left, and returns err.
func (r *round) close(err error) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, l := range r.apps {
		a := l.app
		if r.isCurrent() && !errors.Is(err, errMovedOn) {
			if a.pruning = l.result; a.removed && len(a.Inventory) == 0 && l.result.note == "" && l.result.failure == "" {
				r.forget(a)
			}
		}
		if a.unsaved {
			r.save(a)
		}
	}
	if len(r.apps) > 0 {
		r.stopIdleWatches()
	}
	if !r.isCurrent() {
		return errMovedOn
	}
	return err
}

// forget needs s.mu.
func (s *session) forget(a *app) {
	s.log.WithField("app", a.name).Info("Removed")
	delete(s.apps, a.name)
	s.store.DropApp(a.name)
	a.wake.Raise()
}

// stopIdleWatches needs s.mu.
func (s *session) stopIdleWatches() {
	needed := map[schema.GroupKind]map[string]bool{}
	need := func(key manifest.Key) {
		if needed[key.GroupKind()] == nil {
			needed[key.GroupKind()] = map[string]bool{}
		}
		needed[key.GroupKind()][key.Namespace] = true
	}
	for key := range s.retained {
		need(key)
	}
	for _, a := range s.apps {
		for key := range a.Inventory {
			need(key)
		}
	}
	s.live.Retain(needed)
}
