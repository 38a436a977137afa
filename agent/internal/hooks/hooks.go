// Package hooks runs the hooks of one phase: in order, each once, and through any number of restarts. It
// never blocks on a hook. The caller comes back when a watched object changes.
package hooks

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/hubward/hubward/agent/internal/kinds"
	"github.com/hubward/hubward/agent/internal/live"
	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/apply"
	"github.com/hubward/hubward/internal/digest"
	"github.com/hubward/hubward/internal/render"
)

// Journal is where a run's progress is kept. What Note and Intend are told is durable by the time they return.
type Journal interface {
	// Open reserves the names of a phase's hooks until Close, or else says which app has one of them. All are taken
	// at once, so that two apps cannot each wait for the other.
	Open(phase Phase) (waiting string)
	Close(phase Phase)
	Step(id string) state.Step
	Note(ctx context.Context, id string, step state.Step) error
	// Intend enters a hook's object in the inventory, before it is created.
	Intend(ctx context.Context, hook *state.Hook) error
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
}

// Phase is the hooks that one run has at one moment.
type Phase struct {
	Name    render.Phase
	RunID   string
	Hooks   []state.Hook
	Journal Journal
}

// FailedError says that a hook ran and did not succeed. The same run does not try it again.
type FailedError struct{ Message string }

// Error implements error.
func (e *FailedError) Error() string { return e.Message }

// NewRun returns a run in which no hook has started.
func NewRun() *state.Run { return &state.Run{ID: strings.ToLower(rand.Text()[:10])} }

// Retry returns a run that repeats each phase in which a hook failed, and no other.
func Retry(run *state.Run) *state.Run {
	failed := map[string]bool{}
	for id, step := range run.Steps {
		if phase, _, _ := strings.Cut(id, " "); step.Failure != "" {
			failed[phase] = true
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
	var ran []*execution
	var failure error
	for _, hook := range In(phase.Name, phase.Hooks) {
		e := r.execution(phase, hook, len(ran))
		if !e.step.Done {
			if waiting = phase.Journal.Open(phase); waiting != "" {
				return waiting, nil
			}
			if waiting, err = e.advanceInTime(ctx); err != nil {
				return "", fmt.Errorf("%s hook %s: %w", phase.Name, e.Ref, err)
			} else if waiting != "" {
				return fmt.Sprintf("waiting for %s hook %s: %s (started %s)", phase.Name, e.Ref, waiting, e.step.Since.Format(time.RFC3339)), nil
			}
		}
		if ran = append(ran, e); e.step.Failure != "" {
			failure = &FailedError{fmt.Sprintf("%s hook %s failed: %s", phase.Name, e.Ref, e.step.Failure)}
			break
		}
	}
	// As in Helm, delete policies wait for the end of the phase: a Job may need the hooks before it.
	for _, e := range slices.Backward(ran) {
		if err := e.clean(ctx); err != nil {
			return "", fmt.Errorf("deleting %s hook %s: %w", phase.Name, e.Ref, err)
		}
	}
	phase.Journal.Close(phase)
	return "", failure
}

func (r *Runner) execution(phase Phase, hook state.Hook, position int) *execution {
	e := &execution{Runner: r, Hook: hook, journal: phase.Journal, mark: phase.RunID + "/" + string(phase.Name)}
	e.id = string(phase.Name) + " " + hook.Key().String()
	if hook.Generated {
		// The name is known beforehand, so that the inventory can have it before the object exists.
		e.id += fmt.Sprint(position)
		e.Name = hook.Name[:min(len(hook.Name), longestPrefix)] + digest.Of([]byte(e.mark + e.id)).Short()[:suffixLength]
	}
	e.step = phase.Journal.Step(e.id)
	return e
}
