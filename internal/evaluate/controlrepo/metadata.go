package controlrepo

import (
	"cmp"
	"iter"
	"maps"
	"strings"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// CheckAppMetadata refuses Hubward's directives on an App, where they would guard nothing.
func CheckAppMetadata(metadata v1alpha1.Metadata) error {
	annotations := maps.Clone(metadata.Annotations)
	delete(annotations, v1alpha1.AnnotationAddress)
	return checkMetadata(maps.Keys(annotations), maps.Keys(metadata.Labels), "an App; annotate its objects, or use syncPolicy.prune or dependsOn")
}

// CheckSetMetadata is CheckAppMetadata for the document of a set.
func CheckSetMetadata(set *document.Node) error {
	return checkMetadata(maps.Keys(set.Get("metadata", "annotations").Map()), maps.Keys(set.Get("metadata", "labels").Map()),
		"an "+set.Get("kind").Text()+"; annotate its apps' objects, or use the syncPolicy of its template")
}

func checkMetadata(annotations, labels iter.Seq[string], advice string) error {
	refuse := func(field string, keys iter.Seq[string]) error {
		var first string
		for key := range keys {
			own := manifest.OwnDirective(key) != "" || field == "annotations" && strings.HasPrefix(key, v1alpha1.Group+"/")
			if own && (first == "" || key < first) {
				first = key
			}
		}
		if first == "" {
			return nil
		}
		return &document.FieldError{Path: []string{"metadata", field, first}, Message: "has no effect on " + advice}
	}
	return cmp.Or(refuse("annotations", annotations), refuse("labels", labels))
}
