package generator

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/data/memo"
	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/source"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// Cluster is an entry of the cluster map.
type Cluster struct {
	// Keys has the cluster's name as "cluster".
	Keys values.Map
	// Written is the entry in each file that has it, in order.
	Written []*document.Node
	// Err says why the entry cannot be used. Keys then has the name alone.
	Err error
}

// Env is what the generators of one evaluation read. It is safe for concurrent use.
type Env struct {
	// Inputs gives the control tree for an empty URL and revision.
	Inputs    source.Inputs
	Documents *document.Cache
	Clusters  map[string]*Cluster

	clusterRowsOnce sync.Once
	clusterRows     []*Row
}

// Observer hears what is not an error and yet may surprise. Its functions are called concurrently.
type Observer struct {
	Warn func(v1alpha1.Problem)
	// Note hears why rows do not exist, and how many entries each pattern matched. It may be nil.
	Note func(Note)
}

// Note is one step of generation.
type Note struct {
	File    string
	Line    int
	Message string
	// Row is the row that was dropped, or the row so far; it may be nil.
	Row *Row
}

// run is the generation of one AppSet's rows.
type run struct {
	*Env
	Observer
	appSet string
	// calls is the set's own, so that a slow plugin delays no other set.
	calls *semaphore.Weighted
	// leaves lets the rows of a matrix share the answer to a question that they ask alike.
	leaves memo.Cache[leafKey, []*Row]
}

type leafKey struct {
	generator *Generator
	spec      values.Hash
}

// Rows returns the rows of each of an AppSet's generators.
func (e *Env) Rows(ctx context.Context, appSet string, generators []*Generator, observer Observer) [][]*Row {
	r := &run{Env: e, Observer: observer, appSet: appSet, calls: semaphore.NewWeighted(limit.PluginCallsPerAppSet)}
	rows := make([][]*Row, len(generators))
	total := 0
	for i, g := range generators {
		rows[i] = r.rows(ctx, g, nil)
		if total += len(rows[i]); total > limit.RowsPerAppSet {
			clear(rows)
			rows[i] = tooManyRows(g)
			break
		}
	}
	return rows
}

// ErrTooManyRows says that a generator is over the limit.
var ErrTooManyRows = fmt.Errorf("the rows are over the limit of %d for an AppSet", limit.RowsPerAppSet)

func tooManyRows(g *Generator) []*Row {
	return failure(g.node.Errorf("%s: %v", g.kind, ErrTooManyRows))
}

// blame places an error at a node, and lets it still be known for pending.
func blame(node *document.Node, err error) error {
	if errors.Is(err, source.ErrPending) {
		return err
	}
	return node.Blame(err)
}

func (r *run) warnf(node *document.Node, format string, args ...any) {
	r.Warn(node.Warningf(format, args...))
}

func (r *run) notef(node *document.Node, row *Row, format string, args ...any) {
	if r.Note != nil {
		placed := node.Errorf(format, args...)
		r.Note(Note{File: placed.File, Line: placed.Line, Message: placed.Message, Row: row})
	}
}

// call waits for a turn to ask something outside the process.
func call[T any](ctx context.Context, r *run, ask func() (T, error)) (answer T, err error) {
	if err := r.calls.Acquire(ctx, 1); err != nil {
		return answer, err
	}
	defer r.calls.Release(1)
	return ask()
}

func (e *Env) clusters() []*Row {
	e.clusterRowsOnce.Do(func() {
		for _, name := range slices.Sorted(maps.Keys(e.Clusters)) {
			cluster, label := e.Clusters[name], "cluster "+name
			if cluster.Err != nil {
				e.clusterRows = append(e.clusterRows, failedRow(label, cluster.Keys, cluster.Err))
				continue
			}
			origins := make([]Origin, len(cluster.Written))
			for i, node := range cluster.Written {
				origins[i].Node = node
			}
			e.clusterRows = append(e.clusterRows, newRow(label, cluster.Keys, origins...))
		}
	})
	return e.clusterRows
}
