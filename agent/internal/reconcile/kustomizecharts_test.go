package reconcile

import "testing"

func TestAKustomizationsChartKeepsItsPasswordWhileOtherReleasesComeAndGo(t *testing.T) {
	w := newWorld(t)
	inflate := func(charts string) {
		w.setFiles("a", map[string]string{
			"kustomization.yaml":  "namespace: $ns\nnamePrefix: x-\nhelmCharts: [" + charts + "]\n",
			"charts/c/Chart.yaml": chartFile,
			"charts/c/templates/all.yaml": generatedSecret("{{ .Release.Name }}", randomPassword) +
				configMap("{{ .Release.Name }}", "{{ .Values.tag }}-{{ .Release.IsInstall }}"),
		})
		w.converge()
	}
	inflate("{name: c, releaseName: db, valuesInline: {tag: a}}")
	password := w.field("secret/x-db", "data.password")

	w.restart()
	inflate("{name: c, releaseName: cache, valuesInline: {tag: a}}, {name: c, releaseName: db, valuesInline: {tag: b}}")
	w.requireField("cm/x-db", "data.value", "b-true")
	w.requireField("secret/x-db", "data.password", password)
	if other := w.field("secret/x-cache", "data.password"); other == password || other == "" {
		t.Errorf("the new release has the password %q beside %q", other, password)
	}
}
