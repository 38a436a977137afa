package manifest

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

const (
	// Mask stands in for a secret value.
	Mask = "***"
	// shortestRedacted keeps values such as "1" or "yes" from being masked all over a message.
	shortestRedacted = 4
)

// secretFields hold a Secret's values. The annotation is kubectl's copy of the whole object.
var secretFields = [][]string{
	{"data"},
	{"stringData"},
	{"metadata", "annotations", "kubectl.kubernetes.io/last-applied-configuration"},
}

// IsSecret reports whether an object is a Kubernetes Secret.
func IsSecret(object *unstructured.Unstructured) bool {
	return object != nil && object.GetKind() == "Secret" && object.GroupVersionKind().Group == ""
}

// Masked returns a copy of a Secret with its values masked and its keys kept. Any other object is
// returned as it is.
func Masked(object *unstructured.Unstructured) *unstructured.Unstructured {
	return maskedAgainst(object, nil, "")
}

// MaskedPair masks two versions of one object, either of which may be nil, so that a value that changed
// still differs.
func MaskedPair(before, after *unstructured.Unstructured) (maskedBefore, maskedAfter *unstructured.Unstructured) {
	return maskedAgainst(before, after, " (before)"), maskedAgainst(after, before, " (after)")
}

func maskedAgainst(object, other *unstructured.Unstructured, changed string) *unstructured.Unstructured {
	if !IsSecret(object) {
		return object
	}
	masked := object.DeepCopy()
	mask := func(value any, field ...string) string {
		if counterpart, found := fieldOf(other, field); found && !reflect.DeepEqual(value, counterpart) {
			return Mask + changed
		}
		return Mask
	}
	for _, field := range secretFields {
		value, _ := fieldOf(masked, field)
		if entries, ok := value.(map[string]any); ok && len(field) == 1 {
			for key, entry := range entries {
				entries[key] = mask(entry, field[0], key)
			}
		} else if value != nil {
			// The field was just read, so its parents are maps and this cannot fail.
			_ = unstructured.SetNestedField(masked.Object, mask(value, field...), field...)
		}
	}
	return masked
}

func fieldOf(object *unstructured.Unstructured, field []string) (any, bool) {
	if object == nil {
		return nil, false
	}
	value, found, _ := unstructured.NestedFieldNoCopy(object.Object, field...)
	return value, found
}

// Redact masks the values wherever they occur in a message, the longest first, but for very short ones.
func Redact(message string, values []string) string {
	for _, value := range slices.SortedFunc(slices.Values(values), func(a, b string) int { return cmp.Compare(len(b), len(a)) }) {
		if len(value) >= shortestRedacted {
			message = strings.ReplaceAll(message, value, Mask)
		}
	}
	return message
}
