package reconcile

import (
	"context"
	"iter"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/kube/manifest"
)

// interest is everything on the cluster that stands in the way of a deletion, before the guard is even asked.
type interest struct {
	// wanted has the leaving objects that some app wants, or may.
	wanted map[manifest.Key]*app
	// aliased has the UIDs of leaving objects, true for one that is wanted under another API group that serves it too.
	aliased map[types.UID]bool
	// kept has the leaving objects that some app retains.
	kept map[manifest.Key]bool
	// namespaces and definitions have an app that uses each, by name.
	namespaces, definitions map[string]*app
	// hookedIn has, by namespace, a removed app whose delete hooks are to run there.
	hookedIn map[string]*app
	// keptIn has the namespaces with an object that is retained.
	keptIn map[string]bool
}

// surveyInterest needs s.mu.
func (r *round) surveyInterest(ctx context.Context) *interest {
	in := &interest{
		wanted: map[manifest.Key]*app{}, kept: map[manifest.Key]bool{}, keptIn: map[string]bool{},
		namespaces: map[string]*app{}, definitions: map[string]*app{}, hookedIn: map[string]*app{}, aliased: map[types.UID]bool{},
	}
	leaving := map[manifest.Key]bool{}
	for _, l := range r.apps {
		for key, entry := range l.app.Inventory {
			if entry.Leaving == nil {
				continue
			}
			if entry.UID != "" {
				in.aliased[entry.UID] = false
			}
			if leaving[key] = true; r.keeps(ctx, l, entry) {
				in.kept[key], in.keptIn[key.Namespace] = true, true
			}
		}
	}
	for key := range r.retained {
		in.keptIn[key.Namespace] = true
	}

	view := r.kinds.View()
	for _, name := range slices.Sorted(maps.Keys(r.session.apps)) {
		a := r.session.apps[name]
		for object := range a.interests() {
			if key := object.Key(); leaving[key] {
				in.wanted[key] = a
			}
			in.namespaces[object.Namespace] = a
			if resource, served := view.Nearest(object.GroupVersionKind()); served && resource.Group != "" {
				in.definitions[resource.GroupResource().String()] = a
			}
		}
		in.noteAliases(a)
		if !a.removed {
			in.namespaces[a.policy.Namespace] = a
		} else if a.hasDeleteHooks() {
			in.hookedIn[a.Applied.Namespace] = a
		}
	}
	return in
}

func (in *interest) noteAliases(a *app) {
	for _, entry := range a.Inventory {
		if _, leaving := in.aliased[entry.UID]; leaving && isKept(entry) {
			in.aliased[entry.UID] = true
		}
	}
}

// interests yields all that an app has or is about to have. Of an app whose wishes are not certain, that is
// its whole inventory.
func (a *app) interests() iter.Seq[state.Ref] {
	return func(yield func(state.Ref) bool) {
		if a.removed {
			return
		}
		for _, entry := range a.Inventory {
			// A namespace that the app only made is passed on as a namespace in use.
			implied := entry.Made && entry.Manifest == nil
			if !implied && (entry.Leaving == nil || !a.mayPrune()) && !yield(entry.Ref) {
				return
			}
		}
		// A hook's object may outlive its run, as a generated password does, and a renamed app does not run it again.
		if latest := a.Latest(); latest != nil {
			for _, hook := range latest.Hooks {
				if !yield(hook.Ref) {
					return
				}
			}
		}
		var coming []state.Object
		if a.Pending != nil {
			coming = a.Pending.Objects
		}
		if a.proposal != nil {
			coming = slices.Concat(coming, a.proposal.built.Objects)
		}
		for i := range coming {
			if !yield(coming[i].Ref) {
				return
			}
		}
	}
}

// userOf returns an app whose objects would go with a Namespace or CustomResourceDefinition, or nil.
func (in *interest) userOf(object state.Ref) *app {
	switch {
	case object.Is(state.NamespaceKind):
		return in.namespaces[object.Name]
	case object.Is(state.CRDKind):
		return in.definitions[object.Name]
	}
	return nil
}

// holdsKept reports whether an entry is a namespace with a retained object in it.
func (in *interest) holdsKept(entry *state.Entry) bool {
	return entry.Is(state.NamespaceKind) && in.keptIn[entry.Name]
}
