package render_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/hubward/hubward/internal/data/filetree"
	"github.com/hubward/hubward/internal/render"
	"github.com/hubward/hubward/internal/render/appspec"
	"github.com/hubward/hubward/internal/render/bundle"
	"github.com/hubward/hubward/internal/source"
	"github.com/hubward/hubward/internal/testkit/bundletest"
	"github.com/hubward/hubward/internal/testkit/sopstest"
)

// sourcesMark parts an app's files from its sources, so that one edit can change either.
const sourcesMark = "\n== sources ==\n"

func contentOf(t *testing.T, app string) render.Content {
	t.Helper()
	files, sources, _ := strings.Cut(app, sourcesMark)
	packed := request(t, files+"\n", sources)
	spec, err := packed.Spec.Encode()
	if err != nil {
		t.Fatal(err)
	}
	return render.Content{Spec: spec, Bundles: packed.Bundles}
}

// edit takes pairs of old and new text.
type edit []string

func (e edit) of(t *testing.T, app string) string {
	t.Helper()
	for pair := range slices.Chunk(e, 2) {
		if !strings.Contains(app, pair[0]) {
			t.Fatalf("the app has no %q", pair[0])
		}
		app = strings.Replace(app, pair[0], pair[1], 1)
	}
	return app
}

func wantDifference(t *testing.T, good, bad string, inputs ...string) (changedBy func(app string) bool) {
	t.Helper()
	difference, err := isolated.Difference(t.Context(), contentOf(t, good), contentOf(t, bad))
	var names []string
	for _, input := range difference.Inputs {
		names = append(names, input.String())
	}
	if names = slices.Compact(names); err != nil || !slices.Equal(names, inputs) {
		t.Fatalf("they differ in %q, not in %q: %v", names, inputs, err)
	}
	return func(app string) bool {
		changed, err := isolated.Changes(t.Context(), contentOf(t, app), difference)
		if err != nil {
			t.Fatal(err)
		}
		return changed
	}
}

const (
	helmApp = `-- c/Chart.yaml --
{apiVersion: v2, name: web, version: 1.0.0}
-- c/values.yaml --
level: info
-- c/templates/a.yaml --
a: 1
-- c/templates/b.yaml --
b: 1
-- base.yaml --
image: {tag: v1, pull: Always}
replicas: 2
-- prod.yaml --
zone: a` + sourcesMark + `[{path: c, helm: {valueFiles: [/base.yaml, /prod.yaml], valuesObject: {size: 1}}}]`

	workload = `apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 2
  containers:
    - {name: app, image: "app:v1", args: [--fast, --level=info]}
    - {name: side, image: "side:v1"}
`
	plainApp      = "-- a/web.yaml --\n" + workload + "-- a/more.yaml --\n{apiVersion: v1, kind: ConfigMap, metadata: {name: cm}, data: {a: b}}" + sourcesMark + "[{path: a}]"
	kustomizedApp = `-- a/kustomization.yaml --
resources: [web.yaml]
images: [{name: app, newTag: v1}, {name: side, newTag: s1}]
configMapGenerator: [{name: cm, envs: [app.env], files: [run.sh]}]
-- a/app.env --
MODE=calm
ZONE=a
-- a/run.sh --
exec app
-- a/extra.yaml --
{apiVersion: v1, kind: ConfigMap, metadata: {name: extra}}
-- a/web.yaml --
` + workload + sourcesMark + "[{path: a}]"
)

func TestOnlyAChangeOfTheInputsThatDifferCounts(t *testing.T) {
	t.Parallel()
	const policy = "-- a/policy.yaml --\n{apiVersion: v1, kind: Policy, metadata: {name: p}, spec: {deny: all}}\n-- a/web.yaml --"
	for name, c := range map[string]struct {
		good          string
		bad           edit
		inputs        []string
		leave, change []edit
	}{
		"a value": {helmApp, edit{"tag: v1", "tag: v2", "1.0.0", "1.0.1"}, []string{"values of chart web: image.tag"},
			[]edit{
				{"pull: Always", "pull: Never"}, {"replicas: 2", "# why\nreplicas: 3"}, {"size: 1", "size: 2"}, {"a: 1", "a: 2"}, {"1.0.1", "1.0.2"},
				{"tag: v2, ", "", "size: 1", "size: 1, image: {tag: v2}"}, {"level: info", "image: {tag: hidden}"}, {"[{path: c", "[{ref: other}, {path: c"},
			},
			[]edit{{"tag: v2", "tag: v3"}, {"zone: a", "image: {tag: v3}"}, {"size: 1", "image: {tag: v3}"}, {"valueFiles", "parameters: [{name: image.tag, value: v3}], valueFiles"}, {"tag: v2, ", ""}},
		},
		"a new value": {helmApp, edit{"zone: a", "limits: {memory: 1}\nzone: a"}, []string{"values of chart web: limits.memory"},
			[]edit{{"memory: 1", "memory: 1, cpu: 1"}, {"memory: 1", "cpu: 1", "size: 1", "limits: {memory: 1}"}}, []edit{{"memory: 1", "memory: 2"}}},
		"a default": {helmApp, edit{"level: info", "level: none"}, []string{"values of chart web: level"}, []edit{{"level: none", "level: none\nnew: 1"}}, []edit{{"size: 1", "level: warn"}}},
		"a template": {helmApp, edit{"a: 1", "a: 2"}, []string{"templates/a.yaml of chart web"},
			[]edit{{"b: 1", "b: 2"}, {"a: 2", "# why\n{{/* so */}}\n\na: 2"}}, []edit{{"a: 2", "a: 3"}, {"a: 2", "# a: 2"}}},
		"values that do not parse": {helmApp, edit{"zone: a", "zone: [a"}, []string{"file prod.yaml", "values of chart web: zone"}, []edit{{"size: 1", "size: 2"}}, []edit{{"[a", "[a]"}}},
		"an option":                {helmApp, edit{"valueFiles", "skipCrds: true, valueFiles"}, []string{"source of chart web: helm.skipCrds"}, []edit{{"size: 1", "size: 2"}}, nil},
		"a field": {plainApp, edit{"app:v1", "app:v2"}, []string{"Deployment.apps web: spec.containers[app].image"},
			[]edit{{"side:v1", "side:v2"}, {"replicas: 2", "replicas: 3 # more"}, {"name: web", "name: web, labels: {a: b}"}, {"a/web.yaml", "a/moved.yaml"}, {"containers:", "containers:\n    - {name: first}"}},
			[]edit{{"app:v2", "app:v3"}, {"name: web", "name: renamed"}}},
		"a member of a list": {plainApp, edit{"=info", "=none"}, []string{"Deployment.apps web: spec.containers[app].args"}, []edit{{"--fast", "--slow, --sure"}}, []edit{{"=none", "=warn"}}},
		"an order":           {plainApp, edit{"--fast, --level=info", "--level=info, --fast"}, []string{"Deployment.apps web: spec.containers[app].args"}, []edit{{"app:v1", "app:v2"}}, nil},
		"a new object": {plainApp, edit{"-- a/web.yaml --", policy}, []string{"Policy p: apiVersion", "Policy p: kind", "Policy p: metadata.name", "Policy p: spec"},
			[]edit{{"a: b", "a: c"}, {"name: p}", "name: p, labels: {a: b}}"}}, []edit{{"deny: all", "deny: all, allow: dns"}}},
		"only a comment": {plainApp, edit{"replicas: 2", "replicas: 2 # two"}, []string{"text of a/web.yaml"}, []edit{{"a: b", "a: c"}}, []edit{{"# two", "# 2"}}},
		"a kustomization": {kustomizedApp, edit{"newTag: v1", "newTag: v2"}, []string{"file a/kustomization.yaml: images[app].newTag"},
			[]edit{{"newTag: s1", "newTag: s2"}, {"[web.yaml]", "[extra.yaml, web.yaml]"}, {"calm", "wild"}}, []edit{{"newTag: v2", "newTag: v3"}}},
		"a generator's files": {kustomizedApp, edit{"calm", "wild", "exec app", "exit 1"}, []string{"file a/app.env: MODE", "file a/run.sh"},
			[]edit{{"ZONE=a", "ZONE=b"}}, []edit{{"wild", "mild"}, {"exit 1", "exit 0"}}},
		"an inflated chart": {inflating("helmCharts: [{name: c, valuesFile: v.yaml}]", "x") + "-- a/v.yaml --\n{tag: v1, size: 1}" + sourcesMark + "[{path: a}]",
			edit{"tag: v1", "tag: v2"}, []string{"file a/v.yaml: tag", "values of chart c: tag"}, []edit{{"size: 1", "size: 2"}, {"helmCharts", "# why\nhelmCharts"}}, []edit{{"valuesFile", "valuesInline: {tag: v3}, valuesFile"}}},
	} {
		t.Run(name, func(t *testing.T) {
			bad := c.bad.of(t, c.good)
			changedBy := wantDifference(t, c.good, bad, c.inputs...)
			if changedBy(bad) || !changedBy(c.good) {
				t.Error("the bad content itself counts as a change, or a revert does not")
			}
			for i, later := range slices.Concat(c.leave, c.change) {
				if want := i >= len(c.leave); changedBy(later.of(t, bad)) != want {
					t.Errorf("that %q changes the inputs is not %v", later, want)
				}
			}
		})
	}
}

func TestAnEncryptedFileDiffersByKey(t *testing.T) {
	t.Parallel()
	key := sopstest.NewKey(t)
	for _, c := range []struct{ file, plain, app, at, input string }{
		{"a/secret.yaml", "apiVersion: v1\nkind: Secret\nmetadata: {name: db}\nstringData: {user: a, password: b}", sourcesMark + "[{path: a}]", `["stringData"]`, "file a/secret.yaml: stringData.password"},
		{"prod.yaml", "user: a\npassword: b", strings.Replace(helmApp, "-- prod.yaml --", "-- other.yaml --", 1), "", "values of chart web: password"},
		{"a/app.env", "user=a\npassword=b\n", strings.Replace(kustomizedApp, "-- a/app.env --", "-- a/other.env --", 1), "", "file a/app.env: password"},
	} {
		set := func(encrypted, name string) string {
			return key.Set(t, c.file, encrypted, c.at+`["`+name+`"]`, `"other"`)
		}
		app := func(encrypted string) string { return "-- " + c.file + " --\n" + encrypted + c.app }
		good := key.Encrypt(t, c.file, c.plain)
		bad := set(good, "password")
		changedBy := wantDifference(t, app(good), app(bad), c.input)
		if changedBy(app(set(bad, "user"))) || !changedBy(app(key.Set(t, c.file, bad, c.at+`["password"]`, `"mended"`))) {
			t.Errorf("%s: another key counts as a change, or the same key does not", c.file)
		}
	}
}

func TestARemoteChartDiffersByItsVersion(t *testing.T) {
	t.Parallel()
	in := bundletest.Control(filetree.Files(nil))
	at := func(version, values string) render.Content {
		in.Charts[source.ChartRef{RepoURL: "https://charts.example.test", Name: "web", Version: "*"}] = bundletest.Archive(t, map[string]string{
			"Chart.yaml": "{apiVersion: v2, name: web, version: " + version + "}", "values.yaml": "tag: v" + version,
		})
		spec := &appspec.Spec{}
		spec.App.Spec.Sources = bundletest.Sources(t, "[{repoURL: 'https://charts.example.test', chart: web, targetRevision: '*', helm: {valuesObject: {"+values+"}}}]")
		packed, err := bundle.NewPacker().Begin(in).Pack(t.Context(), spec.App.Spec.Sources)
		if err != nil {
			t.Fatal(err)
		}
		spec.Sources = packed.Sources
		encoded, _ := spec.Encode()
		return render.Content{Spec: encoded, Bundles: packed.Bundles}
	}
	difference, err := isolated.Difference(t.Context(), at("1.0.0", ""), at("2.0.0", ""))
	if got := fmt.Sprint(difference.Inputs); err != nil || got != "[chart web: version]" {
		t.Fatalf("they differ in %s: %v", got, err)
	}
	for version, want := range map[string]bool{"2.0.0": false, "2.0.1": true} {
		if changed, err := isolated.Changes(t.Context(), at(version, "tag: own"), difference); err != nil || changed != want {
			t.Errorf("version %s with other values changes the inputs: %v, %v", version, changed, err)
		}
	}
}
