package tenancy

import (
	"slices"
	"strings"

	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/render"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// EveryKind matches any object.
var EveryKind = v1alpha1.KindPattern{Group: "*", Kind: "*"}

// UnlessOpen returns nil for a permit that restricts nothing.
func UnlessOpen(permit *v1alpha1.Permit) *v1alpha1.Permit {
	namespaced, cluster := permit.NamespacedKinds, permit.ClusterKinds
	rules := len(permit.DeniedNamespaces) + len(namespaced.Allow) + len(namespaced.Deny) + len(cluster.Allow) + len(cluster.Deny)
	if rules == 0 && permit.ClusterResources && slices.Contains(permit.Namespaces, "*") {
		return nil
	}
	return permit
}

// Both returns a permit for no more than what both allow. Of two globs that merely overlap it keeps neither.
func Both(a, b *v1alpha1.Permit) *v1alpha1.Permit {
	if a == nil {
		return b
	} else if b == nil {
		return a
	}
	coversNamespace := func(wide, narrow string) bool {
		start, open := strings.CutSuffix(wide, "*")
		if open && !strings.ContainsAny(start, `*?[{\`) && strings.HasPrefix(narrow, start) {
			return true
		}
		return wide == narrow || values.CheckNamespace(narrow) == nil && render.Permits(&v1alpha1.Permit{Namespaces: []string{wide}}, narrow) == nil
	}
	return &v1alpha1.Permit{
		Namespaces: common(a.Namespaces, b.Namespaces, coversNamespace), DeniedNamespaces: slices.Concat(a.DeniedNamespaces, b.DeniedNamespaces),
		ClusterResources: a.ClusterResources && b.ClusterResources,
		NamespacedKinds:  bothKinds(a.NamespacedKinds, b.NamespacedKinds), ClusterKinds: bothKinds(a.ClusterKinds, b.ClusterKinds),
	}
}

func bothKinds(a, b v1alpha1.KindFilter) v1alpha1.KindFilter {
	both := v1alpha1.KindFilter{Allow: slices.Concat(a.Allow, b.Allow), Deny: slices.Concat(a.Deny, b.Deny)}
	if len(a.Allow) == 0 || len(b.Allow) == 0 {
		return both
	}
	both.Allow = common(a.Allow, b.Allow, func(wide, narrow v1alpha1.KindPattern) bool {
		return (wide.Group == "*" || wide.Group == narrow.Group) && (wide.Kind == "*" || wide.Kind == narrow.Kind) &&
			(wide.Name == "" || wide.Name == "*" || wide.Name == narrow.Name)
	})
	if len(both.Allow) == 0 {
		both.Deny = []v1alpha1.KindPattern{EveryKind} // An empty list would allow everything.
	}
	return both
}

// common returns the members of each list that a member of the other covers.
func common[T comparable](a, b []T, covers func(wide, narrow T) bool) (both []T) {
	for _, lists := range [][2][]T{{a, b}, {b, a}} {
		for _, narrow := range lists[0] {
			if !slices.Contains(both, narrow) && slices.ContainsFunc(lists[1], func(wide T) bool { return covers(wide, narrow) }) {
				both = append(both, narrow)
			}
		}
	}
	return both
}

// Within reports whether a permit is sure to allow nothing that another does not.
func Within(inner, outer *v1alpha1.Permit) bool {
	if outer == nil || inner == nil {
		return outer == nil
	}
	both := Both(inner, outer)
	keepsKinds := func(own, left v1alpha1.KindFilter) bool {
		return hasAll(own.Deny, left.Deny) && hasAll(left.Allow, own.Allow) && (len(own.Allow) > 0 || len(left.Allow) == 0)
	}
	return hasAll(both.Namespaces, inner.Namespaces) && hasAll(inner.DeniedNamespaces, both.DeniedNamespaces) && both.ClusterResources == inner.ClusterResources &&
		keepsKinds(inner.NamespacedKinds, both.NamespacedKinds) && keepsKinds(inner.ClusterKinds, both.ClusterKinds)
}

func hasAll[T comparable](list, members []T) bool {
	return !slices.ContainsFunc(members, func(member T) bool { return !slices.Contains(list, member) })
}
