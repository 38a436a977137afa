package bundle_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/hubward/hubward/internal/data/filetree"
	"github.com/hubward/hubward/internal/render/bundle"
	"github.com/hubward/hubward/internal/source"
	"github.com/hubward/hubward/internal/testkit/bundletest"
)

func chartYAML(name, version string) string {
	return fmt.Sprintf("apiVersion: v2\nname: %s\nversion: %s\n", name, version)
}

func repo(text string) *bundletest.Inputs {
	return bundletest.Control(filetree.Files(bundletest.Files(text)))
}

// pack packs in a worker, and checks that this process would give the same.
func pack(t *testing.T, in source.Inputs, sources string) (*bundle.Packed, error) {
	t.Helper()
	want, wantErr := bundle.NewPacker().Begin(in).Pack(t.Context(), bundletest.Sources(t, sources))
	packed, err := bundle.NewPacker().Begin(in).WithWorkers(workers).Pack(t.Context(), bundletest.Sources(t, sources))
	if !cmp.Equal(packed, want) || fmt.Sprint(err) != fmt.Sprint(wantErr) {
		t.Errorf("a worker gave %v and %v, want %v and %v", packed, err, want, wantErr)
	}
	return packed, err
}

// wantBundles compares the names in each bundle, given apart by spaces.
func wantBundles(t *testing.T, in source.Inputs, sources string, want ...string) {
	t.Helper()
	packed, err := pack(t, in, sources)
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, one := range packed.Sources {
		for _, name := range one.Bundles {
			files, err := bundle.Unpack(packed.Bundles[name])
			if err != nil {
				t.Fatal(err)
			}
			var names []string
			for _, file := range files {
				names = append(names, file.Name)
			}
			got = append(got, strings.Join(names, " "))
		}
	}
	if difference := cmp.Diff(want, got); difference != "" {
		t.Error(difference)
	}
}

func TestAClusterGetsNoOtherClustersValues(t *testing.T) {
	in := repo(`
-- web/Chart.yaml --
name: web
-- web/.helmignore --
*.bak
-- web/values.yaml --
-- web/values-east.yaml --
-- web/values-west.yaml --
-- web/README.md --
-- web/templates/cm.yaml --
-- web/templates/cm.yaml.bak --
-- web/crds/toy.yaml --
-- shared/all.yaml --
`)
	wantBundles(t, in, `[{path: web, helm: {valueFiles: [/shared/all.yaml, values-east.yaml, values-none.yaml], ignoreMissingValueFiles: true}}]`,
		"chart/Chart.yaml chart/crds/toy.yaml chart/templates/cm.yaml chart/values.yaml", "values/shared/all.yaml", "values/web/values-east.yaml")

	east, _ := pack(t, in, `[{path: web, helm: {valueFiles: [values-east.yaml]}}]`)
	west, _ := pack(t, in, `[{path: web, helm: {valueFiles: [values-west.yaml]}}]`)
	if east.Sources[0].Bundles[0] != west.Sources[0].Bundles[0] {
		t.Error("two clusters do not share the chart's bundle")
	}
}

func TestAChartGetsTheFilesThatItCanRead(t *testing.T) {
	const all = "chart/conf/a.ini chart/conf/b.ini chart/templates/t.yaml chart/values-west.yaml"
	for _, c := range []struct{ template, helm, want string }{
		{`{{ .Files.Get "conf/a.ini" }}`, "", "chart/conf/a.ini chart/templates/t.yaml"},
		{`{{ $.Files.Get (printf "conf/%s.ini" .Values.x) }}`, "", "chart/conf/a.ini chart/conf/b.ini chart/templates/t.yaml"},
		{`{{ range $p, $_ := .Files.Glob "conf/*" }}{{ $.Files.Get $p }}{{ end }}`, "", "chart/conf/a.ini chart/conf/b.ini chart/templates/t.yaml"},
		{`{{ tpl .Values.x . }}`, `valuesObject: {x: '{{ .Files.Get "conf/b.ini" }}'}`, "chart/conf/b.ini chart/templates/t.yaml"},
		{`{{ .Files.Get (printf "conf/%s" (.Values.x | upper) | lower) }}`, "", "chart/conf/a.ini chart/conf/b.ini chart/templates/t.yaml"},
		{`{{ range $p, $_ := (.Files.Glob "conf/{a,x|y}*") -}}{{ $.Files.Get $p | trim }}{{ end }}`, "", "chart/conf/a.ini chart/templates/t.yaml"},
		{"# See `Files`.\n" + `{{ tpl (.Files.Get "conf/a.ini") . }}`, "", "chart/conf/a.ini chart/templates/t.yaml"},
		{`{{ .Files.Get .Values.file }}`, "", all},
		{`{{ $files := .Files }}`, "", all},
	} {
		in := bundletest.Control(filetree.Files(map[string]string{
			"Chart.yaml": "name: web", "templates/t.yaml": c.template, "conf/a.ini": `"Files" {{ x }}`, "conf/b.ini": "", "values-west.yaml": "",
		}))
		wantBundles(t, in, `[{path: ., helm: {`+c.helm+`}}]`, "chart/Chart.yaml "+c.want)
	}
}

func TestDependenciesAreResolved(t *testing.T) {
	files := bundletest.Files(`
-- web/Chart.yaml --
name: web
dependencies:
  - {name: db, version: ^1.0.0, repository: "https://charts.example.test"}
  - {name: db, alias: replica, version: ^1.0.0, repository: "https://charts.example.test"}
  - {name: lib, version: 1.x, repository: "file://../lib"}
  - {name: cache, version: 2.0.0, repository: "oci://registry.example.test/charts"}
-- web/Chart.lock --
dependencies: [{name: db, version: 1.2.0}]
-- lib/Chart.yaml --
{name: lib, version: 1.0.0}
`)
	files["web/charts/cache-2.0.0.tgz"] = string(bundletest.Archive(t, map[string]string{"Chart.yaml": chartYAML("cache", "2.0.0")}))
	files["web/charts/db-0.9.0.tgz"] = string(bundletest.Archive(t, map[string]string{"Chart.yaml": chartYAML("db", "0.9.0")}))
	in := bundletest.Control(filetree.Files(files))
	if _, err := pack(t, in, `[{path: web}]`); !errors.Is(err, source.ErrPending) {
		t.Fatalf("a chart on its way gave %v", err)
	}
	in.Charts[source.ChartRef{RepoURL: "https://charts.example.test", Name: "db", Version: "1.2.0"}] =
		bundletest.Archive(t, map[string]string{"Chart.yaml": chartYAML("db", "1.2.0"), "README.md": ""})
	wantBundles(t, in, `[{path: web}]`,
		"chart/Chart.lock chart/Chart.yaml chart/charts/cache-2.0.0/Chart.yaml chart/charts/db/Chart.yaml chart/charts/lib/Chart.yaml origin/charts/lib/")
}

func TestARemoteChartTakesValuesFromItselfTheControlRepoAndRefs(t *testing.T) {
	in := repo("-- fleet/east.yaml --\n")
	in.Trees["https://git.example.test/team"] = filetree.Files(map[string]string{"team.yaml": ""})
	in.Charts[source.ChartRef{RepoURL: "oci://registry.example.test", Name: "db", Version: "1.0.0"}] =
		bundletest.Archive(t, map[string]string{"Chart.yaml": chartYAML("db", "1.0.0"), "values-ha.yaml": ""})
	wantBundles(t, in, `
- {repoURL: "oci://registry.example.test", chart: db, targetRevision: 1.0.0, helm: {valueFiles: [values-ha.yaml, /fleet/east.yaml, $team/team.yaml]}}
- {repoURL: "https://git.example.test/team", ref: team}`,
		"chart/Chart.yaml", "values/db/values-ha.yaml", "values/fleet/east.yaml", "values/team.yaml")
}

func TestAKustomizationGetsWhatItRefersToAndNoSibling(t *testing.T) {
	in := repo(`
-- o/east/kustomization.yaml --
resources: [../../base]
components: [../../extra]
patches: [{path: patch.yaml}]
patchesStrategicMerge: [old.yaml, "kind: Inline\nmetadata: {name: x}"]
configMapGenerator: [{name: c, files: [key=app.ini], envs: [.env]}]
replacements: [{path: replace.yaml}]
transformers: [../../shared]
crds: [crd.json]
openapi: {path: schema.json}
configurations: [fields.yaml]
-- o/east/patch.yaml --
-- o/east/old.yaml --
-- o/east/app.ini --
-- o/east/.env --
-- o/east/replace.yaml --
-- o/east/crd.json --
-- o/east/schema.json --
-- o/east/fields.yaml --
-- o/east/own.yaml --
-- o/east/unused.yaml --
-- o/west/kustomization.yaml --
-- base/kustomization.yml --
resources: [cm.yaml]
-- base/cm.yaml --
-- extra/kustomization.yaml --
kind: Component
-- shared/kustomization.yaml --
resources: [patcher.yaml]
-- shared/patcher.yaml --
{apiVersion: builtin, kind: PatchTransformer, metadata: {name: p}, path: own.yaml}
`)
	east := strings.Fields(".env app.ini crd.json fields.yaml kustomization.yaml old.yaml patch.yaml replace.yaml schema.json")
	wantBundles(t, in, `[{path: o/east}]`, "kustomize/o/east/"+strings.Join(east, " kustomize/o/east/"),
		"kustomize/base/cm.yaml kustomize/base/kustomization.yml", "kustomize/extra/kustomization.yaml",
		"kustomize/o/east/own.yaml kustomize/shared/kustomization.yaml kustomize/shared/patcher.yaml")
}

func TestDirectoryOptionsPickManifests(t *testing.T) {
	in := repo(`
-- a/one.yaml --
-- a/two.json --
-- a/notes.txt --
-- a/config.json --
{"replicas": 2}
-- a/.hidden/x.yaml --
-- a/sub/three.yml --
-- a/sub/four.yaml --
`)
	wantBundles(t, in, `[{path: a}]`, "manifests/a/one.yaml manifests/a/two.json skipped/a/config.json")
	wantBundles(t, in, `[{path: a/, directory: {recurse: true, exclude: "{*.json,sub/four.*}"}}]`, "manifests/a/one.yaml manifests/a/sub/three.yml")
	for _, include := range []string{"*.yaml", "**/*.yaml"} {
		wantBundles(t, in, `[{path: a, directory: {recurse: true, include: "`+include+`"}}]`, "manifests/a/one.yaml manifests/a/sub/four.yaml")
	}
}

func TestMistakesAreRefusedByName(t *testing.T) {
	const kustomization, chart = "-- a/kustomization.yaml --\n", "-- a/Chart.yaml --\nname: a\n"
	levels := []string{"a0: &a0 [x, x, x]\n"}
	for i := range 30 {
		levels = append(levels, fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d, *a%[2]d]\n", i+1, i))
	}
	aliases := strings.Join(levels, "")
	for name, c := range map[string]struct {
		files, source string
		want          []string
	}{
		"mistyped path":       {"-- waves/early/x.yaml --\n", "path: wavs/eraly", []string{`"wavs/eraly" does not exist`, `"waves/early"`}},
		"a file as path":      {"-- x.yaml --\n", "path: x.yaml", []string{"not a directory"}},
		"mistyped values":     {chart + "-- a/values-east.yaml --\n", "path: a, helm: {valueFiles: [values-eats.yaml]}", []string{"a/values-east.yaml"}},
		"values by URL":       {chart, `path: a, helm: {valueFiles: ["https://u:MARKER@example.test/v.yaml"]}`, []string{"https://example.test/v.yaml", "no file"}},
		"slash in a password": {chart, `path: a, helm: {valueFiles: ["https://u:x/MARKER@example.test/v.yaml"]}`, []string{"https://example.test/v.yaml", "not a valid URL"}},
		"unknown ref":         {chart, "path: a, helm: {valueFiles: [$values/v.yaml]}", []string{"ref: values"}},
		"broken chart":        {chart + "version: [\n", "path: a", []string{"a/Chart.yaml:2"}},
		"unvendored chart":    {chart + "dependencies:\n- name: db\n", "path: a", []string{"a/Chart.yaml:3", "dependency db"}},
		"stale lock": {chart + "dependencies: [{name: db, version: 2.x, repository: 'https://example.test'}]\n" +
			"-- a/Chart.lock --\ndependencies: [{name: db, version: 1.0.0}]\n", "path: a", []string{"helm dependency update"}},
		"chart cycle":   {chart + "dependencies: [{name: a, repository: 'file://.'}]\n", "path: a", []string{"cycle"}},
		"bad glob":      {"-- a/x.yaml --\n", `path: a, directory: {include: "["}`, []string{"include", "glob"}},
		"jsonnet":       {"-- a/x.jsonnet --\n", "path: a", []string{"a/x.jsonnet", "Jsonnet"}},
		"unknown field": {kustomization + "\nresorces: []\n", "path: a", []string{"a/kustomization.yaml:2", "resorces"}},
		"missing file":  {kustomization + "resources:\n- cm.yml\n-- a/cm.yaml --\n", "path: a", []string{"a/kustomization.yaml:2", `"a/cm.yaml"`}},
		"base cycle":    {kustomization + "resources: [../b]\n-- b/kustomization.yaml --\nresources: [../a]\n", "path: a", []string{"a -> b -> a"}},
		"remote file":   {kustomization + "resources: ['https://u:MARKER@example.test/x.yaml?t=MARKER']\n", "path: a", []string{"example.test/x.yaml", "no file"}},
		"remote base":   {kustomization + "bases: [github.com/o/r//x]\n", "path: a", []string{"no repo at https://github.com/o/r"}},
		"base over ssh": {kustomization + "components: ['git@example.test:o/r']\n", "path: a", []string{"no repo at git@example.test:o/r"}},
		"remote plugin input": {kustomization + "transformers:\n- '{apiVersion: builtin, kind: PatchTransformer, metadata: {name: p}, Path: \"http://example.test/p\"}'\n",
			"path: a", []string{"http://example.test/p", "no file"}},
		"exec plugin": {kustomization + "generators: [g.yaml]\n-- a/g.yaml --\n{apiVersion: example.test/v1, kind: Sops, metadata: {name: g}}\n",
			"path: a", []string{"plugin Sops", "refused"}},
		"vast aliases":        {kustomization + "resources: [x.yaml]\n-- a/x.yaml --\n" + aliases, "path: a", []string{"a/x.yaml:1", "aliases"}},
		"vast aliases inline": {kustomization + fmt.Sprintf("patches: [{patch: %q}]\n", aliases), "path: a", []string{"a/kustomization.yaml:1", "aliases"}},
		"endless alias":       {kustomization + "resources: [x.yaml]\n-- a/x.yaml --\na: &a [*a]\n", "path: a", []string{"aliases"}},
		"helmCharts":          {kustomization + "helmCharts: [{name: db}]\n", "path: a", []string{"a/kustomization.yaml:1", `"a/charts/db" does not exist`, "repo"}},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := pack(t, repo(c.files), "[{"+c.source+"}]")
			bundletest.WantError(t, err, c.want...)
			if strings.Contains(err.Error(), "MARKER") {
				t.Errorf("the error has a credential: %v", err)
			}
		})
	}
}

func TestAppsThatDifferOnlyInValuesShareOnePacking(t *testing.T) {
	round := bundle.NewPacker().Begin(repo("-- web/Chart.yaml --\nname: web\n"))
	var all []*bundle.Packed
	for i := range 3 {
		packed, err := round.Pack(t.Context(), bundletest.Sources(t, fmt.Sprintf("[{path: web, helm: {valuesObject: {i: %d}}}]", i)))
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, packed)
	}
	if len(slices.Compact(all)) != 1 {
		t.Error("the chart was packed more than once")
	}
}

func BenchmarkPackAgain(b *testing.B) {
	round := bundle.NewPacker().Begin(repo("-- web/Chart.yaml --\nname: web\n"))
	sources := bundletest.Sources(b, "[{path: web, helm: {valuesObject: {cluster: east}}}]")
	b.ReportAllocs()
	for b.Loop() {
		if _, err := round.Pack(b.Context(), sources); err != nil {
			b.Fatal(err)
		}
	}
}
