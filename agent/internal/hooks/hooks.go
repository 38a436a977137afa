// Package hooks runs the hooks of one phase: in order, each once, and through any number of restarts. It
// never blocks on a hook. The caller comes back when a watched object changes.
package hooks

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/hubward/hubward/agent/internal/kinds"
	"github.com/hubward/hubward/agent/internal/live"
	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/kube/apply"
	"github.com/hubward/hubward/internal/render"
)

// Journal is where a run's progress is kept. What Note and Intend are told is durable by the time they return.
type Journal interface {
	Step(id string) state.Step
	Note(ctx context.Context, id string, step state.Step) error
	// Intend enters a hook's object in the inventory and notes its step, before it is created.
	Intend(ctx context.Context, hook *state.Hook, id string, step state.Step) error
	// Created gives that entry its UID.
	Created(hook *state.Object, uid types.UID)
	// Wanted reports whether some app wants an ordinary object of the hook's name.
	Wanted(hook *state.Object) bool
	// Conceal masks the app's Secrets in the API server's refusal of a hook.
	Conceal(hook *state.Object, err error) error
}

// Runner runs hooks on one cluster.
type Runner struct {
	Client *apply.Client
	Kinds  *kinds.Catalog
	Live   *live.Cache
	// Agent is the agent's namespace.
	Agent string
	// Phases returns the phases of every app's runs.
	Phases func() []Phase
	// OnTurnEnd is called when the phases that wait for their turn should be advanced again.
	OnTurnEnd func()

	turns turns
}

// Phase is the hooks that one run has at one moment.
type Phase struct {
	App     string
	Name    render.Phase
	RunID   string
	Hooks   []state.Hook
	Journal Journal
}

// mark tells the objects of this phase from those of any other.
func (p Phase) mark() string { return p.RunID + "/" + string(p.Name) }

// FailedError says that a hook ran and did not succeed. The same run does not try it again.
type FailedError struct{ Message string }

// Error implements error.
func (e *FailedError) Error() string { return e.Message }

// NewRun returns a run in which no hook has started.
func NewRun() *state.Run { return &state.Run{ID: strings.ToLower(rand.Text()[:10])} }

// Retry returns a run that repeats each phase in which a hook failed, and no other. While an install or upgrade hook is
// under way it returns the same run, since a new one would take that hook's object for an earlier run's and replace it.
func Retry(run *state.Run) *state.Run {
	failed := map[string]bool{}
	for id, step := range run.Steps {
		if phase, _, _ := strings.Cut(id, " "); step.Failure != "" {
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

// In returns the hooks that run in a phase.
func In(phase render.Phase, all []state.Hook) []state.Hook {
	var hooks []state.Hook
	for _, hook := range all {
		if slices.Contains(hook.Phases, phase) {
			hooks = append(hooks, hook)
		}
	}
	return hooks
}

// Advance does what can be done now. It returns what the phase is waiting for, or "" once it has succeeded.
func (r *Runner) Advance(ctx context.Context, phase Phase) (waiting string, err error) {
	if ran, ended := outcomeOf(r.executions(phase)); ended {
		return "", conclude(ctx, phase, ran)
	}
	defer r.turns.lock(phase)()
	hadTurn := r.underWay(phase) != nil
	if !hadTurn {
		if waiting = r.awaitTurn(phase); waiting != "" {
			return waiting, nil
		}
		if err := r.resume(ctx, phase); err != nil {
			return "", err
		}
	}
	if waiting, err = r.run(ctx, phase); waiting != "" {
		r.turns.noteAdvanced(phase)
		return waiting, nil
	}
	if unsettled := r.settle(ctx, phase); unsettled != nil {
		err = errors.Join(err, unsettled)
	}
	if hadTurn && r.underWay(phase) == nil {
		r.OnTurnEnd()
	}
	return "", err
}

// resume readies a phase that stopped halfway. Another app may have had a turn since, and the hooks still to run need
// their own ConfigMaps and the like, so those that were replaced are made again.
func (r *Runner) resume(ctx context.Context, phase Phase) error {
	all := r.executions(phase)
	if _, ended := outcomeOf(all); ended {
		return nil
	}
	for _, e := range all {
		if !e.step.Done || e.runs() || e.journal.Wanted(&e.Object) {
			continue
		}
		_, object, err := e.read(ctx)
		if err == nil && (object == nil || !e.isOurs(object)) {
			err = e.note(ctx, state.Step{})
		}
		if err != nil {
			return fmt.Errorf("%s hook %s: %w", phase.Name, e.Ref, err)
		}
	}
	return nil
}

func (r *Runner) run(ctx context.Context, phase Phase) (waiting string, err error) {
	all := r.executions(phase)
	for {
		ran, ended := outcomeOf(all)
		if ended {
			return "", conclude(ctx, phase, ran)
		}
		e := all[len(ran)]
		if waiting, err = e.advance(ctx); waiting != "" && err == nil {
			err = e.checkTime(ctx, waiting)
		}
		if err != nil {
			return "", fmt.Errorf("%s hook %s: %w", phase.Name, e.Ref, err)
		} else if !e.step.Done {
			return fmt.Sprintf("waiting for %s hook %s: %s (started %s)", phase.Name, e.Ref, waiting, e.step.Since.Format(time.RFC3339)), nil
		}
	}
}

// outcomeOf returns the leading hooks that are done, and whether the phase ends with them.
func outcomeOf(all []*execution) (ran []*execution, ended bool) {
	for i, e := range all {
		if !e.step.Done {
			return all[:i], false
		} else if e.step.Failure != "" {
			return all[:i+1], true
		}
	}
	return all, true
}

// conclude carries out the delete policies of a phase that has ended, and returns its failure. As in Helm they wait
// until then, since a Job may need the hooks before it. One that has timed out may need them still.
func conclude(ctx context.Context, phase Phase, ran []*execution) (failure error) {
	for _, e := range slices.Backward(ran) {
		if e.step.Failure != "" {
			failure = &FailedError{fmt.Sprintf("%s hook %s failed: %s", phase.Name, e.Ref, e.step.Failure)}
		}
		if e.step.TimedOut {
			break
		}
		if err := e.clean(ctx); err != nil {
			return fmt.Errorf("deleting %s hook %s: %w", phase.Name, e.Ref, err)
		}
	}
	return failure
}

// executions returns a phase's hooks, as far as they have got.
func (r *Runner) executions(phase Phase) []*execution {
	var all []*execution
	for position, hook := range In(phase.Name, phase.Hooks) {
		e := &execution{Runner: r, Hook: hook, journal: phase.Journal, mark: phase.mark()}
		e.id = string(phase.Name) + " " + hook.Key().String()
		if hook.Generated {
			// The name is known beforehand, so that the inventory can have it before the object exists.
			e.id += fmt.Sprint(position)
			e.Name = hook.Name[:min(len(hook.Name), longestPrefix)] + digest.Of([]byte(e.mark + e.id)).Short()[:suffixLength]
		}
		e.step = phase.Journal.Step(e.id)
		all = append(all, e)
	}
	return all
}
