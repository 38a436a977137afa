package bundle_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/hubward/hubward/internal/data/filetree"
	"github.com/hubward/hubward/internal/render/bundle"
	"github.com/hubward/hubward/internal/testkit/bundletest"
)

// linkedRepo is repo, in which a file that reads "-> target" is a symbolic link.
func linkedRepo(t *testing.T, text string) *bundletest.Inputs {
	t.Helper()
	dir := t.TempDir()
	for name, content := range bundletest.Files(text) {
		file := filepath.Join(dir, name)
		err := os.MkdirAll(filepath.Dir(file), 0o700)
		if target, isLink := strings.CutPrefix(content, "-> "); err == nil && isLink {
			err = os.Symlink(strings.TrimSpace(target), file)
		} else if err == nil {
			err = os.WriteFile(file, []byte(content), 0o600)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	tree, err := filetree.Dir(dir)
	if err != nil {
		t.Fatal(err)
	}
	return bundletest.Control(tree)
}

const (
	othersFile    = "-- other/x.yaml --\n{apiVersion: v1, kind: Secret, metadata: {name: x}}\n"
	kustomization = "-- a/kustomization.yaml --\n"
	readingChart  = "-- a/Chart.yaml --\nname: a\n-- a/templates/t.yaml --\n{{ .Files.Get .Values.file }}\n"
	linkToOthers  = "-- a/x.yaml --\n-> ../other/x.yaml\n"
)

func TestAnAppWithAPermitReadsOnlyItsOwnFiles(t *testing.T) {
	for name, c := range map[string]struct{ files, source string }{
		"resource":           {files: kustomization + "resources: [../other/x.yaml]\n"},
		"generator file":     {files: kustomization + "configMapGenerator: [{name: c, files: [k=../other/x.yaml]}]\n"},
		"generator env":      {files: kustomization + "secretGenerator: [{name: c, envs: [../other/x.yaml]}]\n"},
		"patch":              {files: kustomization + "patches: [{path: ../other/x.yaml}]\n"},
		"replacement":        {files: kustomization + "replacements: [{path: ../other/x.yaml}]\n"},
		"plugin input":       {files: kustomization + "generators: ['{apiVersion: builtin, kind: ConfigMapGenerator, metadata: {name: g}, files: [../other/x.yaml]}']\n"},
		"chart's values":     {files: kustomization + "helmCharts: [{name: c, valuesFile: ../other/x.yaml}]\n-- a/charts/c/Chart.yaml --\nname: c\n"},
		"chart's template":   {files: kustomization + "helmCharts: [{name: c}]\n-- a/charts/c/Chart.yaml --\nname: c\n-- a/charts/c/templates --\n-> ../../../other\n"},
		"in a base":          {files: kustomization + "resources: [b]\n-- a/b/kustomization.yaml --\nresources: [../../other/x.yaml]\n"},
		"linked resource":    {files: kustomization + "resources: [x.yaml]\n" + linkToOthers},
		"linked directory":   {files: kustomization + "resources: [d/x.yaml]\n-- a/d --\n-> ../other\n"},
		"linked root file":   {files: kustomization + "-> ../other/k.yaml\n-- other/k.yaml --\nresources: []\n"},
		"linked option":      {kustomization + linkToOthers, "kustomize: {patches: [{path: x.yaml}]}"},
		"linked manifest":    {files: linkToOthers},
		"linked below":       {"-- a/d --\n-> ../other\n", "directory: {recurse: true}"},
		"linked path":        {files: "-- a --\n-> other\n"},
		"linked chart file":  {files: readingChart + linkToOthers},
		"linked values.yaml": {files: readingChart + "-- a/values.yaml --\n-> ../other/x.yaml\n"},
		"linked value file":  {"-- a/Chart.yaml --\nname: a\n" + linkToOthers, "helm: {valueFiles: [x.yaml]}"},
		"linked parameter":   {"-- a/Chart.yaml --\nname: a\n" + linkToOthers, "helm: {fileParameters: [{name: n, path: x.yaml}]}"},
		"linked in a dependency": {files: "-- a/Chart.yaml --\n{name: a, dependencies: [{name: b, repository: 'file://../b'}]}\n" +
			"-- b/Chart.yaml --\nname: b\n-- b/values.yaml --\n-> ../other/x.yaml\n"},
	} {
		t.Run(name, func(t *testing.T) {
			round := bundle.NewPacker().Begin(linkedRepo(t, othersFile+c.files)).WithWorkers(workers)
			sources := bundletest.Sources(t, "[{path: a, "+c.source+"}]")
			if _, err := round.Pack(t.Context(), sources); err != nil {
				t.Fatalf("with no permit: %v", err)
			}
			_, err := round.PackUnder(t.Context(), sources, bundle.Rules{Confined: true})
			bundletest.WantError(t, err, "reads only its own files")
		})
	}
}

func TestAPermitLeavesBasesDependenciesAndNamedFilesAsTheyAre(t *testing.T) {
	in := linkedRepo(t, othersFile+kustomization+`resources: [../base, linked, x.yaml, sub/y.yaml]
components: [../extra]
-- a/x.yaml --
-> sub/y.yaml
-- a/sub/y.yaml --
-- a/linked --
-> ../second
-- base/kustomization.yaml --
resources: [cm.yaml]
-- base/cm.yaml --
-- second/kustomization.yaml --
resources: [cm.yaml]
-- second/cm.yaml --
-- extra/kustomization.yaml --
kind: Component
-- web/Chart.yaml --
{name: web, dependencies: [{name: lib, repository: "file://../lib"}]}
-- web/unread.md --
-> ../other/x.yaml
-- lib/Chart.yaml --
name: lib
`)
	sources := bundletest.Sources(t, `[{path: a, kustomize: {patches: [{path: ../other/x.yaml}]}}, {path: web, helm: {valueFiles: [/other/x.yaml]}}]`)
	round := bundle.NewPacker().Begin(in).WithWorkers(workers)
	want, wantErr := round.Pack(t.Context(), sources)
	if got, err := round.PackUnder(t.Context(), sources, bundle.Rules{Confined: true}); wantErr != nil || err != nil || !cmp.Equal(got, want) {
		t.Errorf("got %v and %v, want %v and %v", got, err, want, wantErr)
	}
}

func TestASOPSFileIsRefusedByNameWhereNoAgentDecryptsIt(t *testing.T) {
	const chart = "-- a/Chart.yaml --\nname: a\n"
	for _, c := range []struct{ made, file, files, source string }{
		{"values.yaml", "a/values.yaml", chart, ""},
		{"secret.yaml", "a/templates/s.yaml", chart, ""},
		{"app.ini", "a/app.ini", chart + "-- a/templates/t.yaml --\n{{ .Files.Get \"app.ini\" }}\n", ""},
		{"values.yaml", "a/kustomization.yaml", "", ""},
		{"secret.yaml", "a/s.yaml", kustomization + "generators: [s.yaml]\n", ""},
		{"values.json", "a/s.libsonnet", "-- a/a.jsonnet --\nimport 's.libsonnet'\n", ""},
	} {
		_, err := pack(t, repo(c.files+encrypted(t, c.file, c.made)), "[{path: a, "+c.source+"}]")
		bundletest.WantError(t, err, c.file, "encrypted with SOPS")
	}
	wantBundles(t, repo(encrypted(t, "a/s.yaml", "operator.yaml")+"-- a/.sops.yaml --\ncreation_rules: []\n"), "[{path: a}]", "manifests/a/s.yaml")
	wantBundles(t, repo(chart+encrypted(t, "a/unused.yaml", "values.yaml")), "[{path: a}]", "chart/Chart.yaml")
	wantBundles(t, repo(readingChart+encrypted(t, "a/s.yaml", "values.yaml")), "[{path: a}]", "chart/Chart.yaml chart/templates/t.yaml withheld/s.yaml")
}

func encrypted(t *testing.T, name, made string) string {
	t.Helper()
	text, err := os.ReadFile("../../data/sops/testdata/" + made)
	if err != nil {
		t.Fatal(err)
	}
	return fmt.Sprintf("-- %s --\n%s\n", name, text)
}
