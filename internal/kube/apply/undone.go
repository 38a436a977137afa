package apply

import (
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// bookkeeping changes with any write.
var bookkeeping = []string{"status", "metadata.resourceVersion", "metadata.generation", "metadata.managedFields"}

// Undone returns the paths of the fields that an apply has changed, and the managers that it took fields from. One who
// had only removed a field leaves no trace.
func (r Result) Undone() (fields, managers []string) {
	if r.Before == nil || r.Live == nil {
		return nil, nil
	}
	for _, manager := range r.OtherManagers {
		if !reflect.DeepEqual(fieldsOfManager(r.Before, manager), fieldsOfManager(r.Live, manager)) {
			managers = append(managers, manager)
		}
	}
	return appendChanged(nil, "", r.Before.Object, r.Live.Object), managers
}

func fieldsOfManager(object *unstructured.Unstructured, manager string) (trees []any) {
	for _, entry := range managedFields(object) {
		if entry["manager"] == manager && entry["subresource"] != "status" {
			trees = append(trees, entry["fieldsV1"])
		}
	}
	return trees
}

// appendChanged names list items by their place, since a key such as a name is a value.
func appendChanged(paths []string, path string, before, after any) []string {
	if slices.Contains(bookkeeping, path) || reflect.DeepEqual(before, after) {
		return paths
	}
	was, wasMap := before.(map[string]any)
	is, isMap := after.(map[string]any)
	if (wasMap || before == nil) && (isMap || after == nil) && len(was)+len(is) > 0 {
		keys := slices.AppendSeq(slices.Collect(maps.Keys(was)), maps.Keys(is))
		slices.Sort(keys)
		for _, key := range slices.Compact(keys) {
			paths = appendChanged(paths, strings.TrimPrefix(path+"."+key, "."), was[key], is[key])
		}
		return paths
	}
	wasItems, _ := before.([]any)
	items, _ := after.([]any)
	if len(items) == 0 || len(items) != len(wasItems) {
		return append(paths, path)
	}
	for i := range items {
		paths = appendChanged(paths, path+"["+strconv.Itoa(i)+"]", wasItems[i], items[i])
	}
	return paths
}
