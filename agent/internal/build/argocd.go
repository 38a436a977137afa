package build

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hubward/hubward/agent/internal/generated"
	"github.com/hubward/hubward/agent/internal/helmrelease"
	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/kube/apply"
	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/internal/render"
	"github.com/hubward/hubward/internal/render/appspec"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// renderAs says whether the renders from now on are Argo CD's, whatever the spec says.
func (j *job) renderAs(argoCD bool) {
	if j.content.ArgoCD != argoCD {
		j.content.ArgoCD = argoCD
		clear(j.traces)
	}
}

// specToRender returns the spec as renderAs has it.
func (j *job) specToRender() *appspec.Spec {
	spec := *j.spec
	spec.ArgoCD = j.content.ArgoCD
	return &spec
}

// keepFirstRelease keeps what release 1 applied of an Argo CD document, if the spec is the same but for the mark, or
// renders to the same without it. An upgrade must not change an object or run a hook. It returns nil after a commit.
func (j *job) keepFirstRelease(ctx context.Context, stored *Stored) (*Result, error) {
	j.renderAs(false)
	defer j.renderAs(true)
	if encoded, err := j.specToRender().Encode(); err == nil && digest.Of(encoded) == stored.Digest && j.request.Mode == Follow {
		return j.keep(stored)
	}
	result, err := j.release(ctx, stored.Revision, stored)
	switch {
	case err == nil && stored.equals(result):
		return j.confirm(stored, result)
	case generated.IsChartsError(err):
		return nil, nil
	}
	return nil, err
}

// isInSync reports whether a first release finds its objects as Argo CD has synced them, and as it wants them.
func (j *job) isInSync(ctx context.Context, objects []state.Object) (bool, error) {
	objects = slices.DeleteFunc(slices.Clone(objects), func(object state.Object) bool { return object.MetadataOnly })
	if len(objects) == 0 {
		return false, nil
	}
	// One read settles it for most apps that are not Argo CD's.
	last := objects[len(objects)-1].Ref
	if err := j.readAll(ctx, []state.Ref{last}); err != nil || j.surveyed[last] == nil {
		return false, err
	}
	if err := j.readAll(ctx, refsOf(objects)); err != nil {
		return false, err
	}
	argos := false
	for i := range objects {
		live := j.surveyed[objects[i].Ref]
		// An object that a pending release has written says nothing of the hooks that it had still to run.
		if live == nil || j.request.Pending != nil && apply.WrittenBy(j.Agent, live) {
			return false, nil
		}
		argos = argos || apply.IsSyncedByArgo(live)
	}
	if !argos {
		return false, nil
	}
	return j.areAsWanted(ctx, objects)
}

func (j *job) areAsWanted(ctx context.Context, objects []state.Object) (bool, error) {
	var differs atomic.Bool
	reads, ctx := errgroup.WithContext(ctx)
	reads.SetLimit(readsAtOnce)
	for _, object := range objects {
		reads.Go(func() error {
			target, _, err := j.view.Find(object.Ref)
			if err != nil || differs.Load() {
				return err
			}
			request := apply.Request{Target: target, Manifest: object.Manifest, Ignore: object.Ignore, Autoscalers: apply.Autoscalers{Targeted: object.Autoscaled}}
			if same, err := j.access.Objects.InSync(ctx, request, j.surveyed[object.Ref]); err != nil {
				return fmt.Errorf("comparing %s with what Argo CD has synced: %w", object.Ref, j.refusal(err))
			} else if !same {
				differs.Store(true)
			}
			return nil
		})
	}
	err := reads.Wait()
	return !differs.Load(), err
}

// hasPassedToArgo reports whether Argo CD has synced a release's objects, so that Helm's record no longer tells of them.
// The marks go as the objects are applied, so a record that was once found to be such stays so.
func (j *job) hasPassedToArgo(ctx context.Context, release *helmrelease.Release, begun []state.HelmRecord) (bool, error) {
	if slices.ContainsFunc(begun, func(record state.HelmRecord) bool { return record.UID == release.Record.UID && !record.Taken }) {
		return true, nil
	}
	var refs []state.Ref
	for _, object := range release.Objects {
		if ref := refOf(object); ref.Name != "" && render.PermitsObject(j.spec.Permit, ref.Key()) == nil {
			refs = append(refs, ref)
		}
	}
	if err := j.readAll(ctx, refs); err != nil {
		return false, err
	}
	return slices.ContainsFunc(refs, func(ref state.Ref) bool { return j.surveyed[ref] != nil && apply.IsSyncedByArgo(j.surveyed[ref]) }), nil
}

// dependency is a Namespace by its name, or a definition by its group and kind.
type dependency struct{ namespace, group, kind string }

// bringForward moves a Namespace or a definition ahead of the first object or hook that needs it, whatever its wave.
func bringForward(objects []state.Object, rendered []*unstructured.Unstructured, hooks []state.Hook) {
	first := map[dependency]int{}
	need := func(ref state.Ref, order int) {
		for _, needed := range []dependency{{namespace: ref.Namespace}, {group: ref.Group, kind: ref.Kind}} {
			if known, found := first[needed]; !found || order < known {
				first[needed] = order
			}
		}
	}
	for i := range objects {
		need(objects[i].Ref, objects[i].Order)
	}
	for i := range hooks {
		if hook := &hooks[i]; slices.Contains(hook.Phases, render.PreInstall) {
			need(hook.Ref, state.Foundation)
		} else if slices.Contains(hook.Phases, render.Sync) {
			need(hook.Ref, hook.Weight)
		}
	}
	for i := range objects {
		var provided dependency
		switch object := &objects[i]; {
		case !hasWave(rendered[i]):
			continue
		case object.Is(state.NamespaceKind):
			provided.namespace = object.Name
		case object.Is(state.CRDKind):
			provided.group, _, _ = unstructured.NestedString(rendered[i].Object, "spec", "group")
			provided.kind, _, _ = unstructured.NestedString(rendered[i].Object, "spec", "names", "kind")
		}
		if order, needed := first[provided]; needed && provided != (dependency{}) {
			objects[i].Order = min(objects[i].Order, order)
		}
	}
}

// hasWave reports whether an object's place may be a wave. An order of Hubward's own is taken as it is written.
func hasWave(object *unstructured.Unstructured) bool {
	_, own, _ := unstructured.NestedFieldNoCopy(object.Object, "metadata", "annotations", v1alpha1.AnnotationOrder)
	return !own
}

// lastOfEachName leaves a phase one hook of a name. A chart may have one for the install and another for upgrades,
// and Argo CD runs the later of them.
func lastOfEachName(hooks []state.Hook) []state.Hook {
	taken := map[manifest.Key][]render.Phase{}
	for i := range slices.Backward(hooks) {
		if hook := &hooks[i]; !hook.Generated {
			later := taken[hook.Key()]
			hook.Phases = slices.DeleteFunc(slices.Clone(hook.Phases), func(phase render.Phase) bool { return slices.Contains(later, phase) })
			taken[hook.Key()] = append(later, hook.Phases...)
		}
	}
	return slices.DeleteFunc(hooks, func(hook state.Hook) bool { return len(hook.Phases) == 0 })
}
