package argo_test

import (
	"strings"
	"testing"

	"github.com/hubward/hubward/internal/evaluate"
)

const oneRow = "{list: {elements: [{k: v}]}}"

func TestFlatTemplates(t *testing.T) {
	run(t, map[string]scenario{
		"spaces are trimmed, and unknown keys stay": {
			document: set(`{list: {elements: [{k: v, again: "{{k}}", values: {x: z}}]}}`, showing("web", "{{ k }} {{values.x}} {{ other }} {{.k}} {{again}}")),
			want:     list("a/web v z {{ other }} {{.k}} {{k}}"),
		},
		"an element must hold strings": {
			document: set("{list: {elements: [{k: 3}]}}", showing("web", "")),
			want:     setHeld, problems: list("error appsets/web.yaml:5 … list.elements[0].k: must be a string"),
		},
		"clusters": {
			document: set(`{clusters: {selector: {matchLabels: {env: prod}}, values: {host: "x.{{metadata.annotations.domain}}"}}}`,
				showing("{{nameNormalized}}", "{{name}} {{server}} [{{project}}] {{metadata.labels.team.example.test/owner}} {{values.host}}")),
			want: list("a/a a https://a.example.test [] shop x.a.test"),
		},
		"files are flattened, and read as YAML 1.1": {
			document: set("{git: {files: [{path: 'teams/*/c.yaml'}], pathParamPrefix: p}}",
				showing("web", "{{p.path}} {{p.path[1]}} {{p.path.basenameNormalized}} {{p.path.filename}} {{to.0.host}} {{big}} {{tag}} {{quoted}} {{live}} {{true}} {{mode}} {{none}}")),
			files: files{"teams/My_Team/c.yaml": "\uFEFFto: [{host: h}]\r\nbig: 1000000\r\ntag: 1.10\r\nquoted: '1.10'\r\nlive: no\r\non: x\r\nmode: 0755\r\nnone:\r\n"},
			want:  list("a/web teams/My_Team My_Team my-team c.yaml h 1e+06 1.1 1.10 false x 493 <nil>"),
		},
		"a plugin's rows are flattened": {
			document: set(`{plugin: {configMapRef: {name: p}, input: {parameters: {size: 2}}, values: {v: "{{got.size}}!"}}}`, showing("web", "{{tags.1}} {{values.v}}")),
			answer:   `[{"got": $INPUT, "tags": ["x", true]}]`,
			want:     list("a/web true 2!"),
		},
	})
}

func TestGoTemplates(t *testing.T) {
	shows := func(text, want string) scenario {
		const element = `{list: {elements: [{k: v, count: 3, big: 1000000, live: yes, tags: [a, b], text: "a: [1]"}]}}`
		return scenario{document: set(element, showing("web", text), goTemplate), want: list("a/web " + want)}
	}
	refuses := func(text, problem string, further ...string) scenario {
		return scenario{document: set(oneRow, showing("web", text), append(further, goTemplate)...), want: setHeld, problems: list(problem)}
	}
	run(t, map[string]scenario{
		"printing":      shows("{{.absent}} {{.count}} {{.big}} {{.live}} {{.tags}} {{.absent | default 1}}", "<no value> 3 1e+06 true [a b] 1"),
		"YAML":          shows("{{(fromYaml .text).a}} {{fromYamlArray `[no]`}} {{toYaml .tags}}", "[1] [false] - a\n- b"),
		"names":         shows("{{normalize `A_b.c-`}} {{slugify `a&b.c`}} {{slugify 6 `one-two-three`}} {{slugify 6 false `one-two-three`}}", "a-b.c a-b-c one one-tw"),
		"missing key":   refuses("{{.absent}}", `error appsets/web.yaml:6 … no entry for key "absent"`, "goTemplateOptions: [missingkey=error]"),
		"bad option":    refuses("", `error appsets/web.yaml:7 … unknown option "strict"`, "goTemplateOptions: [strict]"),
		"impure":        refuses("{{if .k}}{{now}}{{end}}", `function "now" is not allowed`),
		"endless loop":  refuses("{{range 100000000000}}{{end}}", "over the limit"),
		"endless value": refuses("{{$x := .k}}{{range 99}}{{$x = cat $x $x}}{{end}}", "over the limit"),
		"labels are a map of strings": {
			document: set("{clusters: {selector: {matchLabels: {env: test}}}}",
				showing("web", "[{{index .metadata.labels `absent`}}] {{.metadata.labels}} {{dig `metadata` `annotations` `domain` `none` .}}"), goTemplate),
			want: list("a/web [] map[env:test] none"),
		},
		"results are strings, and keys are templates": {
			document: set("{list: {elements: [{k: v, count: 3}]}}",
				`metadata: {name: web}, spec: {destination: {name: a}, source: {path: web, helm: {valuesObject: {"{{.k}}": "{{.count}}", own: 3}}}}`, goTemplate),
			show: helmValues, want: list(`a/web {"own":3,"v":"3"}`),
		},
		"flatList": {
			document: set(`{clusters: {flatList: true, values: {v: "{{.name}}!"}}}`, showing("web", "{{range .clusters}}{{.values.v}}{{end}}"), goTemplate),
			want:     list("a/web a!b!"),
		},
		"a plugin's input": {
			document: set("{plugin: {configMapRef: {name: p}, input: {parameters: {k: v}}}}", showing("web", "{{.id}} {{.generator.input.parameters.k}}"), goTemplate),
			answer:   `[{"id": 1.50}]`, want: list("a/web 1.5 v"),
		},
	})
}

func TestGitPatterns(t *testing.T) {
	tree := files{"t/a/c.json": "{}", "t/b/c.json": "", "t/b/deep/c.json": "{}", "t/.dot/c.json": "{}", "t/none/c.json": "[]"}
	finds := func(git string, want []string, problems ...string) scenario {
		return scenario{document: set("{git: {"+git+"}}", showing("{{path.basenameNormalized}}", "")), files: tree, want: want, problems: problems}
	}
	run(t, map[string]scenario{
		"an exclusion wins wherever it stands": finds("directories: [{path: t/a, exclude: true}, {path: 't/*'}, {path: t/b}]", list("a/b", "a/none")),
		"** is one directory":                  finds("directories: [{path: 't/b/**'}, {path: 't/**/x'}]", list("a/deep"), "warning … one segment", "warning … one segment"),
		"greedy globbing would match more":     finds("files: [{path: 't/*/c.json'}]", list("a/a", "a/b", "a/dot"), "warning appsets/web.yaml:5 … t/b/deep/c.json … greedy"),
		"files at any depth":                   finds("files: [{path: 't/**/c.json'}, {path: 't/{a,.dot}/*', exclude: true}]", list("a/b", "a/deep")),
		"no match":                             finds("files: [{path: absent.json}]", nil, "warning … matches nothing"),
		"a bad pattern":                        finds("directories: [{path: 't/['}]", setHeld, "error … syntax error"),
	})
}

func TestMatrixAndMerge(t *testing.T) {
	run(t, map[string]scenario{
		"the second child sees the first's row, and its values both": {
			document: set(`{matrix: {generators: [{list: {elements: [{env: prod}, {env: test}]}},
      {clusters: {selector: {matchLabels: {env: "{{.env}}"}}, values: {both: "{{.env}}-{{.name}}", late: "{{`+"`{{.name}}`"+`}}"}}}]}}`,
				showing("{{.name}}", "{{.values.both}} {{.values.late}}"), goTemplate),
			want: list("a/a prod-a a", "a/b test-b b"),
		},
		"elementsYaml": {
			document: set(`{matrix: {generators: [{git: {files: [{path: c.yaml}]}}, {list: {elements: [], elementsYaml: "{{.parts | toJson}}"}}]}}`, showing("{{.id}}", ""), goTemplate),
			files:    files{"c.yaml": "parts: [{id: one}, {id: two}]"}, want: list("a/one", "a/two"),
		},
		"the first child wins a clash": {
			document: set("{matrix: {generators: [{list: {elements: [{m: {k: first}}]}}, {list: {elements: [{m: {k: second, l: kept}}]}}]}}", showing("web", "{{.m}}"), goTemplate),
			want:     list("a/web map[k:first l:kept]"),
		},
		"a clash of flat keys is an error": {
			document: set("{matrix: {generators: ["+oneRow+", {list: {elements: [{k: other}]}}]}}", showing("web", "")),
			want:     setHeld, problems: list(`duplicate key "k"`),
		},
		"a merge in a matrix, with selectors": {
			document: set(`{matrix: {generators: [`+oneRow+`, {merge: {mergeKeys: [name], generators: [
      {clusters: {values: {size: small, from: "{{.k}}"}}},
      {list: {elements: [{name: a, values: {size: large}}, {name: b, values: {size: huge}}, {name: c}]}, selector: {matchLabels: {name: a}}}]}}]},
      selector: {matchExpressions: [{key: values.size, operator: NotIn, values: [huge]}]}}`, showing("{{.name}}", "{{.values}}"), goTemplate),
			want: list("a/a map[from:v size:large]", "a/b map[from:v size:small]"),
		},
		"a key that a template repeats": {
			document: set(`{matrix: {generators: [{list: {elements: [{k: list}]}}, {matrix: {generators: [`+oneRow+`, {list: {elements: []}, "{{k}}": null}]}}]}}`, showing("web", "")),
			want:     setHeld, problems: list(`error appsets/web.yaml:5 … duplicate key "list"`),
		},
		"a repeated merge key": {
			document: set("{merge: {mergeKeys: [k], generators: ["+oneRow+", {list: {elements: [{k: v}, {k: v}]}}]}}", showing("web", "")),
			want:     setHeld, problems: list(`duplicate merge key k="v"`),
		},
	})
}

func TestUnknownRowsAreNeverNoRows(t *testing.T) {
	withPlugin := set("{merge: {mergeKeys: [k], generators: ["+oneRow+", {plugin: {configMapRef: {name: p}}}]}}", showing("web", ""))
	run(t, map[string]scenario{
		"a plugin fails": {document: withPlugin, want: setHeld, problems: list("error … plugin p: connection refused")},
		"a generator is a template": {
			document: set(`{clusters: "{{all}}"}`, showing("web", "")), want: setHeld, problems: list("clusters must be a map"),
		},
		"a plugin is slow": {document: withPlugin, answer: "pending", want: setHeld},
		"a file is broken": {
			document: set("{git: {files: [{path: c.yaml}]}}", showing("web", "")), files: files{"c.yaml": "a: b\nc: [\n"},
			want: setHeld, problems: list("error c.yaml:"),
		},
		"a cluster's entry is broken": {
			document: set("{clusters: {}}", showing("{{name}}", "")), files: files{"clusters.yaml": "a: {}\nb: 3\n"},
			want: list("a/a", "hold b/", "hold set web"), problems: list("error clusters.yaml:2"),
		},
	})
}

func TestWhatConversionKeepsOfArgoCDsReading(t *testing.T) {
	run(t, map[string]scenario{
		"nulls are dropped, and directories win over files": {
			document: set(`{list: null, git: {directories: [{path: web}], files: [{path: absent}], requeueAfterSeconds: 5, values: {none: null, size: 3}},
      selector: {matchLabels: {none: null}}}`, showing("web", "{{path}} {{values.size}} {{values.none}}")),
			want: list("a/web web 3 {{values.none}}"),
		},
		"generators in one entry share its selector": {
			document: set("{list: {elements: [{name: a2}, {name: b}]}, clusters: {}, selector: {matchExpressions: [{key: name, operator: NotIn, values: [b]}]}}", showing("{{name}}", "")),
			want:     list("a/a", "a/a2"),
		},
		"the name of a value is no template": {
			document: set(`{clusters: {selector: {matchLabels: {env: test}}, values: {"{{.name}}": "{{.name}}"}}}`, showing("web", "{{.values}}"), goTemplate),
			want:     list("a/web map[{{.name}}:b]"),
		},
		"one failed row fails its generator, and no other": {
			document: set(`{clusters: {values: {v: "{{.metadata.annotations.domain}}"}}}, {list: {elements: [{name: c}]}}`, showing("{{.name}}", ""),
				goTemplate, "goTemplateOptions: [missingkey=error]"),
			want: list("a/c", "hold set web"), problems: list(`error appsets/web.yaml:5 … "annotations" … cluster b`),
		},
	})
}

func TestSmallTextThatStandsForVastDataIsRefused(t *testing.T) {
	aliases := "[{a: &a " + strings.Repeat("x", 100_000) + ", b: [" + strings.Repeat("*a,", 1000) + "]}]"
	run(t, map[string]scenario{
		"aliases in elementsYaml": {
			document: set("{list: {elementsYaml: '"+aliases+"'}}", showing("web", "")), want: setHeld, problems: list("alias expansion is over the limit"),
		},
		"aliases in templatePatch": {
			document: set(oneRow, showing("web", ""), "templatePatch: '"+aliases+"'"), want: setHeld, problems: list("alias expansion is over the limit"),
		},
		"a long key over many values": {
			document: set("{git: {files: [{path: c.json}]}}", showing("web", "")),
			files:    files{"c.json": `{"` + strings.Repeat("k", 100_000) + `": [` + strings.Repeat("1,", 1000) + "1]}"},
			want:     setHeld, problems: list("error c.json:1 … the dotted keys of the row are over the limit"),
		},
	})
}

func TestAChangeReachesTheNextEvaluation(t *testing.T) {
	evaluator := evaluate.New()
	document := set("{git: {files: [{path: c.yaml}]}}", `metadata: {name: web, annotations: {shown: "{{.count}}"}},
      spec: {destination: {server: "https://a.example.test"}, source: {path: web}}`, goTemplate)
	for _, step := range []scenario{
		{files: files{"c.yaml": "count: 1"}, want: list("a/web 1")},
		{files: files{"c.yaml": "count: 2"}, want: list("a/web 2")},
		{files: files{"c.yaml": "count: 2", "clusters.yaml": "a: {}\nb: {server: https://a.example.test}"}, want: list("b/web 2")},
		{files: files{"c.yaml": "count: 2"}, want: list("a/web 2")},
		{files: files{"c.yaml": "count: 2", "web/.argocd-source-web.yaml": "[]"}, want: list("hold a/web"), problems: list(".argocd-source-web.yaml:1 … one map")},
	} {
		step.document = document
		step.check(t, evaluator)
	}
}

func TestAWarningFollowsItsDocumentDownTheFile(t *testing.T) {
	evaluator, document := evaluate.New(), application("", onA+", syncPolicy: {syncOptions: [Replace=true]}")
	scenario{document: document, want: list("a/web"), problems: list("warning appsets/web.yaml:4")}.check(t, evaluator)
	scenario{document: "# A comment\n" + document, want: list("a/web"), problems: list("warning appsets/web.yaml:5")}.check(t, evaluator)
}
