package e2e

import (
	"strings"
	"testing"
)

func TestNoContentStopsAPrincipalOrAnAgent(t *testing.T) {
	t.Parallel()
	f := newFleet(t, setup{Files: configMapApps("one", "innocent")})
	f.waitApplied()
	app := func(name, options string) string {
		return "---\n{apiVersion: hubward.io/v1alpha1, kind: App, metadata: {name: " + name + "}, spec: {destination: {name: east, namespace: $NS}, " +
			"source: {path: own/" + name + ", " + options + "}}}\n"
	}
	const chart = "{apiVersion: v2, name: c, version: 1.0.0}"
	f.commit(configMapApp("innocent", "two").with(files{
		"appsets/own.yaml":           app("odd", `directory: {exclude: "a.yaml{}"}`) + app("loop", "") + app("vast", "") + app("deep", ""),
		"own/odd/a.yaml":             "not: [even, yaml",
		"own/odd/b.yaml":             configMapManifest("odd", "kept"),
		"own/loop/Chart.yaml":        chart,
		"own/loop/values.yaml":       "host: '{{ tpl .Values.host . }}'",
		"own/loop/templates/cm.yaml": "{{ tpl .Values.host . }}",
		"own/vast/Chart.yaml":        chart,
		"own/vast/templates/cm.yaml": `{{ repeat 99999999999 "x" }}`,
		"own/deep/Chart.yaml":        chart,
		"own/deep/templates/cm.yaml": `{{ .Files.Glob "` + strings.Repeat("{", 300_000) + strings.Repeat("}", 300_000) + `" }}`,
	}))
	f.waitValue("east", "innocent", "two")
	f.waitValue("east", "odd", "kept")
	f.waitTrouble("east", "own/loop/templates/cm.yaml: rendering ", "call itself")
	f.waitTrouble("east", "own/vast/templates/cm.yaml: rendering ", "of memory")
	f.waitTrouble("east", `"own/deep": packing `, "of stack")

	// The source that killed a worker is not packed again.
	f.commit(configMapApp("innocent", "three"))
	f.waitValue("east", "innocent", "three")
	f.waitMetric(f.principal().Server, `hubward_worker_deaths_total{cause="stack"}`, 1)
}
