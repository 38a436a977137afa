package mask

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// lastApplied is kubectl's copy of a whole object. One of any kind may once have been applied with a secret.
const lastApplied = "kubectl.kubernetes.io/last-applied-configuration"

// Object masks what must not leave its cluster: a Secret's values, the annotations that quote them, and kubectl's
// copy of an object of any kind. Keys stay, and so does all that Pair only guesses at, so that it can still be
// compared. The object given is not changed, and is returned if it has nothing to mask.
func Object(object *unstructured.Unstructured) *unstructured.Unstructured {
	fields := secretFields(object, nil)
	if len(fields) == 0 {
		return object
	}
	masked := object.DeepCopy()
	for _, field := range fields {
		// The field was just read, so its parents are maps and this cannot fail.
		_ = unstructured.SetNestedField(masked.Object, Placeholder, field...)
	}
	return masked
}

// Pair makes two versions of one object fit to show, so that a masked value that changed still differs. Either may
// be nil. It masks what Object does, whatever its key or its form gives away, and copies of the known secrets.
func (s *Secrets) Pair(before, after *unstructured.Unstructured) (maskedBefore, maskedAfter *unstructured.Unstructured) {
	whole := map[string]bool{}
	for _, field := range append(secretFields(before, after), secretFields(after, before)...) {
		whole[slotStep+strings.Join(field, slotStep)] = true
	}
	rewrite := func(object *unstructured.Unstructured, hide func(slot, secret string) string) *unstructured.Unstructured {
		if object == nil {
			return nil
		}
		w := walker{known: s, whole: whole, hide: hide}
		return &unstructured.Unstructured{Object: w.members(object.Object, "", plain)}
	}
	older, newer := hidden{}, hidden{}
	rewrite(before, older.note)
	rewrite(after, newer.note)
	return rewrite(before, older.against(newer, " (before)")), rewrite(after, newer.against(older, " (after)"))
}

// hidden has the secrets of one version of an object, in order for each slot.
type hidden map[string][]string

func (h hidden) note(slot, secret string) string {
	h[slot] = append(h[slot], secret)
	return ""
}

// against gives the placeholders for a second walk, with a mark on each secret that the other version has changed.
func (h hidden) against(other hidden, mark string) func(slot, secret string) string {
	seen := map[string]int{}
	return func(slot, secret string) string {
		theirs, place := other[slot], seen[slot]
		seen[slot]++
		if len(theirs) == len(h[slot]) {
			theirs = theirs[place : place+1]
		}
		if len(theirs) == 0 || slices.Contains(theirs, secret) {
			return Placeholder
		}
		return Placeholder + mark
	}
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
		collect([]any{value, valueAt(other, name)}, certain, data.AddLines)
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
	return strings.Contains(text, `"data":`) || strings.Contains(text, `"stringData":`) || len(data.find(text)) > 0
}

func valueAt(object *unstructured.Unstructured, field ...string) any {
	if object == nil {
		return nil
	}
	value, _, _ := unstructured.NestedFieldNoCopy(object.Object, field...)
	return value
}
