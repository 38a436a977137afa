package generator

import (
	"context"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/hubward/hubward/internal/limit"
)

func (r *run) matrix(ctx context.Context, g *Generator, outer *Row) []*Row {
	// The children that do not depend on the row so far are asked once. When they are all there is,
	// the size of the product is known before any of it is built.
	fixed := make([][]*Row, len(g.children))
	size, allFixed := 1, true
	for i, child := range g.children {
		if i > 0 && child.dependent {
			allFixed = false
			continue
		}
		if fixed[i] = r.rows(ctx, child, outer); i == 0 && len(fixed[i]) == 0 {
			return nil
		}
		size = min(size*len(fixed[i]), limit.RowsPerAppSet+1)
	}
	if allFixed && size > limit.RowsPerAppSet {
		return overLimit(g, errTooManyRows)
	}

	rows := fixed[0]
	for i := 1; i < len(g.children); i++ {
		var fits bool
		if rows, fits = r.cross(ctx, rows, g.children[i], fixed[i], outer); !fits {
			return overLimit(g, errTooManyRows)
		}
	}
	return rows
}

// cross joins each row so far with the child's rows for it, unless that would be too many.
func (r *run) cross(ctx context.Context, soFar []*Row, child *Generator, fixed []*Row, outer *Row) (rows []*Row, fits bool) {
	earlier, later := make([]*Row, len(soFar)), make([][]*Row, len(soFar))
	var total atomic.Int64
	ask := func(i int) {
		earlier[i], later[i] = soFar[i], fixed
		if child.dependent {
			earlier[i] = soFar[i].materialize()
		}
		if earlier[i].failed() {
			later[i] = []*Row{nil}
		} else if child.dependent {
			later[i] = r.rows(ctx, child, r.within(outer, earlier[i]).materialize())
		}
		if len(later[i]) == 0 && r.Note != nil {
			r.notef(child.node, r.within(outer, earlier[i]), "the %s generator gives no rows, so the matrix gives none", child.kind)
		}
		total.Add(int64(len(later[i])))
	}

	concurrent := child.dependent && child.remote && !child.runsScript()
	var waiting errgroup.Group
	waiting.SetLimit(limit.PluginCallsPerAppSet)
	for i := 0; i < len(soFar) && total.Load() <= limit.RowsPerAppSet && r.spend(0) && ctx.Err() == nil; i++ {
		if concurrent {
			waiting.Go(func() error { ask(i); return nil })
		} else {
			ask(i)
		}
	}
	if waiting.Wait() != nil || total.Load() > limit.RowsPerAppSet || !r.spend(int(total.Load())) || ctx.Err() != nil {
		return nil, false
	}

	rows = make([]*Row, 0, total.Load())
	for i, row := range earlier {
		for _, own := range later[i] {
			rows = append(rows, r.join(crossed, row, own))
		}
	}
	return rows, true
}
