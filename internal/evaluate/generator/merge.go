package generator

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

func (r *run) merge(ctx context.Context, g *Generator, rendered any, outer *Row) []*Row {
	var spec v1alpha1.MergeGenerator
	if err := document.Decode(rendered, &spec); err != nil {
		return failure(g.node.Blame(err))
	}
	if len(spec.MergeKeys) == 0 {
		return failure(g.node.Errorf("merge needs mergeKeys"))
	}
	// Every child is asked before any failure counts, so that their answers are awaited together.
	children := make([][]*Row, len(g.children))
	for i, child := range g.children {
		children[i] = r.rows(ctx, child, outer)
	}
	var broken []*Row
	if r.dialect.AllOrNothing {
		// A row that is missing from the first child changes no other. One that is missing from a later child might.
		if last := len(children[0]) - 1; last >= 0 && errors.Is(children[0][last].own.err, ErrBrokenCluster) {
			children[0], broken = children[0][:last], children[0][last:]
		}
		// In the first child, a forge's row fails alone.
		base := slices.DeleteFunc(slices.Clone(children[0]), func(row *Row) bool { return row.failed() && row.isForeign() })
		if failed := worstFailure(append([][]*Row{base}, children[1:]...)...); failed != nil {
			return []*Row{failed}
		}
	}

	var merged []*Row
	var position map[string]int
	for i, child := range g.children {
		identities, failed := r.identify(child, children[i], spec.MergeKeys)
		if failed != nil {
			return []*Row{failed}
		}
		if i == 0 {
			merged, position = slices.Clone(children[0]), make(map[string]int, len(identities))
			for at, identity := range identities {
				position[identity] = at
			}
			continue
		}
		unmatched := unmatchedRows{run: r, child: child, mergeKeys: spec.MergeKeys, base: children[0], outer: outer}
		for j, row := range children[i] {
			if at, matched := position[identities[j]]; matched {
				merged[at] = r.join(overridden, row, merged[at])
			} else {
				unmatched.drop(row, identities[j])
			}
		}
	}
	return append(merged, broken...)
}

// identify returns each row's merge keys as text, or else a failed row to stand for the whole merge.
// A row that has failed takes part as long as its merge keys are certain.
func (r *run) identify(child *Generator, rows []*Row, mergeKeys []string) ([]string, *Row) {
	r.steps.Add(int64(len(rows)))
	identities := make([]string, len(rows))
	first := make(map[string]*Row, len(rows))
	for i, row := range rows {
		keys, err := row.Keys()
		pairs := make([]string, len(mergeKeys))
		for j, key := range mergeKeys {
			text, exists := r.dialect.MergeKey(keys, key)
			if !exists {
				if err == nil {
					err = child.node.Errorf("merge: missing merge key %q%s", key, values.Suggest(key, maps.Keys(keys)))
				}
				return nil, failedRow(row.Label(), nil, err)
			}
			pairs[j] = key + "=" + text
		}
		identities[i] = strings.Join(pairs, ", ")
		if other := first[identities[i]]; other != nil {
			err := child.node.Errorf("merge: duplicate merge key %s, in both %s and %s", identities[i], other.Label(), row.Label())
			return nil, failedRow("", nil, err)
		}
		first[identities[i]] = row
	}
	return identities, nil
}
