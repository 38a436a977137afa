package preview

import (
	"cmp"
	"maps"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hubward/hubward/internal/kube/diff"
	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/internal/kube/mask"
)

// ObjectChange is the change to one object.
type ObjectChange struct {
	manifest.Key

	Action Action `json:"action"`
	// Diff is lines of YAML after "+", "-" or a space. Secrets are masked.
	Diff string `json:"diff"`
}

// CompareObjects adds the secrets of the objects to those that are known, and masks them all.
func CompareObjects(before, after []*unstructured.Unstructured, secrets *mask.Secrets) ([]ObjectChange, error) {
	// A hook may share its name with an object or another hook; they are matched in order.
	sides := map[manifest.Key]*[2][]*unstructured.Unstructured{}
	for side, objects := range [][]*unstructured.Unstructured{before, after} {
		for _, object := range objects {
			secrets.AddObject(object.Object)
			key := manifest.KeyOf(object)
			key.Name = cmp.Or(key.Name, object.GetGenerateName())
			if sides[key] == nil {
				sides[key] = new([2][]*unstructured.Unstructured)
			}
			sides[key][side] = append(sides[key][side], object)
		}
	}
	var changes []ObjectChange
	for _, key := range slices.SortedFunc(maps.Keys(sides), manifest.Key.Compare) {
		older, newer := sides[key][0], sides[key][1]
		for i := range max(len(older), len(newer)) {
			if reflect.DeepEqual(at(older, i), at(newer, i)) {
				continue
			}
			change, err := describe(secrets.Pair(at(older, i), at(newer, i)))
			if err != nil {
				return nil, err
			}
			change.Key = key
			changes = append(changes, change)
		}
	}
	return changes, nil
}

func at(objects []*unstructured.Unstructured, i int) *unstructured.Unstructured {
	if i < len(objects) {
		return objects[i]
	}
	return nil
}

func describe(before, after *unstructured.Unstructured) (ObjectChange, error) {
	var older, newer map[string]any
	change := ObjectChange{Action: Changed}
	if before == nil {
		change.Action = Added
	} else {
		older = before.Object
	}
	if after == nil {
		change.Action = Removed
	} else {
		newer = after.Object
	}
	var err error
	change.Diff, err = diff.Text(older, newer, diff.Outline)
	return change, err
}
