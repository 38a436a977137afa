package generator

import (
	"context"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/data/filetree"
	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// Scope is what a foreign generator works with. It is safe for concurrent use.
type Scope struct {
	Clusters  map[string]*Cluster
	Documents *document.Cache

	run *run
}

// Warnf reports what is not an error and yet may surprise.
func (s Scope) Warnf(node *document.Node, format string, args ...any) {
	s.run.warnf(node, format, args...)
}

// Repo returns the files that a git generator reads.
func (s Scope) Repo(ctx context.Context, url, revision string) (filetree.Tree, error) {
	return s.run.repo(ctx, url, revision)
}

// Plugin returns the items of a plugin's answer.
func (s Scope) Plugin(ctx context.Context, spec v1alpha1.PluginGenerator) ([]*document.Node, error) {
	return s.run.askPlugin(ctx, spec)
}

// Given is a row of a foreign generator or, with Err, the failure that stands for rows that are unknown.
type Given struct {
	// Label names the row for people.
	Label string
	Keys  values.Map
	Err   error
}

// Foreign returns a generator, written at node for another tool, whose rows follow that tool's rules.
func Foreign(node *document.Node, generate func(context.Context, Scope) []Given) *Generator {
	return &Generator{kind: "generators", node: node, foreign: generate}
}

func (r *run) foreignRows(ctx context.Context, g *Generator) []*Row {
	given := g.foreign(ctx, Scope{Clusters: r.Clusters, Documents: r.Documents, run: r})
	rows := make([]*Row, len(given))
	for i, one := range given {
		if one.Err != nil {
			rows[i] = failedRow(one.Label, nil, one.Err)
		} else {
			rows[i] = newRow(one.Label, one.Keys)
		}
	}
	return rows
}
