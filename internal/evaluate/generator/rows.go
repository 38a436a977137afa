package generator

import (
	"context"

	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/evaluate/template"
	"github.com/hubward/hubward/internal/limit"
)

// rows returns a generator's own rows, given the row so far, which is materialized or nil. The list may be shared.
func (r *run) rows(ctx context.Context, g *Generator, outer *Row) (rows []*Row) {
	if !r.spend(1) {
		return overLimit(g, errTooManySteps)
	}
	defer func(g *Generator) {
		if cause := recover(); cause != nil {
			rows = failure(g.node.Errorf("%s: internal error: %v", g.kind, cause))
		}
	}(g)
	outerKeys, _ := outer.Keys()
	g, err := g.interpolated(outer)
	if err != nil {
		return failure(err)
	}
	spec, err := g.spec.Render(outerKeys)
	if err != nil {
		return failure(err)
	}
	if rows = r.unfiltered(ctx, g, spec, outer); len(rows) > limit.RowsPerAppSet {
		return overLimit(g, errTooManyRows)
	}
	rows = r.filter(rows, g.inner, inside, outer)
	rows = r.withValues(rows, g.values, outer)
	if r.dialect.AllOrNothing {
		rows = allOrNothing(g, rows)
	}
	if g.kind == kindClusters {
		rows = flatList(g, spec, rows)
	}
	return r.filter(rows, g.beside, beside, outer)
}

func (r *run) unfiltered(ctx context.Context, g *Generator, spec any, outer *Row) []*Row {
	var rows []*Row
	var err error
	switch g.kind {
	case kindMatrix:
		return r.matrix(ctx, g, outer)
	case kindMerge:
		return r.merge(ctx, g, spec, outer)
	case kindClusters:
		rows, err = r.clusters()
	case kindExec, kindScript:
		rows, err = r.leaf(ctx, g, spec, outer) // It is told the row so far, so no two questions are alike.
	default:
		key := leafKey{g.place, values.HashOf(spec)}
		if r.Note != nil && outer != nil {
			key.spec = key.spec.And(outer.Hash) // Each row so far gets notes of its own.
		}
		rows, err = r.leaves.Get(key, func() ([]*Row, error) { return r.leaf(ctx, g, spec, outer) })
	}
	if err != nil {
		return failure(blame(g.node, err))
	}
	return rows
}

// leaf runs a generator that reads its rows from somewhere.
func (r *run) leaf(ctx context.Context, g *Generator, spec any, outer *Row) (rows []*Row, err error) {
	switch g.kind {
	case kindList:
		rows, err = r.list(g.node, spec)
	case kindGit:
		rows, err = r.git(ctx, g.node, spec, outer)
	case kindPullRequest:
		rows, err = r.pullRequests(ctx, g.node, spec, outer)
	case kindSCMProvider:
		rows, err = r.repositories(ctx, g.node, spec, outer)
	case kindPlugin:
		rows, err = r.plugin(ctx, g.node, spec)
	case kindScript:
		rows, err = r.script(ctx, g.node, spec, outer)
	default:
		rows, err = r.exec(ctx, g.node, spec, outer)
	}
	r.spend(len(rows))
	return rows, err
}

func (r *run) withValues(rows []*Row, tree *template.Tree, outer *Row) []*Row {
	if tree == nil {
		return rows
	}
	r.spend(len(rows))
	own, hash := &content{dialect: r.dialect, values: tree}, values.HashOf(tree.Node.Value)
	if outer != nil {
		hash = hash.And(outer.Hash)
	}
	added := make([]*Row, len(rows))
	for i, row := range rows {
		added[i] = &Row{Hash: hash.And(row.Hash), form: valued, upper: row, lower: outer, own: own}
	}
	return added
}
