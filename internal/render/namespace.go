package render

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hubward/hubward/internal/kube/manifest"
)

// withNamespace gives the destination namespace the labels and annotations that the spec has for it.
func (r *renderer) withNamespace(objects []manifest.Located) []manifest.Located {
	wanted := r.Spec.NamespaceMetadata
	if wanted == nil {
		return objects
	}
	at := slices.IndexFunc(objects, func(object manifest.Located) bool {
		id, _ := identify(object)
		return id == identity{Key: manifest.Key{Kind: "Namespace", Name: r.namespace()}}
	})
	if at < 0 {
		namespace := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "v1", "kind": "Namespace"}}
		namespace.SetName(r.namespace())
		namespace.SetAnnotations(map[string]string{manifest.ArgoSyncOptions: manifest.MetadataOnly})
		at, objects = 0, slices.Insert(objects, 0, manifest.Located{Object: namespace})
	}
	metadata, _ := objects[at].Object.Object["metadata"].(map[string]any)
	for field, members := range map[string]map[string]string{"labels": wanted.Labels, "annotations": wanted.Annotations} {
		merged := map[string]any{}
		for key, value := range members {
			merged[key] = value
		}
		own, _ := metadata[field].(map[string]any)
		if maps.Copy(merged, own); len(merged) > 0 {
			metadata[field] = merged
		}
	}
	return objects
}
