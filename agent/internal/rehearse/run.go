package rehearse

import (
	"context"
	"slices"
	"sync"

	"github.com/hubward/hubward/agent/internal/model"
	"github.com/hubward/hubward/agent/internal/plan"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// spareRounds are for the passes that an app needs beyond one, as for an approval or another app's hooks.
const spareRounds = 50

// run has passes take the fork as far as it goes.
func (r *rehearsal) run(ctx context.Context) {
	for range len(r.apps) + spareRounds {
		r.woken = false
		var passes sync.WaitGroup
		// The apps make their first plans in order, so that a contested object goes to the same one each time.
		var begun []func()
		for _, a := range r.sorted() {
			if forked := r.fork.Apps[a.name]; a.isRehearsed() && forked != nil && (forked.Job != nil || forked.Proposal != nil || forked.IsConverging()) {
				begun = append(begun, r.beginPass(ctx, a.name, &a.stops))
			}
		}
		for _, finish := range begun {
			passes.Go(finish)
		}
		passes.Wait()
		r.beginPass(ctx, model.Pruner, &r.prunerStops)()
		if ctx.Err() != nil || !r.woken && !r.relent() {
			return
		}
	}
}

// beginPass makes a pass's first plan, and returns the rest of it.
func (r *rehearsal) beginPass(ctx context.Context, key string, stops *[]plan.Step) (finish func()) {
	*stops = nil
	pass := plan.NewPass(r.fork, key)
	pass.OnStop = func(step plan.Step) {
		if a := r.appOf(&step); a != nil && step.Err != nil && !isRefused(step.Err) {
			a.failures = append(a.failures, step)
		} else if step.Action != plan.Report {
			*stops = append(*stops, step)
		}
	}
	steps := pass.Next(r.now)
	return func() {
		for len(steps) > 0 && ctx.Err() == nil {
			r.carryOut(ctx, pass, steps)
			r.locked(func() { steps = pass.Next(r.now) })
		}
		r.locked(func() { _, _ = pass.End() }) // Its stops have been noted.
	}
}

func (r *rehearsal) locked(do func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	do()
}

// appOf returns the rehearsed app that a step is for, or nil.
func (r *rehearsal) appOf(step *plan.Step) *app {
	if step.App == nil {
		return nil
	} else if a := r.apps[step.App.Name]; a != nil && a.isRehearsed() {
		return a
	}
	return nil
}

func (r *rehearsal) carryOut(ctx context.Context, pass *plan.Pass, steps []plan.Step) {
	var running sync.WaitGroup
	defer running.Wait()
	for i := range steps {
		if r.requests.Acquire(ctx, 1) != nil {
			return
		}
		running.Go(func() {
			defer r.requests.Release(1)
			step, stands := &steps[i], false
			if r.locked(func() { stands = pass.Begin(step) }); !stands {
				return
			}
			if result := r.do(ctx, step); ctx.Err() == nil {
				r.locked(func() { pass.Record(step, result, r.now) })
			}
		})
	}
}

// relent lifts one sort of obstacle for the apps that have come to a halt, and reports whether there was any. A refusal
// is final only once no approval could let its object be recreated.
func (r *rehearsal) relent() bool {
	if !r.approve() && !r.excuse() && !r.skipDependencies() {
		return false
	}
	for _, a := range r.fork.Apps {
		if a.Progress != nil {
			a.Progress.Retry.Hurry()
		}
	}
	return true
}

// approve notes the plans that wait for a person, and approves them.
func (r *rehearsal) approve() (some bool) {
	plans := slices.Clone(r.fork.Pruning.Plans)
	for _, a := range r.sorted() {
		if forked := r.fork.Apps[a.name]; forked != nil && a.isRehearsed() {
			plans = append(plans, forked.Plans()...)
		}
	}
	for _, waiting := range plans {
		if slices.Contains(r.fork.Approvals(), waiting.ID) {
			continue
		}
		for _, name := range waiting.Apps {
			if a := r.apps[name]; a != nil && a.isRehearsed() {
				a.noteApproval(waiting)
				r.fork.Snapshot.Approvals, some = append(r.fork.Snapshot.Approvals, waiting.ID), true
			}
		}
	}
	return some
}

func (a *app) noteApproval(waiting v1alpha1.Plan) {
	a.Approvals, a.gated = append(a.Approvals, waiting.Reasons...), a.gated || waiting.Action == v1alpha1.PlanApply
	for _, object := range waiting.Objects {
		a.waiting[keyOf(object)] = true
	}
}

// excuse has the writes that were refused pass from now on.
func (r *rehearsal) excuse() (some bool) {
	for _, a := range r.apps {
		for _, o := range a.outcomes {
			if o.failed && !o.settled {
				o.settled, some = true, true
			}
		}
	}
	return some
}

func (r *rehearsal) skipDependencies() (some bool) {
	for _, a := range r.apps {
		if forked := r.fork.Apps[a.name]; a.isRehearsed() && forked != nil && forked.IsConverging() && !forked.Progress.Started {
			if awaited := r.fork.AwaitedDependency(forked.Pending.Policy); awaited != "" {
				a.Notes, forked.Progress.Started, some = append(a.Notes, "it would be "+awaited), true, true
			}
		}
	}
	return some
}
