// Package release turns an app's spec into objects that are ready to apply: it fetches the spec and its
// bundles, renders them against the live cluster, and vets, labels and orders the result.
package release

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"
	"k8s.io/client-go/dynamic"

	"github.com/hubward/hubward/agent/internal/kinds"
	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/render"
	"github.com/hubward/hubward/internal/render/appspec"
)

const (
	// mostRendersAtOnce bounds memory on a large node, where a big chart takes tens of MiB to render.
	mostRendersAtOnce = 4
)

// ErrFetch marks a failure to get a spec or bundle, which says nothing about the app itself.
var ErrFetch = errors.New("fetching from the principal")

// Config is what a Builder needs.
type Config struct {
	Fetch  func(context.Context, digest.Digest) ([]byte, error)
	Render func(context.Context, render.Request) (*render.Result, error)
	Client dynamic.Interface
	Kinds  *kinds.Catalog
	// Agent is the agent's namespace.
	Agent string
}

// Builder builds releases. It is safe for concurrent use.
type Builder struct {
	Config
	builds, renders *semaphore.Weighted
}

// NewBuilder returns a builder.
func NewBuilder(config Config) *Builder {
	return &Builder{
		Config:  config,
		builds:  semaphore.NewWeighted(limit.ConcurrentBuilds),
		renders: semaphore.NewWeighted(int64(min(max(runtime.GOMAXPROCS(0), 2), mostRendersAtOnce))),
	}
}

// Request is one app to build.
type Request struct {
	Digest digest.Digest
	// Revision is 0 for an app that the agent has never seen, which may yet be running under another name or tool.
	Revision int
	// Earlier has the manifests of an earlier render of this very content, whose random values are to be kept.
	Earlier map[manifest.Key][]byte
}

// Built is a release, and what is known of how it came about.
type Built struct {
	state.Release
	// LookedUp says that the render read the cluster, and Varies that it cannot be repeated exactly.
	LookedUp, Varies bool
}

// Build fetches and renders an app. With an error, the result has the app's policy if the spec could be read.
func (b *Builder) Build(ctx context.Context, request Request) (*Built, error) {
	built := &Built{}
	if err := b.builds.Acquire(ctx, 1); err != nil {
		return built, err
	}
	defer b.builds.Release(1)

	encoded, err := b.Fetch(ctx, request.Digest)
	if err != nil {
		return built, fmt.Errorf("%w: %w", ErrFetch, err)
	}
	spec, err := appspec.Decode(encoded)
	if err != nil {
		return built, err
	}
	built.Content = state.Content{Digest: request.Digest, Policy: policyOf(spec), Revision: max(request.Revision, 1)}
	bundles, err := b.fetchBundles(ctx, spec)
	if err != nil {
		return built, fmt.Errorf("%w: %w", ErrFetch, err)
	}

	if err := b.renders.Acquire(ctx, 1); err != nil {
		return built, err
	}
	defer b.renders.Release(1)
	job := &job{Builder: b, built: built, spec: spec, bundles: bundles, view: b.Kinds.View(), asked: map[manifest.Key]bool{}}
	return built, job.run(ctx, request)
}

func (b *Builder) fetchBundles(ctx context.Context, spec *appspec.Spec) (map[digest.Digest][]byte, error) {
	var mu sync.Mutex
	bundles := map[digest.Digest][]byte{}
	fetches, ctx := errgroup.WithContext(ctx)
	for _, name := range spec.Bundles() {
		fetches.Go(func() error {
			content, err := b.Fetch(ctx, name)
			mu.Lock()
			defer mu.Unlock()
			bundles[name] = content
			return err
		})
	}
	return bundles, fetches.Wait()
}

func policyOf(spec *appspec.Spec) state.Policy {
	app := &spec.App.Spec
	unlessOff := func(setting *bool) bool { return setting == nil || *setting }
	ifOn := func(setting *bool) bool { return setting != nil && *setting }
	return state.Policy{
		AppSet:        spec.AppSet,
		Project:       app.Project,
		Namespace:     app.Destination.Namespace,
		DependsOn:     slices.Clone(app.DependsOn),
		Ephemeral:     spec.Ephemeral,
		KeepOnRemoval: spec.KeepOnRemoval,
		Prune:         unlessOff(app.SyncPolicy.Prune),
		SelfHeal:      unlessOff(app.SyncPolicy.SelfHeal),
		Manual:        ifOn(app.SyncPolicy.Manual),
		AllowEmpty:    ifOn(app.SyncPolicy.AllowEmpty),
		CreateNamespace: unlessOff(app.SyncPolicy.CreateNamespace) && app.Destination.Namespace != "" &&
			render.Permits(spec.Permit, app.Destination.Namespace) == nil,
	}
}
