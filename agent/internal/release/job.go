package release

import (
	"context"
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hubward/hubward/agent/internal/guard"
	"github.com/hubward/hubward/agent/internal/kinds"
	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/kube/apply"
	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/internal/render"
	"github.com/hubward/hubward/internal/render/appspec"
)

// probes is how many of an app's objects are read to tell whether it is already running.
const probes = 3

// job is the state of one build.
type job struct {
	*Builder
	built   *Built
	spec    *appspec.Spec
	bundles map[digest.Digest][]byte
	view    *kinds.View
	// asked has the objects that the chart looked up, and secrets the Secrets that it was given.
	asked   map[manifest.Key]bool
	secrets []*unstructured.Unstructured
}

func (j *job) run(ctx context.Context, request Request) error {
	if err := j.build(ctx, request.Earlier); err != nil {
		return err
	}
	if request.Revision > 0 || len(j.built.Hooks) == 0 {
		return nil
	}
	// Install hooks must not run against an app that was only renamed, or that Helm or Argo CD installed.
	running, err := j.isRunning(ctx)
	if err != nil || !running {
		return err
	}
	j.built.Revision++
	return j.build(ctx, nil)
}

func (j *job) build(ctx context.Context, earlier map[manifest.Key][]byte) error {
	result, err := j.renderOnce(ctx)
	if err != nil {
		return err
	}
	j.built.Warnings = result.Warnings
	if result.MayVary {
		again, err := j.renderOnce(ctx)
		if err != nil {
			return err
		}
		if err := j.steady(result, again, earlier); err != nil {
			return err
		}
	}
	if result.UsesCapabilities || slices.ContainsFunc(result.Objects, j.isUnknown) {
		j.built.Capabilities = j.view.Capabilities
	}
	return j.prepare(result)
}

func (j *job) renderOnce(ctx context.Context) (*render.Result, error) {
	result, err := j.Render(ctx, render.Request{
		Spec: j.spec, Bundles: j.bundles, Revision: j.built.Revision,
		Cluster: render.Cluster{KubeVersion: j.view.KubeVersion, APIVersions: j.view.APIVersions, Scope: j.view.Scope, Lookup: j.lookup},
	})
	if err != nil {
		return nil, errors.New(apply.Redact(err.Error(), j.secrets))
	}
	for _, object := range result.Objects {
		if manifest.IsSecret(object) {
			apply.FoldStringData(object)
		}
	}
	return result, nil
}

// isUnknown reports whether an object's scope is a guess, which must be made again once the cluster has the kind.
func (j *job) isUnknown(object *unstructured.Unstructured) bool {
	_, known := j.view.Scope(object.GroupVersionKind().GroupKind())
	return !known
}

// isRunning reports whether the objects that are applied last, such as workloads, were deployed before.
func (j *job) isRunning(ctx context.Context) (bool, error) {
	found := 0
	for _, object := range slices.Backward(j.built.Objects) {
		if guard.HoldsData(&object) || object.Prune == state.PruneNever {
			continue
		}
		target, _, unserved := j.view.Locate(object.Ref)
		if unserved != nil || found == probes {
			break
		}
		live, err := apply.NewClient(j.Client).Get(ctx, target)
		if err != nil || live == nil {
			return false, err
		}
		found++
	}
	return found > 0, nil
}
