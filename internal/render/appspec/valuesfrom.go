package appspec

import (
	"cmp"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// ValuesKey is a key of a ConfigMap or Secret that valuesFrom names. Its encoding is part of an agent's stored state.
type ValuesKey struct {
	Kind      v1alpha1.ValuesKind `json:"kind"`
	Namespace string              `json:"namespace"`
	Name      string              `json:"name"`
	Key       string              `json:"key"`
}

// Object returns the object that has the key.
func (k ValuesKey) Object() manifest.Key {
	return manifest.Key{Kind: string(k.Kind), Namespace: k.Namespace, Name: k.Name}
}

func (k ValuesKey) String() string { return fmt.Sprintf("key %s of %s", k.Key, k.Object()) }

// ValuesFrom returns the references of all sources.
func (s *Spec) ValuesFrom() (references []v1alpha1.ValuesReference) {
	for _, source := range s.App.Spec.AllSources() {
		if source.Helm != nil {
			references = append(references, source.Helm.ValuesFrom...)
		}
	}
	return references
}

// KeyOf places a reference in the app's namespace.
func (s *Spec) KeyOf(reference v1alpha1.ValuesReference) ValuesKey {
	namespace := cmp.Or(s.App.Spec.Destination.Namespace, metav1.NamespaceDefault)
	return ValuesKey{Kind: reference.Kind, Namespace: namespace, Name: reference.Name, Key: reference.Key()}
}
