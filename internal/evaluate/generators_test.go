package evaluate

import (
	"strings"
	"testing"

	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/source"
)

func matrix(children ...string) string {
	return "matrix: {generators: [{" + strings.Join(children, "}, {") + "}]}"
}

func merge(key string, children ...string) string {
	return "merge: {mergeKeys: [" + key + "], generators: [{" + strings.Join(children, "}, {") + "}]}"
}

func TestGeneratorsCombine(t *testing.T) {
	giving := func(generators, value string, want ...string) scenario {
		return scenario{files: files{setFile: appSet(generators, `{{ .n | default "web" }}`, showing(value))}, want: want}
	}
	runScenarios(t, map[string]scenario{
		"one after another":      giving(`{list: {elements: [{cluster: a, n: x}]}}, {list: {elementsYaml: "- {cluster: b, n: y}"}}`, "1", "a/x 1", "b/y 1"),
		"an empty list is empty": giving(`{list: {elements: []}}, {list: {elements: }}`, "1"),
		"a value is no template": giving(`list: {elements: [{cluster: a, x: "{{.other}}\nk: v"}]}`, `"{{x}}"`, `a/web "{{.other}}\nk: v"`),
		"selectors compare text": giving(`{list: {elements: [{cluster: a, t: {ring: 1}}, {cluster: b, t: {ring: 2}}]}, selector: {matchLabels: {t.ring: "1"}}}`, "1", "a/web 1"),
		"selectors see values":   giving(`{clusters: {values: {e: "{{env}}"}}, selector: {matchExpressions: [{key: values.e, operator: NotIn, values: [prod]}]}}`, "1", "b/web 1"),
		"the earlier child wins": giving(matrix("clusters: {selector: {matchLabels: {env: prod}}, values: {x: 1}}", "list: {elements: [{env: no, values: {x: 2, y: 2}}]}"),
			`["{{env}}", "{{values}}"]`, `a/web ["prod",{"x":1,"y":2}]`),
		"a child sees the row so far": giving(matrix("list: {elements: [{want: test}]}", `clusters: {selector: {matchLabels: {env: "{{want}}"}}, values: {both: "{{want}}-{{cluster}}"}}`),
			`"{{values.both}}"`, `b/web "test-b"`),
		"nested children are templated once": giving(
			matrix(`list: {elements: [{cluster: a, raw: "{{n}}"}]}`, matrix("list: {elements: [{n: x}]}", `list: {elements: [{m: "{{raw}}+{{n}}"}]}`)),
			`"{{m}}"`, `a/x "{{n}}+x"`),
		"elements from a key": giving(matrix("list: {elements: [{cluster: a, all: [{n: x}, {n: y}]}]}", `list: {elementsYaml: "{{ .all | toJson }}"}`), "1", "a/x 1", "a/y 1"),
		"later children of a merge win": giving(merge("cluster", "clusters: {values: {x: 1, y: 1}}", "list: {elements: [{cluster: b, env: null, values: {y: false}}]}"),
			`['{{ .env | default "none" }}', "{{values}}"]`, `a/web ["prod",{"x":1,"y":1}]`, `b/web ["none",{"x":1,"y":false}]`),
	})
}

func TestABadGeneratorIsAnErrorAndHoldsItsSet(t *testing.T) {
	failing := func(generators, problem string) scenario {
		return scenario{files: files{setFile: appSet(generators, "web", plain)}, want: list("hold set web"), problems: list(setFile + ":5 … " + problem)}
	}
	thousand := "list: {elements: [" + strings.Repeat("{}, ", 1001) + "]}"
	runScenarios(t, map[string]scenario{
		"a typo":              failing("cluster: {}", `"cluster" … "clusters"`),
		"two in one":          failing("{clusters: {}, list: {elements: []}}", "clusters and list"),
		"no elements":         failing("list: {}", "elements"),
		"a bad operator":      failing("clusters: {selector: {matchExpressions: [{key: env, operator: Is}]}}", `"Is"`),
		"a blank label":       failing("clusters: {selector: {matchLabels: {env: null}}}", "matchLabels.env: has no value"),
		"a bad pattern":       failing(`git: {directories: [{path: "a/["}]}`, "a/["),
		"a missing merge key": failing(merge("region", "clusters: {}", "list: {elements: []}"), `missing merge key "region"`),
		"a repeated key":      failing(merge("cluster", "clusters: {}", "list: {elements: [{cluster: a}, {cluster: a}]}"), `duplicate merge key cluster="a"`),
		"a child of a merge":  failing(merge("cluster", "clusters: {}", `git: {repoURL: down, files: [{path: x}]}`), "connection refused"),
		"a templated field":   failing(matrix("list: {elements: [{k: files}]}", `git: {"{{k}}": [{path: "a/["}]}`), "a/["),
		"too many rows":       failing(matrix(thousand, thousand, thousand), "limit of 1000000"),
		"too many in turn":    failing(matrix(thousand, `list: {elementsYaml: '[{{ repeat 1001 "{}," }}]'}`), "limit of 1000000"),
	})
}

func TestGitFindsDirectoriesAndFiles(t *testing.T) {
	finding := func(git, name, value string, want ...string) scenario {
		return scenario{want: want, files: files{
			setFile:             appSet("git: {"+git+"}", name, onA(value)),
			"apps/cart/dev/v.y": "", "apps/cart/try/red/v.y": "", "apps/cart/try/old/v.y": "",
			"apps/db/dev/v.y": "", "apps/pay/prod/v.y": "", "apps/tip/try/blue/v.y": "", "apps/.git/dev/v.y": "",
			"teams/Ops_1.json": `[{"n": "x", "id": 1.10}, {"n": "y", "id": 9007199254740993}]`, "teams/new.yaml": "# nothing yet",
		}}
	}
	runScenarios(t, map[string]scenario{
		"keys of a directory": finding(`directories: [{path: apps/db/*}], pathParamPrefix: at`, "web", `"{{at}}"`,
			`a/web {"path":{"basename":"dev","basenameNormalized":"dev","path":"apps/db/dev","segments":["apps","db","dev"]}}`),
		"exclude wins in any order": finding(`directories: [{path: "apps/{db,pay}", exclude: true}, {path: apps/*}, {path: apps/cart}]`, "{{path.basename}}", "1", "a/cart 1", "a/tip 1"),
		"files": finding(`files: [{path: "teams/<team>.{json,yaml}"}]`, `{{ .n | default .team }}`, `['{{ .id | default 0 }}', "{{path.filenameNormalized}}"]`,
			`a/new [0,"new.yaml"]`, `a/x ["1.10","ops-1.json"]`, `a/y [9007199254740993,"ops-1.json"]`),
		"fallback": finding(`directories: [{path: apps/<service>/try/<feature>, fallback: [apps/<service>/dev]}, {path: apps/*/try/old, exclude: true}]`,
			"{{feature}}-{{service}}", `"{{path.path}}"`,
			`a/blue-cart "apps/cart/dev"`, `a/blue-db "apps/db/dev"`, `a/blue-tip "apps/tip/try/blue"`, `a/red-cart "apps/cart/try/red"`, `a/red-db "apps/db/dev"`),
		"fallbacks in order": finding(`directories: [{path: apps/<s>/prod, fallback: [apps/<s>/dev, apps/<s>]}]`, "{{s}}", `"{{path.path}}"`,
			`a/cart "apps/cart/dev"`, `a/db "apps/db/dev"`, `a/pay "apps/pay/prod"`, `a/tip "apps/tip"`),
		"fallback with no captures": finding(`directories: [{path: apps/db/prod, fallback: [apps/db/dev]}]`, "web", `"{{path.path}}"`, `a/web "apps/db/dev"`),
		"no match is reported": {
			files: files{setFile: appSet("git: {directories: [{path: aps/*}]}", "web", onA("1"))}, problems: list(`warning … "aps/*" matches nothing`),
		},
		"a broken file fails alone and does not fall back": {
			files: files{
				setFile:      appSet(`git: {files: [{path: own/<n>.yaml, fallback: [all/<n>.yaml]}]}`, "{{n}}", onA("1")),
				"own/x.yaml": "a: 1\n b: 2\n", "all/x.yaml": "", "all/y.yaml": "",
			},
			want: list("a/y 1", "hold app x on a"), problems: list("own/x.yaml:2"),
		},
	})
}

func TestBranchesAndRevisionsFallBackOnlyOnAbsence(t *testing.T) {
	web := files{"web/web.yaml": configMap}
	repos := world{repos: map[string]files{"cart@dev": web, "cart@try/Red": web, "cart@try/old": web, "db@dev": web, "db@try/Red": web, "db@try/blue": web}}
	const branches = `branches: [{pattern: "try/<feature>"}, {pattern: "*/old", exclude: true}]`
	from := func(url string) string {
		return "source: {repoURL: " + url + ", targetRevision: try/blue, fallbackRevisions: [stage, dev], path: web}"
	}
	runScenarios(t, map[string]scenario{
		"one repo": {
			files: files{setFile: appSet("git: {repoURL: cart, "+branches+"}", "{{branchNormalized}}", onA(`["{{feature}}", "{{sha}}"]`))},
			world: repos, want: list(`a/try-red ["Red","head-of-try/Red"]`),
		},
		"across repos": {
			files: files{setFile: appSet("git: {repoURLs: [cart, db], "+branches+"}", "{{branchNormalized}}", onA(`'{{ hasKey . "sha" }}'`))},
			world: repos, want: list("a/try-blue false", "a/try-red false"),
		},
		"one of the repos is down": {
			files: files{setFile: appSet("git: {repoURLs: [cart, down], "+branches+"}", "{{branchNormalized}}", onA("1"))},
			world: repos, want: list("hold set web on a"), problems: list("connection refused"),
		},
		"an outage is no absence": {files: files{setFile: standalone("web", "a", from("down"))}, want: list("hold app web on a"), problems: list("connection refused")},
		"the control repo by its URL": {
			files: files{
				"hubward.yaml": config("repoURLs: [https://git.example.test/fleet.git]"),
				setFile: appSet("git: {repoURL: https://git.example.test/Fleet/, revision: HEAD, directories: [{path: web}]}", "web",
					"destination: {name: a}, source: {repoURL: https://git.example.test/fleet.git, targetRevision: HEAD, path: web}"),
			},
			want: list("a/web"),
		},
	})
	for _, localOnly := range []bool{false, true} {
		tree := repo(files{setFile: standalone("cart", "a", from("cart")) + standalone("db", "a", from("db"))})
		apps := evaluateWith(t, New(), tree, scenario{world: repos, options: Options{LocalOnly: localOnly}}).Clusters["a"].Apps
		for i, want := range list("dev", "try/blue") {
			if got := decode(t, apps[i]).App.Spec.Source.TargetRevision; got != want || (len(apps[i].Bundles) == 0) != localOnly {
				t.Errorf("with LocalOnly %v, %s is at %q with %d bundles, want %q", localOnly, apps[i].Name, got, len(apps[i].Bundles), want)
			}
		}
	}
}

func TestPluginsAndProgramsGiveRows(t *testing.T) {
	perCluster := files{setFile: appSet(matrix("clusters: {}", `plugin: {configMapRef: {name: stock}, input: {parameters: {for: "{{cluster}}"}}}`),
		"{{n}}", showing(`["{{id}}", "{{generator.input.parameters.for}}"]`))}
	failingOnA := func(answer string, err error, problems ...string) scenario {
		return scenario{files: perCluster, want: list("hold set web on a", `b/x ["1.10","b"]`), problems: problems, world: world{plugin: func(call source.PluginCall) (string, error) {
			if call.Parameters["for"] == "a" {
				return answer, err
			}
			return `[{"n": "x", "id": 1.10}]`, nil
		}}}
	}
	printing := func(output string, want []string, problems ...string) scenario {
		set, _, _ := strings.Cut(appSet(matrix("list: {elements: [{cluster: a}]}", "exec: {name: make}"), "", ""), "  template:")
		return scenario{files: files{setFile: set}, want: want, problems: problems, world: world{exec: func(call source.ExecCall) (string, error) {
			return strings.ReplaceAll(output, "ROW", values.JSON(call.Row)), nil
		}}}
	}
	runScenarios(t, map[string]scenario{
		"an outage":          failingOnA("", errUnreachable, "plugin stock … connection refused … cluster a"),
		"an answer awaited":  failingOnA("", source.ErrPending),
		"an answer of null":  failingOnA("null", nil, "plugin stock … one list"),
		"a row that is text": failingOnA(`["x"]`, nil, "plugin stock … a string"),
		"whole Apps": printing(standalone("x", "null", showing("ROW"))+standalone("y", "b", showing(`"{{cluster}}"`)),
			list(`a/x {"cluster":"a"}`, `b/y "{{cluster}}"`)),
		"no Apps":              printing("[]", nil),
		"only a comment":       printing("# done", list("hold set web"), "exec plugin make … [] means no rows"),
		"rows but no template": printing("[{n: x}]", list("hold set web"), "no template"),
		"a bad App":            printing(standalone("x", "a", "sorce: {}"), list("hold app x on a"), `"sorce" … "source" … exec plugin make`),
	})
}

func TestLayersMergeBeforeTheirTemplatesResolve(t *testing.T) {
	layered := func(low, high string, want []string, problems ...string) scenario {
		return scenario{want: want, problems: problems, files: files{
			setFile: appSet("list: {elements: [{cluster: a, values: {own: row}}]}", "web", showing(`"{{values}}"`),
				`layers: [low.tmpl.yaml, {path: none.yaml, optional: true}, "{{cluster}}.yaml"]`),
			"low.tmpl.yaml": low, "a.yaml": high,
		}}
	}
	held := list("hold app web on a")
	var doubling strings.Builder
	doubling.WriteString("v0: ha\n")
	for i := range 40 {
		doubling.WriteString("v" + values.Text(int64(i+1)) + `: "{{ list .values.v` + values.Text(int64(i)) + " .values.v" + values.Text(int64(i)) + ` }}"` + "\n")
	}
	runScenarios(t, map[string]scenario{
		"late": layered("url: 'https://{{values.host}}'\nhost: '{{cluster}}.{{values.domain}}'\ndomain: low\nown: '{{missing}}'", "domain: high",
			list(`a/web {"domain":"high","host":"a.high","own":"row","url":"https://a.high"}`)),
		"literal and null": layered("x: '{{values.y}}'\nz: 1", "y: '{{cluster}}'\nz: null", list(`a/web {"own":"row","x":"{{cluster}}","y":"{{cluster}}","z":null}`)),
		"looking into values is no cycle": layered(`db: {a: '{{ index .values "own" }}', b: '{{ if hasKey .values.db "a" }}{{ with .values.db }}{{ .a }}{{ end }}{{ end }}'}`, "",
			list(`a/web {"db":{"a":"row","b":"row"},"own":"row"}`)),
		"a key sees the final values": layered("tags: {'{{values.host}}/owner': '{{cluster}}'}\nhost: 'www.{{values.a}}'\n'{{cluster}}': low", "a: high",
			list(`a/web {"a":"high","host":"www.high","own":"row","tags":{"www.high/owner":"a"}}`)),
		"a typo in a key":               layered("'{{values.onw}}': 1", "", held, `low.tmpl.yaml:1 … "values.onw" … "values.own"`),
		"a cycle":                       layered("x: '{{values.y}}'\ny: '{{values.x}}'", "", held, "low.tmpl.yaml:1 … cycle … values.x … values.y"),
		"a default hides no later typo": layered("x: '{{ .values.y | default 1 }}'\ny: '{{clustr}}'", "", held, `low.tmpl.yaml:2 … "clustr" … "cluster"`),
		"absent":                        layered("", "absent", held, "a.yaml does not exist"),
		"no map":                        layered("", "[1]", held, "a.yaml:1 … a list"),
		"doubling":                      layered(doubling.String(), "", held, "low.tmpl.yaml … over the limit"),
	})
}
