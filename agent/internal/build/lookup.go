package build

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/kube/manifest"
)

type query struct {
	kind            schema.GroupVersionKind
	namespace, name string
}

// lookup answers Helm's function of that name. Only confirmed absence is an empty answer: a failed read fails
// the render, or a chart would generate its passwords anew.
func (j *job) lookup(ctx context.Context, kind schema.GroupVersionKind, namespace, name string) (*unstructured.Unstructured, error) {
	j.reading.Lock()
	defer j.reading.Unlock()
	j.lookedUp, j.forbidden = true, nil
	asked := query{kind, namespace, name}
	if _, known := j.seen[asked]; !known {
		found, err := j.read(ctx, kind, namespace, name)
		if apierrors.IsForbidden(err) {
			j.forbidden = err
		}
		if err != nil {
			return nil, err
		}
		j.seen[asked] = found
	}
	// A template may change what it is given.
	return j.seen[asked].DeepCopy(), nil
}

func (j *job) read(ctx context.Context, kind schema.GroupVersionKind, namespace, name string) (*unstructured.Unstructured, error) {
	view := j.view
	// Real work would wait behind the discovery that unmerged content asks for.
	if j.untrusted == nil {
		var err error
		if view, err = j.Kinds.Learn(ctx, kind); err != nil {
			return nil, err
		}
	}
	resource, served := view.Exact(kind)
	if !served {
		if view.Failing(kind.Group) {
			return nil, apierrors.NewServiceUnavailable("API group " + kind.Group + " does not answer")
		}
		j.lacksKind = true
		return nil, nil
	}
	if !resource.Namespaced {
		namespace = ""
	}
	client := j.access.Dynamic.Resource(resource.GroupVersionResource).Namespace(namespace)

	if name == "" {
		list, err := client.List(ctx, metav1.ListOptions{})
		if err != nil {
			return nil, err
		}
		list.Items = slices.DeleteFunc(list.Items, func(item unstructured.Unstructured) bool { return !j.reveal(&item) })
		return &unstructured.Unstructured{Object: list.UnstructuredContent()}, nil
	}
	object, err := client.Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) || err == nil && !j.reveal(object) {
		return nil, nil
	}
	return object, err
}

// hasLookedUp reports whether the chart has asked for an object, or for a list that would have it.
func (j *job) hasLookedUp(object state.Ref) bool {
	j.reading.Lock()
	defer j.reading.Unlock()
	for _, asked := range [][2]string{{object.Namespace, object.Name}, {object.Namespace, ""}, {"", ""}} {
		if _, known := j.seen[query{object.GroupVersionKind(), asked[0], asked[1]}]; known {
			return true
		}
	}
	return false
}

// reveal reports whether a chart may see an object, and has a Secret that it sees masked in its errors.
func (j *job) reveal(object *unstructured.Unstructured) bool {
	if j.noticeHelm(object); j.hidden[manifest.KeyOf(object)] || j.access.Withholds(object) {
		return false
	}
	if manifest.IsSecret(object) {
		j.secrets.AddDocument(object.Object)
	}
	return true
}
