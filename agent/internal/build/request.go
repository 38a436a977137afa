package build

import (
	"context"
	"slices"

	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// Mode says why an app is built, and so what becomes of a stored release of the same content.
type Mode int

// The modes.
const (
	// Follow is for a changed spec, or changed values on the cluster. The stored release is kept as it is, under the new policy.
	Follow Mode = iota + 1
	// Force renders the content again, as a sync asks.
	Force
	// Refresh renders it again unasked, as when the cluster's capabilities have changed or a certificate nears expiry.
	// A release that another version of the agent rendered is kept if it would change, since no wave has let
	// that difference through.
	Refresh
	// Identify only reads the spec, for the content ID that a stored release lacks.
	Identify
	// ReadTerms only reads the spec too, for the terms that a pinned app runs under.
	ReadTerms
)

// OnlyReads reports whether a build gives no release.
func (m Mode) OnlyReads() bool { return m == Identify || m == ReadTerms }

// Request is one app to build.
type Request struct {
	Digest digest.Digest
	Mode   Mode
	// Regenerate has a sync make the generated values anew.
	Regenerate bool
	// Survey has every object read, since one has turned out to be of a Helm release.
	Survey bool
	// Pending and Applied are the app's stored releases, where it has them.
	Pending, Applied *Stored
	// Back is set for a rollback.
	Back *Back
	// Fetch, if set, takes the place of the builder's.
	Fetch func(context.Context, digest.Digest) ([]byte, error)
	// OnPermit, if set, is told the spec's permit, if it has one, before the render begins.
	OnPermit func(*v1alpha1.Permit)
}

// Stored is a release that the agent already has.
type Stored struct {
	state.Content
	Objects []state.Object
	// Whole says that Objects are exactly the release's: no other content or removal has got at them.
	Whole bool
}

// Result is a release, and what is known of how it came about.
type Result struct {
	state.Release
	Permit *v1alpha1.Permit
	// Of is the Inputs of the stored release that this is another form of, and zero for a new release.
	Of digest.Digest
	// Kept says that the objects and hooks are that release's own.
	Kept bool
	// Anew says that it is a new release even of the same content, as its generated values have been remade.
	Anew bool
	// LookedUp says that the render read the cluster, and Varies that it cannot be repeated exactly.
	LookedUp, Varies bool
	// InSync says that it is an app's first release, and just what Argo CD has synced, whose hooks have therefore run.
	InSync bool
	// Skipped are the objects that the app has and leaves alone.
	Skipped []manifest.Key
	// InNames are the secrets that its objects' names have.
	InNames []string
	// Takeover is set for an app's first release, if that goes on from Helm's.
	Takeover *Takeover
}

// Continues reports whether the result is the same release as some content, so that its hooks are not run anew.
func (r *Result) Continues(content *state.Content) bool {
	return content != nil && !r.Anew && !r.RollsBack && r.Takeover == nil && (content.Inputs() == r.Inputs() || content.Inputs() == r.Of)
}

// BringsValues reports whether the result is a new release that may be due to the cluster's values.
func (r *Result) BringsValues() bool { return r.Of.IsZero() && len(r.Values) > 0 }

// DiffersFromHelm reports whether the result is a takeover that would change pods or Secrets.
func (r *Result) DiffersFromHelm() bool { return r.Takeover != nil && len(r.Takeover.Differences) > 0 }

// match returns the stored release that was rendered from the same content and values, or nil.
func (r Request) match(content *state.Content) *Stored {
	for _, stored := range []*Stored{r.Pending, r.Applied} {
		if stored != nil && (stored.Digest == r.Digest || stored.ContentID == content.ContentID) && slices.Equal(stored.Values, content.Values) {
			return stored
		}
	}
	return nil
}

// nextRevision is 0 for an app that the agent has never seen, which may yet be running under another name or tool.
func (r Request) nextRevision() int {
	switch {
	case r.Applied != nil:
		return r.Applied.Revision + 1
	case r.Pending != nil:
		return r.Pending.Revision
	}
	return 0
}

// data returns the release's Secrets and ConfigMaps, also those that are hooks.
func (s *Stored) data() []state.Object {
	if s == nil {
		return nil
	}
	objects := slices.Clone(s.Objects)
	for i := range s.Hooks {
		objects = append(objects, s.Hooks[i].Object)
	}
	return slices.DeleteFunc(objects, func(o state.Object) bool { return o.Group != "" || o.Kind != "Secret" && o.Kind != "ConfigMap" })
}
