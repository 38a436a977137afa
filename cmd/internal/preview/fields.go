package preview

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hubward/hubward/internal/kube/diff"
	"github.com/hubward/hubward/internal/kube/mask"
)

// FieldChange is the change to one setting.
type FieldChange struct {
	// Field is a dotted path, such as syncPolicy.manual.
	Field  string `json:"field"`
	Action Action `json:"action"`
	// Diff is as an object's.
	Diff string `json:"diff"`
}

// CompareFields compares two values as they are encoded, so that no field, present or future, is overlooked. It asks
// for the secrets only if something differs.
func CompareFields[T any](before, after T, secrets func() *mask.Secrets) ([]FieldChange, error) {
	older, olderErr := asObject(before)
	newer, newerErr := asObject(after)
	if err := cmp.Or(olderErr, newerErr); err != nil {
		return nil, err
	}
	paths := differingPaths(nil, older.Object, newer.Object)
	if len(paths) == 0 {
		return nil, nil
	}
	older, newer = secrets().Pair(older, newer)
	changes := make([]FieldChange, len(paths))
	for i, path := range paths {
		// An app's own fields go by their short names.
		field := strings.TrimPrefix(strings.TrimPrefix(strings.Join(path, "."), "app.spec."), "app.metadata.")
		was, is := only(older, path, field), only(newer, path, field)
		text, err := diff.Text(was, is, diff.Outline)
		if err != nil {
			return nil, err
		}
		changes[i] = FieldChange{field, actionOf(was != nil, is != nil), text}
	}
	return changes, nil
}

func actionOf(was, is bool) Action {
	switch {
	case !was:
		return Added
	case !is:
		return Removed
	}
	return Changed
}

func asObject[T any](value T) (*unstructured.Unstructured, error) {
	encoded, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	object, decoder := new(unstructured.Unstructured), json.NewDecoder(bytes.NewReader(encoded))
	decoder.UseNumber()
	return object, decoder.Decode(&object.Object)
}

// differingPaths goes as deep as both sides have maps, so that a change is the same whatever else differs around it.
func differingPaths(above []string, before, after map[string]any) (paths [][]string) {
	for _, key := range keysOfBoth(before, after) {
		path := append(slices.Clip(above), key)
		older, wasMap := before[key].(map[string]any)
		if newer, isMap := after[key].(map[string]any); wasMap && isMap {
			paths = append(paths, differingPaths(path, older, newer)...)
		} else if !reflect.DeepEqual(before[key], after[key]) {
			paths = append(paths, path)
		}
	}
	return paths
}

func keysOfBoth[V any](a, b map[string]V) []string {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(keys)
	return slices.Compact(keys)
}

// only returns one field of an object under a name, or nil if it is absent.
func only(object *unstructured.Unstructured, path []string, name string) map[string]any {
	if value, _, _ := unstructured.NestedFieldNoCopy(object.Object, path...); value != nil {
		return map[string]any{name: value}
	}
	return nil
}
