package render

import (
	"encoding/base64"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/hubward/hubward/internal/data/sops"
)

// refuseCiphertext finds a value that was copied out of a SOPS file. Only its use in a Secret shows that to be a
// mistake, since a chart may as well pass it to an operator.
func refuseCiphertext(object *unstructured.Unstructured) error {
	if object.GroupVersionKind().GroupKind() != (schema.GroupKind{Kind: "Secret"}) {
		return nil
	}
	for _, field := range []string{"data", "stringData"} {
		entries, _ := object.Object[field].(map[string]any)
		for _, key := range slices.Sorted(maps.Keys(entries)) {
			text, _ := entries[key].(string)
			value, err := base64.StdEncoding.DecodeString(text)
			if err != nil {
				value = []byte(text)
			}
			if sops.EncryptedValue(value) {
				return fmt.Errorf("%s.%s is encrypted with SOPS, and cannot be decrypted outside the file that it came from", field, key)
			}
		}
	}
	return nil
}
