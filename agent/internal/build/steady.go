package build

import (
	"fmt"
	"reflect"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/internal/render"
)

// steady compares two renders of one app. What differs between them is random, and takes its value from the
// stored release if there is one. It returns a warning for each object that new content would change.
func (j *job) steady(result, again *render.Result, stored *Stored) (warnings []string, err error) {
	if len(result.Objects) != len(again.Objects) || len(result.Hooks) != len(again.Hooks) {
		return nil, nil
	}
	objects, hooks := stored.manifests()
	for i, object := range result.Objects {
		if reflect.DeepEqual(object.Object, again.Objects[i].Object) {
			continue
		}
		// A chart that looks an object up keeps its values from the second render on.
		if key := manifest.KeyOf(object); !j.asked[key] {
			warnings = append(warnings, fmt.Sprintf("%s differs from one render to the next; its generated values are kept until the app changes", key))
		}
		if err := restore(object, again.Objects[i], objects); err != nil {
			return nil, err
		}
	}
	for i, hook := range result.Hooks {
		if err := restore(hook.Object, again.Hooks[i].Object, hooks); err != nil {
			return nil, err
		}
	}
	return warnings, nil
}

// restore gives an object its earlier values wherever its other render differs.
func restore(object, again *unstructured.Unstructured, earlier map[manifest.Key][]byte) error {
	key := manifest.KeyOf(object)
	if other := manifest.KeyOf(again); other != key {
		key = earlierName(key, other, earlier)
	}
	stored := earlier[key]
	if key.Name == "" {
		key.Name = object.GetGenerateName()
		stored = earlier[key]
	}
	if stored == nil {
		return nil
	}
	var before map[string]any
	if err := json.Unmarshal(stored, &before); err != nil {
		return fmt.Errorf("reading the stored manifest of %s: %w", key, err)
	}
	object.Object, _ = pin(object.Object, again.Object, before).(map[string]any)
	return nil
}

// earlierName finds what an object with a random name was called before: the earlier one of its kind that
// shares the most of the two names' common beginning.
func earlierName(key, other manifest.Key, earlier map[manifest.Key][]byte) manifest.Key {
	common := sharedPrefix(key.Name, other.Name)
	best, longest := key, -1
	for candidate := range earlier {
		if candidate.GroupKind() != key.GroupKind() || candidate.Namespace != key.Namespace || len(candidate.Name) != len(key.Name) {
			continue
		}
		if shared := min(sharedPrefix(candidate.Name, key.Name), common); shared > longest || shared == longest && candidate.Name < best.Name {
			best, longest = candidate, shared
		}
	}
	return best
}

func sharedPrefix(a, b string) int {
	length := 0
	for length < min(len(a), len(b)) && a[length] == b[length] {
		length++
	}
	return length
}

// pin returns first, with the values of before wherever second differs from it.
func pin(first, second, before any) any {
	if before == nil || reflect.DeepEqual(first, second) {
		return first
	}
	switch first := first.(type) {
	case map[string]any:
		seconds, _ := second.(map[string]any)
		befores, _ := before.(map[string]any)
		for name, value := range first {
			first[name] = pin(value, seconds[name], befores[name])
		}
		return first
	case []any:
		seconds, _ := second.([]any)
		befores, _ := before.([]any)
		for i := range min(len(first), len(seconds), len(befores)) {
			first[i] = pin(first[i], seconds[i], befores[i])
		}
		return first
	}
	return before
}
