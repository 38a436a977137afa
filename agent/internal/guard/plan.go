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
	objects map[manifest.Key]v1alpha1.ObjectRef
	apps    map[string]bool
	reasons []string
	terms   []string
}

func newDraft() *draft {
	return &draft{objects: map[manifest.Key]v1alpha1.ObjectRef{}, apps: map[string]bool{}}
}

func (d *draft) add(app string, object Object, reasons []string) {
	d.objects[object.Key()] = object.Of(app)
	d.apps[app] = true
	d.terms = append(d.terms, fmt.Sprintf("%s %s %d %t", object.Key(), object.UID, object.Since, object.Data != ""))
	for _, reason := range reasons {
		if len(d.reasons) < limit.PlanReasons && !slices.Contains(d.reasons, reason) {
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
		ObjectCount: len(d.objects),
	}
	for _, key := range slices.SortedFunc(maps.Keys(d.objects), manifest.Key.Compare) {
		plan.Objects = append(plan.Objects, d.objects[key])
	}
	return plan
}
