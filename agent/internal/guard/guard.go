// Package guard decides which objects may be deleted, and which wait for a person's approval. Nothing is deleted
// without its Clearance. It is a pure function of its input.
package guard

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

const (
	// unknownGroup starts the name of a group of objects that wait only for something to become known.
	unknownGroup = "unknown/"
	uncounted    = "the hub has lost its count of the fleet's apps, and some clusters have yet to report theirs"
)

// Input is all that a decision depends on.
type Input struct {
	Snapshot *event.Snapshot
	// Holds are all the reasons why it is not known what some app wants.
	Holds []Hold
	// Apps are those that are removed or have objects to delete, sorted by name.
	Apps []App
	// Deserted says that every app the agent knows is removed.
	Deserted bool
}

// App is an app with something to lose.
type App struct {
	Name, AppSet, Project string
	Ephemeral             bool
	// Doubts are what still looks like a slip in its inputs.
	Doubts []string
	// Uncounted says that the hub cannot tell yet whether the app's AppSet loses too many across the fleet.
	Uncounted bool
	// SkipsHooks says that objects of the app would go without its pre-delete hooks, since another app has the rest.
	SkipsHooks bool
	// Departure is nil for an app that stays.
	Departure *state.Departure
	// Lost says that the cluster loses an app that it had, even if nothing of it is to be deleted: it had
	// applied something, and no other app takes its objects over.
	Lost bool
	// Objects are those to delete: no app wants them, and nothing retains them.
	Objects []Object
	// Moving are the objects of a removed manual app that other apps would take over.
	Moving []Object
}

func (a App) isManual() bool { return a.Departure != nil && a.Departure.Manual }

// Object is an object to delete.
type Object struct {
	state.Ref
	UID types.UID
	state.Leaving
	// Data says which PersistentVolumeClaim would go with it, if any.
	Data string
	// Adopted says that Hubward did not make it.
	Adopted bool
}

func adopted(object state.Ref) string {
	return fmt.Sprintf(`%s was not made by Hubward, and may hold what git never had; to keep it, annotate it %s: "false"`, object, v1alpha1.AnnotationPrune)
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
	// Manual has the manual apps whose removal waits, with the ID of their plan, and Released those just approved.
	Manual   map[string]string
	Released []string

	cleared map[types.UID]Clearance
}

// Decide applies the rules.
func Decide(input Input) Decision {
	tooMany := count(input)
	decision := Decision{
		Tripped: map[string]string{}, Approved: map[manifest.Key]bool{}, Waiting: map[manifest.Key]string{}, Passing: map[string]bool{},
		Manual: map[string]string{}, cleared: map[types.UID]Clearance{},
	}
	drafts, holds := drafts{}, newOverlaps(input.Holds)
	for _, app := range input.Apps {
		removal := tooMany[app.Name]
		if app.Departure != nil && app.Departure.Guard != "" {
			removal = removalReason(input.Snapshot, app, removal)
		} else if removal != "" {
			decision.Tripped[app.Name] = removal
		}
		if app.isManual() {
			drafts.of(groupOf(app, Object{}, removal)).addManual(app, removal)
		}
		for _, object := range app.Objects {
			if reasons := objections(app, object, removal, holds); len(reasons) > 0 || app.isManual() {
				drafts.of(groupOf(app, object, removal)).add(app, object, reasons)
			} else {
				decision.cleared[object.UID] = Clearance{object.Ref, object.UID}
			}
		}
	}
	for _, group := range slices.Sorted(maps.Keys(drafts)) {
		decision.settle(drafts[group], strings.HasPrefix(group, unknownGroup), input.Snapshot.Approvals)
	}
	return decision
}

func (d *Decision) settle(draft *draft, passing bool, approvals []string) {
	plan := draft.plan()
	if slices.Contains(approvals, plan.ID) {
		for key := range draft.deleted {
			d.Approved[key] = true
		}
		d.Released = append(d.Released, draft.manual...)
		return
	}
	for key := range draft.deleted {
		d.Waiting[key] = plan.ID
	}
	for _, app := range draft.manual {
		d.Manual[app] = plan.ID
	}
	d.Plans, d.Passing[plan.ID] = append(d.Plans, plan), passing
}

// objections returns every reason of an object's own to wait.
func objections(app App, object Object, removal string, holds *overlaps) (reasons []string) {
	if object.Approved {
		return nil
	}
	if app.Ephemeral {
		object.Data = ""
	}
	for _, reason := range []string{removal, guardReason(app, object.Guard), doubtReason(app, object.Doubt), object.Data} {
		if reason != "" {
			reasons = append(reasons, reason)
		}
	}
	if object.Adopted {
		reasons = append(reasons, adopted(object.Ref))
	}
	if app.SkipsHooks {
		reasons = append(reasons, fmt.Sprintf("app %s would go without its pre-delete hooks, which could harm the objects that it leaves to another app", app.Name))
	}
	if app.Uncounted && app.Departure != nil && !app.Ephemeral {
		reasons = append(reasons, uncounted)
	}
	if object.Ordered {
		return reasons
	}
	return append(reasons, holds.reasons(object.Ref, app.Project, app.Ephemeral)...)
}

// groupOf names the objects that share a plan. Projects share none, so that a team can approve its own.
func groupOf(app App, object Object, removal string) string {
	switch {
	case removal != "":
		return "removal/" + app.Project
	case app.isManual():
		return "manual/" + app.Name
	case object.Guard != "", object.Doubt != "", app.SkipsHooks:
		return "guard/" + app.Name
	case object.Data != "" && !app.Ephemeral, object.Adopted:
		return "data/" + app.Name
	}
	return unknownGroup + app.Project
}

// count returns the removed apps that are too many, with the reason. It counts those that wait for any other reason too.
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
		case input.Deserted:
			tripped[app.Name] = "the cluster would lose every app"
		case lost >= among:
			tripped[app.Name] = "the cluster would lose every app that it had when this removal began"
		case input.Snapshot.Guard.Trips(len(going), among):
			tripped[app.Name] = fmt.Sprintf("%d of the cluster's %d apps would be removed", len(going), among)
		}
	}
	return tripped
}
