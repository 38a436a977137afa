package plan

import (
	"fmt"
	"slices"
	"time"

	"github.com/hubward/hubward/agent/internal/argocd"
	"github.com/hubward/hubward/agent/internal/guard"
	"github.com/hubward/hubward/agent/internal/hooks"
	"github.com/hubward/hubward/agent/internal/model"
	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// input is all that a plan depends on.
type input struct {
	// Cluster has what is wanted, stored and live.
	*model.Cluster
	// app is nil for a plan to prune.
	app *model.App
	now time.Time
	*facts
}

// facts are what the steps of one stage have found out. They are too fresh to keep, and no step is planned twice in a stage.
type facts struct {
	// results has the error, or nil, of each step that has been carried out.
	results  map[stepID]error
	readings map[manifest.Key]Reading
	// volumes are by namespace, and claims by PersistentVolume.
	volumes map[string]Volumes
	claims  map[string][]state.Ref
	// argo has the cluster's Applications.
	argo *argocd.Applications
	// turns has the phases whose turn the stage has taken, and concluded how those ended that it has left, both by mark.
	turns     map[string]turn
	concluded map[string][]Step
	// intended has the hooks that the stage has entered in the inventory, and madeRoom those whose old object it has deleted.
	intended, madeRoom map[string]bool
	// enteredNamespaces says that the absent namespaces are in the inventory.
	enteredNamespaces bool
}

type turn struct {
	app   *model.App
	phase hooks.Phase
	// resumes says that no hook was under way, so that another app may have had a turn since the last one ended.
	resumes bool
}

func newFacts(concluded map[string][]Step) *facts {
	return &facts{
		results: map[stepID]error{}, readings: map[manifest.Key]Reading{}, volumes: map[string]Volumes{}, claims: map[string][]state.Ref{},
		turns: map[string]turn{}, concluded: concluded, intended: map[string]bool{}, madeRoom: map[string]bool{},
	}
}

// The methods below, like most in this package, return nil once their part is done. Until then they return the steps
// to take, or why they cannot go on.

// try returns a step unless it has failed, or must wait for a suspension to end.
func (in input) try(step Step) []Step {
	if why := in.forbidden(step); why != "" {
		return suspended(step.App, step.Object.String()+" waits: "+why)
	}
	if err := in.results[step.id()]; err != nil {
		return fail(step.App, err)
	}
	return []Step{step}
}

// once returns a step unless it has been carried out.
func (in input) once(step Step) []Step {
	if err, ran := in.results[step.id()]; ran && err == nil {
		return nil
	}
	return in.try(step)
}

// stored waits for a write of the state.
func (in input) stored(a *model.App, ticket state.Ticket, reason string) []Step {
	if in.Store.Durable(ticket) {
		return nil
	}
	return in.try(Step{Action: Store, App: a, Ticket: ticket, Reason: reason})
}

// read asks the API server about an object that the watches cannot vouch for.
func (in input) read(a *model.App, object *state.Object, mark string) (Reading, []Step) {
	if reading, known := in.readings[object.Key()]; known {
		return reading, nil
	}
	return Reading{}, in.try(Step{Action: Read, App: a, Object: object, Mark: mark, Reason: "what is there decides what comes next"})
}

// clear asks the guard about an object that its own app deletes. It returns the Delete, or what comes before that.
func (in input) clear(a *model.App, object *state.Object, reading Reading, why, doubt string) (deletion Step, before []Step) {
	replacement := guard.Replacement{App: a.Name, Ref: object.Ref, UID: reading.UID, Hash: object.Hash, Why: why, Doubt: doubt, Adopted: reading.Foreign}
	if entry := a.Inventory[object.Key()]; entry != nil && entry.UID == reading.UID {
		replacement.Adopted = entry.Adopted || reading.Adopted
	}
	if replacement.Data, before = in.dataAtStake(a, object, reading); before != nil {
		return Step{}, before
	}
	clearance, plan := guard.Replace(replacement, in.Approvals())
	if plan != nil {
		reason := fmt.Sprintf("deletion held: plan %s waits for hubward approve: %s", plan.ID, plan.Reasons[0])
		return Step{}, []Step{{Action: Ask, App: a, Object: object, Plan: plan, Reason: reason, Until: in.now.Add(6 * recheckAfter)}}
	}
	return Step{Action: Delete, App: a, Object: object, Clearance: clearance, Reason: why}, nil
}

// explain puts a failure among the steps into words of the caller's.
func explain(steps []Step, format string, args ...any) []Step {
	for i := range steps {
		if steps[i].Err != nil {
			steps[i].Err = fmt.Errorf("%s: %w", fmt.Sprintf(format, args...), steps[i].Err)
			steps[i].Reason = steps[i].Err.Error()
		}
	}
	return steps
}

// outcome sums up steps that all stop.
type outcome struct {
	// err is the first error, and failure the reason of the first failure that is none.
	err              error
	failure, waiting string
	plans            []v1alpha1.Plan
}

func outcomeOf(steps []Step) (o outcome) {
	errs := 0
	for _, step := range slices.Backward(steps) {
		switch {
		case step.Err != nil:
			o.err, errs = step.Err, errs+1
		case step.Action == Fail:
			o.failure = step.Reason
		case !step.quiet:
			o.waiting = step.Reason
		}
		if step.Plan != nil {
			o.plans = append(o.plans, *step.Plan)
		}
	}
	if errs > 1 {
		o.err = fmt.Errorf("%w (and %d more objects)", o.err, errs-1)
	}
	return o
}

// reported ends a stage's steps with a change to the model.
func reported(steps []Step, a *model.App, change func()) []Step {
	return append(slices.Clip(steps), Step{Action: Report, App: a, Reason: "nothing more can be done now", change: change})
}
