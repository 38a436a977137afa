package plan

import (
	"slices"
	"time"

	"github.com/hubward/hubward/agent/internal/state"
)

// writeAhead does what comes before the pending release's first write. Retiring Helm's records also keeps Helm from
// beginning anything meanwhile.
func (in input) writeAhead() []Step {
	return first(in.awaitSurvey, in.enterRelease, func() []Step { return in.retireRecords(&in.app.Pending.Helm) })
}

// enterRelease readies the pending release's objects. One that only changes objects needs no request here.
func (in input) enterRelease() []Step {
	a, release := in.app, in.app.Pending
	fresh := a.Applied == nil || a.Applied.Namespace != release.Namespace || a.Progress.Retry.Failures > 0 || len(release.Hooks) > 0
	var due []*state.Object
	for i := range release.Objects {
		if object := &release.Objects[i]; in.isDue(i) {
			due = append(due, object)
			fresh = fresh || a.NeedsIntent(object) || a.Inventory[object.Key()].UID == ""
		}
	}
	var namespaces []string
	if fresh || in.enteredNamespaces {
		namespaces = namespacesToMake(release)
	}
	if steps := in.ready(due, namespaces); steps != nil || !a.Progress.StoreFirst {
		return steps
	}
	return note(a, "a restarted agent could not make the same release again", func() { a.Intend(nil, nil) })
}

// ready stores every object and namespace that is about to be created, so that a kill loses track of none, and then
// creates the namespaces.
func (in input) ready(objects []*state.Object, namespaces []string) []Step {
	a := in.app
	var reads, creations []Step
	var absent []string
	for _, name := range namespaces {
		namespace := &state.Object{Ref: state.NamespaceRef(name)}
		if reading, known := in.readings[namespace.Key()]; !known {
			reads = append(reads, in.try(Step{Action: ReadNamespace, App: a, Object: namespace, Reason: "it is created if it is absent"})...)
		} else if !reading.Exists {
			absent = append(absent, name)
			creations = append(creations, in.once(Step{
				Action: CreateNamespace, App: a, Object: namespace, Reason: "the app targets it",
				succeeded: func(result Result, _ time.Time) { in.noteNamespace(namespace.Ref, result.Object) },
			})...)
		}
	}
	if reads != nil {
		return actionsFirst(reads)
	}
	due := objects
	objects = slices.DeleteFunc(slices.Clone(objects), func(object *state.Object) bool { return !a.NeedsIntent(object) })
	if in.enteredNamespaces {
		absent = nil
	}
	if len(objects)+len(absent) > 0 {
		return note(a, "what is about to be created is entered first", func() {
			a.Intend(objects, absent)
			in.enteredNamespaces = in.enteredNamespaces || len(absent) > 0
		})
	}
	if steps := in.recorded(due, len(creations) > 0); steps != nil {
		return steps
	}
	return actionsFirst(creations)
}

// noteNamespace records whether it was the agent that made a namespace.
func (in input) noteNamespace(namespace state.Ref, made Reading) {
	if entry := in.app.Inventory[namespace.Key()]; entry != nil {
		if entry.Made, in.app.Unsaved = made.Written, true; entry.Made {
			entry.UID = made.UID
		}
	}
}

// namespacesToMake returns the namespaces that are created rather than applied, so that it is known who made them.
func namespacesToMake(release *state.Release) []string {
	var names []string
	destination := release.CreateNamespace
	for i := range release.Objects {
		if object := &release.Objects[i]; !object.Is(state.NamespaceKind) {
			continue
		} else if release.Ephemeral {
			names = append(names, object.Name)
		} else if object.Name == release.Namespace && object.Order == state.Foundation {
			destination = false
		}
	}
	if destination && !slices.Contains(names, release.Namespace) {
		names = append(names, release.Namespace)
	}
	return names
}
