package manifest

import (
	"iter"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hubward/hubward/internal/data/values"
)

// misplaced finds the directives that miss an object's annotations by their indentation, or by the spelling of that word.
func misplaced(object *unstructured.Unstructured, annotations map[string]any) iter.Seq[slip] {
	return func(yield func(slip) bool) {
		more := true
		check := func(where, key string, value any) {
			text, _ := value.(string)
			if meant := meantBy(knownOrOrdering, key, text); more && meant != nil && annotations[meant.key] == nil {
				more = yield(slipf(key, meant.guards, `%+q has no effect %s; did you mean %q under "metadata.annotations"?`, key, where, meant.key))
			}
		}
		checkAll := func(parent, field string, value any) {
			members, _ := value.(map[string]any)
			for key, value := range members {
				check("under "+parent+field, key, value)
			}
		}
		for field, value := range textsAt(object, "metadata") {
			if field != "annotations" && field != "labels" {
				check("directly under metadata", field, value)
				checkAll("metadata.", field, value)
			}
		}
		for field, value := range object.Object {
			check("at the top of the object", field, value)
			if values.WithinOneEdit(field, "annotations") {
				checkAll("a top-level ", field, value)
			}
		}
	}
}

// OwnDirective returns the annotation of Hubward's that a key is, or is a slip for, or "".
func OwnDirective(key string) string {
	if meant := meantBy(known, key, ""); meant != nil && strings.HasPrefix(meant.key, ownPrefix) {
		return meant.key
	}
	return ""
}
