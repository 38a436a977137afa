package evaluate

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hubward/hubward/internal/data/filetree"
	"github.com/hubward/hubward/internal/limit"
)

func TestAMistakeHoldsAsLittleAsIsSafe(t *testing.T) {
	const clusters = "a: {team: pay}\nb: {taem: pay}\n"
	with := func(set string, want []string, problems ...string) scenario {
		return scenario{files: files{setFile: set, "clusters.yaml": clusters, "appsets/z.yaml": standalone("z", "a", plain)}, want: want, problems: problems}
	}
	runScenarios(t, map[string]scenario{
		"the app": with(appSet("clusters: {}", "web", showing(`"{{team}}"`)), list(`a/web "pay"`, "a/z", "hold app web on b"),
			`appsets/web.yaml:8 … "team" … "taem" … cluster b`),
		"the set on a cluster": with(appSet("clusters: {}", "{{team}}", plain), list("a/pay", "a/z", "hold set web on b"), "appsets/web.yaml:7"),
		"inside a matrix": with(appSet(matrix("clusters: {}", `list: {elements: [{n: "{{team}}"}]}`), `{{ .n | default "web" }}`, plain),
			list("a/pay", "a/z", "hold set web on b"), "appsets/web.yaml:5 … cluster b"),
		"a row that is filtered out": with(appSet(`{clusters: {values: {t: "{{team}}"}}, selector: {matchLabels: {cluster: a}}}`, "web", plain), list("a/web", "a/z")),
		"a name from unknown values": with(appSet("list: {elements: [{cluster: b}]}", `{{ .values.n | default "web" }}`, plain, "layers: [none.yaml]"),
			list("a/z", "hold set web on b"), "none.yaml"),
		"an unknown destination": with(appSet("list: {elements: [{cluster: a}, {cluster: bb}]}", "web", plain), list("a/web", "a/z", "hold set web"),
			`"bb" is not in the cluster map … "b"`),
		"one of two generators": with(appSet("{list: {elements: [{cluster: a}]}}, {git: {repoURL: down, files: [{path: x}]}}", "web", plain),
			list("a/web", "a/z", "hold set web"), "connection refused"),
		"an impure function": with(appSet("clusters: {}", `{{ env "HOME" }}`, plain), list("a/z", "hold set web"), `web.yaml:7 … "env" is not allowed`),
		"an unknown field":   with(appSet("clusters: {}", "web", "sorce: {}"), list("a/z", "hold set web"), `web.yaml:8 … "sorce" … "source"`),
		"a blank rollout":    with(appSet("clusters: {}", "x", plain, "rollout:"), list("a/z", "hold set web"), "web.yaml:9 … rollout is blank"),
		"a blank permit":     with(appSet("clusters: {}", "x", plain, "permit:"), list("a/z", "hold set web"), "web.yaml:9 … permit is blank"),
		"a set named twice":  with(appSet("clusters: {}", "x", plain)+"---\n"+appSet("clusters: {}", "y", plain), list("a/z", "hold set web"), "duplicate AppSet name … web.yaml:1"),
		"a set with no name": with(strings.Replace(appSet("clusters: {}", "x", plain), "name: web", "name: Web", 1), list("a/z", "hold all"), `web.yaml:3 … "Web"`),
		"an unknown kind":    with("apiVersion: hubward.io/v1alpha1\nkind: Appset\n", list("a/z", "hold all"), `web.yaml:2 … "AppSet"`),
		"an unparsable file": with("a: [\n", list("a/z", "hold all"), "web.yaml:1 … invalid YAML"),
		"others' documents":  with(configMap, list("a/z"), "warning appsets/web.yaml:1 … ConfigMap is skipped"),
		"a set of another type": with(strings.Replace(appSet("clusters: {}", "x", plain), "hubward.io/v1alpha1\nkind: AppSet", "v1\nkind: Appset", 1),
			list("a/z", "hold all"), `error appsets/web.yaml:2 … "Appset" of v1 … "AppSet"`),
		"an App of another type": with(strings.Replace(standalone("x", "b", plain), "hubward.io", "apps", 1),
			list("a/z", "hold app x on b"), "error appsets/web.yaml:2 … must be hubward.io/v1alpha1"),
		"a blank file":     with("", list("a/z", "hold all"), "error appsets/web.yaml:1 … blank"),
		"only comments":    with("# retired\n", list("a/z")),
		"an absent path":   with(standalone("x", "b", "source: {path: wbe}"), list("a/z", "hold app x on b"), `web.yaml:5 … "wbe" does not exist`),
		"an empty segment": with(appSet(`list: {elements: [{cluster: b, wave: ""}]}`, "x", `source: {path: "web/{{wave}}"}`), list("a/z", "hold app x on b"), `"wave" is empty`),
		"a stray App":      with(standalone("z", "c", plain), list("a/z", "hold app z on b"), `"c" is not in the cluster map`),
		"a source awaited": with(standalone("x", "b", "source: {repoURL: slow, path: x}"), list("a/z", "hold app x on b")),
		"two rows, one app": with(appSet("list: {elements: [{cluster: b, x: a-b, y: c}, {cluster: b, x: a, y: b-c}]}", "{{x}}-{{y}}", plain),
			list("a/z", "hold app a-b-c on b"), "duplicate … element 1 … element 2"),
		"two files, one app": with(standalone("z", "a", plain), list("hold app z on a"), "duplicate … appsets/web.yaml:2 … appsets/z.yaml:2"),
		"too large a spec":   with(appSet("list: {elements: [{cluster: b}]}", "x", showing(`[&big '{{ repeat 9000000 "x" }}', *big]`)), list("a/z", "hold app x on b"), "16 MiB"),
		"too many apps": with(appSet(matrix("list: {elements: [{cluster: a}]}", `list: {elementsYaml: '[{{ range until 10000 }}{n: {{.}} },{{ end }}]'}`), "x{{n}}", plain),
			list("a/z", "hold set web on a"), "10001 apps"),
	})
}

func TestDependenciesMustExistAndFormNoCycle(t *testing.T) {
	needing := func(name, needs string) string { return standalone(name, "a", plain+", dependsOn: ["+needs+"]") }
	runScenarios(t, map[string]scenario{
		"on the same cluster": {
			files: files{setFile: needing("x", "db") + standalone("db", "b", plain)},
			want:  list("hold app x on a", "b/db"), problems: list(`no app "db"`),
		},
		"a cycle": {
			files: files{setFile: needing("x", "y") + needing("y", "x") + needing("z", "y") + needing("self", "self")},
			want:  list("a/z", "hold app self on a", "hold app x on a", "hold app y on a"), problems: list("cycle through x, y", "cycle through x, y", "cycle through self"),
		},
		"a held app is present": {
			files: files{setFile: needing("x", "db") + standalone("db", "a", "source: {path: none}")},
			want:  list("a/x", "hold app db on a"), problems: list("none"),
		},
		"one set by itself": {
			files:   files{setFile: appSet("clusters: {}", "web", plain+", dependsOn: [db]") + standalone("db", "a", plain)},
			options: Options{AppSets: list("web")}, want: list("a/web", "b/web"),
		},
	})
}

func TestABadRolloutHoldsItsSet(t *testing.T) {
	scenarios := map[string]scenario{}
	for waves, problem := range map[string]string{
		"{name: x, selector: {matchLabels: {env: }}}":                         `the label "env" has no value`,
		"{name: x}, {name: x}":                                                "duplicate name",
		"{name: x, soak: 10 minutes}":                                         "soak … 10 minutes",
		"{name: x, timeout: 10}":                                              "timeout … missing unit",
		"{name: x, maxInFlight: 120%}":                                        "maxInFlight",
		"{name: x, approval: maybe}":                                          "maybe",
		"{name: x, selector: {matchExpressions: [{key: env, operator: In}]}}": "needs values",
	} {
		scenarios[problem] = scenario{
			files: files{setFile: appSet("clusters: {}", "web", plain, "rollout: {waves: ["+waves+"]}")},
			want:  list("hold set web"), problems: list(setFile + ":9 … " + problem),
		}
	}
	runScenarios(t, scenarios)
}

// failingTree cannot read one path.
type failingTree struct {
	filetree.Tree
	path string
}

func (f failingTree) ReadFile(path string) ([]byte, error) {
	if path == f.path {
		return nil, errUnreachable
	}
	return f.Tree.ReadFile(path)
}

func (f failingTree) ReadDir(path string) ([]filetree.Entry, error) {
	if path == f.path {
		return nil, errUnreachable
	}
	return f.Tree.ReadDir(path)
}

func TestAFailedReadIsNoMissingRowAndIsNotRemembered(t *testing.T) {
	tree := repo(files{
		setFile:      appSet(matrix("git: {directories: [{path: d/*}]}", `git: {files: [{path: "{{path.path}}/*.yaml"}], pathParamPrefix: file}`), "{{path.basename}}", onA("1")),
		"d/x/c.yaml": "", "d/y/c.yaml": "", "d/z/c.yaml": "",
	})
	for path, want := range map[string][]string{
		"d/y/c.yaml": list("a/x 1", "a/z 1", "hold set web on a"),
		"d/y":        list("a/x 1", "a/z 1", "hold set web on a"),
		"d":          list("hold set web on a"),
		"appsets":    list("hold all"),
	} {
		e := New()
		scenario{want: want, problems: list("connection refused")}.check(t, evaluateWith(t, e, failingTree{tree, path}, scenario{}))
		scenario{want: list("a/x 1", "a/y 1", "a/z 1")}.check(t, evaluateWith(t, e, tree, scenario{}))
	}
}

func TestOneMistakeOnManyRowsIsCounted(t *testing.T) {
	var clusters strings.Builder
	for i := range 1000 {
		fmt.Fprintf(&clusters, "c%d: {}\n", i)
	}
	result := evaluateWith(t, New(), repo(files{"clusters.yaml": clusters.String(), setFile: appSet("clusters: {}", "web", showing(`"{{team}}"`))}), scenario{})
	if count := len(result.Problems); count != limit.ProblemsPerLine+1 || !strings.Contains(result.Problems[count-1].Message, "990 more") {
		t.Errorf("problems: %v", result.Problems)
	}
	for _, cluster := range result.Clusters {
		if len(cluster.Holds) != 1 || !strings.Contains(cluster.Holds[0].Reason, `missing key "team"`) {
			t.Fatalf("%s has the holds %v", cluster.Name, cluster.Holds)
		}
	}
}

func TestAHoldOnEveryClusterRevealsNoClustersKeys(t *testing.T) {
	tree := repo(files{"clusters.yaml": "a: {peer: marker}\nb: {peer: a}", setFile: appSet("clusters: {}", "web", `destination: {name: "{{peer}}"}, `+plain)})
	result := evaluateWith(t, New(), tree, scenario{})
	if len(result.Holds) != 1 || strings.Contains(result.Holds[0].Reason, "marker") || !strings.Contains(result.Problems[0].Message, "marker") {
		t.Errorf("holds %v, problems %v", result.Holds, result.Problems)
	}
}
