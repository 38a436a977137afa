package plan

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/hubward/hubward/agent/internal/guard"
	"github.com/hubward/hubward/agent/internal/model"
	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/kube/manifest"
)

// uses is everything on the cluster that stands in the way of a deletion, before the guard is even asked.
type uses struct {
	// wanted has the leaving objects that some app wants, or may, and hooks the objects that running hooks use.
	wanted, hooks map[manifest.Key]*model.App
	// aliased has the UIDs of leaving objects, true for one that is wanted under another API group that serves it too.
	aliased map[types.UID]bool
	// kept has the leaving objects, true for one that some app retains.
	kept map[manifest.Key]bool
	// namespaces and definitions have an app that uses each, by name.
	namespaces, definitions map[string]*model.App
	// hookedIn has, by namespace, a removed app whose delete hooks are to run there.
	hookedIn map[string]*model.App
	// keptIn has the namespaces with an object that is retained.
	keptIn map[string]bool
}

func (in input) surveyUses(removals []*removal) *uses {
	u := &uses{
		wanted: map[manifest.Key]*model.App{}, hooks: in.Turns.InUse(), aliased: map[types.UID]bool{}, kept: map[manifest.Key]bool{},
		namespaces: map[string]*model.App{}, definitions: map[string]*model.App{}, hookedIn: map[string]*model.App{}, keptIn: map[string]bool{},
	}
	for _, r := range removals {
		for key, entry := range r.app.Inventory {
			if entry.Leaving == nil {
				continue
			}
			if entry.UID != "" {
				u.aliased[entry.UID] = false
			}
			kept := guard.Keeps(entry, r.policy, r.app.Removed, in.Agent) || in.Live.Get(entry.Ref).Keep
			u.kept[key], u.keptIn[key.Namespace] = u.kept[key] || kept, u.keptIn[key.Namespace] || kept
		}
	}
	for key := range in.Retained {
		u.keptIn[key.Namespace] = true
	}
	kinds := map[schema.GroupKind]*model.App{}
	for _, name := range slices.Sorted(maps.Keys(in.Apps)) {
		u.add(in.Apps[name], kinds)
	}
	for kind, a := range kinds {
		u.definitions[in.Live.Definition(kind)] = a
	}
	return u
}

func (u *uses) add(a *model.App, kinds map[schema.GroupKind]*model.App) {
	if a.Removed {
		if a.HasDeleteHooks() {
			u.hookedIn[a.Applied.Namespace] = a
		}
		return
	}
	u.namespaces[a.Policy.Namespace] = a
	for _, object := range objectsOf(a) {
		key := object.Key()
		if _, leaving := u.kept[key]; leaving {
			u.wanted[key] = a
		}
		u.namespaces[object.Namespace], kinds[key.GroupKind()] = a, a
	}
	for _, entry := range a.Inventory {
		if _, leaving := u.aliased[entry.UID]; leaving && entry.IsApplied() {
			u.aliased[entry.UID] = true
		}
	}
}

// objectsOf returns all that an app has or is about to have. Where it is not certain what the app wants, that is its whole inventory.
func objectsOf(a *model.App) []*state.Ref {
	refs := make([]*state.Ref, 0, len(a.Inventory))
	for _, entry := range a.Inventory {
		// A namespace that the app only made is passed on as a namespace in use.
		if implied := entry.Made && entry.Manifest == nil; !implied && (entry.Leaving == nil || !a.MayPrune()) {
			refs = append(refs, &entry.Ref)
		}
	}
	// A hook's object may outlive its run, as a generated password does, and a renamed app does not run it again.
	if latest := a.Latest(); latest != nil {
		for i := range latest.Hooks {
			refs = append(refs, &latest.Hooks[i].Ref)
		}
	}
	add := func(objects []state.Object) {
		for i := range objects {
			refs = append(refs, &objects[i].Ref)
		}
	}
	if a.Pending != nil {
		add(a.Pending.Objects)
	}
	if a.Proposal != nil {
		add(a.Proposal.Result.Objects)
	}
	return refs
}

// userOf returns an app whose objects would go with a Namespace or CustomResourceDefinition, or nil.
func (u *uses) userOf(object state.Ref) *model.App {
	switch {
	case object.Is(state.NamespaceKind):
		return u.namespaces[object.Name]
	case object.Is(state.CRDKind):
		return u.definitions[object.Name]
	}
	return nil
}

// holdsKept reports whether an entry is a namespace with a retained object in it.
func (u *uses) holdsKept(entry *state.Entry) bool {
	return entry.Is(state.NamespaceKind) && u.keptIn[entry.Name]
}
