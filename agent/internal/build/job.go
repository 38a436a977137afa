package build

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/hubward/hubward/agent/internal/access"
	"github.com/hubward/hubward/agent/internal/generated"
	"github.com/hubward/hubward/agent/internal/guard"
	"github.com/hubward/hubward/agent/internal/helmrelease"
	"github.com/hubward/hubward/agent/internal/kinds"
	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/data/sops"
	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/internal/kube/mask"
	"github.com/hubward/hubward/internal/render"
	"github.com/hubward/hubward/internal/render/appspec"
)

// probes is how many of an app's objects are read to tell whether it is already running.
const probes = 3

// job is the state of one build.
type job struct {
	*Builder
	request Request
	spec    *appspec.Spec
	now     time.Time
	// content has what the spec alone says.
	content state.Content
	// restored is the release to go back to, if the agent has that whole. The spec then has only its bounds.
	restored *Stored
	// access is the app's, and every request of the build goes through it. releases does too.
	access   *access.Access
	releases *helmrelease.Reader
	keys     sops.Keys
	values   render.ClusterValues
	bundles  map[digest.Digest][]byte
	view     *kinds.View
	// traces has those of a chart that varies, by revision.
	traces map[int]*generated.Trace
	// inNames are the secrets in the references to what was rendered, which a later error may name.
	inNames []string
	helming
	// untrusted is set for unmerged content.
	untrusted *untrusted

	// reading is held by lookup, which a render may call from any goroutine until it returns.
	reading sync.Mutex
	// seen has what lookups found, so that every render sees the same cluster, and hidden what they must not find.
	seen   map[query]*unstructured.Unstructured
	hidden map[manifest.Key]bool
	// secrets has the data of the Secrets and the generated values that the chart was given.
	secrets             mask.Secrets
	lookedUp, lacksKind bool
	// forbidden is the refusal of the last lookup, if RBAC has refused that.
	forbidden error

	// encoded has, by Secret, the keys that its manifest gave as data.
	encoded sync.Map
}

// blank returns a result without objects.
func (j *job) blank() *Result {
	return &Result{Release: state.Release{Content: j.content}, Permit: j.spec.Permit, InNames: j.inNames}
}

// open takes the app's identity, and reads its values, on which it depends whether a stored release will do.
func (j *job) open(ctx context.Context) (err error) {
	if j.access, err = j.Cluster.As(j.content.ServiceAccount); err != nil {
		return err
	}
	j.releases = &helmrelease.Reader{Client: j.access.Dynamic, Metadata: j.access.Metadata, Kinds: j.Kinds, Decoding: &j.decodingHelms}
	if j.untrusted != nil {
		j.releases.Refusal = ErrTakeover
	}
	j.values, j.content.Values, err = j.access.Values(ctx, j.spec)
	return err
}

func (j *job) run(ctx context.Context) (*Result, error) {
	if err := j.open(ctx); err != nil {
		return nil, err
	}
	latest := cmp.Or(j.request.Pending, j.request.Applied)
	if j.view = j.Kinds.View(); latest != nil {
		j.helm = latest.Helm
		j.helm.Surveyed = j.helm.Surveyed && !j.request.Survey && latest == j.request.match(&j.content)
	}
	result, err := j.build(ctx)
	if err != nil {
		return nil, err
	}
	objects := result.Objects
	if j.request.Mode == Identify && latest != nil {
		objects = latest.Objects
	}
	if err = j.settleOthers(ctx, objects); err == nil && latest != nil && latest.ContentID.IsZero() && result.Takeover == nil {
		err = j.reviewEarlier(ctx, objects)
	}
	result.Helm, result.Remade = j.helm, result.Anew
	return result, err
}

func (j *job) build(ctx context.Context) (_ *Result, err error) {
	request := j.request
	stored := request.match(&j.content)
	switch {
	case j.restored != nil:
		return j.restore()
	case request.Mode == Identify:
		result := j.blank()
		result.Generated, err = j.recordOf(stored)
		return result, err
	case request.Mode == Follow && stored != nil && stored.Whole && stored.KeysOf == j.content.KeysOf:
		return j.keep(stored)
	}
	if j.keys, err = j.access.Keys(ctx, j.spec); err != nil {
		return nil, err
	}
	if j.bundles, err = j.fetchBundles(ctx, j.spec); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrFetch, err)
	}
	if request.Applied == nil && (stored == nil || request.Survey || request.Regenerate) {
		return j.first(ctx)
	}
	return j.render(ctx)
}

func (j *job) render(ctx context.Context) (*Result, error) {
	request := j.request
	stored := request.match(&j.content)
	if request.Regenerate {
		return j.regenerate(ctx)
	}
	if stored != nil {
		return j.renderAgain(ctx, stored, request.Mode)
	}
	if latest := cmp.Or(request.Pending, request.Applied); latest != nil && latest.Whole {
		return j.renderOver(ctx, latest, request.nextRevision())
	}
	return j.renderNew(ctx, request.nextRevision())
}

func (j *job) renderNew(ctx context.Context, revision int) (*Result, error) {
	result, err := j.release(ctx, max(revision, 1), nil)
	if err != nil || j.request.Applied != nil || len(result.Hooks) == 0 {
		return result, err
	}
	if revision == 0 {
		// Helm's install hooks must not run against an app that was only renamed, or that another tool installed.
		if running, err := j.isRunning(ctx, result.Objects); err != nil || !running {
			return result, err
		}
		if result, err = j.release(ctx, 2, nil); err != nil {
			return nil, err
		}
	}
	if !j.request.Regenerate {
		result.InSync, err = j.isInSync(ctx, result.Objects)
	}
	return result, err
}

func (j *job) result(rendered *render.Result, revision int) (_ *Result, err error) {
	result := j.blank()
	if j.untrusted != nil {
		j.untrusted.used = revision
	}
	result.Revision, result.Warnings, result.LookedUp, result.Skipped = revision, rendered.Warnings, j.lookedUp, rendered.Skipped
	if rendered.UsesCapabilities || j.lacksKind || slices.ContainsFunc(rendered.Objects, j.isUnknown) {
		result.Capabilities = j.view.Capabilities
	}
	j.inNames = append(j.inNames, j.secretsInNames(rendered)...)
	result.InNames = j.inNames
	j.keepHelmsMarks(rendered.Objects, revision)
	result.Objects, result.Hooks, err = j.prepare(rendered)
	return result, err
}

func (j *job) renderOnce(ctx context.Context, revision int, answers render.Answers) (*render.Result, error) {
	if j.untrusted != nil {
		return j.renderUntrusted(ctx, revision, answers)
	}
	return j.renderWith(ctx, revision, answers, j.values, j.lookup)
}

type lookup = func(ctx context.Context, kind schema.GroupVersionKind, namespace, name string) (*unstructured.Unstructured, error)

func (j *job) renderWith(ctx context.Context, revision int, answers render.Answers, values render.ClusterValues, lookup lookup) (*render.Result, error) {
	result, err := j.Render(ctx, render.Request{
		Spec: j.specToRender(), Bundles: j.bundles, Revision: revision, Revisions: j.helm.RevisionsAt(revision), Answers: answers, Keys: j.keys,
		Values:  values,
		Cluster: render.Cluster{KubeVersion: j.view.KubeVersion, APIVersions: j.view.APIVersions, Scope: j.view.Scope, Lookup: lookup},
	})
	if err != nil {
		// A render that was cut short may have left a lookup under way.
		j.reading.Lock()
		defer j.reading.Unlock()
		if j.forbidden != nil && j.content.Sensitive {
			// The render has withheld its error, and with it who was refused.
			return nil, fmt.Errorf("the chart's lookup fails: %w", j.refusal(j.forbidden))
		}
		for _, given := range answers {
			j.secrets.AddLines(strings.Join(generated.Secrets(given[0]), "\n"))
		}
		return nil, j.secrets.Error(err)
	}
	for _, object := range result.Objects {
		j.foldStringData(object)
	}
	for _, hook := range result.Hooks {
		j.foldStringData(hook.Object)
	}
	return result, nil
}

// isUnknown reports whether an object's scope is a guess, which must be made again once the cluster has the kind.
func (j *job) isUnknown(object *unstructured.Unstructured) bool {
	_, known := j.view.Scope(object.GroupVersionKind().GroupKind())
	return !known
}

// isRunning reports whether the objects that are applied last, such as workloads, were deployed before.
func (j *job) isRunning(ctx context.Context, objects []state.Object) (bool, error) {
	found := 0
	for _, object := range slices.Backward(objects) {
		if guard.HoldsData(&object) || object.Prune == state.PruneNever {
			continue
		}
		target, _, unserved := j.view.Locate(object.Ref)
		if unserved != nil || found == probes {
			break
		}
		live, err := j.access.Objects.Get(ctx, target)
		if err != nil || live == nil {
			return false, err
		}
		j.reading.Lock()
		j.noticeHelm(live)
		j.reading.Unlock()
		found++
	}
	return found > 0, nil
}
