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

// fetchPatience bounds a fetch that a rollback can do without.
const fetchPatience = 3 * time.Second

// Config is what a Builder needs.
type Config struct {
	Fetch func(context.Context, digest.Digest) ([]byte, error)
	// Kept returns the release of an app that is on the shelf, or nil.
	Kept func(ctx context.Context, app string) (*state.Kept, error)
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

	job, err := b.begin(ctx, request)
	if err != nil {
		return &Result{}, err
	}
	if err = job.takeTerms(); err != nil || request.Mode == ReadTerms {
		return job.blank(), err
	}
	if request.OnPermit != nil && job.spec.Permit != nil {
		request.OnPermit(job.spec.Permit)
	}
	result, err := job.run(ctx)
	if err != nil {
		return job.blank(), err
	}
	request.turnBack(result)
	return result, nil
}

// begin finds what to build from: a release that the agent has kept, or else the spec.
func (b *Builder) begin(ctx context.Context, request Request) (*job, error) {
	if request.Fetch == nil {
		request.Fetch = b.Fetch
	}
	var unread error
	if request.Back != nil {
		var restored *job
		if restored, unread = b.restorable(ctx, request); restored != nil {
			return restored, nil
		}
	}
	if request.Mode == ReadTerms || unread != nil {
		// Neither waits for a principal that is away: the first holds up a rollback, and the second may work the next time.
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, fetchPatience)
		defer cancel()
	}
	encoded, err := request.Fetch(ctx, request.Digest)
	if err != nil && unread != nil {
		return nil, fmt.Errorf("the release that was kept cannot be read (%w); %w: %w", unread, ErrFetch, err)
	} else if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrFetch, err)
	}
	spec, err := appspec.Decode(encoded)
	if err != nil {
		return nil, err
	}
	spec.KeepFromAgent(b.Agent)
	j := b.newJob(request, spec)
	j.content = state.Content{
		Digest: request.Digest, ContentID: spec.ContentID(), Policy: policyOf(spec), Bounds: boundsOf(spec), Renderer: b.Version, ArgoCD: spec.ArgoCD,
	}
	return j, nil
}

func (b *Builder) newJob(request Request, spec *appspec.Spec) *job {
	j := &job{
		Builder: b, request: request, spec: spec, now: time.Now(),
		traces: map[int]*generated.Trace{}, seen: map[query]*unstructured.Unstructured{},
	}
	j.surveyed = map[state.Ref]*unstructured.Unstructured{}
	return j
}

func (j *job) fetchBundles(ctx context.Context, spec *appspec.Spec) (map[digest.Digest][]byte, error) {
	var mu sync.Mutex
	bundles := map[digest.Digest][]byte{}
	fetches, ctx := errgroup.WithContext(ctx)
	for _, name := range spec.Bundles() {
		fetches.Go(func() error {
			content, err := j.request.Fetch(ctx, name)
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
