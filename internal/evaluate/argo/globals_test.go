package argo_test

import (
	"strings"
	"testing"

	"github.com/hubward/hubward/internal/evaluate"
)

func TestGlobalProjects(t *testing.T) {
	const (
		selectsTeams = "{projectName: shared, labelSelector: {matchLabels: {example.test/tier: team}}}"
		refused      = "error appsets/web.yaml:4 … not among the destinations"
		denial       = "destinations: [{server: '*', namespace: '!shop'}]"
	)
	labelled := func(name, tier, spec string) string {
		return strings.Replace(appProject(name, spec), "metadata: {", "metadata: {labels: {example.test/tier: "+tier+"}, ", 1)
	}
	under := func(globals, app string, projects ...string) scenario {
		return scenario{document: application("", app), want: list("a/web"), files: files{
			"hubward.yaml": "apiVersion: hubward.io/v1alpha1\nkind: ControlRepo\nspec:\n  globalProjects: [" + globals + "]\n",
			projectFile:    strings.Join(projects, "---\n"),
		}}
	}
	team, shared := labelled("team", "team", ""), appProject("shared", openProject)
	inherits := under(selectsTeams, inShop, team, shared)
	unselected := under(selectsTeams, inShop, labelled("team", "other", ""), shared).held(refused)
	denied := under(selectsTeams, inShop, labelled("team", "team", openProject), appProject("shared", denial)).held(refused)
	run(t, map[string]scenario{
		"entries are added":          inherits,
		"only where it selects":      unselected,
		"a denial is inherited too":  denied,
		"one that is missing holds":  under(selectsTeams, inShop, labelled("team", "team", openProject)).held(`no AppProject named "shared"`),
		"the built-in project heeds": under("{projectName: shared}", strings.Replace(inShop, "team", "default", 1), appProject("shared", denial)).held(refused),
		"nothing is passed on": under(selectsTeams+", {projectName: top, labelSelector: {matchLabels: {example.test/tier: middle}}}", inShop,
			team, labelled("shared", "middle", ""), appProject("top", openProject)).held(refused),
	})

	evaluator := evaluate.New()
	for _, next := range []scenario{inherits, unselected, inherits, denied} {
		next.check(t, evaluator)
	}
}
