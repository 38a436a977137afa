package render

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/hubward/hubward/internal/data/pattern"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// Permits checks access to a namespace, or to cluster-scoped objects when namespace is empty.
func Permits(permit *v1alpha1.Permit, namespace string) error {
	switch {
	case permit == nil:
		return nil
	case namespace == "" && !permit.ClusterResources:
		return errors.New("cluster-scoped objects are not permitted: the AppSet's permit lacks clusterResources")
	case namespace != "" && !slices.ContainsFunc(permit.Namespaces, func(glob string) bool { return matchesNamespace(glob, namespace) }):
		return fmt.Errorf("namespace %q is not permitted: the AppSet's permit has namespaces [%s]", namespace, strings.Join(permit.Namespaces, ", "))
	}
	return nil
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
	if permit := r.Spec.Permit; permit != nil && namespaced && namespace == "" {
		if !slices.Contains(permit.Namespaces, "*") {
			return nil, fmt.Errorf("looking up %s in every namespace is not permitted by the AppSet's permit", kindName)
		}
		if !known && !permit.ClusterResources {
			return nil, Permits(permit, "")
		}
	} else if err := Permits(permit, namespace); err != nil {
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
