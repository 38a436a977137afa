package reconcile

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hubward/hubward/agent/internal/guard"
	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/agent/internal/volumes"
	"github.com/hubward/hubward/internal/kube/apply"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// requestTimeout outlasts the API server's own, so it only ends a request on a dead connection.
const requestTimeout = 90 * time.Second

var errTerminating = errors.New("is being deleted, and is created again once it has gone")

type written struct {
	// rivals are the other managers that had changed the object.
	rivals []string
	err    error
}

// write applies one object, which must have a durable entry, and records what came of it. StillWanted is asked
// under s.mu.
func (s *session) write(ctx context.Context, a *app, object *state.Object, stillWanted func() bool) written {
	s.mu.Lock()
	entry := a.Inventory[object.Key()]
	if entry == nil || !stillWanted() {
		s.mu.Unlock()
		return written{err: errMovedOn}
	}
	s.live.Ignore(object.Key(), object.Ignore)
	request, err := s.request(ctx, a, object)
	s.mu.Unlock()

	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	var result apply.Result
	if err == nil {
		result, err = s.client.Apply(ctx, request)
	}
	if apply.IsImmutable(err) {
		result, err = s.recreate(ctx, a, object, request, err)
	}
	if err == nil && result.Live.GetDeletionTimestamp() != nil {
		err = errTerminating
	}
	if errors.Is(err, errTerminating) {
		return written{err: fmt.Errorf("%s %w", object.Ref, errTerminating)}
	} else if err != nil {
		s.metrics.applies.WithLabelValues("failure").Inc()
		return written{err: fmt.Errorf("%s: %w", object.Ref, s.conceal(a, object, err))}
	}
	s.metrics.applies.WithLabelValues("success").Inc()

	seen := s.live.Record(object.Key(), result.Live)
	s.mu.Lock()
	defer s.mu.Unlock()
	if entry.UID != seen.UID {
		entry.Expired, entry.Failure = false, ""
	}
	entry.Object, entry.UID, entry.Fingerprint, entry.AppliedAt = *object, seen.UID, seen.Fingerprint, seen.AppliedAt
	if entry.Hook, entry.Rerun, a.unsaved = false, false, true; a.Departure == nil {
		entry.Leaving = nil
	}
	if _, listed := s.retained[object.Key()]; listed {
		delete(s.retained, object.Key())
		s.saveRetained()
	}
	return written{rivals: result.Rivals}
}

// request needs s.mu.
func (s *session) request(ctx context.Context, a *app, object *state.Object) (apply.Request, error) {
	target, _, err := s.kinds.View().Locate(object.Ref)
	entry, seen := a.Inventory[object.Key()], s.look(ctx, object.Ref)
	request := apply.Request{
		Target: target, Manifest: object.Manifest, Ignore: object.Ignore, UID: entry.UID,
		Drifted:     seen.exists && entry.Manifest != nil && !seen.matches(entry),
		Autoscalers: apply.Autoscalers{Targeted: object.Autoscaled},
		// Until the watch has said otherwise, assume so: dropping the field unawares would scale a workload to one.
		OwnsReplicas: seen.Replicas || seen.isPending() && entry.UID != "",
	}
	if entry.Autoscaled && !object.Autoscaled {
		for key, other := range a.Inventory {
			if other.Is(state.AutoscalerKind) && other.Namespace == object.Namespace && len(s.claims.On(key)) == 0 {
				request.Autoscalers.Leaving = append(request.Autoscalers.Leaving, other.Name)
			}
		}
	}
	return request, err
}

// recreate replaces an object whose immutable field has changed, if its manifest allows that and nothing is lost by it.
func (s *session) recreate(ctx context.Context, a *app, object *state.Object, request apply.Request, refusal error) (apply.Result, error) {
	switch {
	case !object.Recreate:
		return apply.Result{}, fmt.Errorf("%w; annotate it %s: \"true\" to have it deleted and created again", refusal, v1alpha1.AnnotationRecreate)
	case guard.HoldsData(object) || guard.IsAgents(object.Ref, s.agent):
		return apply.Result{}, fmt.Errorf("%w; it is not recreated, because it is retained", refusal)
	}
	if err := s.client.CheckReplacement(ctx, request); err != nil {
		return apply.Result{}, fmt.Errorf("not recreated, because its replacement would be refused: %w", err)
	}
	old, err := s.client.Get(ctx, request.Target)
	if err != nil || old == nil {
		return apply.Result{}, errors.Join(refusal, err)
	}
	owners, err := volumes.Find(ctx, s.clients.metadata, s.kinds.View(), object.Namespace)
	if err != nil {
		return apply.Result{}, err
	} else if data := owners.Of(old.GetUID()); data != "" {
		return apply.Result{}, fmt.Errorf("%w; it is not recreated, because it %s", refusal, data)
	}

	s.mu.Lock()
	a.Inventory[object.Key()].UID = ""
	ticket := s.save(a)
	s.mu.Unlock()
	if err := s.store.Await(ctx, ticket); err != nil {
		return apply.Result{}, err
	}
	s.log.WithField("app", a.name).WithField("object", object.Ref.String()).Info("Recreating, since an immutable field has changed")
	if gone, err := s.client.Delete(ctx, request.Target, old.GetUID()); err != nil {
		return apply.Result{}, err
	} else if !gone {
		return apply.Result{}, errTerminating
	}
	return s.client.Apply(ctx, request)
}
