package build

import (
	"context"
	"encoding/json"
	"errors"
	"reflect"
	"regexp"
	"slices"
	"sync/atomic"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/hubward/hubward/agent/internal/access"
	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/render"
	"github.com/hubward/hubward/internal/render/worker"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// Unmerged content can print what it is given into an error, a name or a field that the API server quotes. So it is
// first rendered blind: with new random values, no valuesFrom, and a lookup that finds nothing. Most content asks for
// none of those, and that is its only render. The rest is rendered again as it would be in earnest, and counts only if
// that gives the same objects by name. No text is ever taken from such a render.

// ObjectionError is why unmerged content gives no release. Its message has nothing that the content got from the cluster.
type ObjectionError struct {
	Cause   v1alpha1.Cause
	Message string
	// Refuses says that the content would fail. Otherwise it is not checked.
	Refuses bool

	err error
}

// Error implements error.
func (o *ObjectionError) Error() string { return o.Message }

// Unwrap returns an error whose text may not be shown.
func (o *ObjectionError) Unwrap() error { return o.err }

func needsSecrets(why string) *ObjectionError {
	return &ObjectionError{Cause: v1alpha1.CauseSecrets, Message: why}
}

var (
	errEncrypted    = needsSecrets("it has encrypted files, and nothing is decrypted for unmerged content")
	errSecretValues = needsSecrets("its valuesFrom names a Secret, and no Secret is read for unmerged content")
	errSecretLookup = needsSecrets("its chart calls lookup on a Secret, as many do to keep their own password, and no Secret is read for unmerged content")
	errSecretKept   = needsSecrets("it would keep the generated values of a Secret that is already there, and no Secret is read for unmerged content")
	errNeedsCluster = needsSecrets("its chart renders only with what it reads from the cluster, and nothing that unmerged content reads there is shown")
	errOtherShape   = needsSecrets("which objects it has depends on what it reads from the cluster or has generated before, and none of that is shown for unmerged content")

	// ErrTakeover says that the app would go on from a release of Helm's.
	ErrTakeover error = needsSecrets("it would take over a Helm release, and Helm's records are not read for unmerged content")

	// The worker gives a render's error as text.
	breachOfPermit = regexp.MustCompile(`(is|are) not permitted|may not (write|refer to) the agent's`)
)

// Candidate is the release that unmerged content would be.
type Candidate struct {
	*Result
	// twins has the blind manifests by the hashes of the release's. It is nil if those are blind themselves.
	twins map[digest.Digest]json.RawMessage
}

// Blind returns one of the release's objects as it is with nothing from the cluster. It has no manifest for one that
// is kept from the stored release, and so was not rendered from the candidate.
func (c *Candidate) Blind(object state.Object) state.Object {
	if c.twins != nil {
		object.Manifest = c.twins[object.Hash]
	}
	return object
}

// untrusted is what a build of unmerged content keeps apart.
type untrusted struct {
	// blind has the blind render of each revision that needed another, and used the revision of the latest result.
	blind map[int]*Result
	used  int
	// informed says that some render was given something from the cluster.
	informed bool
	// askedSecret may be set by a render that was cut short.
	askedSecret atomic.Bool
}

// Try is Build for unmerged content. The builder's access must be a dry run's. The candidate is never nil.
func (b *Builder) Try(ctx context.Context, request Request) (*Candidate, *ObjectionError) {
	j, err := b.begin(ctx, request)
	if err != nil {
		return &Candidate{Result: &Result{}}, &ObjectionError{Cause: v1alpha1.CauseUnavailable, Message: err.Error()}
	}
	j.untrusted = &untrusted{blind: map[int]*Result{}}
	candidate := &Candidate{}
	switch {
	case len(j.spec.EncryptedFiles()) > 0:
		err = errEncrypted
	case slices.ContainsFunc(j.spec.ValuesFrom(), func(from v1alpha1.ValuesReference) bool { return from.Kind != v1alpha1.ValuesConfigMap }):
		err = errSecretValues
	default:
		if candidate.Result, err = j.run(ctx); err == nil {
			candidate.twins, err = j.untrusted.pair(candidate.Result)
		}
	}
	if err != nil {
		return &Candidate{Result: &Result{Release: state.Release{Content: j.content}, Permit: j.spec.Permit}}, j.objection(err)
	}
	return candidate, nil
}

func (j *job) objection(err error) *ObjectionError {
	if known, found := errors.AsType[*ObjectionError](err); found {
		return known
	}
	j.reading.Lock()
	defer j.reading.Unlock()
	o := objectionTo(err)
	switch {
	case j.untrusted.askedSecret.Load():
		return errSecretLookup
	case j.forbidden != nil:
		return &ObjectionError{Cause: v1alpha1.CausePermission, Message: "its chart calls lookup on something that the app may not read"}
	case j.untrusted.informed && o.Refuses:
		o.Message = "it fails to render with what it reads from the cluster or has generated before; the error is withheld, as it may quote that"
	case j.untrusted.informed:
		o.Message = "the agent could not read what it needs of the cluster, or could not render it"
	}
	return o
}

// objectionTo quotes an error.
func objectionTo(err error) *ObjectionError {
	o := &ObjectionError{Cause: v1alpha1.CauseUnavailable, Message: err.Error(), err: err}
	switch {
	case apierrors.IsForbidden(err):
		o.Cause = v1alpha1.CausePermission
	case errors.Is(err, ErrFetch), errors.Is(err, worker.ErrUnavailable), errors.Is(err, access.ErrNoValues), isOfRequest(err):
	case breachOfPermit.MatchString(o.Message):
		o.Cause, o.Refuses = v1alpha1.CausePermit, true
	default:
		o.Cause, o.Refuses = v1alpha1.CauseRender, true
	}
	return o
}

func isOfRequest(err error) bool {
	var status apierrors.APIStatus
	var network interface{ Timeout() bool }
	return errors.As(err, &status) || errors.As(err, &network)
}

// renderUntrusted has each first render of a revision, which is the one without answers, begin with a blind one.
func (j *job) renderUntrusted(ctx context.Context, revision int, answers render.Answers) (*render.Result, error) {
	u := j.untrusted
	if answers != nil {
		return j.renderWith(ctx, revision, answers, j.values, j.lookupNoSecret)
	}
	var looked atomic.Bool
	blind, err := j.renderWith(ctx, revision, nil, render.ClusterValues{},
		func(_ context.Context, kind schema.GroupVersionKind, _, _ string) (*unstructured.Unstructured, error) {
			looked.Store(true)
			return nil, u.refuseSecrets(kind)
		})
	reads := looked.Load() || len(j.spec.ValuesFrom()) > 0
	switch {
	case u.askedSecret.Load():
		return nil, errSecretLookup
	case err != nil && !reads:
		return nil, objectionTo(err)
	case err != nil || blind.Unchecked:
		u.informed = true
		return nil, j.whyNotBlind(ctx, revision, err)
	case !reads && len(blind.Draws) == 0 && !j.request.hasChecksums():
		delete(u.blind, revision)
		return blind, nil
	}
	twin := &Result{}
	if twin.Objects, twin.Hooks, err = j.prepare(copyOf(blind)); err != nil {
		return nil, objectionTo(err)
	}
	if u.blind[revision], u.informed = twin, true; !reads {
		return blind, nil
	}
	return j.renderWith(ctx, revision, nil, j.values, j.lookupNoSecret)
}

// whyNotBlind tells a chart that fails in any case from one that only lacked what it reads.
func (j *job) whyNotBlind(ctx context.Context, revision int, blind error) error {
	_, err := j.renderWith(ctx, revision, nil, j.values, j.lookupNoSecret)
	if err == nil {
		return errNeedsCluster
	} else if blind != nil && err.Error() == blind.Error() {
		return objectionTo(blind)
	}
	return err
}

func (j *job) lookupNoSecret(ctx context.Context, kind schema.GroupVersionKind, namespace, name string) (*unstructured.Unstructured, error) {
	if err := j.untrusted.refuseSecrets(kind); err != nil {
		return nil, err
	}
	return j.lookup(ctx, kind, namespace, name)
}

func (u *untrusted) refuseSecrets(kind schema.GroupVersionKind) error {
	if kind.GroupKind() != state.SecretKind {
		return nil
	}
	u.askedSecret.Store(true)
	return errSecretLookup
}

// hasChecksums reports whether a render may be given checksums of earlier data, though it draws nothing.
func (r Request) hasChecksums() bool {
	return slices.ContainsFunc([]*Stored{r.Pending, r.Applied}, func(s *Stored) bool { return s != nil && len(s.Generated.Checksums) > 0 })
}

func copyOf(rendered *render.Result) *render.Result {
	copied := &render.Result{Hooks: slices.Clone(rendered.Hooks)}
	for _, object := range rendered.Objects {
		copied.Objects = append(copied.Objects, object.DeepCopy())
	}
	for i := range copied.Hooks {
		copied.Hooks[i].Object = copied.Hooks[i].Object.DeepCopy()
	}
	return copied
}

// pair finds the blind twin of each of a result's objects and hooks.
func (u *untrusted) pair(result *Result) (map[digest.Digest]json.RawMessage, error) {
	twins, blind := map[digest.Digest]json.RawMessage{}, u.blind[u.used]
	switch {
	case u.used != 0 && blind == nil:
		return nil, nil
	case blind != nil && reflect.DeepEqual(shapeOf(result), shapeOf(blind)):
	case result.Kept:
		return twins, nil
	default:
		return nil, errOtherShape
	}
	for i := range result.Objects {
		twins[result.Objects[i].Hash] = blind.Objects[i].Manifest
	}
	for i := range result.Hooks {
		twins[result.Hooks[i].Hash] = blind.Hooks[i].Manifest
	}
	return twins, nil
}

// shapeOf returns all that the planner knows of a release's objects and hooks, but for their content.
func shapeOf(result *Result) (shape []state.Hook) {
	for _, object := range result.Objects {
		shape = append(shape, state.Hook{Object: object})
	}
	shape = append(shape, result.Hooks...)
	for i := range shape {
		shape[i].Manifest, shape[i].Hash, shape[i].Encoded, shape[i].Ignore = nil, digest.Digest{}, nil, state.Ignore{}
	}
	return shape
}
