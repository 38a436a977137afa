// Package argo reads Argo CD's ApplicationSets and Applications, with Argo CD's meaning, as AppSets and Apps.
// Where the two tools cannot agree, a document deletes less here, and says so in a warning or is refused.
package argo

import (
	"slices"
	"strings"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/data/memo"
	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/evaluate/controlrepo"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

const (
	group      = "argoproj.io"
	apiVersion = group + "/v1alpha1"

	kindApplicationSet = "ApplicationSet"
	kindApplication    = "Application"
	kindAppProject     = "AppProject"
)

// Converter converts the documents of one evaluation after another. The zero value is ready.
type Converter struct {
	compiled memo.Cache[*document.Node, *compiled]
	// destinations are those of clusters, the map of the current evaluation.
	clusters     *controlrepo.ClusterMap
	destinations *destinations
}

// Convert is a controlrepo.Converter.
func (c *Converter) Convert(node *document.Node, clusters *controlrepo.ClusterMap) (*controlrepo.AppSet, []v1alpha1.Problem) {
	version, kind := node.Get("apiVersion").Text(), node.Get("kind").Text()
	if version == apiVersion && kind == kindAppProject {
		return nil, []v1alpha1.Problem{node.Warningf(
			"AppProject %s is skipped, and its restrictions, roles and sync windows are not enforced; an AppSet's permit bounds what its apps may apply",
			node.Get("metadata", "name").Text())}
	}
	if version != apiVersion || kind != kindApplicationSet && kind != kindApplication {
		if err := misspelt(node, version, kind); err != nil {
			// Skipping it would remove its apps.
			return &controlrepo.AppSet{Node: node, Err: node.Blame(err)}, nil
		}
		return nil, nil
	}
	if clusters != c.clusters {
		c.compiled.Sweep()
		c.clusters, c.destinations = clusters, newDestinations(clusters.Clusters)
	}
	done, _ := c.compiled.Get(node, func() (*compiled, error) { return compile(node), nil })
	done.expressions.Sweep()
	set, places := done.set, c.destinations
	set.Hash = set.Hash.And(places.hash)
	set.Finish = func(rendered, row values.Map) (controlrepo.Finished, error) {
		return done.finish(rendered, row, places)
	}
	return &set, done.warnings
}

// misspelt tells a slip in the type of one of Argo CD's documents from a document of another kind.
func misspelt(node *document.Node, version, kind string) error {
	written, _, _ := strings.Cut(version, "/")
	_, nearGroup := values.Nearest(written, slices.Values([]string{group}))
	meant, nearKind := values.Nearest(kind, slices.Values([]string{kindApplicationSet, kindApplication}))
	switch {
	case !nearKind || !nearGroup && !controlrepo.DescribesApps(node):
		return nil
	case kind != meant:
		return document.FieldErrorf("kind", "unknown kind %q; did you mean %q?", kind, meant)
	}
	return document.FieldErrorf("apiVersion", "must be %s, not %q", apiVersion, version)
}
