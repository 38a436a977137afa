package evaluate

import (
	"strings"
	"testing"
)

func TestAFileOfAppsIsNotSkippedForASlipInItsExtension(t *testing.T) {
	set := appSet("clusters: {}", "web", plain)
	beside := func(patterns, name, content string) scenario {
		return scenario{want: list("a/other"), files: files{
			"hubward.yaml": config("appSets: [appsets/other.yaml, " + patterns + "]"), "appsets/other.yaml": standalone("other", "a", plain), name: content,
		}}
	}
	refused := func(patterns, name string) scenario {
		s := beside(patterns, name, set)
		s.want, s.problems = list("a/other", "hold all"), list("error "+name+` … did you mean "web.yaml"`)
		return s
	}
	const everything, onlyYAML = `"appsets/**"`, `"appsets/*.yaml"`
	runScenarios(t, map[string]scenario{
		"Notepad":         refused(everything, "appsets/web.yaml.txt"),
		"no extension":    refused(everything, "appsets/web"),
		"a swap":          refused(everything, "appsets/web.yalm"),
		"no dot":          refused(everything, "appsets/web,yaml"),
		"the other one":   refused(onlyYAML, "appsets/web.yml"),
		"capitals":        refused(`"appsets/*.{yaml,json}"`, "appsets/web.YAML"),
		"disabled":        beside(everything, "appsets/web.yaml.disabled", set),
		"a backup":        beside(everything, "appsets/web.yaml~", set),
		"notes":           beside(everything, "appsets/web.md", set),
		"no apps":         beside(everything, "appsets/web.yalm", configMap),
		"another name":    beside(`"appsets/o*.yaml"`, "appsets/web.yml", set),
		"beside its twin": beside(onlyYAML, "appsets/other.yml", set),
	})
}

func TestADirectiveOnAnAppSetIsAnError(t *testing.T) {
	scenarios := map[string]scenario{}
	for _, metadata := range []string{`annotations: {hubward.io/prune: "false"}`, `annotations: {hubward.com/prune: "false"}`, `labels: {hubward.io/prune: "false"}`} {
		set := strings.Replace(appSet("clusters: {}", "web", plain), "{name: web}", "{name: web, "+metadata+"}", 1)
		scenarios[metadata] = scenario{files: files{setFile: set}, want: list("hold set web"), problems: list("error appsets/web.yaml:3 … no effect on an AppSet … syncPolicy")}
	}
	runScenarios(t, scenarios)
}
