package render_test

import (
	"context"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/hubward/hubward/internal/data/filetree"
	"github.com/hubward/hubward/internal/kube/mask"
	"github.com/hubward/hubward/internal/render"
	"github.com/hubward/hubward/internal/render/appsecrets"
	"github.com/hubward/hubward/internal/render/appspec"
	"github.com/hubward/hubward/internal/render/bundle"
	"github.com/hubward/hubward/internal/source"
	"github.com/hubward/hubward/internal/testkit/bundletest"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// inflating is a kustomization in a, whose chart has one ConfigMap with a text.
func inflating(kustomization, text string) string {
	return "-- a/kustomization.yaml --\n" + kustomization + "\n-- a/charts/c/Chart.yaml --\n{apiVersion: v2, name: c, version: 1.0.0}\n" +
		"-- a/charts/c/templates/all.yaml --\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: '{{ .Release.Name }}'}\ndata: {text: '" + text + "'}\n"
}

func textsByName(result *render.Result) map[string]string {
	texts := map[string]string{}
	for _, object := range result.Objects {
		texts[object.GetName()], _, _ = unstructured.NestedString(object.Object, "data", "text")
	}
	return texts
}

func TestAnInflatedChartSeesTheClusterAndIsAlwaysAnInstall(t *testing.T) {
	app := request(t, inflating("helmCharts: [{name: c, releaseName: web, namespace: shop}]",
		`{{ .Release.IsInstall }} {{ .Release.Revision }} {{ .Capabilities.KubeVersion }} {{ .Capabilities.APIVersions.Has "toys.test/v1" }} `+
			`{{ (lookup "v1" "Secret" "pay" "s").kind }}`), "[{path: a}]")
	app.Revision = 7
	app.Cluster = render.Cluster{KubeVersion: "v1.30.2", APIVersions: []string{"toys.test/v1"}}
	app.Cluster.Lookup = func(context.Context, schema.GroupVersionKind, string, string) (*unstructured.Unstructured, error) {
		return &unstructured.Unstructured{Object: map[string]any{"apiVersion": "v1", "kind": "Secret"}}, nil
	}
	result := mustRender(t, app)
	if got := textsByName(result)["web"]; got != "true 1 v1.30.2 true Secret" || !result.UsesCapabilities {
		t.Errorf("the chart saw %q; it uses capabilities: %t", got, result.UsesCapabilities)
	}
	app.Spec.Permit = &v1alpha1.Permit{Namespaces: []string{"shop"}}
	_, err := isolated.App(t.Context(), app)
	bundletest.WantError(t, err, "a/charts/c/templates/all.yaml:4", "pay")
}

func TestEachReleaseOfAChartKeepsItsOwnRandomValues(t *testing.T) {
	const random = "{{ randAlphaNum 20 }}"
	first := mustRender(t, request(t, inflating("helmCharts: [{name: c, releaseName: a}, {name: c, releaseName: b}]", random), "[{path: a}]"))
	app := request(t, inflating("helmCharts: [{name: c, releaseName: b}, {name: c, releaseName: new}]", random), "[{path: a}]")
	app.Answers = render.Answers{}
	for _, draw := range first.Draws {
		app.Answers[draw.ID] = []render.Draw{draw}
	}
	before, after := textsByName(first), textsByName(mustRender(t, app))
	if after["b"] != before["b"] || before["a"] == before["b"] || after["new"] == before["a"] || after["new"] == before["b"] {
		t.Errorf("%v became %v", before, after)
	}
}

func TestAComponentAddsAChartToAChart(t *testing.T) {
	app := request(t, inflating("{kind: Component, helmCharts: [{name: c, releaseName: extra}]}", "{{ .Release.Namespace }} {{ .Values.from }}")+
		"-- b/Chart.yaml --\n{apiVersion: v2, name: b, version: 1.0.0}\n-- b/values.yaml --\nfrom: b\n-- b/templates/all.yaml --\n"+object("v1", "ConfigMap", "name: own"),
		"[{path: b, kustomize: {namespace: pay, components: [../a]}}]")
	result := mustRender(t, app)
	wantKeys(t, result.Objects, "ConfigMap pay/own", "ConfigMap shop/extra")
	if got := textsByName(result)["extra"]; got != "pay " {
		t.Errorf("the component's chart saw %q", got)
	}
}

func TestARemoteChartTravelsApartFromItsValues(t *testing.T) {
	files := bundletest.Files(inflating("", "{{ .Values.size }} {{ .Values.zone }}"))
	archive := bundletest.Archive(t, map[string]string{
		"Chart.yaml": files["a/charts/c/Chart.yaml"], "templates/all.yaml": files["a/charts/c/templates/all.yaml"], "values-east.yaml": "zone: east",
	})
	packer := bundle.NewPacker()
	pack := func(chart string) render.Request {
		inputs := bundletest.Control(filetree.Files(map[string]string{"a/kustomization.yaml": "helmCharts: [{name: c, repo: 'oci://charts.example.test/x', " + chart + "}]"}))
		for _, version := range []string{"1.0.0", ">0.0.0-0"} {
			inputs.Charts[source.ChartRef{RepoURL: "oci://charts.example.test/x", Name: "c", Version: version}] = archive
		}
		spec := &appspec.Spec{}
		spec.App.Spec.Sources = bundletest.Sources(t, "[{path: a}]")
		packed, err := packer.Begin(inputs).Pack(t.Context(), spec.App.Spec.Sources)
		if err != nil {
			t.Fatal(err)
		}
		spec.Sources = packed.Sources
		return render.Request{Spec: spec, Bundles: packed.Bundles}
	}
	one, other := pack("devel: true, valuesInline: {size: 1}"), pack("version: 1.0.0, valuesInline: {size: 2}, valuesFile: charts/c-1.0.0/c/values-east.yaml")
	if a, b := textsByName(mustRender(t, one))["release-name"], textsByName(mustRender(t, other))["release-name"]; a != "1 " || b != "2 east" {
		t.Errorf("the charts printed %q and %q", a, b)
	}
	if one.Spec.Sources[0].Charts[0].Bundle != other.Spec.Sources[0].Charts[0].Bundle {
		t.Error("a change of values sends the chart again")
	}
	if plain := request(t, "-- a/kustomization.yaml --\nconfigMapGenerator: [{name: a}]\n", "[{path: a}]"); one.Spec.Level() != 2 || plain.Spec.Level() != 1 {
		t.Errorf("the level is %d with a chart and %d without", one.Spec.Level(), plain.Spec.Level())
	}
}

func TestSecretsAmongAnInflatedChartsValuesAreKnown(t *testing.T) {
	app := request(t, inflating("helmCharts: [{name: c, valuesFile: v.yaml, valuesInline: {password: MARKER-inline-1}}]", "")+
		"-- a/v.yaml --\ntoken: MARKER-filed-22\n-- a/charts/c/values.yaml --\napiKey: MARKER-default-3\n", "[{path: a}]")
	var secrets mask.Secrets
	appsecrets.Add(&secrets, app.Spec, app.Bundles)
	if shown := secrets.Text("MARKER-inline-1 MARKER-filed-22 MARKER-default-3"); strings.Contains(shown, "MARKER") {
		t.Error(shown)
	}
}

func TestErrorsOfInflatedChartsHaveAPlaceAndNoSecret(t *testing.T) {
	const chart, further = "helmCharts:\n- name: c\n  valuesInline: {password: MARKER-word}\n", "-- a/charts/c/templates/z.yaml --\n"
	for files, want := range map[string]string{
		inflating(chart, "{{ fail .Values.password }}"):                                       "a/charts/c/templates/all.yaml:4",
		inflating(chart+"  releaseName: Not_A_Name", ""):                                      `a/kustomization.yaml:2: chart "c": release name "Not_A_Name"`,
		inflating(chart+`  nameTemplate: '{{ env "HOME" }}'`, ""):                             `function "env" not defined`,
		inflating(chart+"  valuesFile: v.yaml", "") + "-- a/v.yaml --\na: b\n\tc: d\n":        "a/v.yaml:2",
		inflating(chart+"  valuesFile: v.yaml", "") + "-- a/v.yaml --\npassword: {a: b}\n":    "valuesInline does not merge with a/v.yaml",
		inflating(chart, "") + further + "kind: Secret\nstringData: {a: MARKER-other}\n":      "a/charts/c/templates/z.yaml:1",
		inflating(chart, "") + further + object("v1", "ConfigMap", "name: release-name"):      "already registered id",
		inflating(chart, "") + further + "a: &a [*a]\n":                                       "aliases",
		inflating(chart, "") + "-- a/charts/c/values.schema.json --\n{\"required\": [\"x\"]}": "a/charts/c/values.schema.json",
	} {
		_, err := isolated.App(t.Context(), request(t, files, "[{path: a}]"))
		bundletest.WantError(t, err, want)
		if strings.Contains(err.Error(), "MARKER") {
			t.Errorf("the error has a value: %v", err)
		}
	}
}
