package script

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/hubward/hubward/internal/limit"
)

const (
	// freeSteps is what each run may cost without counting, so that a large fleet of ordinary rows meets no limit.
	freeSteps = 10_000
	// stepTime and runTime are several times what a step and a run take on a slow processor.
	stepTime = 40 * time.Nanosecond
	runTime  = 500 * time.Microsecond
)

// ErrProjectSteps says that the sets of a Project are over their limit together.
var ErrProjectSteps = fmt.Errorf("the Project's scripts are over the limit of %d steps for all their runs", limit.ScriptStepsPerProject)

var (
	errSetSteps   = fmt.Errorf("the AppSet's scripts are over the limit of %d steps for all their runs: is there a long loop in each?", limit.ScriptStepsPerAppSet)
	errSetRuns    = fmt.Errorf("the AppSet's scripts are over the limit of %d runs; have one run return many rows", limit.ScriptRuns)
	errSetTime    = fmt.Errorf("the AppSet's scripts are over the limit of %v of processor time for all their runs", limit.ScriptTime)
	errSetData    = fmt.Errorf("what the AppSet's scripts return is over the limit of %d MiB", limit.ScriptDataBytes>>20)
	errSetLookups = fmt.Errorf("the AppSet's scripts are over the limit of %d files and directories to look at", limit.ScriptLookups)
)

// Options are those of a Runner.
type Options struct {
	// Traced keeps the place of each value, and what was printed.
	Traced bool
	// Blank hears of each file that was read and is blank, or else unended.
	Blank func(path string, unended bool)
	// ProjectSteps, if set, is shared by the sets of a Project.
	ProjectSteps *atomic.Int64
}

// Runner runs the scripts of one AppSet, one at a time, and bounds them together. A remembered run counts as it did when it was made.
type Runner struct {
	Options
	view *View

	had     map[runKey]*memory
	asked   map[query]bool
	steps   int64
	data    int64
	lookups int
	// unexplained is the processor time beyond what the steps stand for.
	unexplained time.Duration
	err         error
}

// NewRunner returns a Runner that has spent nothing.
func (v *View) NewRunner(options Options) *Runner {
	return &Runner{Options: options, view: v, had: map[runKey]*memory{}, asked: map[query]bool{}}
}

// Err is set once a limit has been passed. No more is run then, and none of the set's rows may be used.
func (r *Runner) Err() error { return r.err }

// Run returns what a script's generate function does, and if it is traced what that printed. The items are shared.
func (r *Runner) Run(ctx context.Context, call Call) ([]Item, []Printed, error) {
	if r.err == nil && r.ProjectSteps != nil && r.ProjectSteps.Load() > limit.ScriptStepsPerProject {
		r.err = ErrProjectSteps
	}
	if r.err != nil {
		return nil, nil, r.err
	}
	made, err := r.recall(ctx, call)
	if err != nil {
		r.err = err
		return nil, nil, err
	}
	switch {
	case r.err != nil:
		return nil, made.Printed, r.err
	case made.Broken:
		return nil, made.Printed, ErrBrokenCluster
	case made.Problem != nil:
		return nil, made.Printed, *made.Problem
	}
	return made.items, made.Printed, nil
}

func (r *Runner) count(made *memory) {
	for i := 0; i < len(made.Queries) && !made.Died; i++ {
		asked := made.Queries[i]
		known := r.view.fact(asked)
		if r.lookUp(asked, known) != nil {
			return
		} else if (known.blank || known.unended) && r.Blank != nil {
			r.Blank(asked.Name, known.unended)
		}
	}
	steps := max(made.Steps-freeSteps, 0)
	if r.steps += steps; r.ProjectSteps != nil {
		r.ProjectSteps.Add(steps)
	}
	r.data += made.Data
	r.unexplained += made.Time - runTime - time.Duration(made.Steps)*stepTime
	switch {
	case made.OverLimit:
		r.err = *made.Problem
	case r.steps > limit.ScriptStepsPerAppSet:
		r.err = errSetSteps
	case r.data > limit.ScriptDataBytes:
		r.err = errSetData
	case len(r.had) > limit.ScriptRuns:
		r.err = errSetRuns
	case r.unexplained > limit.ScriptTime:
		r.err = errSetTime
	}
}

// lookUp counts the work that a query is for this process, once for the set.
func (r *Runner) lookUp(asked query, known fact) error {
	if r.asked[asked] {
		return r.err
	}
	r.asked[asked] = true
	if r.lookups += known.lookups; r.lookups > limit.ScriptLookups {
		r.err = errSetLookups
	}
	return r.err
}
