package argo

import (
	"slices"

	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// bounds is what the apps of one project may do on one cluster.
type bounds struct {
	// permit is nil if they may do anything.
	permit *v1alpha1.Permit
	// namespaces are those of the destinations that concern the cluster.
	namespaces []nameGlob
}

type boundsKey struct {
	project *project
	place   *place
}

// boundsOf takes nil for a project that restricts nothing.
func (all *projects) boundsOf(p *project, to *place) *bounds {
	found, _ := all.bounds.Get(boundsKey{p, to}, func() (*bounds, error) {
		b := &bounds{permit: &v1alpha1.Permit{Namespaces: []string{"*"}, ClusterResources: true}}
		if p != nil {
			b.namespaces = p.namespacesOn(to)
			b.permit = p.permit(b.namespaces)
		}
		if len(to.namespaces) > 0 {
			b.permit.Namespaces = slices.DeleteFunc(slices.Clone(to.namespaces), func(name string) bool { return p != nil && !b.allows(name) })
			b.permit.ClusterResources = b.permit.ClusterResources && to.clusterResources
		}
		b.permit = unlessOpen(b.permit)
		return b, nil
	})
	return found
}

func (b *bounds) allows(namespace string) bool {
	return slices.ContainsFunc(b.namespaces, func(g nameGlob) bool { return g.allows(namespace) }) &&
		!slices.ContainsFunc(b.namespaces, func(g nameGlob) bool { return g.forbids(namespace) })
}

// scopeWith returns what a refused app may want. That includes its own namespace, since it may be the project
// that is mended.
func (b *bounds) scopeWith(namespace string) *v1alpha1.Permit {
	if b.permit == nil {
		return nil
	}
	scope := &v1alpha1.Permit{Namespaces: b.permit.Namespaces, ClusterResources: b.permit.ClusterResources}
	if namespace != "" && !slices.Contains(scope.Namespaces, namespace) {
		scope.Namespaces = append(slices.Clip(scope.Namespaces), namespace)
	}
	return unlessOpen(scope)
}

// everyNamespace is what a cluster that belongs to a project adds to its destinations.
var everyNamespace = func() nameGlob {
	glob := nameGlob{text: "*"}
	_ = glob.compile(".") // It is valid.
	return glob
}()

// namespacesOn returns the namespaces of the destinations that concern a cluster. A denial wins wherever it stands.
func (p *project) namespacesOn(to *place) (namespaces []nameGlob) {
	if to.project == p.name {
		namespaces = append(namespaces, everyNamespace)
	} else if p.PermitOnlyProjectScopedClusters {
		return nil
	}
	for _, one := range p.Destinations {
		switch namespace := one.Namespace; {
		case one.Name.forbids(to.names...), one.Server.forbids(to.servers...) && namespace.denies:
			return nil
		case one.Server.forbids(to.servers...):
			namespace.denies, namespace.only = true, true
			namespaces = append(namespaces, namespace)
		case one.Name.allows(to.names...), one.Server.allows(to.servers...):
			namespaces = append(namespaces, namespace)
		}
	}
	return namespaces
}

var everyKind = v1alpha1.KindPattern{Group: "*", Kind: "*"}

func (p *project) permit(namespaces []nameGlob) *v1alpha1.Permit {
	filter := func(allow, deny []v1alpha1.KindPattern) (f v1alpha1.KindFilter) {
		if !slices.Contains(allow, everyKind) && !slices.Contains(allow, v1alpha1.KindPattern{Group: "*", Kind: "*", Name: "*"}) {
			f.Allow = append(f.Allow, allow...)
		}
		f.Deny = append(f.Deny, deny...)
		return f
	}
	permit := &v1alpha1.Permit{NamespacedKinds: filter(p.NamespaceResourceWhitelist, p.NamespaceResourceBlacklist)}
	if p.NamespaceResourceWhitelist != nil && len(p.NamespaceResourceWhitelist) == 0 {
		permit.NamespacedKinds.Deny = []v1alpha1.KindPattern{everyKind}
	}
	if len(p.ClusterResourceWhitelist) > 0 {
		permit.ClusterResources, permit.ClusterKinds = true, filter(p.ClusterResourceWhitelist, p.ClusterResourceBlacklist)
	}
	for _, one := range namespaces {
		if glob := one.allowed(); glob != "" && !slices.Contains(permit.Namespaces, glob) {
			permit.Namespaces = append(permit.Namespaces, glob)
		}
		if one.denies && one.text != "" {
			permit.DeniedNamespaces = append(permit.DeniedNamespaces, one.text)
		}
	}
	return permit
}

// unlessOpen returns nil for a permit that restricts nothing.
func unlessOpen(permit *v1alpha1.Permit) *v1alpha1.Permit {
	namespaced, cluster := permit.NamespacedKinds, permit.ClusterKinds
	rules := len(permit.DeniedNamespaces) + len(namespaced.Allow) + len(namespaced.Deny) + len(cluster.Allow) + len(cluster.Deny)
	if rules == 0 && permit.ClusterResources && slices.Contains(permit.Namespaces, "*") {
		return nil
	}
	return permit
}

// allowsNamespaceObject reports whether a permit lets an app apply a Namespace.
func allowsNamespaceObject(permit *v1alpha1.Permit, name string) bool {
	return permit == nil || permit.ClusterResources && permit.ClusterKinds.Allows("", "Namespace", name)
}
