package generator

import (
	"errors"
	"fmt"
	"slices"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/source"
)

var (
	errTooManyRows  = fmt.Errorf("the rows are over the limit of %d for an AppSet", limit.RowsPerAppSet)
	errTooManySteps = fmt.Errorf("the generators are over the limit of %d steps for an AppSet", limit.GeneratorSteps)
)

// failedRow stands for rows that are unknown, but for the keys that they would certainly have.
func failedRow(label string, certain values.Map, err error) *Row {
	return &Row{Hash: values.HashOf([]any{certain, err.Error()}), own: &content{keys: certain, label: label, err: err}}
}

func failure(err error) []*Row { return []*Row{failedRow("", nil, err)} }

func overLimit(g *Generator, err error) []*Row { return failure(g.node.Errorf("%s: %v", g.kind, err)) }

// blame places an error at a node, and lets it still be known for pending or for a broken cluster.
func blame(node *document.Node, err error) error {
	if errors.Is(err, source.ErrPending) || errors.Is(err, ErrBrokenCluster) {
		return err
	}
	return node.Blame(err)
}

// allOrNothing materializes the rows. If any has failed it gives that failure alone; but broken clusters leave the other
// rows standing, with one failed row for them all at the end. A row from a forge fails alone, since anyone may have caused that.
func allOrNothing(g *Generator, rows []*Row) []*Row {
	kept := make([]*Row, 0, len(rows))
	var failed, broken []*Row
	for _, row := range rows {
		switch row = row.materialize(); {
		case row.own.err == nil, row.isForeign() && !errors.Is(row.own.err, ErrBrokenCluster):
			kept = append(kept, row)
		case errors.Is(row.own.err, ErrBrokenCluster):
			broken = failure(row.own.err)
		case errors.Is(row.own.err, source.ErrPending):
			failed = failure(row.own.err)
		default:
			return []*Row{failedRow(row.Label(), nil, g.node.Blame(row.own.err))}
		}
	}
	if failed != nil {
		return failed
	}
	return append(kept, broken...)
}

// worstFailure returns the first materialized row that has failed, or nil. It prefers an error to a wait, which says less.
func worstFailure(lists ...[]*Row) (worst *Row) {
	for _, row := range slices.Concat(lists...) {
		if row.form != materialized || row.own.err == nil {
			continue
		}
		if worst = row; !errors.Is(row.own.err, source.ErrPending) {
			break
		}
	}
	return worst
}
