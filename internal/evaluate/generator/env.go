package generator

import (
	"context"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/data/memo"
	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/evaluate/script"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/source"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// Env is what the generators of one evaluation read. It is safe for concurrent use.
type Env struct {
	// Inputs gives the control tree for an empty URL and revision.
	Inputs    source.Inputs
	Documents *document.Cache
	Clusters  map[string]*Cluster
	Scripts   *script.Round
	// Name is the same in each evaluation, and tells apart those that read different things.
	Name string

	scriptView memo.Cache[struct{}, *script.View]
	// spellings are by repo and revision.
	spellings memo.Cache[[2]string, *document.Spellings]
	// clusterRows are by the name of the dialect.
	clusterRows  memo.Cache[string, []*Row]
	clusterNames memo.Cache[struct{}, values.Names]
}

// Observer hears what is not an error and yet may surprise. Its functions are called concurrently.
type Observer struct {
	Warn func(v1alpha1.Problem)
	// Blank hears of each blank or unended file that gives rows.
	Blank func(source.File)
	// NearMiss hears of each row that a selector, a merge or a pattern judges by what looks like a slip. The cluster is the row's, or empty.
	NearMiss func(cluster string, warning v1alpha1.Problem)
	// Note hears why rows do not exist, and how many entries each pattern matched. It may be nil.
	Note func(Note)
	// ProjectSteps, if set, counts the steps of the scripts of all a Project's sets.
	ProjectSteps *atomic.Int64
}

// Note is one step of generation.
type Note struct {
	File    string
	Line    int
	Message string
	// Row is the row that was dropped, or the row so far; it may be nil.
	Row *Row
}

// run is the generation of the rows of one of an AppSet's outermost generators.
type run struct {
	*Env
	Observer
	appSet  string
	dialect *Dialect
	// joined is the content of every row that is made of two.
	joined *content
	// calls is the set's own, so that a slow plugin delays no other set.
	calls *semaphore.Weighted
	// steps counts the work of the whole set.
	steps   *atomic.Int64
	scripts *setScripts
	// leaves lets the rows of a matrix share the answer to a question that they ask alike.
	leaves memo.Cache[leafKey, []*Row]
}

type leafKey struct {
	place string
	spec  values.Hash
}

// Rows returns the rows of each of an AppSet's generators.
func (e *Env) Rows(ctx context.Context, appSet string, generators []*Generator, observer Observer) [][]*Row {
	calls, steps := semaphore.NewWeighted(limit.PluginCallsPerAppSet), new(atomic.Int64)
	rows := make([][]*Row, len(generators))
	total, scripts := 0, new(setScripts)
	for i, g := range generators {
		r := &run{Env: e, Observer: observer, appSet: appSet, dialect: g.dialect, joined: &content{dialect: g.dialect}, calls: calls, steps: steps, scripts: scripts}
		rows[i] = r.rows(ctx, g, nil)
		// Which rows were made before a limit was reached depends on timing, so none is kept.
		if total += len(rows[i]); scripts.failure != nil {
			clear(rows)
			rows[i] = scripts.failure
			break
		} else if !r.spend(0) {
			clear(rows)
			rows[i] = overLimit(g, errTooManySteps)
			break
		} else if total > limit.RowsPerAppSet {
			clear(rows)
			rows[i] = overLimit(g, errTooManyRows)
			break
		}
	}
	return rows
}

// spend counts rows that were made, or generators that were run, and reports whether the set is still within its limit.
// The limit on rows alone would let a matrix do any amount of work for rows that are then dropped.
func (r *run) spend(count int) bool {
	const stepsEach = 10
	return r.steps.Add(stepsEach*int64(count)) <= limit.GeneratorSteps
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
