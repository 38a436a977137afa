package manifest

import (
	"cmp"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hubward/hubward/internal/argo/marks"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// Directives are what an object's annotations ask of whoever applies it, whichever tool they were written for.
type Directives struct {
	// Order is as written, in the annotation that OrderFrom names. Both are empty if there is none.
	Order, OrderFrom string
	// Keep forbids pruning, and Prune allows it for a kind that is otherwise retained.
	Keep, Prune bool
	Recreate    bool
	// Hooks and HookDeletePolicies are lists with commas, in Helm's words. Hooks is empty for an ordinary object.
	Hooks, HookWeight, HookDeletePolicies string
	// HookAfterHealthy has a hook that follows the app's objects wait for their health.
	HookAfterHealthy bool
}

// DirectivesOf reads an object's annotations.
func DirectivesOf(object *unstructured.Unstructured) Directives {
	metadata, _ := object.Object["metadata"].(map[string]any)
	annotations, _ := metadata["annotations"].(map[string]any)
	if len(annotations) == 0 {
		return Directives{}
	}
	get := func(name string) string {
		value, _ := annotations[name].(string)
		return value
	}
	translated := marks.Read(get)
	directives := Directives{
		// Helm reads its policy without regard to case or spaces.
		Keep:     get(v1alpha1.AnnotationPrune) == "false" || strings.EqualFold(strings.TrimSpace(get("helm.sh/resource-policy")), "keep") || translated.Keep,
		Prune:    get(v1alpha1.AnnotationPrune) == "true",
		Recreate: get(v1alpha1.AnnotationRecreate) == "true" || translated.Recreate,

		Hooks:              cmp.Or(translated.Hooks, get("helm.sh/hook")),
		HookWeight:         cmp.Or(translated.Order, get("helm.sh/hook-weight")),
		HookDeletePolicies: get("helm.sh/hook-delete-policy") + "," + translated.HookDeletePolicies,
		HookAfterHealthy:   translated.HookAfterHealthy,
	}
	if _, given := annotations[v1alpha1.AnnotationOrder]; given {
		directives.Order, directives.OrderFrom = get(v1alpha1.AnnotationOrder), v1alpha1.AnnotationOrder
	} else if translated.Order != "" {
		directives.Order, directives.OrderFrom = translated.Order, marks.Wave
	}
	return directives
}
