package argo

import (
	"slices"
	"strings"

	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/evaluate/controlrepo"
	"github.com/hubward/hubward/internal/evaluate/tenancy"
	"github.com/hubward/hubward/internal/render"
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
	homes = slices.Concat(places.byName[localName], places.byServer[LocalServer])
	slices.Sort(homes)
	return slices.Compact(homes)
}

func (p *place) isHome() bool {
	return slices.Contains(p.names, localName) || slices.Contains(p.servers, LocalServer)
}

// Defines reports whether there is a Project or an AppProject of a name.
func (c *Converter) Defines(project string) bool { return c.projects.set.ByName[project] != nil }

// Watches reports whether some project takes documents from a namespace other than Argo CD's own.
func (c *Converter) Watches(namespace string) bool {
	for _, p := range c.projects.byName {
		if tenancy.AnyFits(p.sourceNamespaces, namespace) {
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
		return c.Defines(project)
	} else if p.err != nil {
		return true
	}
	permit := tenancy.UnlessOpen(p.permit(p.namespacesOn(c.destinations.byCluster[cluster])))
	if permit == nil {
		return false
	}
	grants := permit.ClusterResources && permit.ClusterKinds.Allows("rbac.authorization.k8s.io", "ClusterRoleBinding", "")
	onlyHome := !slices.ContainsFunc(p.Destinations, func(one projectDestination) bool { return one.Namespace.Allowed() != home })
	return render.Permits(permit, home) != nil || !grants && (!onlyHome || !permit.NamespacedKinds.Allows(group, kindAppProject, ""))
}
