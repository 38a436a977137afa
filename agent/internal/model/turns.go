package model

import (
	"fmt"

	"github.com/hubward/hubward/agent/internal/hooks"
	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/kube/manifest"
)

// Turns keeps apps with a hook of one name from replacing each other's objects. Nothing is reserved: a phase has the
// turn while a pass works on it, and between passes only while one of its hooks is under way.
type Turns struct {
	cluster *Cluster
	// taken has the marks of the phases that passes are working on, and waiting the keys to wake when a turn ends.
	taken, waiting map[string]bool
	// noted is the latest write of any hook's progress.
	noted state.Ticket
}

// ReleasePhases returns the phases of the pending release's run, whether or not the app is going on with it.
func (a *App) ReleasePhases() []hooks.Phase {
	if a.Pending == nil {
		return nil
	}
	return hooks.Phases(a.Pending.Run, a.Pending.Hooks)
}

// RemovalPhases is ReleasePhases for the app's removal.
func (a *App) RemovalPhases() []hooks.Phase {
	if a.Departure == nil || a.Applied == nil {
		return nil
	}
	return hooks.Phases(a.Departure.Run, a.Applied.Hooks)
}

// holders yields the phases that have a turn.
func (t *Turns) holders(yield func(*App, hooks.Phase) bool) {
	for _, a := range t.cluster.Apps {
		for _, phase := range append(a.ReleasePhases(), a.RemovalPhases()...) {
			if (t.taken[phase.Mark()] || phase.UnderWay() != nil) && !yield(a, phase) {
				return
			}
		}
	}
}

// Awaited says which other app has the turn in a phase that shares a name with this one, or returns "".
func (t *Turns) Awaited(a *App, phase hooks.Phase) string {
	for other, theirs := range t.holders {
		shared, shares := phase.SharedName(theirs)
		if other == a || !shares {
			continue
		}
		what := string(theirs.Name) + " hooks"
		if e := theirs.UnderWay(); e != nil {
			what = e.String()
		}
		return fmt.Sprintf("waiting for app %s, which also has a hook named %s, to end its %s", other.Name, shared, what)
	}
	return ""
}

// InUse returns the names of the hooks of every phase that has a turn, each with its app.
func (t *Turns) InUse() map[manifest.Key]*App {
	users := map[manifest.Key]*App{}
	for a, phase := range t.holders {
		for _, e := range phase.Executions() {
			users[e.Key()] = a
		}
	}
	return users
}

// Take gives a phase the turn. What the hooks before it came to must be stored before their objects are replaced.
func (t *Turns) Take(a *App, phase hooks.Phase) {
	t.taken[phase.Mark()] = true
	if phase.UnderWay() == nil {
		a.Barrier = max(a.Barrier, t.noted)
	}
}

// Leave ends a pass's work on a phase, and its turn unless a hook is under way.
func (t *Turns) Leave(phase hooks.Phase) {
	if delete(t.taken, phase.Mark()); phase.UnderWay() == nil {
		t.wake()
	}
}

// Queue has a key woken when a turn ends.
func (t *Turns) Queue(key string) { t.waiting[key] = true }

// Note records how far a hook has got.
func (t *Turns) Note(a *App, e *hooks.Execution, step state.Step) {
	run := e.Phase.Run
	if run.Steps == nil {
		run.Steps = map[string]state.Step{}
	}
	run.Steps[e.ID] = step
	a.Barrier = a.Save()
	t.noted = max(t.noted, a.Barrier)
	if !t.taken[e.Phase.Mark()] && !step.UnderWay() {
		t.wake()
	}
}

func (t *Turns) wake() {
	for key := range t.waiting {
		t.cluster.Wake(key)
	}
	clear(t.waiting)
}
