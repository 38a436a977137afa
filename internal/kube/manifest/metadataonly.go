package manifest

import "k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

// MetadataOnly is the value of ArgoSyncOptions on a Namespace that stands only for some labels and annotations.
// It has the Namespace retained.
const MetadataOnly = "ServerSideApply=true,Prune=false,Delete=false"

// IsMetadataOnly reports whether an object is such a Namespace. Whatever else it has on the cluster belongs to others.
func IsMetadataOnly(object *unstructured.Unstructured) bool {
	return object.GetKind() == "Namespace" && object.GetAnnotations()[ArgoSyncOptions] == MetadataOnly
}
