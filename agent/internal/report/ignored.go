package report

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/hubward/hubward/internal/kube/apply"
	"github.com/hubward/hubward/internal/resourceproxy"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// FindIgnored adds which differences of one of the listed objects an apply would leave. It reads the object only if a rule
// concerns it. After a failure nothing is known to be ignored, so every difference shows.
func (l *Listing) FindIgnored(name resourceproxy.ObjectName, read func(apply.Target) (*unstructured.Unstructured, error)) {
	at := slices.IndexFunc(l.objects, func(object v1alpha1.AppObject) bool {
		return name == resourceproxy.ObjectName{Group: object.Group, Resource: object.Resource, Namespace: object.Namespace, Name: object.Name}
	})
	if at < 0 || l.sensitive || l.wanted[at].IsEmpty() {
		return
	}
	wanted := &l.wanted[at]
	resource := schema.GroupVersionResource{Group: name.Group, Version: wanted.Version, Resource: name.Resource}
	live, err := read(apply.Target{Resource: resource, Namespace: name.Namespace, Name: name.Name})
	if err != nil || live == nil {
		return
	}
	request := apply.Request{Manifest: wanted.Manifest, Previous: l.applied[wanted.Key()].Manifest, Ignore: wanted.Ignore}
	if ignored, err := apply.Ignored(request, live); err == nil {
		l.objects[at].Ignored = ignored
	}
}
