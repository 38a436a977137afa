package render_test

import (
	"encoding/base64"
	"fmt"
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
		`{{ $files := .Files }}{{ index $files .Values.other | printf "%s" | b64enc }}`,
		`{{ with .Files }}{{ range . }}{{ quote . | sha256sum }}{{ end }}{{ end }}`,
		`{{ toJson .Files | sha256sum }}`,
		`{{ toYaml (deepCopy .Files) | sha256sum }}`,
		`{{ toYamlPretty .Files | sha256sum }}`,
	} {
		_, err := isolated.App(t.Context(), request(t, chart(read)+chartFiles, eastApp))
		bundletest.WantError(t, err, "charts/web/templates/cm.yaml", "charts/web/values-west.yaml is another app's value file")
	}
}

func TestAReadThatNoTextShowsFailsByName(t *testing.T) {
	for read, hint := range map[string]string{
		`{{ .Files.Get "conf/a.ini" | len }}`:      `{{/* .Files.Get "conf/a.ini" */}}`,
		`{{ .Files.GetBytes "conf/a.ini" | len }}`: `{{/* .Files.Get "conf/a.ini" */}}`,
		`{{ .Files.Lines "conf/a.ini" | len }}`:    `{{/* .Files.Get "conf/a.ini" */}}`,
		`{{ .Files.Glob "conf/*" | len }}`:         `{{/* .Files.Glob "conf/*" */}}`,
		`{{ .Files.AsConfig | len }}`:              `{{/* .Files.Glob "**" */}}`,
	} {
		hidden := fmt.Sprintf(`{{ tpl (b64dec %q) (deepCopy .) }}`, base64.StdEncoding.EncodeToString([]byte(read)))
		_, err := isolated.App(t.Context(), request(t, chart(hidden)+chartFiles, `[{path: charts/web}]`))
		bundletest.WantError(t, err, "charts/web/templates/cm.yaml:6", hint)

		plain := mustRender(t, request(t, chart(read)+chartFiles, `[{path: charts/web}]`))
		wantText(t, request(t, chart(hint+hidden)+chartFiles, `[{path: charts/web}]`), textOf(plain))
	}
}
