package mask

import (
	"reflect"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// lastApplied is kubectl's copy of a whole object. One of any kind may once have been applied with a secret.
const lastApplied = "kubectl.kubernetes.io/last-applied-configuration"

// Object masks a Secret's values, the annotations that quote them, and kubectl's copy of an object of any kind.
// Keys stay. The object given is not changed, and is returned if it has nothing to mask.
func Object(object *unstructured.Unstructured) *unstructured.Unstructured {
	return against(object, nil, "")
}

// Pair masks two versions of one object, either of which may be nil, so that a value that changed still differs.
func Pair(before, after *unstructured.Unstructured) (maskedBefore, maskedAfter *unstructured.Unstructured) {
	return against(before, after, " (before)"), against(after, before, " (after)")
}

func against(object, other *unstructured.Unstructured, changed string) *unstructured.Unstructured {
	fields := secretFields(object, other)
	if len(fields) == 0 {
		return object
	}
	masked := object.DeepCopy()
	for _, field := range fields {
		placeholder := Placeholder
		if theirs := valueAt(other, field...); theirs != nil && !reflect.DeepEqual(valueAt(object, field...), theirs) {
			placeholder += changed
		}
		// The field was just read, so its parents are maps and this cannot fail.
		_ = unstructured.SetNestedField(masked.Object, placeholder, field...)
	}
	return masked
}

// secretFields returns the path of each value to mask in an object.
func secretFields(object, other *unstructured.Unstructured) (fields [][]string) {
	isSecret := valueAt(object, "kind") == "Secret"
	var data Secrets
	for _, name := range []string{"data", "stringData"} {
		value := valueAt(object, name)
		if !isSecret || value == nil {
			continue
		}
		entries, isMap := value.(map[string]any)
		if !isMap {
			fields = append(fields, []string{name})
		}
		for key := range entries {
			fields = append(fields, []string{name, key})
		}
		data.addDocument([]any{value, valueAt(other, name)}, true)
	}
	annotations, _ := valueAt(object, "metadata", "annotations").(map[string]any)
	for key, value := range annotations {
		if text, _ := value.(string); key == lastApplied || isSecret && quotes(text, &data) {
			fields = append(fields, []string{"metadata", "annotations", key})
		}
	}
	return fields
}

// quotes finds the copies of a Secret that other tools keep in annotations.
func quotes(text string, data *Secrets) bool {
	return strings.Contains(text, `"data":`) || strings.Contains(text, `"stringData":`) || data.Text(text) != text
}

func valueAt(object *unstructured.Unstructured, field ...string) any {
	if object == nil {
		return nil
	}
	value, _, _ := unstructured.NestedFieldNoCopy(object.Object, field...)
	return value
}
