package offline

import (
	"bytes"
	"cmp"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"

	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/internal/testkit/bundletest"
	"github.com/hubward/hubward/internal/testkit/devtool"
	"github.com/hubward/hubward/internal/testkit/gittest"
)

// TestRenderEqualsHelmAndKustomize renders each archive's repo, then runs its script, which prints the same
// objects with the real tools. The script "publish", if any, first fills a chart repository at CHARTS_URL.
func TestRenderEqualsHelmAndKustomize(t *testing.T) {
	t.Parallel()
	tools := strings.Join([]string{
		filepath.Dir(devtool.Helm.Require(t)), filepath.Dir(devtool.Kustomize.Require(t)), os.Getenv("PATH"),
	}, string(os.PathListSeparator))
	archives, err := filepath.Glob("testdata/tools/*.txtar")
	if err != nil || len(archives) == 0 {
		t.Fatalf("no archives: %v", err)
	}
	for _, archive := range archives {
		t.Run(filepath.Base(archive), func(t *testing.T) {
			t.Parallel()
			text, err := os.ReadFile(archive)
			if err != nil {
				t.Fatal(err)
			}
			repo, home := gittest.New(t), t.TempDir()
			charts := httptest.NewServer(http.FileServer(http.Dir(filepath.Join(repo.Dir, "published"))))
			defer charts.Close()
			files := bundletest.Files(strings.ReplaceAll(string(text), "CHARTS_URL", charts.URL))
			repo.Write(files)
			run := func(script string) []byte {
				command := exec.CommandContext(t.Context(), "sh", "-ec", script)
				command.Dir, command.Env = repo.Dir, []string{"PATH=" + tools, "HOME=" + home}
				var complaints bytes.Buffer
				command.Stderr = &complaints
				output, err := command.Output()
				if err != nil {
					t.Fatalf("%s: %v\n%s", script, err, &complaints)
				}
				return output
			}
			run(files["publish"])
			got := byKey(t, run("hubward render --cluster east --kube-version 1.34.0 --api-versions toys.test/v1 -o json"), "")
			want := byKey(t, run(files["script"]), "shop")
			if difference := gocmp.Diff(want, got); difference != "" || len(want) < 2 {
				t.Errorf("%d objects (-tools +hubward):\n%s", len(want), difference)
			}
		})
	}
}

// byKey gives the namespace, which the tools leave to kubectl, to each object of a namespaced kind.
func byKey(t *testing.T, output []byte, namespace string) map[string]map[string]any {
	t.Helper()
	located, err := manifest.Parse("output.yaml", output)
	if err != nil {
		t.Fatal(err)
	}
	objects := map[string]map[string]any{}
	for _, one := range located {
		if kind := one.Object.GetKind(); kind != "CustomResourceDefinition" && kind != "ClusterRole" {
			one.Object.SetNamespace(cmp.Or(one.Object.GetNamespace(), namespace))
		}
		objects[manifest.KeyOf(one.Object).String()] = one.Object.Object
	}
	return objects
}
