package reconcile

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/hubward/hubward/agent/internal/guard"
	"github.com/hubward/hubward/agent/internal/release"
	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/render"
)

// carryOut deletes what the guard lets go, each app on its own.
func (r *round) carryOut(ctx context.Context, decision guard.Decision) []error {
	deletes := false
	allowed := make([][]*doomed, len(r.apps))
	for i, l := range r.apps {
		for _, d := range l.doomed {
			if plan := r.planFor(d, decision); plan != "" {
				l.result.note = fmt.Sprintf("deletion held: plan %s waits for hubward approve", plan)
				if decision.Passing[plan] {
					l.result.note = fmt.Sprintf("deletion held: plan %s waits until no app is held or fails to render, or for hubward approve", plan)
				}
				l.result.emptied = l.result.emptied || d.guarded
			} else {
				allowed[i], deletes = append(allowed[i], d), deletes || !d.terminating
			}
		}
	}
	if deletes {
		if err := r.verify(ctx); err != nil {
			return []error{r.failAll(err)}
		}
	}

	errs := make([]error, len(r.apps))
	needed := r.stillNeeded(allowed)
	var apps sync.WaitGroup
	for i, l := range r.apps {
		if dependent := needed[l.app.name]; dependent != "" && len(allowed[i]) > 0 && l.isRemoved {
			l.result.note, l.polls = fmt.Sprintf("waiting for app %s, which depends on it, to go first", dependent), true
			continue
		}
		apps.Go(func() {
			if errs[i] = r.takeDown(ctx, l, allowed[i]); errs[i] != nil {
				l.result.failure = errs[i].Error()
			}
		})
	}
	apps.Wait()
	for _, l := range r.apps {
		if l.polls {
			r.alarm.set(time.Now().Add(recheckAfter))
		} else if l.again && l.result.failure == "" {
			r.alarm.set(time.Now().Add(firstRetry))
		}
	}
	return errs
}

// stillNeeded returns, by app, a dependent whose custom resources are going and may need its controller for that.
func (r *round) stillNeeded(allowed [][]*doomed) map[string]string {
	needed := map[string]string{}
	for i, l := range r.apps {
		if l.isRemoved && slices.ContainsFunc(allowed[i], func(d *doomed) bool { return release.IsCustom(d.object.Ref) }) {
			for _, name := range l.policy.DependsOn {
				needed[name] = l.app.name
			}
		}
	}
	return needed
}

// planFor returns the plan that an object waits for, or "". A namespace waits with anything in it.
func (r *round) planFor(d *doomed, decision guard.Decision) string {
	if plan := decision.Waiting[d.object.Key()]; plan != "" || !d.object.Is(state.NamespaceKind) {
		return plan
	}
	first := ""
	for key, plan := range decision.Waiting {
		if key.Namespace == d.object.Name && (first == "" || plan < first) {
			first = plan
		}
	}
	return first
}

// takeDown deletes an app's allowed objects, between its delete hooks if the whole app goes.
func (r *round) takeDown(ctx context.Context, l *leaver, allowed []*doomed) error {
	run, all := r.deleteHooks(l, allowed)
	if run != nil && len(allowed) < len(l.doomed) {
		// The hooks expect the app whole before and gone after, so it goes all at once or not at all.
		return nil
	}
	if done, err := r.runDeleteHooks(ctx, l, run, all, render.PreDelete); !done {
		return err
	}
	// Hooks' objects go last: the hooks that are still to run may need them. So does the namespace that they run in.
	var first, last []*doomed
	for _, d := range allowed {
		if run != nil && (d.hook || d.object.Is(state.NamespaceKind)) {
			last = append(last, d)
		} else {
			first = append(first, d)
		}
	}
	if gone, err := r.deleteInOrder(ctx, l, first); !gone {
		return err
	}
	if done, err := r.runDeleteHooks(ctx, l, run, all, render.PostDelete); !done {
		return err
	}
	// The objects of the hooks that have just run are for the next round.
	l.again = run != nil
	_, err := r.deleteInOrder(ctx, l, last)
	return err
}

// deleteInOrder deletes in the reverse of the order of applying, and reports whether all are gone.
func (r *round) deleteInOrder(ctx context.Context, l *leaver, objects []*doomed) (gone bool, err error) {
	var failures []error
	gone = true
	for tier := range tiers(objects, func(a, b *doomed) int { return release.Compare(&b.object, &a.object) }) {
		for i, err := range each(ctx, r.session, tier, func(d *doomed) error { return r.deleteOne(ctx, l, d) }) {
			switch d := tier[i]; {
			case errors.Is(err, errMovedOn):
				return false, err
			case err != nil:
				failures = append(failures, fmt.Errorf("could not delete %s: %w", d.object.Ref, err))
			case d.terminating:
				gone, l.polls, l.result.note = false, true, fmt.Sprintf("waiting for %s to go: it has finalizers", d.object.Ref)
			}
		}
		if slices.ContainsFunc(tier, func(d *doomed) bool { return d.terminating && release.IsCustom(d.object.Ref) }) {
			// The controller that must let it go may be among the rest.
			break
		}
	}
	if len(failures) > 0 {
		return false, firstOf(failures)
	}
	return gone, nil
}

// deleteOne sends the DELETE, if nothing has changed since the guard was asked.
func (r *round) deleteOne(ctx context.Context, l *leaver, d *doomed) error {
	if d.terminating {
		return nil
	}
	key := d.object.Key()
	target, _, err := r.kinds.View().Find(d.object.Ref)
	if err != nil {
		return err
	}
	r.mu.Lock()
	if !r.isCurrent() || r.isNews(r.latest.Load()) {
		r.mu.Unlock()
		return errMovedOn
	}
	r.deleting[key] = true
	r.mu.Unlock()

	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	gone, err := r.client.Delete(ctx, target, d.uid)

	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.deleting, key)
	r.wakeConverging()
	if err != nil {
		return err
	}
	r.metrics.deletions.Inc()
	r.log.WithField("app", l.app.name).WithField("object", d.object.Ref.String()).Info("Deleted")
	if d.terminating = !gone; gone && l.app.Inventory[key] == d.entry {
		l.drop(d.entry)
		r.live.Ignore(key, nil)
	}
	return nil
}
