package manifest

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// Directives are what an object's annotations ask of whoever applies it, whichever tool they were written for.
type Directives struct {
	// Order is nil if none is given.
	Order *int
	// Keep forbids pruning, and Prune allows it for a kind that is otherwise retained.
	Keep, Prune bool
	Recreate    bool
	// Hooks and HookDeletePolicies are lists with commas, in Helm's words. Hooks is empty for an ordinary object.
	Hooks, HookWeight, HookDeletePolicies string
	// HookAfterHealthy has a hook that follows the app's objects wait for their health.
	HookAfterHealthy bool
	// Mistake names an annotation that makes no sense. An object that has one must not be applied.
	Mistake error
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
	translated := readArgo(get)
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
		directives.Order, directives.Mistake = parseOrder(v1alpha1.AnnotationOrder, get(v1alpha1.AnnotationOrder))
	} else if translated.Order != "" {
		directives.Order, directives.Mistake = parseOrder(ArgoWave, translated.Order)
	}
	for _, name := range []string{v1alpha1.AnnotationPrune, v1alpha1.AnnotationRecreate} {
		if _, given := annotations[name]; given && get(name) != "true" && get(name) != "false" {
			directives.Mistake = fmt.Errorf(`annotation %s must be "true" or "false", not %q`, name, get(name))
		}
	}
	return directives
}

func parseOrder(annotation, text string) (*int, error) {
	order, err := strconv.ParseInt(strings.TrimSpace(text), 10, 32)
	if err != nil {
		return nil, fmt.Errorf("annotation %s must be an integer, not %q", annotation, text)
	}
	return new(int(order)), nil
}
