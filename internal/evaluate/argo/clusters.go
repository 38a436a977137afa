package argo

import (
	"cmp"
	"maps"

	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/evaluate/generator"
)

// SecretTypeLabel says what one of Argo CD's Secrets is for.
const SecretTypeLabel = "argocd.argoproj.io/secret-type"

// The keys of a cluster's entry that are not labels.
const (
	serverKey      = "server"
	annotationsKey = "annotations"
	// extrasKey holds what has no other place in an entry: a name that is not valid in the cluster map,
	// the project, the namespaces that Argo CD is limited to, labels that have the name of one of these keys,
	// and that the cluster has no Secret.
	extrasKey = "argocd"
)

// The cluster that Argo CD itself runs on.
const (
	localName = "in-cluster"
	// LocalServer is how Argo CD's documents name that cluster's server.
	LocalServer = "https://kubernetes.default.svc"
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
		c.server = LocalServer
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

// ServerOf returns the server by which Argo CD's documents know a cluster of the map.
func ServerOf(name string, keys values.Map) string { return clusterOf(name, keys).server }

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
	labels[SecretTypeLabel], labels[generator.ClusterKey] = "cluster", cmp.Or(c.labels[generator.ClusterKey], name)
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
