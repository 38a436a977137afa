package build

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hubward/hubward/agent/internal/generated"
	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/internal/render"
)

const lookedUpWarning = "the chart does not render without the values that it reads back with lookup, so those were not regenerated"

// release renders the app with the values that it has generated before. If a stored release is given, it is that one
// again, and those in names and annotations stay too.
func (j *job) release(ctx context.Context, revision int, again *Stored) (*Result, error) {
	trace, err := j.trace(ctx, revision)
	if err != nil {
		return nil, err
	}
	past, err := j.past(again, trace.Varies())
	if err != nil {
		return nil, err
	}
	settled, err := trace.Settle(ctx, past, j.now)
	if err != nil {
		return nil, err
	}
	if j.request.Regenerate {
		runOnUpgrade(settled.Hooks, trace.Holders())
	} else if revision > 1 {
		runOnUpgrade(settled.Hooks, settled.Recertified)
	}
	result, err := j.result(settled.Result, revision)
	if err != nil {
		return nil, err
	}
	result.Generated, result.Varies = settled.Record, trace.Varies()
	for _, object := range (&Stored{Content: result.Content, Objects: result.Objects}).data() {
		if j.hasLookedUp(object.Ref) {
			result.Generated.ReadBack = append(result.Generated.ReadBack, object.Key().String())
		}
	}
	return result, nil
}

func (j *job) trace(ctx context.Context, revision int) (*generated.Trace, error) {
	if known := j.traces[revision]; known != nil {
		return known, nil
	}
	trace, err := generated.NewTrace(ctx, func(ctx context.Context, answers render.Answers) (*render.Result, error) {
		return j.renderOnce(ctx, revision, answers)
	})
	if err == nil && trace.Varies() {
		j.traces[revision] = trace
	}
	return trace, err
}

// past returns what the app has generated. Its objects are decoded only for a chart that has a use for them.
func (j *job) past(again *Stored, withObjects bool) (past generated.Past, err error) {
	if j.request.Regenerate {
		return past, nil
	}
	past.Again, past.Live = again != nil, j.readLive
	if len(j.taken) > 0 {
		return j.helmsPast(past), nil
	}
	latest := cmp.Or(again, j.request.Pending, j.request.Applied)
	if latest == nil {
		return past, nil
	}
	past.Record = latest.Generated
	if pending := j.request.Pending; pending != nil && latest != pending {
		// A commit is reverted, and the cluster may have what only it generated.
		past.Record = past.Record.With(pending.Generated)
	}
	if !withObjects {
		return past, nil
	}
	if past.Release, err = decode(latest.Objects, latest.Hooks); err == nil && j.request.Applied != nil {
		past.Applied, err = decode(j.request.Applied.Objects, nil)
	}
	return past, err
}

func decode(objects []state.Object, hooks []state.Hook) ([]generated.Object, error) {
	all := slices.Clone(objects)
	for i := range hooks {
		all = append(all, hooks[i].Object)
	}
	decoded := make([]generated.Object, len(all))
	for i := range all {
		object, err := all[i].Decode()
		if err != nil {
			return nil, fmt.Errorf("reading the stored manifest of %s: %w", all[i].Ref, err)
		}
		decoded[i] = generated.Object{Unstructured: object, Hook: i >= len(objects)}
	}
	return decoded, nil
}

// readLive reads an object that the render has, and so is permitted. A failed read fails the build: it may be the only
// copy of a password.
func (j *job) readLive(ctx context.Context, object *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	ref := refOf(object)
	live, err := j.get(ctx, ref)
	if err != nil {
		return nil, fmt.Errorf("reading %s for the values that were generated before: %w", ref, err)
	}
	if live != nil && j.untrusted != nil && manifest.IsSecret(live) {
		return nil, errSecretKept
	}
	j.reading.Lock()
	defer j.reading.Unlock()
	if live == nil || !j.reveal(live) {
		return nil, nil
	}
	return live, nil
}

// regenerate makes a release whose values are all new. The app's own generated data is hidden from lookup, or the
// chart would read the old ones back.
func (j *job) regenerate(ctx context.Context) (*Result, error) {
	revision := j.request.nextRevision()
	hidden := map[manifest.Key]bool{}
	for _, stored := range []*Stored{j.request.Pending, j.request.Applied} {
		for _, object := range stored.data() {
			hidden[object.Key()] = true
		}
	}
	j.hide(hidden)
	trace, err := j.trace(ctx, max(revision, 1))
	var warnings []string
	if err != nil {
		hidden, warnings = nil, []string{lookedUpWarning}
	} else {
		holders := trace.Holders()
		maps.DeleteFunc(hidden, func(key manifest.Key, _ bool) bool { return !holders[key] })
	}
	j.hide(hidden)
	result, err := j.renderNew(ctx, revision)
	if err != nil {
		return nil, err
	}
	result.Anew, result.Warnings = true, append(result.Warnings, warnings...)
	return result, nil
}

func (j *job) hide(objects map[manifest.Key]bool) {
	j.reading.Lock()
	defer j.reading.Unlock()
	j.hidden = maps.Clone(objects)
	clear(j.seen)
	clear(j.traces)
}

// runOnUpgrade has the install hooks among some objects run with this upgrade too, or they alone would keep old values.
func runOnUpgrade(hooks []render.Hook, objects map[manifest.Key]bool) {
	for i, hook := range hooks {
		if objects[manifest.KeyOf(hook.Object)] {
			hooks[i].Phases = withUpgrade(hook.Phases)
		}
	}
}

func runsOnUpgrade(phases []render.Phase) bool {
	return slices.Contains(phases, render.PreUpgrade) || slices.Contains(phases, render.PostUpgrade)
}

// withUpgrade gives a hook that runs only on install the same phase of an upgrade.
func withUpgrade(phases []render.Phase) []render.Phase {
	switch {
	case runsOnUpgrade(phases):
	case slices.Contains(phases, render.PreInstall):
		return append(slices.Clip(phases), render.PreUpgrade)
	case slices.Contains(phases, render.PostInstall):
		return append(slices.Clip(phases), render.PostUpgrade)
	}
	return phases
}

// recordOf returns a stored release's record. One of release 1 gets as much as says when to look at its certificates.
func (j *job) recordOf(stored *Stored) (generated.Record, error) {
	if stored == nil {
		return generated.Record{}, nil
	} else if !stored.ContentID.IsZero() || !j.spec.HasChart() {
		return stored.Generated, nil
	}
	objects, err := decode(stored.data(), nil)
	return generated.Guess(objects), err
}
