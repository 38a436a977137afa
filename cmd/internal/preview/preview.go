// Package preview renders an evaluated fleet without any cluster, to show it, check it and compare it.
package preview

import (
	"context"
	"runtime"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/data/sops"
	"github.com/hubward/hubward/internal/evaluate"
	"github.com/hubward/hubward/internal/kube/hub"
	"github.com/hubward/hubward/internal/render"
	"github.com/hubward/hubward/internal/render/appspec"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// Options say what to render, and for what sort of cluster.
type Options struct {
	Selection
	Cluster  render.Cluster
	Renderer *render.Isolated
	// Keys open encrypted files. With none, placeholders stand for their values.
	Keys sops.Keys
	// sealed has placeholders stand for them even with keys.
	sealed bool
	// locate has renders say where each object comes from.
	locate bool
	// Progress, if set, is told of each finished app. It is called concurrently.
	Progress func(done, total int)
}

// ForEach runs work for 0 to count-1 on every core. It fails only when ctx ends.
func (o Options) ForEach(ctx context.Context, count int, work func(i int)) error {
	var group errgroup.Group
	var next, done atomic.Int64
	for range runtime.GOMAXPROCS(0) {
		group.Go(func() error {
			for i := int(next.Add(1)) - 1; i < count && ctx.Err() == nil; i = int(next.Add(1)) - 1 {
				work(i)
				if o.Progress != nil {
					o.Progress(int(done.Add(1)), count)
				}
			}
			return ctx.Err()
		})
	}
	return group.Wait()
}

// job is an app ready to render.
type job struct {
	spec    *appspec.Spec
	bundles map[digest.Digest][]byte
	// key is equal for jobs that render alike. It is zero for an absent app, which renders nothing.
	key digest.Digest
}

func newJob(fleet *evaluate.Result, app *evaluate.App) (job, error) {
	if app == nil {
		return job{}, nil
	}
	spec, err := appspec.Decode(app.Spec)
	if err != nil {
		return job{}, err
	}
	spec.KeepFromAgent(hub.DefaultNamespace)
	its := spec.App.Spec
	essence := appspec.Spec{ReadsDocuments: spec.ReadsDocuments, Permit: spec.Permit, NamespaceMetadata: spec.NamespaceMetadata, Sources: spec.Sources}
	essence.App.Metadata.Name = spec.App.Metadata.Name
	essence.App.Spec = v1alpha1.AppSpec{Destination: v1alpha1.Destination{Namespace: its.Destination.Namespace}, Sources: its.AllSources()}
	encoded, err := essence.Encode()
	return job{spec, fleet.Bundles, digest.Of(encoded)}, err
}

func (j job) render(ctx context.Context, options Options, chance *render.Chance) (*render.Result, error) {
	if j.spec == nil {
		return &render.Result{}, nil
	}
	return options.Renderer.App(ctx, render.Request{
		Spec: j.spec, Bundles: j.bundles, Cluster: options.Cluster, Chance: chance, Keys: options.Keys, Placeholders: options.sealed || len(options.Keys) == 0,
		Locate: options.locate,
	})
}

func withHooks(result *render.Result) []*unstructured.Unstructured {
	objects := slices.Clone(result.Objects)
	for _, hook := range result.Hooks {
		objects = append(objects, hook.Object)
	}
	return objects
}
