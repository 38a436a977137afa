package health

import (
	"fmt"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// A status is free-form, so each of these readers takes a field of another type for an absent one.

func mapAt(parent map[string]any, key string) map[string]any {
	value, _ := parent[key].(map[string]any)
	return value
}

func listAt(parent map[string]any, key string) []any {
	value, _ := parent[key].([]any)
	return value
}

func textAt(parent map[string]any, key string) string {
	value, _ := parent[key].(string)
	return value
}

func numberAt(parent map[string]any, key string) (int64, bool) {
	switch value := parent[key].(type) {
	case int64:
		return value, true
	case float64:
		return int64(value), true
	case string:
		number, err := strconv.ParseInt(value, 10, 64)
		return number, err == nil
	}
	return 0, false
}

// conditionIn returns the last condition of a type, since some controllers append to the list as to a log.
func conditionIn(holder map[string]any, conditionType string) map[string]any {
	for _, item := range slices.Backward(listAt(holder, "conditions")) {
		if one, _ := item.(map[string]any); textAt(one, "type") == conditionType {
			return one
		}
	}
	return nil
}

// isOutdated reports whether a condition is about an earlier generation. Zero is what an undated one may carry.
func isOutdated(condition map[string]any, generation int64) bool {
	observed, _ := numberAt(condition, "observedGeneration")
	return observed > 0 && observed < generation
}

// lagOf says how an object's status is about another spec than the present one, or "".
func lagOf(object *unstructured.Unstructured) string {
	status := mapAt(object.Object, "status")
	generation, _ := numberAt(mapAt(object.Object, "metadata"), "generation")
	if observed, dated := numberAt(status, "observedGeneration"); dated && generation > 0 {
		// A string may be a hash that happens to have only digits.
		if _, isText := status["observedGeneration"].(string); observed < generation || observed > generation && !isText {
			return fmt.Sprintf("its controller has yet to report on generation %d", generation)
		}
	}
	if ready := conditionIn(status, "Ready"); isOutdated(ready, generation) {
		return fmt.Sprintf("its Ready condition is about generation %v, not %d", ready["observedGeneration"], generation)
	}
	return ""
}
