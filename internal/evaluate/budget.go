package evaluate

import (
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/hubward/hubward/internal/evaluate/layer"
	"github.com/hubward/hubward/internal/evaluate/script"
	"github.com/hubward/hubward/internal/limit"
)

// freeWork is what each row may cost without counting, so that a large fleet of ordinary rows meets no limit.
const freeWork = 1 << 20

// cost is the work of one row's templates, which is the same for as long as its layers are.
type cost struct {
	work   int
	layers []*layer.File
}

func (c cost) excess() int64 { return int64(max(c.work-freeWork, 0)) }

func (c cost) stands(reader *layer.Reader) bool {
	return !slices.ContainsFunc(c.layers, func(file *layer.File) bool { return !reader.Unchanged(file) })
}

// budget bounds an AppSet as a whole, since a row that takes all that it may can come a million times. Whether it
// is overspent depends neither on the order of the rows nor on which were remembered, so every replica finds the same.
type budget struct {
	work, bytes atomic.Int64
	// scriptSteps is counted only for a team.
	scriptSteps atomic.Int64
	// shared, if set, is that of the set's team, and is spent in place of this one.
	shared *budget
}

// err says why the set's further rows are not to be tried, if they are not.
func (b *budget) err() error {
	switch {
	case b.shared != nil:
		return b.shared.err()
	case b.work.Load() > limit.AppSetWorkBytes:
		return fmt.Errorf("the AppSet's templates are over the limit of %d GiB for all that they read and make: is there a long loop?", limit.AppSetWorkBytes>>30)
	case b.bytes.Load() > limit.AppSetBytes:
		return fmt.Errorf("the AppSet's apps, with their values, are over the limit of %d GiB", limit.AppSetBytes>>30)
	case b.scriptSteps.Load() > limit.ScriptStepsPerProject:
		return script.ErrProjectSteps
	}
	return nil
}

// projectSteps returns the team's count of its scripts' steps, or nil for the platform.
func (b *budget) projectSteps() *atomic.Int64 {
	if b.shared == nil {
		return nil
	}
	return &b.shared.scriptSteps
}

// spend counts a job's app, and its cost but for what has been counted already.
func (b *budget) spend(j *job, counted cost) {
	if b.shared != nil {
		b = b.shared
	}
	b.work.Add(j.cost.excess() - counted.excess())
	if j.resolved != nil {
		b.bytes.Add(int64(len(j.resolved.app.Spec)))
	}
}
