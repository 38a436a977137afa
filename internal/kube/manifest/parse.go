package manifest

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Located is an object and where it was written.
type Located struct {
	Object *unstructured.Unstructured
	File   string
	Line   int
}

// Parse reads the objects of a YAML or JSON file, flattening Lists. An error is a v1alpha1.Problem, and
// quotes none of the file's values.
func Parse(file string, data []byte) ([]Located, error) { return parse(file, data, check) }

// ParseSaved is Parse for objects that are only to be looked at, which need no more than a kind.
func ParseSaved(file string, data []byte) ([]Located, error) {
	if err := CheckAliases(file, data); err != nil {
		return nil, err
	}
	return parse(file, data, checkKind)
}

func parse(file string, data []byte, check func(*unstructured.Unstructured) error) ([]Located, error) {
	documents, err := Documents(file, data)
	if err != nil {
		return nil, err
	}
	var located []Located
	for _, document := range documents {
		objects, err := flatten(nil, document.Content, check)
		if err != nil {
			return nil, Problemf(file, document.Line, "%v", err)
		}
		for _, object := range objects {
			located = append(located, Located{object, file, document.Line})
		}
	}
	return located, nil
}

func flatten(objects []*unstructured.Unstructured, content any, check func(*unstructured.Unstructured) error) ([]*unstructured.Unstructured, error) {
	items, isList := content.([]any)
	if !isList {
		fields, ok := content.(map[string]any)
		if !ok {
			return nil, errors.New("not a Kubernetes object: expected a map with apiVersion, kind and metadata")
		}
		if len(fields) == 0 {
			return objects, nil
		}
		object := &unstructured.Unstructured{Object: fields}
		if items, isList = itemsOf(object); !isList {
			return append(objects, object), check(object)
		}
	}
	for i, item := range items {
		var err error
		if objects, err = flatten(objects, item, check); err != nil {
			return nil, fmt.Errorf("item %d: %w", i+1, err)
		}
	}
	return objects, nil
}

// itemsOf tells a List from a custom resource whose kind merely ends in "List".
func itemsOf(object *unstructured.Unstructured) ([]any, bool) {
	field, present := object.Object["items"]
	items, isArray := field.([]any)
	kind := object.GetKind()
	return items, strings.HasSuffix(kind, "List") && (isArray || field == nil) && (kind == "List" || present && object.GetName() == "")
}

func checkKind(object *unstructured.Unstructured) error {
	if object.GetKind() == "" {
		return errors.New("the object has no kind")
	}
	return nil
}

func check(object *unstructured.Unstructured) error {
	if err := checkKind(object); err != nil {
		return err
	}
	kind := object.GetKind()
	if version, err := schema.ParseGroupVersion(object.GetAPIVersion()); err != nil || version.Version == "" {
		return fmt.Errorf("the %s has no valid apiVersion", kind)
	}
	metadata, _ := object.Object["metadata"].(map[string]any)
	for _, field := range []string{"name", "namespace"} {
		if !isText(metadata[field]) {
			return fmt.Errorf("metadata.%s of the %s must be a string: quote it", field, kind)
		}
	}
	if object.GetName() == "" && object.GetGenerateName() == "" {
		return fmt.Errorf("the %s has no metadata.name", kind)
	}
	// One value of another type would hide every annotation, those that protect the object among them.
	for _, field := range []string{"labels", "annotations"} {
		entries, ok := metadata[field].(map[string]any)
		if !ok && metadata[field] != nil {
			return fmt.Errorf("metadata.%s of %s %s must be a map", field, kind, object.GetName())
		}
		for _, key := range slices.Sorted(maps.Keys(entries)) {
			if !isText(entries[key]) {
				return fmt.Errorf("%q in metadata.%s of %s %s must be a string: quote it", key, field, kind, object.GetName())
			}
		}
	}
	return nil
}

func isText(value any) bool {
	_, ok := value.(string)
	return ok || value == nil
}

// IsData reports whether a file is well-formed, and holds settings of some other sort rather than objects.
func IsData(file string, data []byte) bool {
	documents, err := Documents(file, data)
	return err == nil && len(documents) > 0 && !slices.ContainsFunc(documents, func(document Document) bool {
		return mayBeObject(document.Content)
	})
}

func mayBeObject(content any) bool {
	switch typed := content.(type) {
	case []any:
		return slices.ContainsFunc(typed, func(item any) bool {
			_, isMap := item.(map[string]any)
			return isMap && mayBeObject(item)
		})
	case map[string]any:
		return typed["apiVersion"] != nil || typed["kind"] != nil && (typed["metadata"] != nil || typed["items"] != nil)
	default:
		return true
	}
}
