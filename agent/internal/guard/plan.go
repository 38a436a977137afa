package guard

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// PlanID names a plan after all that it would do, given in any order.
func PlanID(action v1alpha1.PlanAction, terms []string) string {
	return digest.Of([]byte(string(action) + "\n" + strings.Join(slices.Sorted(slices.Values(terms)), "\n"))).Short()
}

// draft gathers a plan to delete.
type draft struct {
	// objects are all that the plan lists, and deleted those of them that it deletes.
	objects map[manifest.Key]v1alpha1.ObjectRef
	deleted map[manifest.Key]bool
	apps    map[string]bool
	manual  []string
	reasons []string
	terms   []string
}

func newDraft() *draft {
	return &draft{objects: map[manifest.Key]v1alpha1.ObjectRef{}, deleted: map[manifest.Key]bool{}, apps: map[string]bool{}}
}

// drafts has a draft for each group of objects.
type drafts map[string]*draft

func (d drafts) of(group string) *draft {
	if d[group] == nil {
		d[group] = newDraft()
	}
	return d[group]
}

func (d *draft) add(app App, object Object, reasons []string) {
	d.objects[object.Key()], d.deleted[object.Key()], d.apps[app.Name] = object.Of(app.Name), true, true
	d.terms = append(d.terms, fmt.Sprintf("%s %s %d %t", object.Key(), object.UID, object.Since, object.Data != ""))
	if app.SkipsHooks {
		d.terms = append(d.terms, object.Key().String()+" without hooks")
	}
	d.give(reasons...)
}

// addManual adds the removal of a manual app, which waits even if it deletes nothing.
func (d *draft) addManual(app App, removal string) {
	d.manual, d.apps[app.Name] = append(d.manual, app.Name), true
	d.terms = append(d.terms, fmt.Sprintf("manual %s %d", app.Name, app.Departure.Since))
	for _, object := range app.Moving {
		moving := object.Of(app.Name)
		moving.Action = v1alpha1.PlanMove
		d.objects[object.Key()] = moving
		d.terms = append(d.terms, fmt.Sprintf("%s %s moves", object.Key(), object.UID))
	}
	d.give(removal, fmt.Sprintf("app %s is manual: its removal deletes %d of its objects and leaves %d to other apps", app.Name, len(app.Objects), len(app.Moving)))
}

func (d *draft) give(reasons ...string) {
	for _, reason := range reasons {
		if reason != "" && len(d.reasons) < limit.PlanReasons && !slices.Contains(d.reasons, reason) {
			d.reasons = append(d.reasons, reason)
		}
	}
}

func (d *draft) plan() v1alpha1.Plan {
	plan := v1alpha1.Plan{
		ID:          PlanID(v1alpha1.PlanDelete, d.terms),
		Action:      v1alpha1.PlanDelete,
		Reasons:     d.reasons,
		Apps:        slices.Sorted(maps.Keys(d.apps)),
		Objects:     make([]v1alpha1.ObjectRef, 0, len(d.objects)),
		ObjectCount: len(d.objects),
	}
	for _, key := range slices.SortedFunc(maps.Keys(d.objects), manifest.Key.Compare) {
		plan.Objects = append(plan.Objects, d.objects[key])
	}
	return plan
}
