package evaluate

import (
	"strings"
	"testing"

	"github.com/hubward/hubward/internal/limit"
)

func withValuesFrom(document, entries string) string {
	return strings.Replace(document, "source: {", "source: {helm: {valuesFrom: ["+entries+"]}, ", 1)
}

func TestAMistakeInValuesFromHoldsItsApp(t *testing.T) {
	t.Parallel()
	scenarios := map[string]scenario{}
	for entries, problem := range map[string]string{
		"{kind: secret, name: a}":                                      "valuesFrom … kind … ConfigMap or Secret",
		"{kind: Secret}":                                               "valuesFrom … name",
		"{kind: Secret, name: other/a}":                                "valuesFrom … name … in the app's namespace",
		"{kind: Secret, name: a, valuesKey: 'a b'}":                    "valuesFrom … valuesKey",
		"{kind: Secret, name: a, targetPath: 'a=b,c'}":                 "valuesFrom … targetPath",
		"{kind: Secret, name: a, targetPath: 'a..b'}":                  "valuesFrom … targetPath",
		"{kind: Secret, name: a, targetPath: '[0]'}":                   "valuesFrom … targetPath",
		strings.Repeat("{kind: Secret, name: a},", limit.ValuesFrom+1): "valuesFrom … more than the limit",
	} {
		scenarios[limit.Clip(entries, 60)] = scenario{
			files: rooted(files{"apps/all.yaml": withValuesFrom(application("db", "default", "b/db", "db"), entries), "db/Chart.yaml": chartFile}),
			want:  list("hold app db on b"), problems: list("apps/all.yaml:8 … " + problem),
		}
	}
	runScenarios(t, scenarios)
}

func TestAParentMayNotUseValuesFrom(t *testing.T) {
	t.Parallel()
	with := func(template string) files {
		return rooted(files{
			"apps/all.yaml": withValuesFrom(application("db", "default", "db", "db"), "{kind: ConfigMap, name: a}"),
			"db/Chart.yaml": chartFile, "db/templates/a.yaml": template,
		})
	}
	refused := list("an app of apps may not use source.helm.valuesFrom")
	runScenarios(t, map[string]scenario{
		"its children depend on them": {files: with("{{ range .Values.apps }}\n" + leaf("{{ . }}") + "{{ end }}"), want: list("hold app db on a", "hold all"), problems: refused},
		"its kind is not spelt out": {
			files: with(strings.Replace(leaf("mail"), "kind: Application", "kind: {{ `Application` }}", 1)), want: list("hold app db on a", "hold all"), problems: refused,
		},
		"another app on that cluster may": {files: with("# An Application of argoproj.io deploys this.\n" + configMap), want: list("a/db")},
	})
}
