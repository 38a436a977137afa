package apply

import (
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/hubward/hubward/internal/kube/diff"
	"github.com/hubward/hubward/internal/kube/manifest"
)

// IsSyncedByArgo reports whether Argo CD has applied an object, and no agent has taken it over since.
func IsSyncedByArgo(live *unstructured.Unstructured) bool { return isArgos(live) }

// InSync reports whether Argo CD would find nothing to do to a live object: it has each of the manifest's values, and
// Argo CD has applied no field that the manifest lacks. Marks of ownership do not count. It writes nothing.
func (c *Client) InSync(ctx context.Context, request Request, live *unstructured.Unstructured) (_ bool, err error) {
	wanted := &unstructured.Unstructured{}
	if err := wanted.UnmarshalJSON(withoutServerFilled(request.Manifest)); err != nil {
		return false, err
	}
	var whole map[string]any
	if err := json.Unmarshal(request.Manifest, &whole); err != nil {
		return false, err
	}
	if hasSurplus(live, whole) {
		return false, nil
	}
	// Argo CD may overwrite the second, to track the object.
	for _, label := range []string{LabelAgent, "app.kubernetes.io/instance"} {
		unstructured.RemoveNestedField(wanted.Object, "metadata", "labels", label)
	}
	if request.Manifest, err = wanted.MarshalJSON(); err != nil {
		return false, err
	}
	differs, _, err := c.Differs(ctx, request)
	return !differs, err
}

// hasSurplus reports whether Argo CD's last apply, on the server's side or the client's, had a field that a manifest
// lacks. Metadata is left out, as Argo CD adds its own.
func hasSurplus(live *unstructured.Unstructured, wanted map[string]any) bool {
	for _, entry := range managedFields(live) {
		if fields, _ := entry["fieldsV1"].(map[string]any); entry["manager"] == ArgoManager && entry["operation"] == "Apply" {
			for key, below := range fields {
				if key != "f:metadata" && key != "f:status" && key != "f:stringData" && !hasManaged(wanted, map[string]any{key: below}) {
					return true
				}
			}
			return false
		}
	}
	last := &unstructured.Unstructured{}
	if last.UnmarshalJSON([]byte(live.GetAnnotations()[corev1.LastAppliedConfigAnnotation])) != nil {
		return false
	}
	if manifest.IsSecret(last) {
		FoldStringData(last)
	}
	delete(last.Object, "metadata")
	delete(last.Object, "status")
	return !hasFieldsOf(wanted, last.Object)
}

// hasFieldsOf reports whether a value has every field that another sets, whatever it holds there.
func hasFieldsOf(value, other any) bool {
	switch other := other.(type) {
	case map[string]any:
		members, _ := value.(map[string]any)
		for name, member := range other {
			if !hasFieldsOf(members[name], member) {
				return false
			}
		}
		return true
	case []any:
		items, _ := value.([]any)
		return len(items) >= len(other) && slices.EqualFunc(items[:len(other)], other, hasFieldsOf)
	}
	return value != nil || other == nil
}

// hasManaged is hasFieldsOf for the fields of an entry of managedFields.
func hasManaged(value any, managed any) bool {
	fields, _ := managed.(map[string]any)
	members, _ := value.(map[string]any)
	items, _ := value.([]any)
	for element, below := range fields {
		if name, isField := strings.CutPrefix(element, "f:"); isField {
			if member, found := members[name]; !found || !hasManaged(member, below) {
				return false
			}
		} else if key, isItem := strings.CutPrefix(element, "k:"); isItem {
			if !slices.ContainsFunc(items, func(item any) bool { return fitsKey(item, key) && hasManaged(item, below) }) {
				return false
			}
		}
	}
	return true
}

// fitsKey lets an item lack a part of its key, such as a port's protocol, which the API server fills in.
func fitsKey(item any, encoded string) bool {
	var key map[string]any
	members, _ := item.(map[string]any)
	if json.Unmarshal([]byte(encoded), &key) != nil {
		return false
	}
	for name, value := range key {
		if members[name] != nil && !diff.Contains(value, members[name]) {
			return false
		}
	}
	return true
}
