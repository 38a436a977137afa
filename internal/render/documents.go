package render

import (
	"encoding/json"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hubward/hubward/internal/kube/manifest"
)

// DocumentGroup is the API group of Argo CD's documents.
const DocumentGroup = "argoproj.io"

// DocumentKinds are the kinds that tell Argo CD what to deploy.
var DocumentKinds = []string{"Application", "ApplicationSet", "AppProject"}

// Document is one of Argo CD's that an app has rendered, and that is read and not applied.
type Document struct {
	JSON []byte
	// File is the manifest, the template or the kustomization that gave it.
	File string
	Line int
}

// IsDocument reports whether an object is an Application, an ApplicationSet or an AppProject.
func IsDocument(object *unstructured.Unstructured) bool {
	kind := object.GroupVersionKind()
	return kind.Group == DocumentGroup && slices.Contains(DocumentKinds, kind.Kind)
}

func (r *renderer) keepDocument(located manifest.Located) error {
	if len(r.Values.Texts) > 0 {
		// The principal refuses a parent with valuesFrom, but has not seen a document that only those values bring.
		return discreet(ErrParentReadsValues)
	}
	if files := r.Spec.EncryptedFiles(); len(files) > 0 {
		return discreet(fmt.Errorf("the principal reads what an app of apps renders, and has no key for %s, which is encrypted with SOPS: move that file to an app of its own", files[0].Name))
	}
	encoded, err := json.Marshal(located.Object.Object)
	r.result.Documents = append(r.result.Documents, Document{encoded, located.File, located.Line})
	return err
}
