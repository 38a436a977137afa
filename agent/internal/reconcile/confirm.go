package reconcile

import (
	"context"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/kube/apply"
)

// confirm finds out which of the doomed objects are there and are the agent's, and drops the entries of the rest.
func (r *round) confirm(ctx context.Context) error {
	var unsure []*doomed
	r.mu.Lock()
	for _, l := range r.apps {
		for _, d := range l.doomed {
			if seen := r.look(ctx, d.object.Ref); seen.exists && seen.UID == d.entry.UID {
				d.uid, d.terminating = seen.UID, seen.Terminating
			} else {
				unsure = append(unsure, d)
			}
		}
	}
	r.mu.Unlock()

	errs := each(ctx, r.session, unsure, func(d *doomed) error { return r.inspect(ctx, d) })
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.isCurrent() {
		return errMovedOn
	}
	failed := map[*doomed]error{}
	for i, err := range errs {
		failed[unsure[i]] = err
	}
	for _, l := range r.apps {
		l.doomed = slices.DeleteFunc(l.doomed, func(d *doomed) bool {
			if err := failed[d]; err != nil {
				l.result.failure = fmt.Sprintf("could not prune %s: %v", d.object.Ref, err)
				r.alarm.set(time.Now().Add(recheckAfter))
			} else if d.uid == "" {
				l.drop(d.entry)
			}
			return d.uid == ""
		})
	}
	return nil
}

// inspect reads an object that the watches cannot vouch for. It leaves d.uid empty if there is nothing to delete.
func (r *round) inspect(ctx context.Context, d *doomed) error {
	view, err := r.kinds.Learn(ctx, d.object.GroupVersionKind())
	if err != nil {
		return err
	}
	target, _, unserved := view.Find(d.object.Ref)
	if unserved != nil {
		if view.Failing(d.object.Group) {
			return fmt.Errorf("API group %s does not answer", d.object.Group)
		}
		return nil
	}
	object, err := r.client.Get(ctx, target)

	r.mu.Lock()
	defer r.mu.Unlock()
	if d.entry.UID == "" && apierrors.IsForbidden(err) {
		// What the agent may not even read, it has not written.
		return nil
	} else if err != nil || object == nil {
		return err
	}
	// Without a UID on record, the agent was stopped between its write and the answer, or never wrote at all.
	_, wasRetained := r.retained[d.object.Key()]
	ours := object.GetUID() == d.entry.UID || d.entry.UID == "" && apply.WrittenBy(r.agent, object) && !wasRetained
	if ours && state.PruneRuleOf(object) != state.PruneNever {
		d.uid, d.terminating = object.GetUID(), object.GetDeletionTimestamp() != nil
	}
	return nil
}
