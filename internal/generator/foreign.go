package generator

import (
	"context"

	"github.com/hubward/hubward/internal/document"
	"github.com/hubward/hubward/internal/values"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// Scope is what a foreign generator works with.
type Scope struct {
	*Env
	AppSet string
	// Warn is never nil, and is safe for concurrent use.
	Warn func(v1alpha1.Problem)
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
	scope := Scope{Env: r.Env, AppSet: r.appSet, Warn: r.Warn}
	if scope.Warn == nil {
		scope.Warn = func(v1alpha1.Problem) {}
	}
	given := g.foreign(ctx, scope)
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
