package render_test

import (
	"testing"

	"github.com/hubward/hubward/internal/testkit/bundletest"
)

const (
	chartFiles = `-- charts/web/values-east.yaml --
key: east
-- charts/web/values-west.yaml --
key: west
-- charts/web/conf/a.ini --
one
two
-- charts/web/conf/b.ini --
`
	eastApp = `[{path: charts/web, helm: {valueFiles: [values-east.yaml], valuesObject: {conf: conf/a.ini, own: values-east.yaml, other: values-west.yaml}}}]`
)

func TestAChartThatLacksOthersValuesReadsTheRestAsUnderHelm(t *testing.T) {
	const reads = `{{ list (.Files.Get .Values.conf) (.Files.Get .Values.own) (.Files.Get "absent") (.Files.Lines .Values.conf) (.Files.Lines "conf/b.ini") ` +
		`(.Files.GetBytes "absent") (.Files.Glob "conf/*").AsConfig (.Files.Glob "conf/*").AsSecrets (.Files.Glob "no*").AsConfig (.Files.Glob "conf/*") | toJson }}`
	whole, guarded := request(t, chart(reads)+chartFiles, `[{path: charts/web, helm: {valuesObject: {conf: conf/a.ini, own: values-east.yaml}}}]`), request(t, chart(reads)+chartFiles, eastApp)
	if whole.Spec.Level() != 1 || guarded.Spec.Level() != 2 {
		t.Errorf("the levels are %d and %d: only a chart that lacks files needs an agent that knows of that", whole.Spec.Level(), guarded.Spec.Level())
	}
	wantText(t, guarded, textOf(mustRender(t, whole)))
}

func TestReadingAnotherAppsValueFileFailsByName(t *testing.T) {
	for _, read := range []string{
		`{{ .Files.Get .Values.other }}`,
		`{{ .Files.GetBytes .Values.other | toString | sha256sum }}`,
		`{{ .Files.Lines (printf "values-%s.yaml" "west") }}`,
		`{{ (.Files.Glob "*.yaml").AsConfig | quote }}`,
		`{{ .Files.AsSecrets | quote }}`,
		`{{ tpl "{{ .Files.Get .Values.other }}" . }}`,
		`{{ $files := .Files }}{{ $files.Get .Values.other }}`,
		`{{ index .Files .Values.other | toString | b64enc }}`,
		`{{ range $_, $data := .Files }}{{ $data | toString | b64enc }}{{ end }}`,
	} {
		_, err := isolated.App(t.Context(), request(t, chart(read)+chartFiles, eastApp))
		bundletest.WantError(t, err, "charts/web/templates/cm.yaml", "charts/web/values-west.yaml is another app's value file")
	}
}

func TestAChartReadsNoFileOfItsOwnAsEmpty(t *testing.T) {
	const files = "-- charts/web/site.conf --\n{{ .Files.Get \"access.conf\" }}\n-- charts/web/access.conf --\ndeny all;\n"
	for _, read := range []string{
		`{{ tpl (.Files.Get "site.conf") . | trim }}`,
		`{{ range $p, $_ := .Files.Glob "none/*" }}{{ end }}{{ range $p, $v := dict "access.conf" 1 }}{{ $.Files.Get $p | trim }}{{ end }}`,
	} {
		wantText(t, request(t, chart(read)+files, `[{path: charts/web}]`), "deny all;")
	}
}
