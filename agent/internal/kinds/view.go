package kinds

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/kube/apply"
)

// Resource is how the API server serves a kind.
type Resource struct {
	schema.GroupVersionResource
	Kind       string
	Namespaced bool
}

// View is what the cluster served at one moment. It never changes.
type View struct {
	// KubeVersion is the API server's version.
	KubeVersion string
	// APIVersions has each API as "group/version" and each kind as "group/version/Kind", sorted.
	APIVersions []string
	// Capabilities changes whenever KubeVersion or APIVersions do.
	Capabilities string

	// resources has each kind's versions, the preferred one first.
	resources map[schema.GroupKind][]Resource
	failing   map[string]bool
}

// newView takes the APIs of a failing group from those known before, so that an outage does not look like
// an uninstall.
func newView(kubeVersion string, groups []*metav1.APIGroup, lists []*metav1.APIResourceList, failing map[schema.GroupVersion]error, before *View) *View {
	view := &View{KubeVersion: kubeVersion, resources: map[schema.GroupKind][]Resource{}, failing: map[string]bool{}}
	preferred := map[string]string{}
	for _, group := range groups {
		preferred[group.Name] = group.PreferredVersion.Version
	}
	for _, list := range lists {
		api, err := schema.ParseGroupVersion(list.GroupVersion)
		if err != nil {
			continue
		}
		view.APIVersions = append(view.APIVersions, list.GroupVersion)
		for _, served := range list.APIResources {
			view.APIVersions = append(view.APIVersions, list.GroupVersion+"/"+served.Kind)
			if !strings.Contains(served.Name, "/") {
				view.add(Resource{api.WithResource(served.Name), served.Kind, served.Namespaced}, preferred[api.Group] == api.Version)
			}
		}
	}
	for api := range failing {
		view.keep(api, before)
	}
	slices.Sort(view.APIVersions)
	view.APIVersions = slices.Compact(view.APIVersions)
	view.Capabilities = digest.Of([]byte(kubeVersion + " " + strings.Join(view.APIVersions, " "))).Short()
	return view
}

func (v *View) add(resource Resource, preferred bool) {
	kind := schema.GroupKind{Group: resource.Group, Kind: resource.Kind}
	position := len(v.resources[kind])
	if preferred {
		position = 0
	}
	v.resources[kind] = slices.Insert(v.resources[kind], position, resource)
}

func (v *View) keep(api schema.GroupVersion, before *View) {
	v.failing[api.Group] = true
	for _, name := range before.APIVersions {
		if name == api.String() || strings.HasPrefix(name, api.String()+"/") {
			v.APIVersions = append(v.APIVersions, name)
		}
	}
	for _, versions := range before.resources {
		for _, resource := range versions {
			if resource.GroupVersion() == api {
				v.add(resource, false)
			}
		}
	}
}

// Exact finds a kind at the given version.
func (v *View) Exact(kind schema.GroupVersionKind) (Resource, bool) {
	for _, resource := range v.resources[kind.GroupKind()] {
		if resource.Version == kind.Version {
			return resource, true
		}
	}
	return Resource{}, false
}

// Nearest finds a kind at the given version, or else at the preferred one.
func (v *View) Nearest(kind schema.GroupVersionKind) (Resource, bool) {
	versions := v.resources[kind.GroupKind()]
	if resource, found := v.Exact(kind); found || len(versions) == 0 {
		return resource, found
	}
	return versions[0], true
}

// KindOf returns the kind that is served under a plural name, or "".
func (v *View) KindOf(served schema.GroupResource) string {
	for kind, versions := range v.resources {
		if versions[0].GroupResource() == served {
			return kind.Kind
		}
	}
	return ""
}

// Definition returns the name that a kind's CustomResourceDefinition would have, or "".
func (v *View) Definition(kind schema.GroupKind) string {
	if resource, served := v.Nearest(kind.WithVersion("")); served && resource.Group != "" {
		return resource.GroupResource().String()
	}
	return ""
}

// Scope says whether a kind is namespaced, if the cluster has the kind.
func (v *View) Scope(kind schema.GroupKind) (namespaced, known bool) {
	resource, known := v.Nearest(kind.WithVersion(""))
	return resource.Namespaced, known
}

// Failing reports whether a group did not answer, so that a kind which is not found may still exist.
func (v *View) Failing(group string) bool { return v.failing[group] }

// ErrUnserved says that the cluster does not have a kind, or not with the scope that it was rendered for.
var ErrUnserved = errors.New("is its CustomResourceDefinition installed?")

// Locate returns where an object is to be written.
func (v *View) Locate(object state.Ref) (apply.Target, Resource, error) {
	resource, known := v.Exact(object.GroupVersionKind())
	if !known || resource.Namespaced != (object.Namespace != "") {
		return apply.Target{}, resource, fmt.Errorf("the cluster does not serve %s in %s: %w", object.Kind, object.GroupVersionKind().GroupVersion(), ErrUnserved)
	}
	return apply.Target{Resource: resource.GroupVersionResource, Namespace: object.Namespace, Name: object.Name}, resource, nil
}

// Find is Locate for an object that may have been written at a version which is no longer served.
func (v *View) Find(object state.Ref) (apply.Target, Resource, error) {
	if resource, known := v.Nearest(object.GroupVersionKind()); known {
		object.Version = resource.Version
	}
	return v.Locate(object)
}
