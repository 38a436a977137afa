// Package objectview writes a live object, and its difference from what is wanted, for a person to read.
package objectview

import (
	"maps"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hubward/hubward/internal/kube/diff"
	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/internal/kube/mask"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// Of describes an object. Either side is nil if there is none. It adds the object's secrets to those that are
// known, and masks them all wherever they have ended up.
func Of(live, wanted map[string]any, secrets *mask.Secrets) (*v1alpha1.ObjectView, error) {
	view := &v1alpha1.ObjectView{UID: string((&unstructured.Unstructured{Object: live}).GetUID())}
	live, wanted = presentable(live), presentable(wanted)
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
		live = diff.Narrow(live, wanted)
	}
	live, wanted = masked(secrets, live, wanted)
	view.Diff, err = diff.Text(live, wanted, diff.Unified)
	return view, err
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
