package model

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/kube/manifest"
)

// IsRidOf reports whether the object that had a UID is known to have gone. An empty UID stands for any.
func (o Observed) IsRidOf(uid types.UID) bool {
	return o.IsMissing() || o.Unserved || o.Exists && uid != "" && o.UID != uid
}

// Unwanted returns the retained objects that are still there and that no app wants or uses, in order. One that is in
// use stays on record, and so is listed again once its last user has gone.
func (c *Cluster) Unwanted() []state.Retained {
	listed := unwanted{}
	note := func(object state.Retained) {
		if seen := c.Live.Get(object.Ref); !seen.IsRidOf(object.UID) && !seen.Terminating && len(c.Claims.On(object.Key())) == 0 {
			listed[object.Key()] = object
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.Apps)) {
		a := c.Apps[name]
		for _, object := range a.Removal.Retained {
			if entry := a.Inventory[object.Key()]; entry != nil && entry.Leaving != nil {
				note(a.Retaining(object, entry.UID))
			}
		}
	}
	for _, object := range c.Retained {
		note(object)
	}
	if len(listed) == 0 {
		return nil
	}

	u := usage{listed: listed, namespaces: map[string]bool{}, kinds: map[schema.GroupKind]bool{}}
	for _, a := range c.Apps {
		u.add(a)
	}
	for name := range u.namespaces {
		delete(listed, state.NamespaceRef(name).Key())
	}
	for kind := range u.kinds {
		delete(listed, manifest.Key{Group: state.CRDKind.Group, Kind: state.CRDKind.Kind, Name: c.Live.Definition(kind)})
	}
	return slices.SortedFunc(maps.Values(listed), func(a, b state.Retained) int { return a.Compare(b.Ref) })
}

type unwanted map[manifest.Key]state.Retained

// usage gathers the namespaces and kinds that apps use, and takes what they want off a list.
type usage struct {
	listed     unwanted
	namespaces map[string]bool
	kinds      map[schema.GroupKind]bool
}

func (u usage) add(a *App) {
	for key, entry := range a.Inventory {
		// What has yet to be deleted, as behind a plan, still runs in its namespace.
		if entry.Leaving == nil || a.Removed {
			u.use(key)
		}
	}
	if a.Removed {
		return
	}
	u.namespaces[a.Policy.Namespace] = true
	if latest := a.newest(); latest != nil {
		for i := range latest.Hooks {
			u.want(latest.Hooks[i].Key())
		}
	}
	var coming []state.Object
	if a.Proposal != nil {
		coming = a.Proposal.Result.Objects
	} else if a.Pending != nil {
		coming = a.Pending.Objects
	}
	for i := range coming {
		u.want(coming[i].Key())
	}
}

func (u usage) use(key manifest.Key) {
	if u.namespaces[key.Namespace] = true; key.Group != "" {
		u.kinds[key.GroupKind()] = true
	}
}

func (u usage) want(key manifest.Key) {
	u.use(key)
	delete(u.listed, key)
}
