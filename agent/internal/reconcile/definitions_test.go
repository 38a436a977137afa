package reconcile

import (
	"strings"
	"testing"
)

func TestAChartThatChecksForItsOwnDefinitionsInstallsAsOneRelease(t *testing.T) {
	w := newWorld(t)
	const scaled = "storage: true, subresources: {scale: {specReplicasPath: .spec.size, statusReplicasPath: .status.size}}"
	const apis = `{{ range .Capabilities.APIVersions }}{{ if hasPrefix "$ns.test/" . }}{{ trimPrefix "$ns.test/" . }} {{ end }}{{ end }}`
	w.setFiles("a", map[string]string{
		"Chart.yaml":               chartFile,
		"charts/sub/Chart.yaml":    "{apiVersion: v2, name: sub, version: 1.0.0}",
		"charts/sub/crds/toy.yaml": strings.Replace(toyDefinition("Namespaced", "color"), "storage: true", scaled, 1),
		"templates/objects.yaml": `{{ if not (.Capabilities.APIVersions.Has "$ns.test/v1/Toy") }}{{ fail "install the definitions first" }}{{ end }}` +
			`{{ define "apis" }}` + apis + `{{ end }}{{ $apis := include "apis" . }}` + "\n" + toy("v1", "color: red") +
			configMap("seen", "{{ .Release.Revision }} {{ $apis }}") +
			configMap("installed", "{{ randAlpha 8 }}", "helm.sh/hook: post-install") +
			configMap("upgraded", "1", `helm.sh/hook: "pre-upgrade,post-upgrade"`),
	})
	// This chart has no definitions, so it shows what the cluster itself comes to serve.
	w.chart("witness", `{{ define "apis" }}`+apis+`{{ end }}{{ $apis := include "apis" . }}`+"\n"+configMap("served", "{{ $apis }}"))
	w.converge()
	requireSame := w.pin("cm/seen", "cm/installed")

	const served = "v1 v1/Scale v1/Toy v1beta1 v1beta1/Toy "
	w.waitField("cm/served", "data.value", served)
	w.restart()
	w.converge()
	w.requireField("cm/seen", "data.value", "1 "+served)
	w.requireAbsent("cm/upgraded")
	requireSame()
}
