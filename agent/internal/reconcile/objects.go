package reconcile

import (
	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// wantedObjects returns the objects of the content that the app has or is getting. It needs s.mu.
func (a *app) wantedObjects() []*state.Object {
	if a.Pending != nil {
		return objectsOf(a.Pending)
	}
	var objects []*state.Object
	for _, entry := range a.Inventory.Sorted() {
		if entry.Manifest != nil {
			objects = append(objects, new(entry.Object))
		}
	}
	return objects
}

func objectsOf(release *state.Release) []*state.Object {
	objects := make([]*state.Object, len(release.Objects))
	for i := range objects {
		objects[i] = &release.Objects[i]
	}
	return objects
}

func (s *session) objects(name string) (*v1alpha1.AppObjects, bool) {
	s.mu.Lock()
	a := s.apps[name]
	if a == nil {
		s.mu.Unlock()
		return nil, false
	}
	wanted := a.wantedObjects()
	if a.proposal != nil {
		wanted = objectsOf(&a.proposal.built.Release)
	}
	answer := &v1alpha1.AppObjects{Objects: make([]v1alpha1.AppObject, len(wanted))}
	for i, object := range wanted {
		resource, _ := s.kinds.View().Nearest(object.GroupVersionKind())
		seen := sighting{synced: true}
		seen.Object, seen.exists = s.live.Get(object.Key())
		seen.recall(a.Inventory[object.Key()])
		d := a.drifts[object.Key()]
		answer.Objects[i] = v1alpha1.AppObject{
			ObjectRef: object.Of(name), Resource: resource.Resource,
			Health: seen.verdict().Health, HealthMessage: seen.verdict().Message,
			Drifted: d != nil && d.open && d.message != "",
		}
	}
	s.mu.Unlock()

	for i, object := range wanted {
		if decoded, err := object.Decode(); err == nil {
			answer.Objects[i].Wanted = manifest.Masked(decoded).Object
		}
	}
	return answer, true
}
