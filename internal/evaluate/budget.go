package evaluate

import (
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// budget bounds an AppSet as a whole, since a row that takes all that it may can come a million times. Whether it
// is overspent does not depend on the order of the rows, so every replica finds the same.
type budget struct {
	bytes, overruns atomic.Int64
	// overrun is the problem of one of the rows that went over a limit.
	overrun atomic.Pointer[v1alpha1.Problem]
}

func (b *budget) spend(j *job) {
	if j.resolved != nil {
		b.bytes.Add(int64(len(j.resolved.app.Spec)))
	} else if problem, isProblem := errors.AsType[v1alpha1.Problem](j.err); isProblem && problem.OverLimit {
		b.overrun.Store(&problem)
		b.overruns.Add(1)
	}
}

// err says why the set's further rows are not to be tried, if they are not.
func (b *budget) err() error {
	switch {
	case b.overruns.Load() > limit.RowsOverLimit:
		problem := *b.overrun.Load()
		problem.Message += fmt.Sprintf("; with more than %d such rows the whole AppSet is held", limit.RowsOverLimit)
		return problem
	case b.bytes.Load() > limit.AppSetBytes:
		return fmt.Errorf("the AppSet's apps, with their values, are over the limit of %d GiB", limit.AppSetBytes>>30)
	}
	return nil
}
