package build

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/render"
	"github.com/hubward/hubward/internal/render/appspec"
)

// Back makes a Request one to go back to earlier content.
type Back struct {
	App string
	To  state.ContentRef
	// Order is the pin's ID. It is empty for an abort, whose spec has its own terms.
	Order string
	// Terms are those that pinned content runs under. If they are not known, those of its own spec stand.
	Terms *state.Terms
	// Intact says that the applied release still has all of its objects as they were, and Kept that the shelf has the content.
	Intact, Kept bool
}

// restorable returns a job that needs no fetch and no render, or nil if the agent does not have the release whole.
func (b *Builder) restorable(ctx context.Context, request Request) (*job, error) {
	back := request.Back
	var stored *Stored
	var inNames []string
	switch pinned := back.Order != ""; {
	case pinned && back.Terms == nil:
		return nil, nil
	case pinned && request.Pending != nil && back.To.Is(request.Pending.Ref()):
		stored = request.Pending
	case pinned && back.Intact && back.To.Is(request.Applied.Ref()):
		stored = request.Applied
	case back.Kept:
		kept, err := b.Kept(ctx, back.App)
		if kept == nil || !back.To.Is(kept.Ref()) || !pinned && !standsFor(kept, request) {
			return nil, err
		}
		stored, inNames = &Stored{Content: kept.Content, Objects: kept.Objects}, kept.InNames
	default:
		return nil, nil
	}
	j := b.newJob(request, &appspec.Spec{})
	j.restored, j.inNames = stored, inNames
	j.content = state.Content{Digest: request.Digest, ContentID: stored.ContentID, Policy: stored.Policy, Renderer: b.Version}
	j.bound(stored.Bounds)
	return j, nil
}

// standsFor reports whether a kept release is just what a spec says, whatever the cluster has now.
func standsFor(kept *state.Kept, request Request) bool {
	return kept.Digest == request.Digest && !kept.ContentID.IsZero() && !kept.IsPinned() && len(kept.Values) == 0
}

func boundsOf(spec *appspec.Spec) state.Bounds {
	app := &spec.App.Spec
	return state.Bounds{Permit: spec.Permit, IgnoreDifferences: app.IgnoreDifferences, RespectIgnoreDifferences: app.SyncPolicy.RespectIgnoreDifferences}
}

func (j *job) bound(bounds state.Bounds) {
	app := &j.spec.App.Spec
	j.content.Bounds, j.spec.Permit = bounds, bounds.Permit
	app.IgnoreDifferences, app.SyncPolicy.RespectIgnoreDifferences = bounds.IgnoreDifferences, bounds.RespectIgnoreDifferences
}

// takeTerms puts pinned content under the app's present terms.
func (j *job) takeTerms() error {
	back := j.request.Back
	if back == nil || back.Order == "" {
		return nil
	}
	if j.content.Pinned.Order = back.Order; back.Terms == nil {
		return nil
	}
	own, policy := j.content.Policy, back.Terms.Policy
	if policy.Namespace == "" {
		policy.CreateNamespace = own.CreateNamespace
	}
	policy.CreateNamespace = policy.CreateNamespace && own.Namespace != "" && render.Permits(back.Terms.Bounds.Permit, own.Namespace) == nil
	if policy.Isolation != nil && own.Sensitive {
		policy.KeysOf = policy.Project
	}
	policy.Namespace, policy.Sensitive, policy.KeysOf = own.Namespace, own.Sensitive, cmp.Or(policy.KeysOf, own.KeysOf)
	j.content.Policy, j.content.Pinned.Under, j.spec.KeysOf = policy, back.Terms.Of, policy.KeysOf
	j.bound(back.Terms.Bounds)
	if own.Sensitive && own.Project != policy.Project && (policy.Isolation != nil || policy.KeysOf != "") {
		return fmt.Errorf("the earlier content has secrets of project %s, and the app is now in project %s", own.Project, policy.Project)
	}
	return nil
}

// restore returns a stored release under the job's terms.
func (j *job) restore() (*Result, error) {
	j.content.Values = j.restored.Values
	result, err := j.keep(j.restored)
	if err != nil {
		return nil, err
	}
	if latest := cmp.Or(j.request.Pending, j.request.Applied); latest != j.restored && latest != nil {
		// The commit that mends the app will want what only the later release generated.
		result.Generated = result.Generated.With(latest.Generated)
	}
	return result, nil
}

// turnBack makes a result the app's next revision, and a rollback, unless it only goes on with what the cluster has.
func (r Request) turnBack(result *Result) {
	switch applied, pending := r.Applied, r.Pending; {
	case r.Back == nil, applied == nil:
	case pending != nil && pending.Whole && result.Continues(&pending.Content) && (pending.Revision != applied.Revision || r.Back.Intact):
	case r.Back.Intact && result.Continues(&applied.Content):
	default:
		if next := r.nextRevision(); result.Revision != next {
			result.Rendered, result.Revision = cmp.Or(result.Rendered, result.Revision), next
		}
		result.RollsBack, result.Kept = true, false
	}
}

// renderedAt returns the revision that the release's charts were told.
func (s *Stored) renderedAt() int { return cmp.Or(s.Rendered, s.Revision) }

// apartFromRollbacks returns the hooks that installs, upgrades and removals run. Only those tell releases apart.
func apartFromRollbacks(hooks []state.Hook) []state.Hook {
	return slices.DeleteFunc(slices.Clone(hooks), state.Hook.IsForRollbacks)
}

// withRollbacks gives a stored release's hooks what a render has for rollbacks, of which release 1 stored nothing.
func withRollbacks(stored, rendered []state.Hook) []state.Hook {
	hooks := apartFromRollbacks(stored)
	for _, hook := range rendered {
		at := slices.IndexFunc(hooks, func(other state.Hook) bool { return other.Hash == hook.Hash })
		if hook.IsForRollbacks() {
			hooks = append(hooks, hook)
		} else if at >= 0 {
			for _, phase := range hook.Phases {
				if phase.IsRollback() && !slices.Contains(hooks[at].Phases, phase) {
					hooks[at].Phases = append(slices.Clip(hooks[at].Phases), phase)
				}
			}
		}
	}
	return hooks
}
