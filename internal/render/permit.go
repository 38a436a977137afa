package render

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/hubward/hubward/internal/data/pattern"
	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// Permits checks access to a namespace, or to cluster-scoped objects when namespace is empty.
func Permits(permit *v1alpha1.Permit, namespace string) error {
	matches := func(glob string) bool { return matchesNamespace(glob, namespace) }
	denies := func(glob string) bool { return matches(glob) || matches(strings.ToLower(glob)) }
	switch {
	case permit == nil, namespace == "" && permit.ClusterResources:
		return nil
	case namespace == "":
		return errors.New("cluster-scoped objects are not permitted: they take clusterResources in a permit, or an AppProject's clusterResourceWhitelist")
	case !slices.ContainsFunc(permit.Namespaces, matches):
		return fmt.Errorf("namespace %q is not permitted: the app's permit or AppProject has namespaces [%s]", namespace, strings.Join(permit.Namespaces, ", "))
	case slices.ContainsFunc(permit.DeniedNamespaces, denies):
		return fmt.Errorf("namespace %q is not permitted: the app's permit or AppProject denies it", namespace)
	}
	return nil
}

// PermitsObject checks access to an object, or without a name to every object of its kind and namespace.
func PermitsObject(permit *v1alpha1.Permit, object manifest.Key) error {
	if err := Permits(permit, object.Namespace); err != nil || permit == nil {
		return err
	} else if object.Namespace == "" {
		return permitsKind(permit.ClusterKinds, object)
	}
	return permitsKind(permit.NamespacedKinds, object)
}

func permitsKind(kinds v1alpha1.KindFilter, object manifest.Key) error {
	if !kinds.Allows(object.Group, object.Kind, object.Name) {
		return fmt.Errorf("this %s is not permitted by the lists of kinds in the app's permit or AppProject, or in that of a parent", schema.GroupKind{Group: object.Group, Kind: object.Kind})
	}
	return nil
}

// permitsEverywhere checks a lookup in every namespace. A kind that is not known may turn out to have none.
func permitsEverywhere(permit *v1alpha1.Permit, objects manifest.Key, known bool) error {
	if !slices.Contains(permit.Namespaces, "*") || len(permit.DeniedNamespaces) > 0 {
		return errors.New("a lookup in every namespace is not permitted by the app's permit or AppProject")
	}
	if err := permitsKind(permit.NamespacedKinds, objects); err != nil || known {
		return err
	}
	return PermitsObject(permit, objects)
}

// matchesNamespace uses a matcher whose time is bounded, since an agent also checks permits outside its workers.
func matchesNamespace(glob, namespace string) bool {
	// A permit has no captures and no paths.
	if glob == namespace || strings.ContainsAny(glob, "</") {
		return glob == namespace
	}
	parsed, err := pattern.Parse(glob)
	if err != nil {
		return false
	}
	_, matched := parsed.Match(namespace)
	return matched
}

// lookup is Helm's function of that name. What is not permitted is an error: an empty answer would make a
// chart generate its passwords anew.
func (r *renderer) lookup(ctx context.Context, apiVersion, kindName, namespace, name string) (map[string]any, error) {
	kind := schema.FromAPIVersionAndKind(apiVersion, kindName)
	namespaced, known := r.Cluster.scope(kind.GroupKind())
	if known && !namespaced {
		namespace = ""
	}
	asked := manifest.Key{Group: kind.Group, Kind: kind.Kind, Namespace: namespace, Name: name}
	err := PermitsObject(r.Spec.Permit, asked)
	if r.Spec.Permit != nil && namespaced && namespace == "" {
		err = permitsEverywhere(r.Spec.Permit, asked, known)
	}
	if err != nil {
		return nil, fmt.Errorf("looking up %s: %w", kindName, err)
	}
	if r.Cluster.Lookup == nil {
		return map[string]any{}, nil
	}
	found, err := r.Cluster.Lookup(ctx, kind, namespace, name)
	if err != nil || found == nil {
		return map[string]any{}, err
	}
	return found.Object, nil
}
