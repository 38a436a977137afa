package manifest

import (
	"bytes"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

const (
	healthIgnore     = "ignore"
	argoIgnoreHealth = "argocd.argoproj.io/ignore-healthcheck"
)

// HealthIgnoredBy returns the annotation that leaves an object out of its app's health, or "". It is never a hook's,
// whose health says when it has finished and may be deleted.
func HealthIgnoredBy(object *unstructured.Unstructured) string {
	switch annotations := textsAt(object, "metadata", "annotations"); {
	case annotations[v1alpha1.AnnotationHealth] != healthIgnore && annotations[argoIgnoreHealth] != "true", DirectivesOf(object).Hooks != "":
		return ""
	case annotations[v1alpha1.AnnotationHealth] == healthIgnore:
		return v1alpha1.AnnotationHealth
	}
	return argoIgnoreHealth
}

// IgnoresHealth reports whether a manifest, as JSON, leaves its object out of its app's health. It decodes few.
func IgnoresHealth(encoded []byte) bool {
	if !bytes.Contains(encoded, []byte(v1alpha1.AnnotationHealth)) && !bytes.Contains(encoded, []byte(argoIgnoreHealth)) {
		return false
	}
	var object unstructured.Unstructured
	return object.UnmarshalJSON(encoded) == nil && HealthIgnoredBy(&object) != ""
}

// CheckHealthAnnotation returns the mistake in an annotation that seems meant to leave an object out, and does not.
func CheckHealthAnnotation(object *unstructured.Unstructured) error {
	annotations := textsAt(object, "metadata", "annotations")
	for _, key := range slices.Sorted(maps.Keys(annotations)) {
		value, _ := annotations[key].(string)
		if key == argoIgnoreHealth && value != "true" && value != "false" {
			return fmt.Errorf(`annotation %s must be the string "true" or "false"`, key)
		}
		if meant := meantBy(known, key, value); key == v1alpha1.AnnotationHealth || meant != nil && meant.key == v1alpha1.AnnotationHealth {
			if found := annotationSlip(key, value); found.err != nil {
				return found.err
			}
		}
	}
	return nil
}
