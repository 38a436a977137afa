package plan

import (
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/hubward/hubward/agent/internal/claims"
	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// span is a run of a release's objects, by index.
type span struct{ start, end int }

// leading returns the first of the span's objects that belong together.
func (s span) leading(belongs func(i int) bool) span {
	end := s.start
	for end < s.end && belongs(end) {
		end++
	}
	return span{s.start, end}
}

// runs yields the span in parts, each of objects that are alike.
func (s span) runs(alike func(i, j int) bool) iter.Seq[span] {
	return func(yield func(span) bool) {
		for rest := s; rest.start < rest.end; {
			run := rest.leading(func(i int) bool { return alike(rest.start, i) })
			if rest.start = run.end; !yield(run) {
				return
			}
		}
	}
}

// tiers sorts items, and yields the runs of them that compare equal.
func tiers[T any](items []T, compare func(a, b T) int) iter.Seq[[]T] {
	slices.SortStableFunc(items, compare)
	return func(yield func([]T) bool) {
		for run := range (span{0, len(items)}).runs(func(i, j int) bool { return compare(items[i], items[j]) == 0 }) {
			if !yield(items[run.start:run.end]) {
				return
			}
		}
	}
}

// applyOrders has each order healthy before the next begins.
func (in input) applyOrders(all span) []Step {
	objects := in.app.Pending.Objects
	for order := range all.runs(func(i, j int) bool { return objects[i].Order == objects[j].Order }) {
		if steps := in.applyOrder(order, order.end < all.end); steps != nil {
			return steps
		}
	}
	return nil
}

// applyOrder applies the objects of one order, tier by tier. A failure does not stop the later tiers, which
// may be just what the failed object needs.
func (in input) applyOrder(order span, awaitHealth bool) []Step {
	objects := in.app.Pending.Objects
	var stops []Step
	for tier := range order.runs(func(i, j int) bool { return state.ApplyOrder(&objects[i], &objects[j]) == 0 }) {
		var steps []Step
		for i := tier.start; i < tier.end; i++ {
			if in.isDue(i) {
				steps = append(steps, in.applyObject(i)...)
			}
		}
		if acts(steps) {
			return actionsFirst(steps)
		}
		stops = append(stops, steps...)
	}
	if stops == nil && awaitHealth {
		return in.awaitHealth(order)
	}
	return stops
}

// isDue reports whether one of the release's objects is the app's to write, and may still need that.
func (in input) isDue(i int) bool {
	object := &in.app.Pending.Objects[i]
	if entry := in.app.Inventory[object.Key()]; in.app.Progress.Done[i] && (entry == nil || !entry.Rerun) {
		return false
	}
	return in.keeper(object) == ""
}

// keeper returns the other app whose content prevails for an object, or "".
func (in input) keeper(object *state.Object) string {
	return in.Claims.Keeper(object.Key(), claims.Claim{App: in.app.Name, Hash: object.Hash})
}

func (in input) applyObject(i int) []Step {
	a, p, object := in.app, in.app.Progress, &in.app.Pending.Objects[i]
	entry := a.Inventory[object.Key()]
	write := Step{Action: Apply, App: a, Object: object, SparesHelms: !a.Pending.Helm.Surveyed && !object.MetadataOnly, succeeded: func(Result, time.Time) {
		p.Done[i], p.DefinesKinds = true, p.DefinesKinds || object.Is(state.CRDKind)
	}}
	switch {
	case in.Pruning.Deleting[object.Key()]:
		return []Step{{Action: Wait, App: a, Object: object, Reason: "it is being pruned", quiet: true}}
	case entry.Manifest == nil:
		write.Reason = "it is new to the app"
	case !entry.SameAs(object) && (!entry.Expired || entry.Hash != object.Hash):
		write.Reason = "its manifest has changed"
	case entry.Rerun:
		write.Reason = "a sync asks for the failed Job again"
	default:
		switch seen := in.Look(entry); {
		case seen.IsPending():
			return []Step{{Action: Wait, App: a, Object: object, Reason: "it has not been read yet", quiet: true}}
		case seen.Matches(entry), !a.Pending.Repair && entry.Leaving == nil:
			return note(a, "it needs no write", func() { entry.Object, entry.Leaving, p.Done[i] = *object, nil, true })
		}
		write.Reason = "it has drifted"
	}
	return in.write(write)
}

// conflicts returns why other apps' claims keep objects from being written, while the rest have gone ahead.
func (in input) conflicts() (steps []Step) {
	for i := range in.app.Pending.Objects {
		object := &in.app.Pending.Objects[i]
		keeper := in.keeper(object)
		if keeper == "" {
			continue
		}
		step := Step{Action: Fail, App: in.app, Object: object}
		step.Reason = fmt.Sprintf("conflict: app %s also wants %s, with other content, and keeps it", keeper, object.Ref)
		if other := in.Apps[keeper]; other.IsBehind() && other.RenderFailure == "" {
			// The same commit may move the object, or change it alike in both.
			step.Action, step.quiet = Wait, true
		}
		steps = append(steps, step)
	}
	return steps
}

// awaitHealth returns why the objects of a span are not all healthy.
func (in input) awaitHealth(objects span) (steps []Step) {
	a := in.app
	for i := objects.start; i < objects.end; i++ {
		object := &a.Pending.Objects[i]
		entry := a.Inventory[object.Key()]
		if !a.Progress.Done[i] || entry == nil {
			continue
		}
		switch seen := in.Look(entry); {
		case seen.Judgement().Health == v1alpha1.HealthDegraded:
			reason := fmt.Sprintf("%s is degraded, so what comes after it is not applied: %s", object.Ref, a.HealthOf(object.Ref, seen).Message)
			return []Step{{Action: Fail, App: a, Object: object, Reason: reason}}
		case seen.Judgement().Health != v1alpha1.HealthHealthy && steps == nil:
			steps = wait(a, fmt.Sprintf("waiting for %s to be healthy: %s", object.Ref, a.HealthOf(object.Ref, seen).Message), time.Time{})
		}
	}
	return steps
}
