package render_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/hubward/hubward/internal/render"
	"github.com/hubward/hubward/internal/testkit/bundletest"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// chart is a chart in charts/web whose one ConfigMap holds the text of a template, on its line 6.
func chart(template string) string {
	return "-- charts/web/Chart.yaml --\n{apiVersion: v2, name: web, version: 1.0.0}\n-- charts/web/templates/cm.yaml --\n" +
		"apiVersion: v1\nkind: ConfigMap\nmetadata: {name: cm}\ndata:\n  text: |-\n    " + template + "\n"
}

func textOf(result *render.Result) string {
	text, _, _ := unstructured.NestedString(result.Objects[0].Object, "data", "text")
	return text
}

func wantText(t *testing.T, app render.Request, want string) *render.Result {
	t.Helper()
	result := mustRender(t, app)
	if difference := cmp.Diff(want, textOf(result)); difference != "" {
		t.Error(difference)
	}
	return result
}

func TestValuesRiseFromFilesToParameters(t *testing.T) {
	wantText(t, request(t, chart("{{ toJson .Values }}")+`
-- charts/web/values.yaml --
{a: chart, b: chart, c: chart, d: chart, gone: chart, deep: {gone: chart, kept: chart}}
-- charts/web/east.yaml --
{b: file, c: file, d: file}
`, `
- path: charts/web
  helm:
    valueFiles: [east.yaml]
    valuesObject: {c: object, d: object, gone: null, deep: {gone: null}}
    parameters:
      - {name: d, value: "a,b=c"}
      - {name: 'e.with\.dot[1]', value: "3"}
      - {name: f, value: "true", forceString: true}
      - {name: g, value: "0755"}
      - {name: h, value: "{x,2}"}`),
		`{"a":"chart","b":"file","c":"object","d":"a,b=c","deep":{"kept":"chart"},"e":{"with.dot":[null,3]},"f":"true","g":"0755","h":["x",2]}`)
}

func TestNumbersReachAChartAsWritten(t *testing.T) {
	app := request(t, chart("{{ .Values.million }} {{ .Values.big }} {{ .Values.long }} {{ gt .Values.half 0.25 }}"), "[{path: charts/web, helm: {}}]")
	err := app.Spec.App.Spec.Sources[0].Helm.ValuesObject.UnmarshalJSON([]byte(`{"million": 1000000, "big": 9007199254740993, "long": 123456789012345678901234.5, "half": 0.5}`))
	if err != nil {
		t.Fatal(err)
	}
	wantText(t, app, "1000000 9007199254740993 123456789012345678901234.5 true")
}

func TestAChartCannotChangeTheSpec(t *testing.T) {
	app := request(t, chart(`{{ .Values.m.n }}{{ $_ := set .Values.m "n" "changed" }}`), "[{path: charts/web, helm: {valuesObject: {m: {'n': first}}}}]")
	wantText(t, app, "first")
	wantText(t, app, "first")
}

func TestAChartSeesItsClusterAndRelease(t *testing.T) {
	app := request(t, chart(`{{ .Capabilities.KubeVersion.Minor }} {{ .Capabilities.APIVersions.Has "toys.test/v1/Toy" }} `+
		`{{ with .Release }}{{ .Name }} {{ .Namespace }} {{ .IsInstall }} {{ .IsUpgrade }} {{ .Revision }}{{ end }}`), "[{path: charts/web}]")
	app.Cluster.KubeVersion = "v1.31.4-eks.1"
	wantText(t, app, "31 false web shop true false 1")
	app.Cluster.APIVersions, app.Revision = []string{"toys.test/v1/Toy"}, 4
	if result := wantText(t, app, "31 true web shop false true 4"); !result.UsesCapabilities || len(result.Draws) > 0 {
		t.Errorf("got %+v", result)
	}

	app = request(t, strings.Replace(chart("x"), "name: web", "name: web, kubeVersion: '>=1.33'", 1), "[{path: charts/web}]")
	app.Cluster.KubeVersion = "v1.31.4"
	_, err := isolated.App(t.Context(), app)
	bundletest.WantError(t, err, "charts/web/Chart.yaml", ">=1.33", "v1.31.4")
}

func TestTemplatesDoNotReachTheHost(t *testing.T) {
	wantText(t, request(t, chart(`[{{ getHostByName "localhost" }}]`), "[{path: charts/web}]"), "[]")
	for _, function := range []string{"env", "expandenv"} {
		_, err := isolated.App(t.Context(), request(t, chart(`{{ `+function+` "HOME" }}`), "[{path: charts/web}]"))
		bundletest.WantError(t, err, "charts/web/templates/cm.yaml:6: ", function, "not defined")
	}
}

func TestRandomValuesAreNoticedAndCanBeRepeated(t *testing.T) {
	app := request(t, chart(`{{ randAlphaNum 20 }} {{ now | unixEpoch }} {{ uuidv4 }} {{ keys (dict "b" 1 "a" 1 "c" 1) }}`), "[{path: charts/web}]")
	first := mustRender(t, app)
	if len(first.Draws) != 3 || first.UsesCapabilities || textOf(first) == textOf(mustRender(t, app)) || !strings.HasSuffix(textOf(first), "[a b c]") {
		t.Errorf("got %+v with %q", first, textOf(first))
	}
	app.Chance = new(render.Chance)
	wantText(t, app, textOf(mustRender(t, app)))
}

func TestLookupIsBoundedByThePermit(t *testing.T) {
	for arguments, want := range map[string]string{
		`"Secret" "shop" "db"`:        "",
		`"Secret" "kube-system" "db"`: `namespace "kube-system" is not permitted`,
		`"Secret" "" ""`:              "every namespace",
		`"Node" "shop" "n"`:           "clusterResources",
	} {
		app := request(t, chart(`{{ (lookup "v1" `+arguments+`).found | default "nothing" }}`), "[{path: charts/web}]")
		wantText(t, app, "nothing")
		app.Cluster.Lookup = func(_ context.Context, kind schema.GroupVersionKind, namespace, name string) (*unstructured.Unstructured, error) {
			return &unstructured.Unstructured{Object: map[string]any{"found": fmt.Sprintf("%s %s/%s", kind.Kind, namespace, name)}}, nil
		}
		app.Spec.Permit = &v1alpha1.Permit{Namespaces: []string{"shop"}}
		if want == "" {
			wantText(t, app, "Secret shop/db")
		} else {
			_, err := isolated.App(t.Context(), app)
			bundletest.WantError(t, err, "charts/web/templates/cm.yaml:6", want)
		}
	}
}

func TestASchemaIsCheckedWithoutTheNetwork(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a schema was fetched") }))
	defer server.Close()
	files := chart("x") + `-- charts/web/values.schema.json --
{"properties": {"far": {"$ref": "` + server.URL + `/s.json#/a"}, "pin": {"pattern": "^[0-9]+$"}, "size": {"type": "integer"}}}`
	if result := mustRender(t, request(t, files, "[{path: charts/web, helm: {valuesObject: {size: 3, far: 1}}}]")); len(result.Warnings) != 1 {
		t.Errorf("warnings: %q", result.Warnings)
	}
	_, err := isolated.App(t.Context(), request(t, files, "[{path: charts/web, helm: {valuesObject: {size: big, pin: MARKER}}}]"))
	bundletest.WantError(t, err, "charts/web/values.schema.json", ".pin: does not match", ".size: got string, want integer")
	if strings.Contains(err.Error(), "MARKER") {
		t.Errorf("the error has a value: %v", err)
	}
}

func TestChartErrorsNameTheFileInTheRepo(t *testing.T) {
	withLibrary := strings.Replace(chart("x"), "name: web", "name: web, dependencies: [{name: db, alias: store, version: 1.0.0, repository: 'file://../../lib/db'}]", 1) +
		"-- lib/db/Chart.yaml --\n{apiVersion: v2, name: db, version: 1.0.0}\n"
	for files, want := range map[string]string{
		chart("{{ if }}"): "charts/web/templates/cm.yaml:6: missing value for if",
		chart(`{{ required "set host" .Values.host }}`):               "charts/web/templates/cm.yaml:6: set host",
		chart("{{ .Values.a.b }}"):                                    "charts/web/templates/cm.yaml:6: at <.Values.a.b>: nil pointer",
		chart("x\n  - y"):                                             "charts/web/templates/cm.yaml:6: invalid YAML",
		chart(`{{ tpl .Values.text . }}`):                             "charts/web/templates/cm.yaml:6: ",
		chart(`{{ fail .Values.password }}`):                          "charts/web/templates/cm.yaml:6: ***",
		chart("x") + "-- charts/web/values.yaml --\na: 1\n b: 2\n":    "charts/web/values.yaml:2: invalid YAML",
		withLibrary + "-- lib/db/templates/x.yaml --\n\n{{ nope }}\n": "lib/db/templates/x.yaml:2: ",
	} {
		_, err := isolated.App(t.Context(), request(t, files, `[{path: charts/web, helm: {valuesObject: {text: "MARKER {{", password: MARKER}}}]`))
		bundletest.WantError(t, err, want)
		if strings.Contains(err.Error(), "MARKER") {
			t.Errorf("the error has a value: %v", err)
		}
	}
}

func TestDefinitionsComeFirstUnlessSkipped(t *testing.T) {
	files := chart("x") + "-- charts/web/crds/toy.yaml --\n" + definition("Toy", "Cluster") +
		"-- charts/web/charts/sub/Chart.yaml --\n{apiVersion: v2, name: sub, version: 1.0.0}\n" +
		"-- charts/web/charts/sub/crds/all.yaml --\n" + definition("Box", "Cluster") + definition("Toy", "Namespaced")
	wantKeys(t, mustRender(t, request(t, files, "[{path: charts/web}]")).Objects,
		"CustomResourceDefinition.apiextensions.k8s.io toy", "CustomResourceDefinition.apiextensions.k8s.io box", "ConfigMap shop/cm")
	wantKeys(t, mustRender(t, request(t, files, "[{path: charts/web, helm: {skipCrds: true}}]")).Objects, "ConfigMap shop/cm")
}

func BenchmarkSmallChart(b *testing.B) {
	app := request(b, chart("{{ .Values.cluster }}")+"-- charts/web/templates/more.yaml --\n"+
		object("v1", "Service", "name: a")+object("v1", "ServiceAccount", "name: a")+object("apps/v1", "Deployment", "name: a"),
		"[{path: charts/web, helm: {valuesObject: {cluster: east}}}]")
	b.ReportAllocs()
	for b.Loop() {
		mustRender(b, app)
	}
}
