package evaluate

import (
	"testing"

	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

func config(spec string) string {
	return "apiVersion: hubward.io/v1alpha1\nkind: ControlRepo\nspec:\n  " + spec + "\n"
}

var showKeys = appSet("clusters: {}", "web", showing(`'{{ omit . "cluster" }}'`))

func TestTheClusterMapMergesByTheOneRule(t *testing.T) {
	const base = `{"east": {"debug": true, "n": 3, "zones": ["a", "b"], "tls": {"on": true}}}`
	overridden := func(override, want string, problems ...string) scenario {
		return scenario{
			files: files{
				setFile: showKeys, "base.json": base, "over.yaml": override,
				"hubward.yaml": config("clusterMap: [base.json, {path: over.yaml, overrideOnly: true}, {path: none.yaml, optional: true}]"),
			},
			want: list("east/web " + want), problems: problems,
		}
	}
	const same = `{"debug":true,"n":3,"tls":{"on":true},"zones":["a","b"]}`
	runScenarios(t, map[string]scenario{
		"presence wins":         overridden(`east: {debug: false, n: 0, zones: [c], tls: {key: ""}}`, `{"debug":false,"n":0,"tls":{"key":"","on":true},"zones":["c"]}`),
		"null removes":          overridden("east: {debug: ~, zones: null, tls: {on: null}}", `{"n":3,"tls":{}}`),
		"an empty map is idle":  overridden("east: {tls: {}, n: {}}", same),
		"a blank entry is idle": overridden("east:\n", same),
		"a blank file is idle":  overridden("# nothing today\n", same),
		"a stranger is skipped": overridden("retired: {n: 1}", same, `warning over.yaml:1 … "retired"`),
		"null removes a cluster": {
			files: files{setFile: showKeys, "clusters.json": `{"a": {}, "b": {}}`, "clusters.yaml": "a: null\nc:\n"},
			want:  list("b/web {}", "c/web {}"),
		},
		"every spelling": {
			files: files{
				setFile: showKeys, "clusters.yaml": "a:\n  - y: no\nb: [y: 1.10]\n",
				"clusters.json": "\uFEFF// generated\r\n{\r\n\t\"a\": [\"cluster\": \"a\", \"x\": 1,],\r\n\t\"b\": [{\"x\": 2}], /* two */\r\n}",
			},
			want: list(`a/web {"x":1,"y":"no"}`, `b/web {"x":2,"y":"1.10"}`),
		},
		"among the AppSets": {
			files: files{setFile: showKeys, "hubward.yaml": config("clusterMap: [/appsets/map.yaml]"), "appsets/map.yaml": "c: {}"},
			want:  list("c/web {}"),
		},
		"from another repo": {
			files: files{setFile: showKeys, "hubward.yaml": config("clusterMap: [{path: all.yaml, repoURL: infra, revision: main}, clusters.yaml]")},
			world: world{repos: map[string]files{"infra@main": {"all.yaml": "c: {env: lab}"}}},
			want:  list(`a/web {"env":"prod"}`, `b/web {"env":"test"}`, `c/web {"env":"lab"}`),
		},
		"extra clusters fill gaps only": {
			files:   files{setFile: showKeys},
			options: Options{ExtraClusters: map[string]v1alpha1.Values{"a": {"env": "old"}, "c": {"env": "new"}}, Clusters: list("a", "c")},
			want:    list(`a/web {"env":"prod"}`, `c/web {"env":"new"}`),
		},
	})
}

func TestAnUnknownMapIsNeverAnEmptyFleet(t *testing.T) {
	unknown := func(own files, problems ...string) scenario {
		own[setFile] = showKeys
		return scenario{files: own, want: list("hold all", "map unknown"), problems: problems}
	}
	runScenarios(t, map[string]scenario{
		"absent":             unknown(files{"clusters.yaml": "absent"}, "error … no cluster map … clusters.json, clusters.yaml"),
		"blank":              unknown(files{"clusters.yaml": "\n"}, "error clusters.yaml:1 … blank"),
		"truncated":          unknown(files{"clusters.json": ""}, "clusters.json:1 … blank"),
		"cut in half":        unknown(files{"clusters.json": "{\n\"a\": {"}, "clusters.json:2 … end of the file"),
		"a duplicate":        unknown(files{"clusters.yaml": "a: {}\nb: {}\na: {}\n"}, `clusters.yaml:3 … duplicate key "a" … line 1`),
		"a list":             unknown(files{"clusters.yaml": "[a, b]"}, "clusters.yaml:1 … a list"),
		"a named file gone":  unknown(files{"hubward.yaml": config("clusterMap: [fleet.yaml]")}, "hubward.yaml:4 … fleet.yaml does not exist"),
		"a typo in config":   unknown(files{"hubward.yaml": config("clustermaps: []")}, `hubward.yaml:4 … "clustermaps" … "clusterMap"`),
		"a misnamed config":  unknown(files{"hubward.yml": config("")}, "hubward.yml … hubward.yaml"),
		"a bad guard":        unknown(files{"hubward.yaml": config("deletionGuard: {percent: 120}")}, "hubward.yaml:4 … 0 to 100"),
		"an optional outage": unknown(files{"hubward.yaml": config("clusterMap: [clusters.yaml, {path: x.yaml, repoURL: down, optional: true}]")}, "connection refused"),
		"a repo on its way":  unknown(files{"hubward.yaml": config("clusterMap: [{path: x.yaml, repoURL: slow}]")}),
		"explicitly empty":   {files: files{setFile: showKeys, "clusters.yaml": "{}"}, problems: list("warning … no clusters")},
		"no AppSets":         {problems: list("warning … no AppSet or App is in appsets/**")},
	})
}

func TestABadEntryHoldsItsClusterAlone(t *testing.T) {
	withEntry := func(entry string) files { return files{setFile: showKeys, "clusters.yaml": "a: {}\n" + entry} }
	runScenarios(t, map[string]scenario{
		"another name": {files: withEntry("b: {cluster: c}"), want: list("a/web {}", "hold all on b"), problems: list(`clusters.yaml:2 … cluster b … "c"`)},
		"a scalar":     {files: withEntry("b: prod"), want: list("a/web {}", "hold all on b"), problems: list("clusters.yaml:2 … a string")},
		"a repeat":     {files: withEntry("b: [x: 1, x: 2]"), want: list("a/web {}", "hold all on b"), problems: list(`duplicate key "x"`)},
		"a bad name":   {files: withEntry("East_1: {}"), want: list("a/web {}"), problems: list(`clusters.yaml:2 … "East_1" is not a valid name`)},
	})
}
