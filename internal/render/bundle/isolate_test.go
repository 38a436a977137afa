package bundle_test

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/hubward/hubward/internal/render/bundle"
	"github.com/hubward/hubward/internal/render/worker"
	"github.com/hubward/hubward/internal/source"
	"github.com/hubward/hubward/internal/testkit/bundletest"
)

var workers = worker.NewPool(worker.Config{})

func TestMain(m *testing.M) {
	worker.Serve(bundle.Job)
	os.Exit(m.Run())
}

func TestAGlobThatPanicsStillPicksTheRightFiles(t *testing.T) {
	in := repo("-- a/a.yaml --\n-- a/b.yaml --\n-- a/sub/a.yaml --\n")
	wantBundles(t, in, `[{path: a, directory: {exclude: "a.yaml{}"}}]`, "manifests/a/b.yaml")
	wantBundles(t, in, `[{path: a, directory: {recurse: true, include: "???/a.yaml{}"}}]`, "manifests/a/sub/a.yaml")
	wantBundles(t, in, `[{path: a, directory: {recurse: true, include: "sub?a.yaml{}"}}]`, "manifests/a/sub/a.yaml")

	in = repo("-- a/Chart.yaml --\nname: a\n-- a/0 --\n-- a/values-west.yaml --\n-- a/templates/t.yaml --\n{{ .Files.Glob \"0{\" }}\n")
	wantBundles(t, in, `[{path: a}]`, "chart/0 chart/Chart.yaml chart/templates/t.yaml")
}

func TestAValueFileThatARemoteChartLacksCanBeIgnored(t *testing.T) {
	in := repo("")
	in.Charts[source.ChartRef{RepoURL: "oci://registry.example.test", Name: "db", Version: "1.0.0"}] =
		bundletest.Archive(t, map[string]string{"Chart.yaml": chartYAML("db", "1.0.0")})
	const chart = `repoURL: "oci://registry.example.test", chart: db, targetRevision: 1.0.0`
	wantBundles(t, in, `[{`+chart+`, helm: {valueFiles: [none.yaml], ignoreMissingValueFiles: true}}]`, "chart/Chart.yaml")
	_, err := pack(t, in, `[{`+chart+`, helm: {valueFiles: [none.yaml]}}]`)
	bundletest.WantError(t, err, `"db/none.yaml" does not exist`)
}

func TestNoSourceStopsTheProcess(t *testing.T) {
	slowGlob, name := strings.Repeat("*{a,a}", 30)+"b", strings.Repeat("a", 60)+".yaml"
	deepGlob := strings.Repeat("{", 300_000) + strings.Repeat("}", 300_000)
	// Few nodes, each of which is a large string.
	vast := "a: &a " + strings.Repeat("x", 1<<20) + "\nb: [" + strings.Repeat("*a,", 900) + "]\n"
	for title, c := range map[string]struct{ files, options string }{
		"a directory's glob": {"-- a/" + name + " --\n", `directory: {include: "` + slowGlob + `"}`},
		"a chart's glob":     {"-- a/Chart.yaml --\nname: a\n-- a/templates/t.yaml --\n{{ .Files.Glob \"" + deepGlob + "\" }}\n", ""},
		"Chart.yaml":         {"-- a/Chart.yaml --\n" + vast, ""},
		"a kustomization":    {"-- a/kustomization.yaml --\n" + vast, ""},
		"a manifest":         {"-- a/x.yaml --\n" + vast, ""},
	} {
		t.Run(title, func(t *testing.T) {
			registry := prometheus.NewRegistry()
			own := worker.NewPool(worker.Config{Memory: 128 << 20, Time: 500 * time.Millisecond, Metrics: registry})
			t.Cleanup(own.StopIdle)
			commit := func(files string) (starts float64, err error) {
				_, err = bundle.NewPacker().Begin(repo(files)).WithWorkers(own).Pack(t.Context(), bundletest.Sources(t, "[{path: a, "+c.options+"}]"))
				families, _ := registry.Gather()
				return families[len(families)-1].GetMetric()[0].GetCounter().GetValue(), err
			}
			starts, err := commit(c.files)
			bundletest.WantError(t, err, `"a": packing `, "than the limit of")
			if later, again := commit(c.files + "-- other/x.yaml --\n"); later != starts || again == nil || again.Error() != err.Error() {
				t.Errorf("a commit to something else started %v more workers, and gave %v", later-starts, again)
			}
			if _, err := commit("-- a/ok.txt --\n"); err != nil {
				t.Errorf("the mended source fails: %v", err)
			}
		})
	}
}
