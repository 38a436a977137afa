package reconcile

import (
	"context"
	"errors"
	"time"

	"github.com/hubward/hubward/agent/internal/release"
	"github.com/hubward/hubward/agent/internal/state"
)

func (s *session) reapply(ctx context.Context, a *app, objects []*state.Object) {
	unready := s.readyRepair(ctx, a, objects)
	for tier := range tiers(objects, release.Compare) {
		each(ctx, s, tier, func(object *state.Object) error {
			result := written{err: unready}
			if unready == nil {
				result = s.write(ctx, a, object, func() bool { return s.mayRepair(a, a.Inventory[object.Key()]) })
			}
			s.noteRepair(ctx, a, object, result)
			return result.err
		})
	}
}

// readyRepair writes ahead for the objects that are missing, and brings back their namespace if that went too.
func (s *session) readyRepair(ctx context.Context, a *app, objects []*state.Object) error {
	s.mu.Lock()
	var wanted []string
	byTwin, store := false, false
	for _, object := range objects {
		byTwin = byTwin || a.drifts[object.Key()].byTwin
		if policy := a.Latest().Policy; policy.CreateNamespace && object.Namespace == policy.Namespace && s.look(ctx, object.Ref).isMissing() {
			wanted = []string{policy.Namespace}
		}
	}
	s.mu.Unlock()
	if byTwin {
		if err := s.verify(ctx); err != nil {
			return err
		}
	}
	absent, err := s.namespaces.absent(ctx, wanted)
	if err != nil {
		return err
	}

	s.mu.Lock()
	if a.Departure != nil {
		s.mu.Unlock()
		return errMovedOn
	}
	for _, object := range objects {
		store = s.intend(ctx, a, object) || store
	}
	if s.intendNamespaces(a, absent); store || len(absent) > 0 {
		a.intents = s.save(a)
	}
	ticket := a.intents
	s.mu.Unlock()
	if err := s.store.Await(ctx, ticket); err != nil {
		return err
	}
	return s.makeNamespaces(ctx, a, absent)
}

func (s *session) noteRepair(ctx context.Context, a *app, object *state.Object, result written) {
	if ctx.Err() != nil || errors.Is(result.err, errMovedOn) {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	d, log := a.drifts[object.Key()], s.log.WithField("app", a.name).WithField("object", object.String())
	if result.err == nil {
		d.open, d.repairedAt, d.rivals = false, time.Now(), result.rivals
		s.metrics.repairs.Inc()
		log.Info("Repaired drift" + by(result.rivals))
		return
	}
	if message := "could not repair drift: " + result.err.Error(); message != d.message {
		d.message = message
		log.WithError(result.err).Warn("Could not repair drift; trying again")
	}
	d.retry.fail()
	a.alarm.set(d.retry.next)
}
