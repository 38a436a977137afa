package reconcile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/hubward/hubward/agent/internal/claims"
	"github.com/hubward/hubward/agent/internal/release"
	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/kube/manifest"
)

// span is a run of a release's objects, by index.
type span struct{ start, end int }

func spanEnd(objects []state.Object, start int, belongs func(*state.Object) bool) int {
	end := start
	for end < len(objects) && belongs(&objects[end]) {
		end++
	}
	return end
}

// tiers sorts items, and yields the runs of them that compare equal.
func tiers[T any](items []T, compare func(a, b T) int) iter.Seq[[]T] {
	slices.SortStableFunc(items, compare)
	return func(yield func([]T) bool) {
		for start, end := 0, 0; start < len(items); start = end {
			for end < len(items) && compare(items[end], items[start]) == 0 {
				end++
			}
			if !yield(items[start:end]) {
				return
			}
		}
	}
}

// applyOrder applies the objects of one order, tier by tier. A failure does not stop the later tiers, which
// may be just what the failed object needs.
func (t *attempt) applyOrder(ctx context.Context, order span, awaitHealth bool) (outcome, error) {
	objects := t.release.Objects[:order.end]
	var result outcome
	var failures []error
	for start := order.start; start < order.end; {
		tier := span{start, spanEnd(objects, start, func(o *state.Object) bool { return release.Compare(o, &objects[start]) == 0 })}
		start = tier.end
		due, blocked := t.dueIn(ctx, tier)
		result = cmp.Or(result, blocked)
		if err := t.learnKinds(ctx, due); err != nil {
			return outcome{}, err
		}
		for _, err := range each(ctx, t.session, due, func(i int) error { return t.applyObject(ctx, i) }) {
			switch {
			case errors.Is(err, errMovedOn):
				return outcome{}, err
			case errors.Is(err, errTerminating):
				result = cmp.Or(result, outcome{waiting: err.Error()})
				t.app.alarm.set(time.Now().Add(recheckAfter))
			case err != nil:
				failures = append(failures, err)
			}
		}
	}
	if len(failures) > 0 {
		return outcome{}, firstOf(failures)
	}
	if result == (outcome{}) && awaitHealth {
		result = t.awaitHealth(ctx, order)
	}
	return result, nil
}

func firstOf(failures []error) error {
	if len(failures) == 1 {
		return failures[0]
	}
	return fmt.Errorf("%w (and %d more objects)", failures[0], len(failures)-1)
}

// dueIn returns the objects of a span that need a write. It marks those done that need none.
func (t *attempt) dueIn(ctx context.Context, tier span) (due []int, blocked outcome) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for i := tier.start; i < tier.end; i++ {
		object := &t.release.Objects[i]
		entry := t.app.Inventory[object.Key()]
		if contest := t.contest(object); contest != (outcome{}) {
			if t.contested.failure == "" {
				t.contested = contest
			}
			continue
		}
		switch {
		case t.progress.done[i]:
			continue
		case entry == nil:
			// It was contested a moment ago, when the inventory was written ahead.
			blocked = outcome{transient: true}
			t.app.wake.Raise()
			continue
		case t.pruner.deleting[object.Key()]:
			blocked = outcome{transient: true}
			continue
		case !entry.SameAs(object), entry.Rerun:
			due = append(due, i)
			continue
		}
		switch seen := t.lookAfter(ctx, t.app, entry); {
		case seen.isPending():
			blocked = outcome{transient: true}
		case seen.matches(entry), !t.release.Repair && entry.Leaving == nil:
			entry.Object, entry.Leaving, t.progress.done[i] = *object, nil, true
		default:
			due = append(due, i)
		}
	}
	return due, blocked
}

// contest returns why another app's claim keeps an object from being written. It needs s.mu.
func (t *attempt) contest(object *state.Object) outcome {
	keeper := t.claims.Keeper(object.Key(), claims.Claim{App: t.app.name, Hash: object.Hash})
	if keeper == "" {
		return outcome{}
	}
	if other := t.apps[keeper]; other.isBehind() && other.renderFailure == "" {
		// The same commit may move the object, or change it alike in both.
		return outcome{transient: true}
	}
	return outcome{failure: fmt.Sprintf("conflict: app %s also wants %s, with other content, and keeps it", keeper, object.Ref)}
}

func (t *attempt) learnKinds(ctx context.Context, due []int) error {
	var wanted []schema.GroupVersionKind
	for _, i := range due {
		if kind := t.release.Objects[i].GroupVersionKind(); !slices.Contains(wanted, kind) {
			wanted = append(wanted, kind)
		}
	}
	_, err := t.kinds.Learn(ctx, wanted...)
	return err
}

func (t *attempt) applyObject(ctx context.Context, i int) error {
	err := t.write(ctx, t.app, &t.release.Objects[i], t.isCurrent).err
	t.mu.Lock()
	defer t.mu.Unlock()
	t.progress.done[i] = err == nil
	t.progress.definesKinds = t.progress.definesKinds || t.release.Objects[i].Is(state.CRDKind)
	return err
}

// stillHas reports whether an entry belongs to the release. It needs s.mu.
func (t *attempt) stillHas(key manifest.Key, entry *state.Entry) bool {
	if slices.ContainsFunc(t.claims.On(key), func(claim claims.Claim) bool { return claim.App == t.app.name }) {
		return true
	}
	if entry.Hook {
		// The object of a hook with a generated name stays until the next run has made another.
		return entry.Run != "" && (t.release.Run == nil || entry.Run == t.release.Run.ID) ||
			slices.ContainsFunc(t.release.Hooks, func(hook state.Hook) bool { return hook.Key() == key })
	}
	return entry.Made && entry.Name == t.release.Namespace
}
