// Package guard decides which unwanted objects may be deleted, and which wait for a person's approval.
// It is a pure function of its input.
package guard

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// unknownGroup has the objects whose only objection is that some app might want them.
const unknownGroup = "unknown"

// Input is all that a decision depends on.
type Input struct {
	Snapshot *event.Snapshot
	// Unknown has a reason for each app that is held or does not render, and so might want any object.
	Unknown []string
	// Unread has the reasons why some app's very namespace is unknown, so that it might target any.
	Unread []string
	// Apps are those that are removed or have objects to delete, sorted by name.
	Apps []App
	// Deserted says that every app the agent knows is removed.
	Deserted bool
}

// App is an app with something to lose.
type App struct {
	Name      string
	Ephemeral bool
	// Departure is nil for an app that stays.
	Departure *state.Departure
	// Lost says that the cluster loses an app that it had, even if nothing of it is to be deleted: it had
	// applied something, and no other app takes its objects over.
	Lost bool
	// Objects are those to delete: no app wants them, and nothing retains them.
	Objects []Object
}

// Object is an object to delete.
type Object struct {
	state.Ref
	UID types.UID
	state.Leaving
	// Data says which PersistentVolumeClaim would go with it, if any.
	Data string
}

// Decision is what to do now.
type Decision struct {
	// Tripped has the removed apps that need approval from now on, with the reason. It must be stored.
	Tripped map[string]string
	// Approved has the objects whose plan has just been approved. It must be stored before any is deleted,
	// since the rest would make another plan.
	Approved map[manifest.Key]bool
	// Waiting has the objects that must not be deleted, with the ID of their plan.
	Waiting map[manifest.Key]string
	Plans   []v1alpha1.Plan
	// Passing has the IDs of the plans that only wait for what is unknown, and end by themselves once it is known.
	Passing map[string]bool
}

// OnRemoval returns why a snapshot makes the removal of an app need approval, whatever else is removed, or "".
func OnRemoval(snapshot *event.Snapshot, policy state.Policy) string {
	switch {
	case snapshot.Unlisted:
		return "the cluster is not in the cluster map"
	case !policy.Ephemeral && slices.Contains(snapshot.GuardedSets, policy.AppSet):
		return fmt.Sprintf("AppSet %s would lose too many of its apps across the fleet", policy.AppSet)
	}
	return ""
}

// Decide applies the rules.
func Decide(input Input) Decision {
	decision := Decision{Tripped: count(input), Approved: map[manifest.Key]bool{}, Waiting: map[manifest.Key]string{}, Passing: map[string]bool{}}
	drafts := map[string]*draft{}
	for _, app := range input.Apps {
		removal := decision.Tripped[app.Name]
		if app.Departure != nil {
			removal = cmp.Or(app.Departure.Guard, removal)
		}
		for _, object := range app.Objects {
			if group, reasons := objections(app, object, removal, input); len(reasons) > 0 {
				if drafts[group] == nil {
					drafts[group] = newDraft()
				}
				drafts[group].add(app.Name, object, reasons)
			}
		}
	}

	for _, group := range slices.Sorted(maps.Keys(drafts)) {
		plan := drafts[group].plan()
		approved := slices.Contains(input.Snapshot.Approvals, plan.ID)
		for key := range drafts[group].objects {
			if approved {
				decision.Approved[key] = true
			} else {
				decision.Waiting[key] = plan.ID
			}
		}
		if !approved {
			decision.Plans = append(decision.Plans, plan)
			decision.Passing[plan.ID] = group == unknownGroup
		}
	}
	return decision
}

// objections returns every reason for an object to wait, and the group of objects that share its plan.
func objections(app App, object Object, removal string, input Input) (group string, reasons []string) {
	if object.Approved {
		return "", nil
	}
	unknown := input.Unknown
	if app.Ephemeral {
		if object.Data, unknown = "", nil; object.Is(state.NamespaceKind) {
			unknown = input.Unread
		}
	}
	for _, reason := range []string{removal, object.Guard, object.Data} {
		if reason != "" {
			reasons = append(reasons, reason)
		}
	}
	switch {
	case removal != "":
		group = "removal"
	case object.Guard != "":
		group = "guard/" + app.Name
	case object.Data != "":
		group = "data/" + app.Name
	default:
		group = unknownGroup
	}
	return group, append(reasons, unknown...)
}

// count trips the guard on removed apps that are too many. It counts those that wait for any other reason too.
func count(input Input) map[string]string {
	var going []App
	lost := 0
	for _, app := range input.Apps {
		if app.Departure == nil {
			continue
		}
		deletes := slices.ContainsFunc(app.Objects, func(object Object) bool { return !object.Approved })
		if !deletes && (len(app.Objects) > 0 || !app.Lost) {
			continue
		}
		if lost++; !app.Ephemeral {
			going = append(going, app)
		}
	}

	tripped := map[string]string{}
	for _, app := range going {
		switch among := app.Departure.Among; {
		case app.Departure.Guard != "":
		case lost >= among, input.Deserted:
			tripped[app.Name] = "the cluster would lose every app"
		case input.Snapshot.Guard.Trips(len(going), among):
			tripped[app.Name] = fmt.Sprintf("%d of the cluster's %d apps would be removed", len(going), among)
		}
	}
	return tripped
}
