package apply

import (
	"bytes"
	"fmt"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/client-go/kubernetes/scheme"
)

// normalize rewrites a manifest of a built-in kind so that a server-side apply reads it as kubectl apply does. That
// happens as it is sent, so the stored manifest and its hash stay as they were rendered.
func normalize(manifest []byte) ([]byte, error) {
	if !hasBlanks(manifest) && !bytes.Contains(manifest, []byte(`"serviceAccountName"`)) {
		return manifest, nil
	}
	object := &unstructured.Unstructured{}
	if err := json.Unmarshal(manifest, &object.Object); err != nil {
		return nil, err
	}
	typed, err := scheme.Scheme.New(object.GroupVersionKind())
	if runtime.IsNotRegisteredError(err) {
		return manifest, nil
	} else if err != nil {
		return nil, err
	}
	normalizeAs(reflect.TypeOf(typed), object.Object)
	return json.Marshal(object.Object)
}

func decodeNormalized(manifest []byte) (object map[string]any, err error) {
	if manifest, err = normalize(manifest); err == nil {
		err = json.Unmarshal(manifest, &object)
	}
	return object, err
}

func hasBlanks(manifest []byte) bool { return bytes.Contains(manifest, []byte(":null")) }

// normalizeAs drops blank fields, which an apply would claim and reset. A blank value in a map, such as a
// ConfigMap's data, stays and becomes an empty one, unless yieldBlankKeys has taken it out.
func normalizeAs(form reflect.Type, value any) {
	for form.Kind() == reflect.Pointer {
		form = form.Elem()
	}
	if items, isList := value.([]any); isList && form.Kind() == reflect.Slice {
		for _, item := range items {
			normalizeAs(form.Elem(), item)
		}
	}
	members, _ := value.(map[string]any)
	if form.Kind() != reflect.Struct || form == reflect.TypeFor[runtime.RawExtension]() {
		return
	}
	for name, member := range members {
		if member == nil {
			delete(members, name)
		} else if found, _, err := (strategicpatch.PatchMetaFromStruct{T: form}).LookupPatchMetadataForStruct(name); err == nil {
			normalizeAs(found.(strategicpatch.PatchMetaFromStruct).T, member)
		}
	}
	// The API server copies the name to this older field, and back. Left to nobody, it would outlive the name's removal.
	if account := members["serviceAccountName"]; form == reflect.TypeFor[corev1.PodSpec]() && account != nil && account != "" {
		members["serviceAccount"] = account
	}
}

// dropRefusedBlanks removes the blank fields that a refusal names, and reports whether there were any. Only the API
// server knows in which fields of a custom resource a null is a value.
func dropRefusedBlanks(object map[string]any, refusal error) bool {
	causes := causesOf(refusal)
	return refusal != nil && dropBlanks(object, "", func(path string) bool {
		// An unknown field has no cause of its own.
		return slices.ContainsFunc(causes, func(cause metav1.StatusCause) bool { return cause.Field == path }) ||
			strings.Contains(refusal.Error(), fmt.Sprintf("unknown field %q", path))
	})
}

func dropBlanks(value any, path string, isRefused func(path string) bool) (dropped bool) {
	switch value := value.(type) {
	case map[string]any:
		for name, member := range value {
			if at := memberPath(path, name); member != nil {
				dropped = dropBlanks(member, at, isRefused) || dropped
			} else if isRefused(at) {
				delete(value, name)
				dropped = true
			}
		}
	case []any:
		for index, item := range value {
			dropped = dropBlanks(item, itemPath(path, index), isRefused) || dropped
		}
	}
	return dropped
}

// memberPath and itemPath name a field as the API server's refusals do.
func memberPath(path, name string) string {
	if path == "" {
		return name
	}
	return path + "." + name
}

func itemPath(path string, index int) string { return fmt.Sprintf("%s[%d]", path, index) }
