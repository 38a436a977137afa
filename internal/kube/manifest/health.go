package manifest

import (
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
