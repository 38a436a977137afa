package argo

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/evaluate/generator"
)

// secretTypeLabel says what one of Argo CD's Secrets is for.
const secretTypeLabel = "argocd.argoproj.io/secret-type"

// The keys of a cluster's entry that are not labels.
const (
	serverKey      = "server"
	annotationsKey = "annotations"
	// extrasKey holds what has no other place in an entry: a name that is not valid in the cluster map,
	// the project, labels that have the name of one of these keys, and that the cluster has no Secret.
	extrasKey = "argocd"
)

// The cluster that Argo CD itself runs on.
const (
	localName   = "in-cluster"
	localServer = "https://kubernetes.default.svc"
)

// cluster is what Argo CD keeps in a cluster's Secret, less the credentials.
type cluster struct {
	name, server, project string
	labels, annotations   map[string]string
	// implicit is Argo CD's own cluster when it has no Secret. Any selector leaves it out.
	implicit bool
}

func clusterOf(name string, keys values.Map) cluster {
	text := func(path string) string {
		value, _ := values.Lookup(keys, path)
		scalar, _ := values.ScalarText(value)
		return scalar
	}
	c := cluster{name: cmp.Or(text(extrasKey+".name"), name), server: text(serverKey), labels: scalars(keys), annotations: scalars(keys[annotationsKey])}
	c.project, c.implicit = cmp.Or(text(extrasKey+".project"), text("project")), text(extrasKey+".implicit") == "true"
	if c.server == "" && name == localName {
		c.server = localServer
	} else if c.server == "" {
		// Nothing dials it. It lets templates that pass a server on work with any entry.
		c.server = "hubward://" + name
	}
	delete(c.labels, serverKey)
	delete(c.labels, generator.ClusterKey)
	further, _ := values.Lookup(keys, extrasKey+".labels")
	maps.Copy(c.labels, scalars(further))
	return c
}

func scalars(value any) map[string]string {
	members, _ := value.(values.Map)
	texts := make(map[string]string, len(members))
	for key, member := range members {
		if text, isScalar := values.ScalarText(member); isScalar {
			texts[key] = text
		}
	}
	return texts
}

func (l language) clusterRow(name string, entry *generator.Cluster) generator.ClusterRow {
	c := clusterOf(name, entry.Keys)
	labels, _ := asMap(c.labels)
	labels[secretTypeLabel], labels[generator.ClusterKey] = "cluster", cmp.Or(c.labels[generator.ClusterKey], name)
	keys := values.Map{"name": c.name, "nameNormalized": values.Normalize(c.name), "server": c.server, "project": c.project}
	about, prefix := keys, "metadata."
	if l.goTemplate {
		about, prefix = values.Map{}, ""
		keys["metadata"] = about
		about["labels"] = c.labels // Argo CD always has one, the Secret's type.
	}
	l.setStrings(about, c.labels, prefix+"labels")
	l.setStrings(about, c.annotations, prefix+"annotations")
	return generator.ClusterRow{Keys: keys, Labels: labels, Unselectable: c.implicit}
}

// destinations finds the clusters of the map by the names and servers that Argo CD knows them by.
type destinations struct {
	byName, byServer map[string][]string
	// hash is equal for maps that give the same answers.
	hash values.Hash
}

func newDestinations(clusters map[string]*generator.Cluster) *destinations {
	d := &destinations{byName: map[string][]string{}, byServer: map[string][]string{}}
	for _, name := range slices.Sorted(maps.Keys(clusters)) {
		c := clusterOf(name, clusters[name].Keys)
		server := strings.TrimRight(c.server, "/")
		d.byName[c.name], d.byServer[server] = append(d.byName[c.name], name), append(d.byServer[server], name)
		d.hash = d.hash.And(values.HashOf([]any{name, c.name, server}))
	}
	if d.byName[localName] == nil {
		d.byName[localName] = d.byServer[localServer]
	} else if d.byServer[localServer] == nil {
		d.byServer[localServer] = d.byName[localName]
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
	case written.Server == localServer && served == nil, written.Name == localName && named == nil:
		return "", document.FieldErrorf(field, "the cluster map has no cluster named %s, and none with the server %s; add the one that Argo CD runs on", localName, localServer)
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
