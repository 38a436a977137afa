// Package build turns an app's spec into objects that are ready to apply: it fetches the spec and its
// bundles, renders them against the live cluster, and vets, labels and orders the result.
package build

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hubward/hubward/agent/internal/access"
	"github.com/hubward/hubward/agent/internal/generated"
	"github.com/hubward/hubward/agent/internal/kinds"
	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/render"
	"github.com/hubward/hubward/internal/render/appspec"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// ErrFetch marks a failure to get a spec or bundle, which says nothing about the app itself.
var ErrFetch = errors.New("fetching from the principal")

// Config is what a Builder needs.
type Config struct {
	Fetch func(context.Context, digest.Digest) ([]byte, error)
	// Render has renders take turns for the workers.
	Render  func(context.Context, render.Request) (*render.Result, error)
	Cluster *access.Cluster
	Kinds   *kinds.Catalog
	// Agent is the agent's namespace.
	Agent string
	// Version is the agent's, which tells the releases that it rendered from those that another did.
	Version string
}

// Builder builds releases. It is safe for concurrent use.
type Builder struct {
	Config
	builds        *semaphore.Weighted
	decodingHelms sync.Mutex
}

// NewBuilder returns a builder.
func NewBuilder(config Config) *Builder {
	return &Builder{Config: config, builds: semaphore.NewWeighted(limit.ConcurrentBuilds)}
}

// Build fetches and renders an app. With an error, the result has the app's policy and permit if the spec could be read.
func (b *Builder) Build(ctx context.Context, request Request) (*Result, error) {
	if err := b.builds.Acquire(ctx, 1); err != nil {
		return &Result{}, err
	}
	defer b.builds.Release(1)

	encoded, err := b.Fetch(ctx, request.Digest)
	if err != nil {
		return &Result{}, fmt.Errorf("%w: %w", ErrFetch, err)
	}
	spec, err := appspec.Decode(encoded)
	if err != nil {
		return &Result{}, err
	}
	spec.KeepFromAgent(b.Agent)
	if request.OnPermit != nil && spec.Permit != nil {
		request.OnPermit(spec.Permit)
	}
	job := &job{
		Builder: b, request: request, spec: spec, now: time.Now(),
		traces: map[int]*generated.Trace{}, seen: map[query]*unstructured.Unstructured{},
	}
	job.surveyed = map[state.Ref]*unstructured.Unstructured{}
	job.content = state.Content{Digest: request.Digest, ContentID: spec.ContentID(), Policy: policyOf(spec), Renderer: b.Version, ArgoCD: spec.ArgoCD}
	result, err := job.run(ctx)
	if err != nil {
		result = job.blank()
	}
	return result, err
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
		AppSet:          spec.AppSet,
		Project:         app.Project,
		Namespace:       app.Destination.Namespace,
		DependsOn:       slices.Clone(app.DependsOn),
		Ephemeral:       spec.Ephemeral,
		KeepOnRemoval:   spec.KeepOnRemoval,
		Offered:         spec.Offered,
		Exclusive:       spec.Exclusive,
		Sensitive:       spec.Sensitive(),
		KeysOf:          spec.KeysOf,
		Isolation:       spec.Isolation(),
		Prune:           unlessOff(app.SyncPolicy.Prune),
		SelfHeal:        unlessOff(app.SyncPolicy.SelfHeal),
		Manual:          ifOn(app.SyncPolicy.Manual),
		AllowEmpty:      ifOn(app.SyncPolicy.AllowEmpty),
		ServiceAccount:  *cmp.Or(spec.ServiceAccount, &v1alpha1.ServiceAccount{}),
		ProgressTimeout: app.SyncPolicy.ProgressTimeout,
		CreateNamespace: unlessOff(app.SyncPolicy.CreateNamespace) && app.Destination.Namespace != "" &&
			render.Permits(spec.Permit, app.Destination.Namespace) == nil,
	}
}
