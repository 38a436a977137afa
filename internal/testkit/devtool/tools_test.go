package devtool

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestEtcdIsCachedUnderItsVersionInGoMod(t *testing.T) {
	goMod, err := os.ReadFile(filepath.Join(Root, "go.mod"))
	if want := "go.etcd.io/etcd/server/v3 v" + Etcd.Version + " "; err != nil || !strings.Contains(string(goMod), want) {
		t.Fatalf("go.mod lacks %q (%v)", want, err)
	}
}

func TestKubebuilderAssetsComeFirst(t *testing.T) {
	assets := t.TempDir()
	t.Setenv("KUBEBUILDER_ASSETS", assets)
	want := filepath.Join(assets, "kube-apiserver")
	if err := os.WriteFile(want, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	if got := APIServer.Require(t); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if _, err := ControllerManager.Path(t.Context()); !errors.Is(err, ErrUnavailable) {
		t.Errorf("got %v for a tool that is not among the assets", err)
	}
}
