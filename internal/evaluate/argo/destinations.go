package argo

import (
	"maps"
	"slices"
	"strings"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/evaluate/generator"
)

// place is a cluster as an AppProject sees it.
type place struct {
	names, servers []string
	// project is the one that the cluster belongs to, if any.
	project string
	// namespaces, if there are any, are all that Argo CD may use, and clusterResources says whether it may go beyond them.
	namespaces       []string
	clusterResources bool
}

func placeOf(c cluster, keys values.Map) *place {
	extras, _ := keys[extrasKey].(values.Map)
	p := &place{names: []string{c.name}, servers: []string{strings.TrimRight(c.server, "/")}}
	p.project, _ = values.ScalarText(extras["project"])
	allowed, _ := values.ScalarText(extras["clusterResources"])
	p.clusterResources = allowed == "true"
	listed, isList := extras["namespaces"].([]any)
	if !isList && extras["namespaces"] != nil {
		listed = []any{extras["namespaces"]}
	}
	for _, namespace := range listed {
		p.namespaces = append(p.namespaces, values.Text(namespace))
	}
	return p
}

// covers reports whether the cluster lets an app have a destination namespace.
func (p *place) covers(namespace string) bool {
	return len(p.namespaces) == 0 || namespace == "" || slices.Contains(p.namespaces, namespace)
}

// destinations finds the clusters of the map by the names and servers that Argo CD knows them by.
type destinations struct {
	byName, byServer map[string][]string
	byCluster        map[string]*place
	// projects are those that some cluster belongs to.
	projects map[string]bool
	// hash is equal for maps that give the same answers.
	hash values.Hash
}

func newDestinations(clusters map[string]*generator.Cluster) *destinations {
	d := &destinations{byName: map[string][]string{}, byServer: map[string][]string{}, byCluster: map[string]*place{}, projects: map[string]bool{}}
	for _, name := range slices.Sorted(maps.Keys(clusters)) {
		c := clusterOf(name, clusters[name].Keys)
		p := placeOf(c, clusters[name].Keys)
		server := p.servers[0]
		d.byName[c.name], d.byServer[server] = append(d.byName[c.name], name), append(d.byServer[server], name)
		d.byCluster[name], d.projects[p.project] = p, true
		d.hash = d.hash.And(values.HashOf([]any{name, c.name, server, p.project, strings.Join(p.namespaces, " "), p.clusterResources}))
	}
	if d.byName[localName] == nil {
		d.byName[localName] = d.byServer[LocalServer]
		for _, name := range d.byName[localName] {
			d.byCluster[name].names = append(d.byCluster[name].names, localName)
		}
	} else if d.byServer[LocalServer] == nil {
		d.byServer[LocalServer] = d.byName[localName]
		for _, name := range d.byName[localName] {
			d.byCluster[name].servers = append(d.byCluster[name].servers, LocalServer)
		}
	}
	return d
}

// find returns a name for the cluster map, which may yet be missing from it.
func (d *destinations) find(written destination) (string, error) {
	const field = "spec.destination"
	named, served := d.byName[written.Name], d.byServer[strings.TrimRight(written.Server, "/")]
	switch {
	case written.Name == "" && written.Server == "":
		return "", document.FieldErrorf(field, "a name or a server is required")
	case written.Server == LocalServer && served == nil, written.Name == localName && named == nil:
		return "", document.FieldErrorf(field, "the cluster map has no cluster named %s, and none with the server %s; add the one that Argo CD runs on", localName, LocalServer)
	case written.Server != "" && served == nil:
		return "", document.FieldErrorf(field+".server", "no cluster in the cluster map has the server %q; give its entry that server key", written.Server)
	case written.Server == "" && named == nil:
		return written.Name, nil
	case written.Server == "":
		return only(named, "name", written.Name)
	case written.Name == "":
		return only(served, "server", written.Server)
	case len(named) != 1 || !slices.Contains(served, named[0]):
		return "", document.FieldErrorf(field, "the name %q and the server %q are not of one cluster; give only one of them", written.Name, written.Server)
	}
	return named[0], nil
}

func only(clusters []string, field, written string) (string, error) {
	if len(clusters) > 1 {
		return "", document.FieldErrorf("spec.destination."+field, "clusters %s and %s both have the %s %q", clusters[0], clusters[1], field, written)
	}
	return clusters[0], nil
}
