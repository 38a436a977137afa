package hooks

import (
	"crypto/rand"
	"strings"

	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/render"
)

// NewRun returns a run in which no hook has started.
func NewRun() *state.Run { return &state.Run{ID: strings.ToLower(rand.Text()[:10])} }

// Retry returns a run that repeats each phase in which a hook failed or is failing, and no other. While any other install or
// upgrade hook is under way it returns the same run, since a new one would take that hook's object for an earlier run's and replace it.
func Retry(run *state.Run) *state.Run {
	failed := map[string]bool{}
	for id, step := range run.Steps {
		if phase, _, _ := strings.Cut(id, " "); step.Failure != "" || step.Failing {
			failed[phase] = true
		} else if step.UnderWay() && phase != string(render.SyncFail) {
			return run
		}
	}
	if len(failed) == 0 {
		return run
	}
	next := NewRun()
	next.Steps = map[string]state.Step{}
	for id, step := range run.Steps {
		if phase, _, _ := strings.Cut(id, " "); !failed[phase] {
			next.Steps[id] = step
		}
	}
	return next
}

// Resync is Retry, but has all of Argo CD's hooks run again, from PreSync on, as its own next sync would. The failure
// may have deleted those that the failed one needs.
func Resync(run *state.Run, all []state.Hook) *state.Run {
	next := Retry(run)
	if next == run {
		return run
	}
	for _, phase := range Phases(run, all) {
		for _, e := range phase.asStored() {
			if e.IsArgos() {
				delete(next.Steps, e.ID)
			}
		}
	}
	return next
}
