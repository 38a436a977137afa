package render_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

func TestAChartSeesItsFileParametersAndOverrides(t *testing.T) {
	result := mustRender(t, request(t, `
-- chart/Chart.yaml --
{apiVersion: v2, name: web, version: 1.0.0}
-- chart/values.schema.json --
{"required": ["absent"]}
-- chart/motd.txt --
a, b: {c}
-- shared/count.txt --
7
-- chart/templates/seen.yaml --
apiVersion: v1
kind: ConfigMap
metadata: {name: seen}
data:
  files: {{ list .Values.motd .Values.deep.count .Values.again | toJson | quote }}
  release: {{ .Release.Namespace }} {{ .Capabilities.KubeVersion.Minor }} {{ .Capabilities.APIVersions.Has "toys.test/v1" }}
`, `[{path: chart, helm: {
		parameters: [{name: motd, value: lost}],
		fileParameters: [{name: motd, path: motd.txt}, {name: deep.count, path: /shared/count.txt}, {name: again, path: motd.txt}],
		skipSchemaValidation: true, namespace: other, kubeVersion: "1.29", apiVersions: [toys.test/v1]}}]`))
	want := map[string]any{"files": `["a, b: {c}\n","7\n","a, b: {c}\n"]`, "release": "other 29 true"}
	if difference := cmp.Diff(want, result.Objects[0].Object["data"]); difference != "" {
		t.Error(difference)
	}
}

func TestEditsReplaceAKustomizationsOwnSettings(t *testing.T) {
	const files = `
-- a/kustomization.yaml --
resources: [web.yaml]
namePrefix: old-
images: [{name: web, newName: registry.example.test/web, newTag: "1"}]
-- a/web.yaml --
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec: {selector: {matchLabels: {app: web}}, template: {spec: {containers: [{name: web, image: web}]}}}
-- a/extra/kustomization.yaml --
{apiVersion: kustomize.config.k8s.io/v1alpha1, kind: Component, nameSuffix: -extra}
`
	const options = `namePrefix: new-, images: ["web=*:2"], components: [extra, absent], ignoreMissingComponents: true,
		commonLabels: {team: shop}, labelWithoutSelector: true`
	for edit, want := range map[string][]any{
		"true":  {"new-web-extra", "registry.example.test/web:2", "shop", 1},
		"false": {"new-old-web-extra", "registry.example.test/web:1", "shop", 1},
	} {
		web := mustRender(t, request(t, files, "[{path: a, kustomize: {edit: "+edit+", "+options+"}}]")).Objects[0]
		containers, _, _ := unstructured.NestedSlice(web.Object, "spec", "template", "spec", "containers")
		selector, _, _ := unstructured.NestedMap(web.Object, "spec", "selector", "matchLabels")
		container, _ := containers[0].(map[string]any)
		if difference := cmp.Diff(want, []any{web.GetName(), container["image"], web.GetLabels()["team"], len(selector)}); difference != "" {
			t.Errorf("with edit %s: %s", edit, difference)
		}
	}
}
