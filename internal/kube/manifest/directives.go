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
	// Keep forbids pruning, as does a failed attempt to say so, and Prune allows it for a kind that is otherwise retained.
	Keep, Prune bool
	Recreate    bool
	// Hooks and HookDeletePolicies are lists with commas, in Helm's words. Hooks is empty for an ordinary object.
	Hooks, HookWeight, HookDeletePolicies string
	// HookAfterHealthy has a hook that follows the app's objects wait for their health.
	HookAfterHealthy bool
	// ArgoHook says that the hook runs as under Argo CD.
	ArgoHook bool
	// Skip says that the object, unless it is also a hook that runs, is neither applied nor pruned.
	Skip bool
	// Ignored has what is wrong with each value that has no effect. Only ArgoDirectivesOf fills it.
	Ignored []string
	// Mistake names an annotation or a label that makes no sense. An object that has one must not be applied.
	// It is a *KeyError.
	Mistake error
}

// DirectivesOf reads an object's annotations.
func DirectivesOf(object *unstructured.Unstructured) Directives {
	metadata, _ := object.Object["metadata"].(map[string]any)
	annotations, _ := metadata["annotations"].(map[string]any)
	get := func(name string) string {
		value, _ := annotations[name].(string)
		return value
	}
	translated := readArgo(get)
	directives := Directives{
		// Helm reads its policy without regard to case or spaces.
		Keep:     get(v1alpha1.AnnotationPrune) == "false" || strings.EqualFold(strings.TrimSpace(get(helmPolicy)), "keep") || translated.Keep,
		Prune:    get(v1alpha1.AnnotationPrune) == "true",
		Recreate: get(v1alpha1.AnnotationRecreate) == "true" || translated.Recreate,

		Hooks:              cmp.Or(translated.Hooks, get(helmHook)),
		HookWeight:         cmp.Or(translated.Order, get(helmWeight)),
		HookDeletePolicies: get(helmDeletePolicy) + "," + translated.HookDeletePolicies,
		HookAfterHealthy:   translated.HookAfterHealthy,
		ArgoHook:           translated.Hooks != "",
		Skip:               translated.Skip,
	}
	if _, given := annotations[v1alpha1.AnnotationOrder]; given {
		directives.Order, directives.Mistake = parseOrder(v1alpha1.AnnotationOrder, get(v1alpha1.AnnotationOrder))
	} else if translated.Order != "" {
		directives.Order, directives.Mistake = parseOrder(ArgoWave, translated.Order)
	}
	if found := findSlip(object); found.err != nil {
		directives.Mistake, directives.Keep = found.err, directives.Keep || found.guards
	}
	// Helm takes a policy that it does not know for one that never deletes. A Job or a Pod has to go for the next to run.
	if kind := object.GetKind(); directives.Hooks != "" && kind != "Job" && kind != "Pod" && asksToKeep(get(helmDeletePolicy)) {
		directives.Keep = true
	}
	return directives
}

func parseOrder(annotation, text string) (*int, error) {
	order, err := strconv.ParseInt(strings.TrimSpace(text), 10, 32)
	if err != nil {
		return nil, &KeyError{Key: annotation, Message: fmt.Sprintf("annotation %s must be an integer, not %q", annotation, text)}
	}
	return new(int(order)), nil
}
