package compare

import (
	"maps"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/hubward/hubward/internal/kube/apply"
	"github.com/hubward/hubward/internal/kube/diff"
	"github.com/hubward/hubward/internal/kube/ignore"
	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/internal/render/appspec"
)

// differences returns what Argo CD applied and what Hubward would, or nothing if they come to the same.
func (c *comparison) differences(live, wanted *unstructured.Unstructured, spec *appspec.Spec) (theirs, ours *unstructured.Unstructured, err error) {
	if ours, err = keepingIgnored(wanted, live, spec); err != nil {
		return nil, nil, err
	}
	owned := appliedFields(live)
	if record := live.GetAnnotations()[corev1.LastAppliedConfigAnnotation]; owned == nil && record != "" {
		theirs = &unstructured.Unstructured{}
		if err := json.Unmarshal([]byte(record), &theirs.Object); err != nil {
			return nil, nil, err
		}
		if theirs, err = keepingIgnored(theirs, live, spec); err != nil {
			return nil, nil, err
		}
		theirs.SetNamespace(ours.GetNamespace())
	} else {
		theirs = &unstructured.Unstructured{Object: runtime.DeepCopyJSON(diff.Narrow(live.Object, ours.Object))}
		addDropped(theirs.Object, live.Object, owned)
	}
	c.dropTracking(theirs, ours)
	for _, side := range []*unstructured.Unstructured{theirs, ours} {
		delete(side.Object, "status")
		dropEmpty(side.Object)
	}
	if diff.Contains(theirs.Object, ours.Object) && diff.Contains(ours.Object, theirs.Object) {
		return nil, nil, nil
	}
	return theirs, ours, nil
}

// dropEmpty removes the nulls, empty texts and empty maps that either side may have written or left out.
func dropEmpty(value any) (empty bool) {
	switch typed := value.(type) {
	case map[string]any:
		maps.DeleteFunc(typed, func(_ string, member any) bool { return dropEmpty(member) })
		return len(typed) == 0
	case []any:
		for _, item := range typed {
			dropEmpty(item)
		}
	}
	return value == nil || value == ""
}

// appliedFields returns the fields that Argo CD applied on the server side, or nil.
func appliedFields(live *unstructured.Unstructured) (fields map[string]any) {
	for _, entry := range live.GetManagedFields() {
		if entry.Manager == apply.ArgoManager && entry.Operation == metav1.ManagedFieldsOperationApply && entry.FieldsV1 != nil &&
			json.Unmarshal(entry.FieldsV1.GetRawBytes(), &fields) == nil {
			return fields
		}
	}
	return nil
}

// addDropped adds to a narrowed value the live fields that Argo CD set and Hubward would not.
func addDropped(narrowed, live any, owned map[string]any) {
	members, _ := narrowed.(map[string]any)
	items, _ := narrowed.([]any)
	liveMembers, _ := live.(map[string]any)
	liveItems, _ := live.([]any)
	for step, below := range owned {
		inner, _ := below.(map[string]any)
		if name, isField := strings.CutPrefix(step, "f:"); isField && members != nil && liveMembers[name] != nil {
			if members[name] == nil {
				members[name] = runtime.DeepCopyJSONValue(liveMembers[name])
			}
			addDropped(members[name], liveMembers[name], inner)
		}
		var key map[string]any
		if text, isItem := strings.CutPrefix(step, "k:"); !isItem || len(items) != len(liveItems) || json.Unmarshal([]byte(text), &key) != nil {
			continue
		}
		for i, item := range liveItems {
			if diff.Contains(item, key) {
				addDropped(items[i], item, inner)
			}
		}
	}
}

// dropTracking removes the marks that Argo CD adds to what it renders. A label that the manifest has too, it overwrites.
func (c *comparison) dropTracking(theirs, ours *unstructured.Unstructured) {
	for field, marks := range map[string][]string{
		"labels":      {"app.kubernetes.io/instance", "argocd.argoproj.io/instance", c.TrackingLabel},
		"annotations": {apply.ArgoTrackingID, apply.ArgoInstallationID, corev1.LastAppliedConfigAnnotation},
	} {
		have, _, _ := unstructured.NestedMap(theirs.Object, "metadata", field)
		want, _, _ := unstructured.NestedMap(ours.Object, "metadata", field)
		for _, mark := range marks {
			delete(have, mark)
			if value, set := want[mark]; set && have != nil {
				have[mark] = value
			}
		}
		if have != nil {
			_ = unstructured.SetNestedMap(theirs.Object, have, "metadata", field) // It was read from there.
		}
	}
}

// keepingIgnored returns a manifest with the live values of the fields that its app leaves to others.
func keepingIgnored(written, live *unstructured.Unstructured, spec *appspec.Spec) (*unstructured.Unstructured, error) {
	written = written.DeepCopy()
	if manifest.IsSecret(written) {
		apply.FoldStringData(written)
	}
	encoded, err := written.MarshalJSON()
	if err != nil {
		return nil, err
	}
	return apply.Preview(encoded, ignore.For(&spec.App.Spec, manifest.KeyOf(live)), live)
}
