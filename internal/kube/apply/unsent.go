package apply

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hubward/hubward/internal/kube/manifest"
)

// serverSet is metadata that comes along when a manifest is exported from a cluster, and that an apply would
// refuse or take as a precondition.
var serverSet = []string{"uid", "resourceVersion", "generation", "creationTimestamp", "managedFields", "selfLink"}

// DropServerSet removes the metadata that only an API server may write.
func DropServerSet(object *unstructured.Unstructured) {
	for _, name := range serverSet {
		unstructured.RemoveNestedField(object.Object, "metadata", name)
	}
}

// DropUnsent removes from a rendered object every value that an agent would not send.
func DropUnsent(object *unstructured.Unstructured) {
	DropServerSet(object)
	if manifest.IsSecret(object) {
		FoldStringData(object)
	}
	yieldPlaceholders(object.Object, nil)
}
