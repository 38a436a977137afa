package argo_test

import (
	"fmt"
	"testing"

	"github.com/hubward/hubward/internal/render/appspec"
)

func TestOnlyAnAppThatArgoCDWouldRunOtherwiseIsMarked(t *testing.T) {
	const chart = "{apiVersion: v2, name: web, version: 1.0.0}"
	plain := application("", onA)
	helm := func(options string) string {
		return application("", "destination: {name: a}, source: {path: web, helm: {"+options+"}}")
	}
	template := func(text string) files { return files{"web/Chart.yaml": chart, "web/templates/a.yaml": text} }
	annotated := func(annotation string) files {
		return files{"web/web.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: web\n  annotations:\n    " + annotation + "\n"}
	}
	scenarios := map[string]scenario{}
	for name, c := range map[string]struct {
		document string
		files    files
		marked   bool
	}{
		"a chart that reads its name":  {plain, template("{{ .Release.Name }} {{ $.Release.Namespace }} {{ .Values.ReleaseNotes }}"), false},
		"one that asks for an install": {plain, template("{{ if .Release.IsInstall }}{{ end }}"), true},
		"one that prints its release":  {plain, template("{{ toYaml .Release }}"), true},
		"one that indexes it":          {plain, template(`{{ index . "Release" "Revision" }}`), true},
		"one with only a test":         {plain, template("\"helm.sh/hook\": test\nhelm.sh/hook-delete-policy: hook-succeeded\n"), false},
		"one with more than a test":    {plain, template("helm.sh/hook: test,pre-install\n"), true},
		"one with a hook from a value": {plain, template("argocd.argoproj.io/hook: {{ .Values.hook }}\n"), true},
		"a subchart": {plain, files{
			"web/Chart.yaml": chart, "web/charts/db/Chart.yaml": "{apiVersion: v2, name: db, version: 1.0.0}", "web/charts/db/templates/a.yaml": "{{ .Release.Revision }}",
		}, true},
		"a value file":            {helm("valueFiles: [own]"), files{"web/own": "name: job-{{ .Release.Revision }}\n"}, true},
		"inline values":           {helm("valuesObject: {annotations: {helm.sh/hook: pre-install}}"), nil, true},
		"a parameter":             {helm(`parameters: [{name: 'annotations.helm\.sh/hook', value: pre-install}]`), nil, true},
		"text that is no chart's": {plain, annotated("note: .Release.Revision"), false},
		"a manifest's Helm hook":  {plain, annotated("helm.sh/hook: post-install"), true},
		"a weight":                {plain, annotated(`helm.sh/hook-weight: "1"`), true},
		"Argo CD's other hooks":   {plain, annotated("argocd.argoproj.io/hook: PreSync, SyncFail"), false},
		"a Sync hook":             {plain, annotated("argocd.argoproj.io/hook: PreSync,Sync"), true},
		"a kustomization's patch": {plain, files{
			"web/kustomization.yaml": "resources: [web.yaml]\npatches: [{target: {name: web}, patch: '[{op: add, path: /metadata/annotations/helm.sh~1hook, value: pre-install}]'}]\n",
		}, true},
		"a chart in a kustomization": {plain, files{
			"web/kustomization.yaml": "helmCharts: [{name: db}]\n", "web/charts/db/Chart.yaml": "{apiVersion: v2, name: db, version: 1.0.0}",
			"web/charts/db/templates/a.yaml": "helm.sh/hook: pre-install\n",
		}, true},
		"an App of Hubward's own": {
			"apiVersion: hubward.io/v1alpha1\nkind: App\nmetadata: {name: web}\nspec: {" + onA + "}\n", template("{{ .Release.Revision }}"), false,
		},
	} {
		want := "a/web false 1"
		if c.marked {
			want = "a/web true 2"
		}
		scenarios[name] = scenario{document: c.document, files: c.files, want: list(want), show: func(spec *appspec.Spec) string { return fmt.Sprint(spec.ArgoCD, spec.Level()) }}
	}
	run(t, scenarios)
}
