package v1alpha1

import (
	"path"
	"slices"
	"strings"
)

// Permit bounds what the apps of an AppSet may apply and look up.
type Permit struct {
	// Namespaces are globs.
	Namespaces []string `json:"namespaces,omitempty"`
	// ClusterResources allows objects that have no namespace.
	ClusterResources bool `json:"clusterResources,omitempty"`
	// DeniedNamespaces are globs that win over namespaces.
	DeniedNamespaces []string `json:"deniedNamespaces,omitempty" level:"2"`
	// NamespacedKinds narrows the objects that have a namespace.
	NamespacedKinds KindFilter `json:"namespacedKinds,omitzero" level:"2"`
	// ClusterKinds narrows the objects that clusterResources allows.
	ClusterKinds KindFilter `json:"clusterKinds,omitzero" level:"2"`
}

// KindFilter chooses objects by their kind.
type KindFilter struct {
	// Allow, if it has entries, lets only these pass.
	Allow []KindPattern `json:"allow,omitempty"`
	// Deny wins over allow.
	Deny []KindPattern `json:"deny,omitempty"`
}

// KindPattern matches objects. Each member is a glob.
type KindPattern struct {
	// Group is the API group, which is empty for the core group.
	Group string `json:"group,omitempty"`
	Kind  string `json:"kind"`
	// Name defaults to any.
	Name string `json:"name,omitempty"`
}

// Allows reports whether an object passes. Without a name, it reports whether every object of the kind does.
func (f KindFilter) Allows(group, kind, name string) bool {
	matches := func(glob, text string) bool {
		matched, _ := path.Match(glob, text) // Evaluation refuses a bad glob.
		return matched
	}
	// A denial that is miswritten would fail open.
	inAnyCase := func(glob, text string) bool {
		return matches(glob, text) || matches(strings.ToLower(glob), strings.ToLower(text))
	}
	allows := func(p KindPattern) bool {
		return matches(p.Group, group) && matches(p.Kind, kind) && (p.Name == "" || matches(p.Name, name))
	}
	denies := func(p KindPattern) bool {
		return inAnyCase(p.Group, group) && inAnyCase(p.Kind, kind) && (p.Name == "" || name == "" || inAnyCase(p.Name, name))
	}
	return (len(f.Allow) == 0 || slices.ContainsFunc(f.Allow, allows)) && !slices.ContainsFunc(f.Deny, denies)
}
