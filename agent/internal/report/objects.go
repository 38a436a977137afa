package report

import (
	"github.com/hubward/hubward/agent/internal/kinds"
	"github.com/hubward/hubward/agent/internal/live"
	"github.com/hubward/hubward/agent/internal/model"
	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/internal/kube/mask"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// Listing is an app's objects at one moment, apart from the model.
type Listing struct {
	objects []v1alpha1.AppObject
	wanted  []state.Object
	// applied has the objects as they were last applied.
	applied map[manifest.Key]state.Object
	// sensitive says that nothing of a manifest may be told, nor where it differs.
	sensitive bool
}

// List returns the objects of the content that an app has, is getting or proposes. It starts no watch.
func List(a *model.App, view *kinds.View, cache *live.Cache) *Listing {
	listing := &Listing{wanted: wantedBy(a), applied: map[manifest.Key]state.Object{}, sensitive: a.IsSensitive()}
	listing.objects = make([]v1alpha1.AppObject, len(listing.wanted))
	for i := range listing.wanted {
		object := &listing.wanted[i]
		resource, _ := view.Nearest(object.GroupVersionKind())
		seen := model.Observed{Synced: true}
		seen.Object, seen.Exists = cache.Get(object.Key())
		if entry := a.Inventory[object.Key()]; entry != nil {
			seen.Recall(&entry.Object, entry.Outcome)
			listing.applied[object.Key()] = entry.Object
		}
		verdict := a.HealthOf(object.Ref, seen)
		listing.objects[i] = v1alpha1.AppObject{
			ObjectRef: a.PublicRef(object.Of(a.Name)), Resource: resource.Resource,
			Health: verdict.Health, HealthMessage: a.Public(verdict.Message), Drifted: a.Drifts[object.Key()].IsShown(),
		}
		if listing.objects[i].Kind != object.Kind {
			listing.objects[i].Resource = mask.Placeholder
		}
		listing.objects[i].Upkeep = upkeepOf(a, a.Inventory[object.Key()])
	}
	return listing
}

func wantedBy(a *model.App) (objects []state.Object) {
	switch {
	case a.Proposal != nil:
		return a.Proposal.Result.Objects
	case a.Pending != nil:
		return a.Pending.Objects
	}
	for _, entry := range a.Inventory.Sorted() {
		if entry.Manifest != nil {
			objects = append(objects, entry.Object)
		}
	}
	return objects
}

// Answer adds the manifests, masked. That takes a while for a big app, and does not need the model.
func (l *Listing) Answer() *v1alpha1.AppObjects {
	if l.sensitive {
		return l.withheldAnswer()
	}
	for i := range l.wanted {
		l.objects[i].Upkeep = withKeptFields(l.objects[i].Upkeep, l.applied[l.wanted[i].Key()])
		if decoded, err := l.wanted[i].Decode(); err == nil {
			l.objects[i].Wanted = mask.Object(decoded).Object
		}
	}
	return &v1alpha1.AppObjects{Objects: l.objects}
}
