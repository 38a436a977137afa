package bundle_test

import (
	"strings"
	"testing"
	"testing/fstest"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/hubward/hubward/internal/source"
	"github.com/hubward/hubward/internal/testkit/bundletest"
)

// Argo CD matches with doublestar, whose order decides which value wins.
func TestPatternsGiveValueFilesInDoublestarsOrder(t *testing.T) {
	files, disk := "-- a/Chart.yaml --\nname: a\n", fstest.MapFS{}
	for name := range strings.FieldsSeq("a.yaml z.yaml .h.yaml b/x.yaml b-c/x.yaml b/n/x.yaml b/c/n/x.yaml n/x.yaml n/y.json") {
		files += "-- env/" + name + " --\n"
		disk["env/"+name] = &fstest.MapFile{}
	}
	for _, glob := range []string{"env/*.yaml", "env/**/*.yaml", "env/*/x.yaml", "**/n/*", "env/[a-c].y?ml", "env/{z,a}.*"} {
		matches, err := doublestar.Glob(disk, glob)
		if err != nil || len(matches) == 0 {
			t.Fatal(glob, err)
		}
		want := []string{"chart/Chart.yaml"}
		for _, match := range matches {
			want = append(want, "values/"+match)
		}
		wantBundles(t, repo(files), `[{path: a, helm: {valueFiles: ["../`+glob+`"]}}]`, want...)
	}
}

func TestPatternsOfValueFiles(t *testing.T) {
	in := repo("-- a/Chart.yaml --\nname: a\n-- a/v/1.yaml --\n-- a/v/2.yaml --\n-- a/[x].yaml --\n")
	in.Charts[source.ChartRef{RepoURL: "oci://registry.example.test", Name: "db", Version: "1.0.0"}] =
		bundletest.Archive(t, map[string]string{"Chart.yaml": chartYAML("db", "1.0.0"), "values-b.yaml": "", "values-a.yaml": ""})
	const chart = "chart/Chart.yaml"
	wantBundles(t, in, `[{path: a, helm: {valueFiles: ["v/*", "v/?.yaml", v/1.yaml]}}]`, chart, "values/a/v/2.yaml", "values/a/v/1.yaml")
	wantBundles(t, in, `[{path: a, helm: {valueFiles: ["[x].yaml"]}}]`, chart, "values/a/[x].yaml")
	wantBundles(t, in, `[{path: a, helm: {valueFiles: ["none/*"], ignoreMissingValueFiles: true}}]`, chart)
	wantBundles(t, in, `[{repoURL: "oci://registry.example.test", chart: db, targetRevision: 1.0.0, helm: {valueFiles: ["values-*", "$own/a/v/2.*"]}}, {ref: own}]`,
		chart, "values/db/values-a.yaml", "values/db/values-b.yaml", "values/a/v/2.yaml")
	_, err := pack(t, in, `[{path: a, helm: {valueFiles: ["none/*"]}}]`)
	bundletest.WantError(t, err, `"none/*" matches no file`)
	_, err = pack(t, in, `[{path: a, helm: {valueFiles: ["../../*"]}}]`)
	bundletest.WantError(t, err, "out of the repo")
}
