package argo

import (
	"slices"
	"strings"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/evaluate/controlrepo"
	"github.com/hubward/hubward/internal/render"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// Lineage is what the apps of a document take from the parents that made it.
type Lineage struct {
	// Rooted says that the repo has roots, so that the documents which the apps render are read.
	Rooted bool
	// Within are the projects of the parents, where they bind the children too.
	Within []string
	// Keep says that Argo CD would not delete the document if its parent stopped rendering it.
	Keep bool
	// Offered stands for the documents of the chain that a manual parent gave.
	Offered string
}

// Hash is equal for lineages that have the same effect.
func (l Lineage) Hash() values.Hash {
	return values.HashOf([]any{l.Rooted, strings.Join(l.Within, " "), l.Keep, l.Offered})
}

// Homes returns the entries of the map that are Argo CD's own cluster.
func (c *Converter) Homes(clusters *controlrepo.ClusterMap) (homes []string) {
	places := c.placesOf(clusters)
	homes = slices.Concat(places.byName[localName], places.byServer[localServer])
	slices.Sort(homes)
	return slices.Compact(homes)
}

func (p *place) isHome() bool {
	return slices.Contains(p.names, localName) || slices.Contains(p.servers, localServer)
}

// Defines reports whether there is an AppProject of a name.
func (c *Converter) Defines(project string) bool { return c.projects.byName[project] != nil }

// Watches reports whether some project takes documents from a namespace other than Argo CD's own.
func (c *Converter) Watches(namespace string) bool {
	for _, p := range c.projects.byName {
		if anyFits(p.sourceNamespaces, namespace) {
			return true
		}
	}
	return false
}

// Binds reports whether a parent's project binds its children too. An administrator's does not: it lets the parent write to
// Argo CD's namespace, and either has no other use or already lets it grant itself anything on that cluster.
func (c *Converter) Binds(project, cluster, home string) bool {
	p := c.projects.byName[project]
	if p == nil {
		return false
	} else if p.err != nil {
		return true
	}
	permit := unlessOpen(p.permit(p.namespacesOn(c.destinations.byCluster[cluster])))
	if permit == nil {
		return false
	}
	grants := permit.ClusterResources && permit.ClusterKinds.Allows("rbac.authorization.k8s.io", "ClusterRoleBinding", "")
	onlyHome := !slices.ContainsFunc(p.Destinations, func(one projectDestination) bool { return one.Namespace.allowed() != home })
	return render.Permits(permit, home) != nil || !grants && (!onlyHome || !permit.NamespacedKinds.Allows(group, kindAppProject, ""))
}

// inherit bounds an app by the projects of its parents, as well as its own.
func (c *conversion) inherit(to *place) error {
	for _, name := range c.lineage.Within {
		p, err := c.projects.find(name)
		if err != nil {
			return err
		} else if p == nil || name == c.project {
			continue
		}
		within := c.projects.boundsOf(p, to)
		if err := c.obey(p, within, to); err != nil {
			return document.FieldErrorf(projectField, "a child can do no more than its parent's project allows: %v", err)
		}
		c.Permit = bothPermit(c.Permit, within.permit)
	}
	return nil
}

// bothPermit returns a permit for no more than what both allow. Of two globs that merely overlap it keeps neither.
func bothPermit(a, b *v1alpha1.Permit) *v1alpha1.Permit {
	if a == nil {
		return b
	} else if b == nil {
		return a
	}
	coversNamespace := func(wide, narrow string) bool {
		return wide == narrow || wide == "*" || values.CheckNamespace(narrow) == nil && render.Permits(&v1alpha1.Permit{Namespaces: []string{wide}}, narrow) == nil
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
		both.Deny = []v1alpha1.KindPattern{everyKind} // An empty list would allow everything.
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
