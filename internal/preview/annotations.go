package preview

import (
	"fmt"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hubward/hubward/internal/manifest"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// checkAnnotations refuses the annotations that an agent would refuse once it came to apply them.
func checkAnnotations(objects []*unstructured.Unstructured) error {
	for _, object := range objects {
		annotations := object.GetAnnotations()
		if directives := manifest.DirectivesOf(object); directives.OrderFrom != "" {
			if _, err := strconv.ParseInt(strings.TrimSpace(directives.Order), 10, 32); err != nil {
				return fmt.Errorf("%s: annotation %s must be an integer, not %q", manifest.KeyOf(object), directives.OrderFrom, directives.Order)
			}
		}
		for _, name := range []string{v1alpha1.AnnotationPrune, v1alpha1.AnnotationRecreate} {
			if text, given := annotations[name]; given && text != "true" && text != "false" {
				return fmt.Errorf(`%s: annotation %s must be "true" or "false", not %q`, manifest.KeyOf(object), name, text)
			}
		}
	}
	return nil
}
