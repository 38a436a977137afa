// Package objectview writes a live object, and its difference from what is wanted, for a person to read.
package objectview

import (
	"encoding/base64"
	"maps"
	"strings"

	"github.com/pmezard/go-difflib/difflib"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

const (
	contextLines = 4
	// shortestSecret keeps a value such as "1" from masking every annotation.
	shortestSecret = 4
)

// Of describes an object. Either side is nil if there is none.
func Of(live, wanted map[string]any) (*v1alpha1.ObjectView, error) {
	view := &v1alpha1.ObjectView{UID: string((&unstructured.Unstructured{Object: live}).GetUID())}
	live, wanted = presentable(live), presentable(wanted)
	var err error
	if view.Live, err = toYAML(live); err != nil || wanted == nil {
		return view, err
	}
	if view.Wanted, err = toYAML(wanted); err != nil {
		return nil, err
	}
	var compared string
	if live != nil {
		if compared, err = toYAML(narrowMap(live, wanted)); err != nil {
			return nil, err
		}
	}
	view.Diff, err = difflib.GetUnifiedDiffString(difflib.UnifiedDiff{A: lines(compared), B: lines(view.Wanted), Context: contextLines})
	return view, err
}

// presentable returns a copy with no secret and no bookkeeping.
func presentable(content map[string]any) map[string]any {
	if content == nil {
		return nil
	}
	object := (&unstructured.Unstructured{Object: content}).DeepCopy()
	unstructured.RemoveNestedField(object.Object, "metadata", "managedFields")
	// An object of any kind may once have been applied with a secret that it no longer has.
	maskAnnotations(object, func(key, _ string) bool { return key == corev1.LastAppliedConfigAnnotation })
	if !manifest.IsSecret(object) {
		return object.Object
	}

	data, _ := object.Object["data"].(map[string]any)
	maskAnnotations(object, func(_, text string) bool { return quotesAny(text, data) })
	// The API server keeps stringData as data.
	if plain, ok := object.Object["stringData"].(map[string]any); ok {
		maps.Copy(plain, data)
		object.Object["data"] = plain
		delete(object.Object, "stringData")
	}
	return manifest.Masked(object).Object
}

func maskAnnotations(object *unstructured.Unstructured, secret func(key, text string) bool) {
	field, _, _ := unstructured.NestedFieldNoCopy(object.Object, "metadata", "annotations")
	annotations, _ := field.(map[string]any)
	for key, value := range annotations {
		if text, _ := value.(string); secret(key, text) {
			annotations[key] = manifest.Mask
		}
	}
}

// quotesAny finds the copies of a Secret that other tools keep in annotations.
func quotesAny(text string, data map[string]any) bool {
	if strings.Contains(text, `"data":`) || strings.Contains(text, `"stringData":`) {
		return true
	}
	for _, value := range data {
		encoded, _ := value.(string)
		plain, err := base64.StdEncoding.DecodeString(encoded)
		if err == nil && len(plain) >= shortestSecret && (strings.Contains(text, encoded) || strings.Contains(text, string(plain))) {
			return true
		}
	}
	return false
}

func toYAML(object map[string]any) (string, error) {
	if object == nil {
		return "", nil
	}
	encoded, err := yaml.Marshal(object)
	return string(encoded), err
}

func lines(text string) []string {
	all := strings.SplitAfter(text, "\n")
	return all[:len(all)-1]
}
