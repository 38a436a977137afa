package generator

import (
	"context"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/evaluate/template"
	"github.com/hubward/hubward/internal/limit"
)

// rows returns a generator's own rows, given the row so far, which is settled or nil. The list may be shared.
func (r *run) rows(ctx context.Context, g *Generator, outer *Row) []*Row {
	if g.foreign != nil {
		return r.foreignRows(ctx, g)
	}
	outerKeys, _ := outer.Keys()
	spec, err := g.spec.Render(outerKeys)
	if err != nil {
		return failure(err)
	}
	var rows []*Row
	switch g.kind {
	case kindMatrix:
		rows = r.matrix(ctx, g, outer)
	case kindMerge:
		rows = r.merge(ctx, g, spec, outer)
	case kindExec:
		rows = r.leaf(ctx, g, spec, outer)
	default:
		key := leafKey{g, values.HashOf(spec)}
		if r.Note != nil && outer != nil {
			key.spec = key.spec.And(outer.Hash) // Each row so far gets notes of its own.
		}
		rows, _ = r.leaves.Get(key, func() ([]*Row, error) { return r.leaf(ctx, g, spec, outer), nil })
	}
	if len(rows) > limit.RowsPerAppSet {
		return tooManyRows(g)
	}
	rows = r.filter(rows, g.inner, outer)
	rows = withValues(rows, g.values, outer)
	return r.filter(rows, g.beside, outer)
}

func (r *run) leaf(ctx context.Context, g *Generator, spec any, outer *Row) []*Row {
	var rows []*Row
	var err error
	switch g.kind {
	case kindClusters:
		rows = r.clusters()
	case kindList:
		rows, err = r.list(g.node, spec)
	case kindGit:
		rows, err = r.git(ctx, g.node, spec, outer)
	case kindPlugin:
		rows, err = r.plugin(ctx, g.node, spec)
	default:
		rows, err = r.exec(ctx, g.node, spec, outer)
	}
	if err != nil {
		return failure(blame(g.node, err))
	}
	return rows
}

func withValues(rows []*Row, tree *template.Tree, outer *Row) []*Row {
	if tree == nil {
		return rows
	}
	own, hash := &content{values: tree}, values.HashOf(tree.Node.Value)
	if outer != nil {
		hash = hash.And(outer.Hash)
	}
	added := make([]*Row, len(rows))
	for i, row := range rows {
		added[i] = &Row{Hash: hash.And(row.Hash), form: valued, upper: row, lower: outer, own: own}
	}
	return added
}

func (r *run) filter(rows []*Row, tree *template.Tree, outer *Row) []*Row {
	if tree == nil {
		return rows
	}
	selector, err := renderSelector(tree, outer)
	if err != nil {
		return failure(tree.Node.Blame(err))
	}
	var kept []*Row
	for _, row := range rows {
		keys, err := row.Keys()
		unmet := slices.IndexFunc(selector, func(requirement values.Requirement) bool {
			if err != nil {
				// A failed row goes only if a key that it certainly has rules it out.
				if _, certain := values.Lookup(keys, requirement.Key); !certain {
					return false
				}
			}
			return !requirement.Matches(keys)
		})
		if unmet < 0 {
			kept = append(kept, row)
		} else if r.Note != nil {
			found := "is not set"
			if value, exists := values.Lookup(keys, selector[unmet].Key); exists {
				found = "is " + values.JSON(value)
			}
			r.notef(tree.Node, join(crossed, outer, row), "the selector %s drops the row: %s %s", selector[unmet], selector[unmet].Key, found)
		}
	}
	return kept
}

func renderSelector(tree *template.Tree, outer *Row) (values.Selector, error) {
	keys, _ := outer.Keys()
	rendered, err := tree.Render(keys)
	if err != nil {
		return nil, err
	}
	// Decoding would drop such a label, and the selector would match more than was meant.
	selector, _ := rendered.(values.Map)
	labels, _ := selector["matchLabels"].(values.Map)
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		if labels[key] == nil {
			return nil, &document.FieldError{Path: []string{"matchLabels", key}, Message: "has no value; for rows that lack the key, use the operator DoesNotExist"}
		}
	}
	var written metav1.LabelSelector
	if err := document.Decode(rendered, &written); err != nil {
		return nil, err
	}
	return values.NewSelector(&written)
}
