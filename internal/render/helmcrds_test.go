package render_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/hubward/hubward/internal/render"
)

func servedDefinition(kind, versions string) string {
	return strings.Replace(definition(kind, "Namespaced"), "spec: {", "spec: {versions: ["+versions+"], ", 1)
}

// seenBy renders a chart with Toy in its crds/, and Box in those of a subchart that a value turns off.
func seenBy(t *testing.T, template, helm string, change func(*render.Cluster)) string {
	t.Helper()
	files := strings.Replace(chart(template), "name: web", "name: web, dependencies: [{name: sub, version: 1.0.0, condition: boxes}]", 1) +
		"-- charts/web/crds/toy.yaml --\n" + servedDefinition("Toy", "{name: v1, served: true, subresources: {scale: {}}}, {name: v1beta1, served: false}") +
		"-- charts/web/charts/sub/Chart.yaml --\n{apiVersion: v2, name: sub, version: 1.0.0}\n" +
		"-- charts/web/charts/sub/crds/box.yaml --\n" + servedDefinition("Box", "{name: v2, served: true}")
	app := request(t, files, "[{path: charts/web, helm: {"+helm+"}}]")
	change(&app.Cluster)
	objects := mustRender(t, app).Objects
	return fmt.Sprint(objects[len(objects)-1].Object["data"].(map[string]any)["text"])
}

func TestAChartSeesTheAPIsOfItsOwnDefinitions(t *testing.T) {
	const (
		template = `{{ range .Capabilities.APIVersions }}{{ if hasPrefix "toys.test/" . }}{{ trimPrefix "toys.test/" . }},{{ end }}{{ end }}.`
		toys     = "v1,v1/Scale,v1/Toy,"
		boxes    = "v2,v2/Box,"
	)
	for name, c := range map[string]struct{ helm, served, want string }{
		"before they are applied":      {"", "", toys + boxes},
		"afterwards":                   {"", toys + boxes, toys + boxes},
		"a subchart that is off":       {"valuesObject: {boxes: false}", "", toys},
		"skipped":                      {"skipCrds: true", "", ""},
		"skipped, and there":           {"skipCrds: true", boxes, boxes},
		"beside apiVersions":           {"apiVersions: [toys.test/v3]", "", toys + boxes + "v3,"},
		"a version that is taken away": {"", "v1beta1,v1beta1/Scale,v1beta1/Toy,", toys + boxes},
		"one that another kind keeps":  {"", "v1beta1,v1beta1/Kite,v1beta1/Toy,", toys + "v1beta1,v1beta1/Kite," + boxes},
	} {
		got := seenBy(t, template, c.helm, func(cluster *render.Cluster) {
			for api := range strings.FieldsFuncSeq(c.served, func(r rune) bool { return r == ',' }) {
				cluster.APIVersions = append(cluster.APIVersions, "toys.test/"+api)
			}
		})
		if got != c.want+"." {
			t.Errorf("%s: got %s, want %s.", name, got, c.want)
		}
	}
}

func TestLookupFindsAChartsOwnDefinitions(t *testing.T) {
	const (
		lookup   = `lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" ""`
		template = `{{ dig "spec" "scope" "none" (` + lookup + ` "toy") }}{{ range (` + lookup + ` "").items }} {{ .metadata.name }}{{ end }}`
	)
	withToy := func(cluster *render.Cluster) {
		cluster.Lookup = func(_ context.Context, _ schema.GroupVersionKind, _, name string) (*unstructured.Unstructured, error) {
			found := map[string]any{"metadata": map[string]any{"name": "toy"}, "spec": map[string]any{"scope": "live"}}
			if name == "" {
				found = map[string]any{"items": []any{found}}
			}
			return &unstructured.Unstructured{Object: found}, nil
		}
	}
	for want, got := range map[string]string{
		"Namespaced box toy": seenBy(t, template, "", func(*render.Cluster) {}),
		"none":               seenBy(t, template, "skipCrds: true", func(*render.Cluster) {}),
		"live box toy":       seenBy(t, template, "", withToy),
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
