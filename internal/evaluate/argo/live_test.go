package argo_test

import (
	"slices"
	"testing"

	"github.com/hubward/hubward/internal/data/filetree"
	"github.com/hubward/hubward/internal/evaluate/argo"
	kubemanifest "github.com/hubward/hubward/internal/kube/manifest"
)

func TestAFileIsTheRootOnlyIfItSyncsAsTheLiveOneDoes(t *testing.T) {
	repo := filetree.Files(files{"root.yaml": application("", onA)})
	for policy, want := range map[string]string{"{}": "root.yaml", "{automated: {}}": "argocd-roots.yaml"} {
		live, err := kubemanifest.Parse("live", []byte(application("", onA+", syncPolicy: "+policy)))
		if err != nil {
			t.Fatal(err)
		}
		imported, err := argo.Import(repo, argo.Installation{Documents: []argo.Live{{Unstructured: live[0].Object}}})
		if err != nil {
			t.Fatal(err)
		}
		if !slices.Equal(imported.Roots, list(want)) {
			t.Errorf("with syncPolicy %s the roots are %v, want %s", policy, imported.Roots, want)
		}
	}
}
