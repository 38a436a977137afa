package reconcile

import (
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/hubward/hubward/agent/internal/guard"
	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/internal/ops/wake"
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
	// passing says of each plan, by ID, whether it ends by itself.
	passing map[string]bool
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
	// approved says that the app is removed and that all of its deletions have been approved or sent.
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
	// hookUsers has, by name, the app whose hooks were using an object when the round began.
	hookUsers map[manifest.Key]string
}

// leaver is an app with entries on their way out.
type leaver struct {
	app    *app
	policy state.Policy
	// isRemoved and hasHooks are copied from the app, for use without the lock.
	isRemoved, hasHooks bool
	// wasApplied says that the app had applied something when the round began.
	wasApplied bool
	doomed     []*doomed
	result     pruning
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
	hookUsers := p.hooks.InUse()
	p.mu.Lock()
	r := p.open(ctx, hookUsers)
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

// failAll shows an error that stops the whole round on every app with something to delete or a delete hook, and
// returns it. That also keeps on record an app that has nothing left but its post-delete hooks.
func (r *round) failAll(err error) error {
	for _, l := range r.apps {
		if len(l.doomed) > 0 || l.hasHooks {
			l.result.failure = "could not prune: " + err.Error()
		}
	}
	return err
}

// open starts a round, unless what the apps want is not known yet. It needs s.mu.
func (p *pruner) open(ctx context.Context, hookUsers map[manifest.Key]string) *round {
	if p.snapshot == nil {
		return nil
	}
	for _, a := range p.apps {
		if p.deferred = p.isInFlight(a); p.deferred {
			return nil
		}
	}
	p.deferred, p.runsHooks = false, false
	r := &round{pruner: p, epoch: p.epoch, hookUsers: hookUsers}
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
