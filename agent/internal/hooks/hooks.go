// Package hooks says how far the hooks of an install, an upgrade or a removal have got, and what their objects are
// called. Both are stored, so that a hook runs once through any number of restarts and upgrades. It also says in what order
// hooks are made, and when one has ended. It does no I/O.
package hooks

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/kube/health"
	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/internal/render"
)

// Annotation holds a phase's mark on a hook's object, which tells this run's object from an earlier run's.
const Annotation = "hubward.io/hook-run"

// A generated name is as long as the API server would make it.
const longestPrefix, suffixLength = 58, 5

// FailedError says that a hook ran and did not succeed. The same run does not try it again.
type FailedError struct{ Message string }

// Error implements error.
func (e *FailedError) Error() string { return e.Message }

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

// Phase is the hooks that one run has at one moment.
type Phase struct {
	Name render.Phase
	Run  *state.Run
	// Hooks are all of the release's, of any phase.
	Hooks []state.Hook
}

// Phases returns each phase of a run that has hooks. A nil run has none.
func Phases(run *state.Run, all []state.Hook) []Phase {
	if run == nil {
		return nil
	}
	var phases []Phase
	for _, hook := range all {
		for _, name := range hook.Phases {
			if !slices.ContainsFunc(phases, func(known Phase) bool { return known.Name == name }) {
				phases = append(phases, Phase{Name: name, Run: run, Hooks: all})
			}
		}
	}
	return phases
}

// Mark tells the objects of this phase from those of any other.
func (p Phase) Mark() string { return p.Run.ID + "/" + string(p.Name) }

// IsOfSync reports whether the phase belongs to the applying of a release, and not to a removal.
func (p Phase) IsOfSync() bool { return p.Name != render.PreDelete && p.Name != render.PostDelete }

// Execution is one hook in one phase of one run, with its final name.
type Execution struct {
	state.Hook
	Phase Phase
	// ID is the key of Step in the run.
	ID   string
	Step state.Step
}

// IsTask reports whether the hook's object does its work by running once, as a Job or a Workflow does.
func (e *Execution) IsTask() bool { return health.IsRun(e.Key().GroupKind()) }

// IsArgos reports whether the hook runs as under Argo CD, which starts a wave's hooks together and awaits the health
// of each. Helm makes them one by one, and awaits only Jobs and Pods. Of a hook that release 1 stored, only the manifest tells.
func (e *Execution) IsArgos() bool { return e.Argo || manifest.IsArgoHook(e.Manifest) }

// goesByName reports whether the hook follows the rest of its weight, which it may need, and keeps Helm's order among its
// like. A webhook may be for one Job to prepare and for the next to patch.
func (e *Execution) goesByName() bool { return e.IsTask() || e.IsInterceptor() }

// Queues reports whether the hook waits for the one before it in its weight to end, if that queues too.
func (e *Execution) Queues() bool { return e.goesByName() && !e.IsArgos() }

// runOrder keeps the stored order among hooks that do not go by name.
func runOrder(a, b *Execution) int {
	switch {
	case a.Weight != b.Weight:
		return cmp.Compare(a.Weight, b.Weight)
	case a.goesByName() && b.goesByName():
		return cmp.Compare(a.Name, b.Name)
	case a.goesByName():
		return 1
	case b.goesByName():
		return -1
	}
	return 0
}

// String names the hook for people.
func (e *Execution) String() string { return fmt.Sprintf("%s hook %s", e.Phase.Name, e.Ref) }

// Executions returns the phase's hooks in the order in which they are made, as far as they have got.
func (p Phase) Executions() []*Execution {
	all := p.asStored()
	slices.SortStableFunc(all, runOrder)
	return all
}

func (p Phase) asStored() []*Execution {
	var all []*Execution
	for position, hook := range In(p.Name, p.Hooks) {
		e := &Execution{Hook: hook, Phase: p, ID: string(p.Name) + " " + hook.Key().String()}
		if hook.Generated {
			// The name is known beforehand, so that the inventory can have it before the object exists.
			e.ID += fmt.Sprint(position)
			e.Name = hook.Name[:min(len(hook.Name), longestPrefix)] + digest.Of([]byte(p.Mark() + e.ID)).Short()[:suffixLength]
		}
		e.Step = p.Run.Steps[e.ID]
		all = append(all, e)
	}
	return all
}

// Progress is how far a phase has got.
type Progress struct {
	Done []*Execution
	// Failed is the first that has failed, if any.
	Failed *Execution
	// Open are the rest of the lowest weight that is not done; after a failure, only those under way. With none the phase has ended.
	Open []*Execution
}

// HasBegunAfter reports whether a hook of a higher weight has been started.
func (at Progress) HasBegunAfter(weight int) bool {
	return slices.ContainsFunc(slices.Concat(at.Done, at.Open), func(e *Execution) bool { return e.Weight > weight && e.Step != state.Step{} })
}

// Weight returns the weight at which the phase stands or has failed, and false if it has ended well.
func (at Progress) Weight() (int, bool) {
	switch {
	case at.Failed != nil:
		return at.Failed.Weight, true
	case at.Open != nil:
		return at.Open[0].Weight, true
	}
	return 0, false
}

// Progress sorts the phase's hooks by how far they have got.
func (p Phase) Progress() (at Progress) {
	all := p.Executions()
	if i := slices.IndexFunc(all, func(e *Execution) bool { return e.Step.Failure != "" }); i >= 0 {
		at.Failed = all[i]
	}
	for _, e := range all {
		switch {
		case e.Step.Done:
			at.Done = append(at.Done, e)
		case e.Step.UnderWay(), at.Failed == nil && (at.Open == nil || e.Weight == at.Open[0].Weight):
			at.Open = append(at.Open, e)
		}
	}
	return at
}

// UnderWay returns a hook that has begun and not ended, or nil.
func (p Phase) UnderWay() *Execution {
	for _, e := range p.asStored() {
		if e.Step.UnderWay() {
			return e
		}
	}
	return nil
}

// SharedName returns a hook of the phase whose name the other has too, so that one would replace the other's object.
func (p Phase) SharedName(other Phase) (state.Ref, bool) {
	theirs := In(other.Name, other.Hooks)
	for _, hook := range In(p.Name, p.Hooks) {
		if !hook.Generated && slices.ContainsFunc(theirs, func(their state.Hook) bool { return !their.Generated && their.Key() == hook.Key() }) {
			return hook.Ref, true
		}
	}
	return state.Ref{}, false
}
