package appspec

import (
	"encoding/json"
	"testing"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

func TestSameContentAgreesWithTheContentID(t *testing.T) {
	var mimicry v1alpha1.Source
	if err := json.Unmarshal([]byte(`{"path": "web", "helm": {"valuesObject": {"a": 1, "destination": {"namespace": "x"},
		"namespaceMetadata": {"labels": {}}, "sources": [1], "syncPolicy": {"prune": false}}}}`), &mimicry); err != nil {
		t.Fatal(err)
	}
	edits := []func(*Spec){
		func(*Spec) {},
		func(s *Spec) { s.App.Metadata.Labels = map[string]string{"destination": `"destination":{},`} },
		func(s *Spec) { s.App.Spec.Project, s.AppSet = "shop", "other" },
		func(s *Spec) { s.App.Spec.Destination.Name = "west" },
		func(s *Spec) { s.App.Spec.Destination.Namespace = "" },
		func(s *Spec) { s.App.Spec.SyncPolicy.Manual, s.App.Spec.DependsOn = new(true), []string{"db"} },
		func(s *Spec) { s.Permit, s.Isolated = &v1alpha1.Permit{Namespaces: []string{"a"}}, true },
		func(s *Spec) { s.App.Spec.Source, s.App.Spec.Sources = nil, s.App.Spec.AllSources() },
		func(s *Spec) { s.App.Spec.Source, s.App.Spec.Sources = &mimicry, nil },
		func(s *Spec) { s.App.Spec.Source, s.App.Spec.Sources = nil, []v1alpha1.Source{mimicry, {Path: "b"}} },
		func(s *Spec) { s.Sources[0].Bundles = []digest.Digest{digest.Of(nil)} },
		func(s *Spec) {
			s.NamespaceMetadata = &NamespaceMetadata{Labels: map[string]string{"a": `}"}`, "b": "1"}}
		},
		func(s *Spec) {
			s.NamespaceMetadata = &NamespaceMetadata{Labels: map[string]string{"a": `}"}`, "b": "2"}}
		},
	}
	ids := map[string]digest.Digest{}
	for _, first := range edits {
		for _, second := range edits {
			spec := &Spec{AppSet: "web", Sources: []Source{{Kind: KindHelm}}, App: v1alpha1.App{Spec: v1alpha1.AppSpec{
				Destination: v1alpha1.Destination{Name: "east", Namespace: "web"}, Source: &v1alpha1.Source{Path: "web"},
				SyncPolicy: v1alpha1.SyncPolicy{Prune: new(true)},
			}}}
			first(spec)
			second(spec)
			encoded, err := spec.Encode()
			if err != nil {
				t.Fatal(err)
			}
			ids[string(encoded)] = spec.ContentID()
		}
	}
	for a, idA := range ids {
		for b, idB := range ids {
			if got := SameContent([]byte(a), []byte(b)); got != (idA == idB) {
				t.Fatalf("SameContent is %t for\n%s\n%s", got, a, b)
			}
		}
	}
}
