package render_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/hubward/hubward/internal/kube/mask"
	"github.com/hubward/hubward/internal/render"
	"github.com/hubward/hubward/internal/render/appspec"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

const printingChart = `-- chart/Chart.yaml --
{apiVersion: v2, name: chart, version: 1.0.0}
-- chart/values.yaml --
{own: chart, gone: chart}
-- chart/more.yaml --
{file: file, first: file}
-- chart/templates/all.yaml --
{apiVersion: v1, kind: ConfigMap, metadata: {name: all}, data: {all: {{ toJson .Values | quote }}}}
`

// withClusterValues gives the app's references, in order, the texts. Those beyond them do not exist.
func withClusterValues(app render.Request, texts ...string) render.Request {
	app.Values = render.ClusterValues{Read: true, Texts: map[appspec.ValuesKey]string{}}
	for i, text := range texts {
		app.Values.Texts[app.Spec.KeyOf(app.Spec.ValuesFrom()[i])] = text
	}
	return app
}

func printedValues(result *render.Result) any {
	return result.Objects[0].Object["data"].(map[string]any)["all"]
}

func TestValuesFromRankOverFilesAndUnderInlineValues(t *testing.T) {
	app := request(t, printingChart, `[{path: chart, helm: {valueFiles: [more.yaml], valuesObject: {inline: inline, at: {inline: inline}}, valuesFrom: [
		{kind: ConfigMap, name: a}, {kind: Secret, name: a}, {kind: Secret, name: a, valuesKey: one, targetPath: at.inline},
		{kind: ConfigMap, name: a, valuesKey: two, targetPath: 'at.list[0].a\.b'}, {kind: Secret, name: absent, optional: true}]}}]`)
	if !app.Spec.Sensitive() || app.Spec.Level() != 2 {
		t.Errorf("the spec is sensitive: %v, and of level %d", app.Spec.Sensitive(), app.Spec.Level())
	}
	result := mustRender(t, withClusterValues(app, "{first: first, second: first, inline: first, gone: null}", "second: second", "loses", "path"))
	want := `{"at":{"inline":"inline","list":[{"a.b":"path"}]},"file":"file","first":"first","inline":"inline","own":"chart","second":"second"}`
	if got := printedValues(result); got != want || len(result.Warnings) > 0 {
		t.Errorf("the chart was given %s, with the warnings %q", got, result.Warnings)
	}
	if !slices.Contains(result.Secrets, "second") || !slices.Contains(result.Secrets, "loses") || slices.Contains(result.Secrets, "first") {
		t.Errorf("the values to mask are %q", result.Secrets)
	}
}

func TestAValueAtATargetPathStaysItsText(t *testing.T) {
	app := request(t, strings.Replace(printingChart, "toJson .Values", ".Values.a | toString | cat (kindOf .Values.a)", 1),
		"[{path: chart, helm: {valuesFrom: [{kind: Secret, name: a, targetPath: a}]}}]")
	for _, text := range []string{"", "0755", "true", "null", "1.10", `"quoted"`, "{a,b}", `a,b=c\d`, "two\nlines\n", "{{ .Values.own }}"} {
		if got := printedValues(mustRender(t, withClusterValues(app, text))); got != "string "+text {
			t.Errorf("%q arrived as %q", text, got)
		}
	}
}

func TestBadValuesFromTheClusterAreNamedAndNotQuoted(t *testing.T) {
	app := request(t, printingChart, "[{path: chart, helm: {valuesFrom: [{kind: Secret, name: a}, {kind: Secret, name: b, targetPath: a.b}]}}]")
	const first, second = "key values.yaml of Secret shop/a: ", "key values.yaml of Secret shop/b: "
	for _, test := range []struct {
		texts []string
		want  string
	}{
		{nil, first + "it does not exist"},
		{[]string{"MARKER"}, first + "line 1: it is no YAML map"},
		{[]string{"a: b\nc: *MARKER"}, "it is no YAML map"},
		{[]string{"a: MARKER", "MARKER"}, second + "targetPath a.b goes through an earlier value"},
	} {
		if _, err := isolated.App(t.Context(), withClusterValues(app, test.texts...)); err == nil || !strings.Contains(err.Error(), test.want) || strings.Contains(err.Error(), "MARKER") {
			t.Errorf("%q: got %v, want %q", test.texts, err, test.want)
		}
	}
	app.Spec.Permit = &v1alpha1.Permit{Namespaces: []string{"other"}}
	if _, err := isolated.App(t.Context(), app); err == nil || !strings.Contains(err.Error(), `valuesFrom: Secret shop/a: namespace "shop" is not permitted`) {
		t.Errorf("outside the permit: %v", err)
	}
}

func TestKeysFromTheClusterAreSecret(t *testing.T) {
	const sources, users = "[{path: chart, helm: {valuesFrom: [{kind: Secret, name: db}]}}]", "users: {zqmarker36token: admin}"
	for _, rule := range []string{"false", `{"type": "integer"}`} {
		app := request(t, printingChart+"-- chart/values.schema.json --\n"+`{"properties": {"users": {"additionalProperties": `+rule+"}}}", sources)
		_, err := isolated.App(t.Context(), withClusterValues(app, users))
		kept, withholds := errors.AsType[*mask.WithheldError](err)
		if !withholds || strings.Contains(err.Error(), "zqmarker") || !strings.Contains(err.Error(), "values.schema.json") || !strings.Contains(kept.Text, "zqmarker36token") {
			t.Errorf("the rule %s gives %v", rule, err)
		}
	}
	naming := strings.Replace(printingChart, "name: all", "name: users-{{ keys .Values.users | first }}", 1)
	result := mustRender(t, withClusterValues(request(t, naming, sources), users))
	if !slices.Contains(result.Secrets, "zqmarker36token") || slices.Contains(result.Secrets, "users") {
		t.Errorf("the texts to mask are %q", result.Secrets)
	}
}
