// Package objectview writes a live object, and its difference from what is wanted, for a person to read.
package objectview

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/hubward/hubward/internal/kube/diff"
	"github.com/hubward/hubward/internal/kube/ignore"
	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/internal/kube/mask"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// Of describes an object. Either side is nil if there is none. It adds the object's secrets to those that are
// known, and masks them all wherever they have ended up. The object is as its agent lists it.
func Of(live map[string]any, object v1alpha1.AppObject, secrets *mask.Secrets) (*v1alpha1.ObjectView, error) {
	view := &v1alpha1.ObjectView{UID: string((&unstructured.Unstructured{Object: live}).GetUID())}
	live, wanted := presentable(live), presentable(object.Wanted)
	secrets.AddObject(live)
	secrets.AddObject(wanted)
	secrets.AddEarlier(live, wanted)
	shown, _ := masked(secrets, live, nil)
	var err error
	if view.Live, err = diff.YAML(shown); err != nil || wanted == nil {
		return view, err
	}
	shown, _ = masked(secrets, wanted, nil)
	if view.Wanted, err = diff.YAML(shown); err != nil {
		return nil, err
	}
	if live != nil {
		live, wanted = ignore.Mark(object.Ignored.Live).Without(live), ignore.Mark(object.Ignored.Wanted).Without(wanted)
		narrowed := diff.Narrow(live, wanted)
		if manifest.IsSecret(&unstructured.Unstructured{Object: wanted}) {
			narrowed, view.Uncompared = withDifferences(narrowed, live, object.Comparison)
			view.Uncompared = secrets.Text(view.Uncompared)
		}
		live = narrowed
	}
	live, wanted = masked(secrets, live, wanted)
	view.Diff, err = diff.Text(live, wanted, diff.Unified)
	return view, err
}

// withDifferences gives a live Secret, narrowed to what is wanted, another placeholder for each value that differs.
// If it cannot, it says why.
func withDifferences(narrowed, live map[string]any, comparison *v1alpha1.SecretComparison) (marked map[string]any, uncompared string) {
	switch {
	case comparison == nil:
		return narrowed, "The values were not compared: upgrade the cluster's agent."
	case comparison.Failure != "":
		return narrowed, "The values were not compared: " + comparison.Failure
	}
	marked = runtime.DeepCopyJSON(narrowed)
	mark := func(keys []string, parent ...string) {
		for _, key := range keys {
			field := append(slices.Clip(parent), key)
			// A key that the live Secret lacks shows as added, and a value that is not masked as it is.
			if value, _, _ := unstructured.NestedFieldNoCopy(live, field...); value == mask.Placeholder {
				// This fails only where the wanted data is no map, which then shows as a whole.
				_ = unstructured.SetNestedField(marked, mask.Placeholder+" (before)", field...)
			}
		}
	}
	mark(slices.Concat(comparison.Data, comparison.Dropped), "data")
	mark(comparison.Annotations, "metadata", "annotations")
	return marked, ""
}

func masked(secrets *mask.Secrets, live, wanted map[string]any) (maskedLive, maskedWanted map[string]any) {
	before, after := secrets.Pair(&unstructured.Unstructured{Object: live}, &unstructured.Unstructured{Object: wanted})
	if live != nil {
		maskedLive = before.Object
	}
	if wanted != nil {
		maskedWanted = after.Object
	}
	return maskedLive, maskedWanted
}

// presentable returns a copy with no bookkeeping, and as the agent sends it: without a Secret's values.
func presentable(content map[string]any) map[string]any {
	if content == nil {
		return nil
	}
	object := (&unstructured.Unstructured{Object: content}).DeepCopy()
	unstructured.RemoveNestedField(object.Object, "metadata", "managedFields")
	object = mask.Object(object)
	// The API server keeps stringData as data.
	if plain, ok := object.Object["stringData"].(map[string]any); ok && manifest.IsSecret(object) {
		data, _ := object.Object["data"].(map[string]any)
		maps.Copy(plain, data)
		object.Object["data"] = plain
		delete(object.Object, "stringData")
	}
	return object.Object
}
