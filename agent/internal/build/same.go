package build

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/render"
	"github.com/hubward/hubward/internal/render/appspec"
	"github.com/hubward/hubward/internal/render/bundle"
)

const keptWarning = "another version of the agent rendered this app, and it now renders differently; " +
	"the stored release is kept until the app's content changes, or hubward sync"

// renderAgain renders the content of a stored release, with its revision and generated values. It makes a new release
// only if a certificate nears expiry.
func (j *job) renderAgain(ctx context.Context, stored *Stored, mode Mode) (*Result, error) {
	if mode != Force {
		j.renderAs(stored.ArgoCD)
	}
	result, err := j.release(ctx, stored.renderedAt(), stored)
	switch {
	case err == nil && result.Generated.IsDue(j.now):
		j.renderAs(j.spec.ArgoCD)
		if result, err = j.renderNew(ctx, j.request.nextRevision()); err == nil {
			result.Anew = true
		}
		return result, err
	case err != nil && stored.Generated.IsDue(j.now):
		return nil, err
	case mode == Refresh && stored.Whole && stored.Renderer != j.Version && (err != nil || !stored.equals(result)):
		return j.keepUnlike(stored, result)
	case err != nil:
		return nil, err
	}
	result.Of, result.Revision, result.Rendered = stored.Inputs(), stored.Revision, stored.Rendered
	return result, nil
}

// keepUnlike keeps a stored release that this version renders otherwise, or not at all.
func (j *job) keepUnlike(stored *Stored, rendered *Result) (*Result, error) {
	result, err := j.keep(stored)
	if err != nil {
		return nil, err
	}
	if rendered != nil {
		result.Generated.RenewAt = rendered.Generated.RenewAt
	}
	if result.Capabilities != "" {
		result.Capabilities = j.view.Capabilities
	}
	if !slices.Contains(result.Warnings, keptWarning) {
		result.Warnings = slices.Concat(result.Warnings, []string{keptWarning})
	}
	return result, nil
}

// renderOver renders new content. If that gives the stored objects and hooks at the stored revision and with the same
// random values, it is the same release.
func (j *job) renderOver(ctx context.Context, stored *Stored, revision int) (*Result, error) {
	if j.spec.ArgoCD && stored.ContentID.IsZero() {
		if result, err := j.keepFirstRelease(ctx, stored); result != nil || err != nil {
			return result, err
		}
	}
	// Most charts can tell neither apart, and one render then serves both as the test and as the new release.
	tested := stored.renderedAt()
	if revision != tested && tested != j.helm.Revision && !j.mayReadRevision() {
		tested = revision
	}
	result, err := j.release(ctx, tested, stored)
	switch {
	case err == nil && stored.equals(result):
		return j.confirm(stored, result)
	case tested == revision && j.traces[tested] == nil:
		return result, err
	}
	// A chart that has failed may still render as the upgrade that it then is.
	return j.renderNew(ctx, revision)
}

// mayReadRevision reports whether a chart's files or values name the revision, or whether it is an install.
func (j *job) mayReadRevision() bool {
	if !j.spec.HasChart() || j.spec.ArgoCD {
		return false
	}
	mentions := func(text []byte) bool { return appspec.MentionsIn(text).Revision }
	for _, packed := range j.bundles {
		// The render reports a damaged bundle.
		files, _ := bundle.Unpack(packed)
		if slices.ContainsFunc(files, func(file bundle.File) bool { return mentions(file.Data) }) {
			return true
		}
	}
	for _, text := range j.values.Texts {
		if mentions([]byte(text)) {
			return true
		}
	}
	encoded, err := j.spec.Encode()
	return err != nil || mentions(encoded)
}

// equals reports whether a render has the stored objects and hooks.
func (s *Stored) equals(result *Result) bool {
	hooks, stored := apartFromRollbacks(result.Hooks), apartFromRollbacks(s.Hooks)
	if len(result.Objects) != len(s.Objects) || len(hooks) != len(stored) || result.Namespace != s.Namespace {
		return false
	}
	known := hashesOf(s.Objects, stored)
	for hash := range hashesOf(result.Objects, hooks) {
		if !known[hash] {
			return false
		}
	}
	return true
}

func hashesOf(objects []state.Object, hooks []state.Hook) map[digest.Digest]bool {
	hashes := make(map[digest.Digest]bool, len(objects)+len(hooks))
	for i := range objects {
		hashes[objects[i].Hash] = true
	}
	for i := range hooks {
		hashes[hooks[i].Hash] = true
	}
	return hashes
}

// confirm keeps a stored release that this version has just rendered alike.
func (j *job) confirm(stored *Stored, rendered *Result) (*Result, error) {
	confirmed := *stored
	confirmed.Hooks = withRollbacks(stored.Hooks, rendered.Hooks)
	result, err := j.keep(&confirmed)
	if err != nil {
		return nil, err
	}
	result.Renderer, result.Capabilities, result.ArgoCD = j.Version, rendered.Capabilities, rendered.ArgoCD
	result.Warnings, result.Generated, result.Skipped = rendered.Warnings, rendered.Generated, rendered.Skipped
	respell(result.Objects, rendered.Objects)
	return result, nil
}

// keep returns a stored release under the spec's policy. The manifests stay byte for byte.
func (j *job) keep(stored *Stored) (_ *Result, err error) {
	result := j.blank()
	result.Content, result.Of, result.Kept = stored.Content, stored.Inputs(), true
	result.Digest, result.ContentID, result.Values, result.Policy = j.content.Digest, j.content.ContentID, j.content.Values, j.content.Policy
	result.Bounds, result.Pinned = j.content.Bounds, j.content.Pinned
	if result.Generated, err = j.recordOf(stored); err != nil {
		return nil, err
	}
	result.Objects = slices.Clone(stored.Objects)
	slices.SortStableFunc(result.Objects, func(a, b state.Object) int { return state.ApplyOrder(&a, &b) })

	// As in a render, the permit leaves such a hook out of any release but a rollback.
	result.Hooks = slices.DeleteFunc(slices.Clone(result.Hooks), func(hook state.Hook) bool {
		return j.request.Back == nil && hook.IsForRollbacks() && render.PermitsObject(j.spec.Permit, hook.Key()) != nil
	})
	for i := range result.Hooks {
		hook, err := result.Hooks[i].Decode()
		if err = cmp.Or(err, render.PermitsObject(j.spec.Permit, result.Hooks[i].Key()), j.checkKeys(hook)); err != nil {
			return nil, fmt.Errorf("hook %s: %w", result.Hooks[i].Ref, err)
		}
	}
	decoded := make([]*unstructured.Unstructured, len(result.Objects))
	for i := range result.Objects {
		object := &result.Objects[i]
		err := render.PermitsObject(j.spec.Permit, object.Key())
		if err == nil {
			decoded[i], err = object.Decode()
		}
		if err == nil {
			err = j.checkKeys(decoded[i])
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", object.Ref, err)
		}
		// A commit that was never applied may have had the object kept.
		object.Prune, object.Ignore = state.PruneRuleOf(decoded[i]), j.ignoredIn(object, decoded[i])
	}
	agents := j.agentRBAC(decoded)
	for i := range result.Objects {
		if agents[result.Objects[i].Key()] {
			result.Objects[i].Prune = state.PruneNever
		}
	}
	return result, nil
}
