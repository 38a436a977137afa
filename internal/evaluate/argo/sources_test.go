package argo_test

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"helm.sh/helm/v4/pkg/strvals"

	"github.com/hubward/hubward/internal/data/filetree"
	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/evaluate"
	"github.com/hubward/hubward/internal/evaluate/explain"
	"github.com/hubward/hubward/internal/render"
	"github.com/hubward/hubward/internal/render/appspec"
	"github.com/hubward/hubward/internal/source"
	"github.com/hubward/hubward/internal/testkit/bundletest"
)

const (
	registry = "oci://registry.example.test/charts"
	otherURL = "https://git.example.test/other.git"
)

// valuesChart renders one object that shows its values.
var valuesChart = files{
	"Chart.yaml":       "{apiVersion: v2, name: web, version: 1.0.0}",
	"templates/a.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: chart}, data: {shown: {{ toJson .Values | quote }} }}",
}

func object(name string) string {
	return "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: " + name + "}\n"
}

// deployment is an Application on cluster a, in a repo that has valuesChart in chart.
type deployment struct {
	metadata, spec string
	files          files
	// remote is added both to a remote chart and to the chart in another repo.
	remote files
	commit string
	// want is the rendered objects, each as what it shows or else its name; problem has phrases apart by " … ".
	want, problem string
}

type committed struct {
	filetree.Tree
	commit string
}

func (c committed) Commit() string { return c.commit }

func (d deployment) inputs(t *testing.T) *bundletest.Inputs {
	all, remote := files{"clusters.yaml": clusterMap, setFile: application(d.metadata, "destination: {name: a, namespace: shop}, "+d.spec)}, maps.Clone(valuesChart)
	for name, text := range valuesChart {
		all["chart/"+name] = text
	}
	maps.Copy(all, d.files)
	maps.Copy(remote, d.remote)
	in := bundletest.Control(committed{filetree.Files(all), d.commit})
	in.Trees[otherURL] = filetree.Files(remote)
	in.Charts[source.ChartRef{RepoURL: registry, Name: "web", Version: "1.0.0"}] = bundletest.Archive(t, remote)
	return in
}

func (d deployment) check(t *testing.T, evaluator *evaluate.Evaluator) {
	t.Helper()
	in := d.inputs(t)
	result, err := evaluator.Evaluate(t.Context(), in.Trees[""], in, evaluate.Options{})
	if err != nil {
		t.Fatal(err)
	}
	var shown, problems []string
	for _, problem := range result.Problems {
		problems = append(problems, string(problem.Severity)+" "+problem.Error())
	}
	for _, app := range result.Clusters["a"].Apps {
		spec, err := appspec.Decode(app.Spec)
		if err != nil {
			t.Fatal(err)
		}
		rendered, err := render.App(t.Context(), render.Request{Spec: spec, Bundles: result.Bundles})
		if err != nil {
			problems = append(problems, "error "+err.Error())
			continue
		}
		for _, one := range rendered.Objects {
			data, _ := one.Object["data"].(map[string]any)
			if text, shows := data["shown"].(string); shows {
				shown = append(shown, text)
			} else {
				shown = append(shown, one.GetName())
			}
		}
	}
	if got := strings.Join(shown, " "); got != d.want {
		t.Errorf("got %s, want %s", got, d.want)
	}
	said := strings.Join(problems, "\n")
	for phrase := range strings.SplitSeq(d.problem, " … ") {
		if !strings.Contains(said, phrase) || d.problem == "" && said != "" {
			t.Errorf("the problems are %q, want %q", said, d.problem)
		}
	}
}

func deploy(t *testing.T, all map[string]deployment) {
	t.Helper()
	for name, d := range all {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			evaluator := evaluate.New()
			if d.check(t, evaluator); !t.Failed() {
				d.check(t, evaluator)
			}
		})
	}
}

func chartWith(options string) string { return "source: {path: chart, helm: {" + options + "}}" }

func parameter(value string) string {
	return chartWith(fmt.Sprintf("parameters: [{name: a, value: %q}]", value))
}

func TestBuildVariables(t *testing.T) {
	const commit, remote = "0123456789abcdef0123456789abcdef01234567", `repoURL: "` + registry + `", chart: web, targetRevision: 1.0.0`
	project := files{"appsets/p.yaml": "{apiVersion: argoproj.io/v1alpha1, kind: AppProject, metadata: {name: default, namespace: cd}," +
		" spec: {sourceRepos: ['*'], sourceNamespaces: [team], destinations: [{name: '*', namespace: '*'}]}}"}
	deploy(t, map[string]deployment{
		"known":             {spec: parameter("$ARGOCD_APP_NAME ${ARGOCD_APP_PROJECT_NAME}x $ARGOCD_APP_SOURCE_PATH $$HOME"), want: `{"a":"web defaultx chart $HOME"}`},
		"unknown":           {spec: parameter("pa$MARKER-$KUBE_VERSION-$"), want: `{"a":"pa--$"}`, problem: "warning appsets/web.yaml:4 … no build variable"},
		"another namespace": {metadata: "namespace: team", files: project, spec: parameter("$ARGOCD_APP_NAME"), want: `{"a":"team_web"}`},
		"its own namespace": {metadata: "namespace: cd", files: project, spec: parameter("$ARGOCD_APP_NAME"), want: `{"a":"web"}`},
		"a commit": {
			spec: parameter("$ARGOCD_APP_REVISION $ARGOCD_APP_REVISION_SHORT $ARGOCD_APP_REVISION_SHORT_8"), commit: commit, want: `{"a":"` + commit + ` 0123456 01234567"}`,
		},
		"a working tree":    {spec: parameter("$ARGOCD_APP_REVISION_SHORT"), want: `{"a":"0000000"}`, problem: "warning … no commit"},
		"a chart's version": {spec: "source: {" + remote + ", helm: {parameters: [{name: a, value: $ARGOCD_APP_REVISION}]}}", want: `{"a":"1.0.0"}`},
		"$values with no ref": {
			spec: chartWith("valueFiles: [$values/v.yaml]"), files: files{"v.yaml": "a: 1"}, want: `{"a":1}`, problem: "warning … valueFiles",
		},
		"the root of a remote chart": {
			spec: "source: {" + remote + ", helm: {valueFiles: [/v.yaml]}}", files: files{"v.yaml": "a: repo"}, remote: files{"v.yaml": "a: chart"}, want: `{"a":"chart"}`,
		},
		"after a ref": {
			spec: "sources: [{" + remote + ", helm: {valueFiles: [$own/$ARGOCD_APP_NAME.yaml]}}, {ref: own}]", files: files{"web.yaml": "a: 1"}, want: `{"a":1}`,
		},
		"a ref that no source has": {spec: "sources: [{path: chart, helm: {valueFiles: [$own/v.yaml]}}]", files: files{"v.yaml": "a: 1"}, problem: "error … ref: own"},
		"a ref that two have":      {spec: "sources: [{path: chart, ref: own}, {ref: own}]", problem: `error … "own" too`},
		"in Jsonnet": {
			spec:  "source: {path: j, directory: {jsonnet: {tlas: [{name: name, value: $ARGOCD_APP_NAMESPACE}]}}}",
			files: files{"j/a.jsonnet": "function(name) {apiVersion: 'v1', kind: 'List', items: [{apiVersion: 'v1', kind: 'ConfigMap', metadata: {name: name}}]}"}, want: "shop",
		},
	})
	evaluator := evaluate.New()
	for _, commit := range []string{"aaaaaaa", "bbbbbbb"} {
		deployment{spec: parameter("$ARGOCD_APP_REVISION"), commit: commit, want: `{"a":"` + commit + `"}`}.check(t, evaluator)
	}
}

func TestParametersMeanWhatHelmMakesOfThem(t *testing.T) {
	all := map[string]deployment{
		"a string wins over a later value": {spec: chartWith(`parameters: [{name: a, value: "1", forceString: true}, {name: a, value: "2"}, {value: x}]`), want: `{"a":"1"}`},
		"values of several documents":      {spec: chartWith(`values: "a: {b: 1}\n---\na: {c: 2}\n"`), want: `{"a":{"b":1,"c":2}}`},
		"values that are null":             {spec: chartWith(`values: "null"`), want: `{}`},
		"a file listed twice": {
			spec: chartWith("valueFiles: [a.yaml, b.yaml, ./a.yaml]"), files: files{"chart/a.yaml": "a: 1", "chart/b.yaml": "a: 2"}, want: `{"a":2}`,
		},
	}
	// Each value is as it is written, then as Argo CD passes it on.
	for written, passed := range map[string]string{
		`x,y`: `x\,y`, `x\,y`: `x\,y`, `a\.b\\c`: `a\.b\\c`, `{1,b}`: `{1,b}`, `{a:80,b\,c,true}`: `{a:80,b\,c,true}`, `{}`: `{}`, `\{a\}`: `\{a\}`, `{"a":1}`: `{"a":1}`, `007`: `007`,
	} {
		for force, parse := range map[bool]func(string) (map[string]any, error){false: strvals.Parse, true: strvals.ParseString} {
			want, err := parse("a=" + passed)
			if err != nil {
				t.Fatal(err)
			}
			options := fmt.Sprintf("valuesObject: {a: [1, 2, 3, 4]}, parameters: [{name: a, value: %q, forceString: %v}]", written, force)
			all[fmt.Sprint(written, force)] = deployment{spec: chartWith(options), want: values.JSON(want)}
		}
	}
	deploy(t, all)
}

func TestOverrideFiles(t *testing.T) {
	const shared, own = ".argocd-source.yaml", ".argocd-source-web.yaml"
	sets := func(text string) string { return "helm: {valuesObject: {" + text + "}}" }
	deploy(t, map[string]deployment{
		"the app's own goes last": {
			spec:  chartWith("valuesObject: {a: doc, b: doc, c: doc, d: doc}"),
			files: files{"chart/" + shared: sets("b: shared, c: shared, d: null"), "chart/" + own: sets("c: own"), "chart/.argocd-source-other.yaml": sets("a: other")},
			want:  `{"a":"doc","b":"shared","c":"own"}`,
		},
		"as the image updater writes it": {
			spec:  chartWith("parameters: [{name: a, value: x}, {name: b, value: y}]"),
			files: files{"chart/" + own: "helm:\n  parameters:\n  - name: tag\n    value: \"12\"\n    forcestring: true\n"}, want: `{"tag":"12"}`,
		},
		"an item keeps what it leaves out": {
			spec:  chartWith("parameters: [{name: a, value: x, forceString: true}]"),
			files: files{"chart/" + own: `helm: {parameters: [{name: b, value: "1"}]}`}, want: `{"b":"1"}`,
		},
		"a null removes no option": {spec: parameter("x"), files: files{"chart/" + own: "helm: {parameters: null}"}, want: `{"a":"x"}`},
		"the place cannot change": {
			spec: "source: {path: chart}", files: files{"chart/" + own: "path: other\n" + sets("a: 1")}, want: `{"a":1}`, problem: "warning chart/" + own + ":1 … path has no effect",
		},
		"a kustomization": {
			spec:  "source: {path: k}",
			files: files{"k/kustomization.yaml": "resources: [a.yaml]", "k/a.yaml": object("a"), "k/" + shared: "kustomize: {namePrefix: new-}"}, want: "new-a",
		},
		"a directory": {spec: "source: {path: d}", files: files{"d/sub/a.yaml": object("a"), "d/" + shared: "directory: {recurse: true}"}, want: "a"},
		"another namespace": {
			metadata: "namespace: team", spec: "source: {path: chart}", files: files{"chart/" + own: sets("a: 1"), "chart/.argocd-source-team_web.yaml": sets("b: 1")}, want: `{"b":1}`,
		},
		"another repo":   {spec: `source: {repoURL: "` + otherURL + `", path: .}`, remote: files{own: sets("a: 1")}, want: `{"a":1}`},
		"an OCI chart":   {spec: `source: {repoURL: "` + registry + `/web", path: ., targetRevision: 1.0.0}`, remote: files{shared: sets("a: 1")}, want: `{"a":1}`},
		"a slip":         {spec: "source: {path: chart}", files: files{"chart/" + own: "helm:\n  parametrs: []"}, problem: "error chart/" + own + `:2 … "parameters"`},
		"an emptied one": {spec: "source: {path: chart}", files: files{"chart/" + own: ""}, problem: "error chart/" + own + ":1"},
	})

	evaluator := evaluate.New()
	for _, step := range []deployment{
		{want: `{}`}, {files: files{"chart/" + own: sets("a: 1")}, want: `{"a":1}`}, {files: files{"chart/" + own: sets("a: 2")}, want: `{"a":2}`}, {want: `{}`},
	} {
		step.spec = "source: {path: chart}"
		step.check(t, evaluator)
	}
}

func TestExplainNamesAnOverrideFile(t *testing.T) {
	const file = "chart/.argocd-source-web.yaml"
	in := deployment{spec: chartWith("valuesObject: {a: old}"), files: files{file: "helm:\n  valuesObject: {a: new}\n  parameters: [{name: b, value: new}]"}}.inputs(t)
	explained, _, err := explain.App(t.Context(), in.Trees[""], in, evaluate.Options{}, "a", "web")
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, value := range explained.Values {
		got = append(got, fmt.Sprint(value.Key, value.Write, value.Overrode))
	}
	if want := "a{new " + file + " 2} [{old appsets/web.yaml 4}] b{new " + file + " 3} []"; strings.Join(got, " ") != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestTheKindOfASourceAndItsFiles(t *testing.T) {
	both := files{"chart/kustomization.yaml": "resources: [a.yaml]", "chart/a.yaml": object("built")}
	plain := func(options string, with files, want, problem string) deployment {
		with["d/a.yaml"] = object("a")
		return deployment{spec: "source: {path: d, directory: {" + options + "}}", files: with, want: want, problem: problem}
	}
	deploy(t, map[string]deployment{
		"a kustomization wins":     {spec: "source: {path: chart}", files: both, want: "built"},
		"also over blank options":  {spec: chartWith("valueFiles: []"), files: both, want: "built"},
		"but not over any setting": {spec: chartWith("version: v3"), files: both, want: "{}"},
		"an OCI chart named twice": {spec: `source: {repoURL: "` + registry + `/web", chart: web, targetRevision: 1.0.0}`, want: "{}"},
		"a path in an artifact":    {spec: `source: {repoURL: "` + registry + `/web", path: sub}`, problem: "error … only if it is a Helm chart"},
		"hidden manifests":         plain("recurse: true", files{"d/.b.yaml": object("b"), "d/.c/c.yaml": object("c"), "d/.lint.yaml": "{{"}, "b c a", ""),
		"files of other tools": plain("recurse: true", files{
			"d/sub/Chart.yaml": "apiVersion: v2\nname: x\nversion: 1.0.0\n", "d/notes.yaml": "{{ if }}\n{{ end }}\n", "d/empty.yaml": "---\n# none\n---\n",
		}, "a", ""),
		"a misspelt key":        plain("", files{"d/b.yaml": strings.Replace(object("b"), "kind", "knd", 1)}, "", "error d/b.yaml:1"),
		"a manifest cut off":    plain("", files{"d/b.yaml": "# b\napiVersion: v1\nki"}, "", "error d/b.yaml"),
		"**/ needs a slash":     plain(`recurse: true, include: "**/*.yaml"`, files{"d/sub/b.yaml": object("b")}, "b", ""),
		"the last version wins": plain("", files{"d/b.yaml": object("a") + "data: {shown: last}"}, "last", ""),
		"any extension":         plain(`disableExtensionFilter: true, include: "*.sealed"`, files{"d/b.sealed": object("b")}, "b", ""),
	})
}

func TestSkipTests(t *testing.T) {
	for annotations, want := range map[string]bool{
		"helm.sh/hook: test": false,
		"helm.sh/hook: test, argocd.argoproj.io/hook: PostSync": true,
		`helm.sh/hook: "post-install,test"`:                     true,
	} {
		in := deployment{spec: chartWith("skipTests: true"), files: files{"chart/templates/t.yaml": object("t, annotations: {\n  " + strings.ReplaceAll(annotations, ", ", ",\n  ") + "}")}}.inputs(t)
		result, err := evaluate.New().Evaluate(t.Context(), in.Trees[""], in, evaluate.Options{})
		if err != nil {
			t.Fatal(err)
		}
		spec, err := appspec.Decode(result.Clusters["a"].Apps[0].Spec)
		if err != nil {
			t.Fatal(err)
		}
		rendered, err := render.App(t.Context(), render.Request{Spec: spec, Bundles: result.Bundles})
		if err != nil {
			t.Fatal(err)
		}
		if len(rendered.Hooks) > 0 || spec.App.Spec.Source.Helm.SkipTests != want {
			t.Errorf("%s: %d hooks, and the spec has skipTests %v", annotations, len(rendered.Hooks), !want)
		}
	}
}

func TestPlugins(t *testing.T) {
	defined := func(name, spec string) string {
		return "apiVersion: argoproj.io/v1alpha1\nkind: ConfigManagementPlugin\nmetadata: {name: " + name + "}\nspec: {" + spec + "}\n"
	}
	const (
		builds    = "generate: {command: [sh, -c], args: [kustomize build --enable-helm]}"
		pipes     = "generate: {command: [sh, -c], args: [kustomize build --enable-helm | envsubst]}"
		usual     = "kustomize-build-with-helm"
		discovers = ", discover: {fileName: ./kustomization.yaml}"
	)
	use := func(plugin, definition, problem string) deployment {
		d := deployment{spec: "source: {path: k, plugin: {" + plugin + "}}", problem: problem}
		if d.files = (files{"k/kustomization.yaml": "resources: [a.yaml]", "k/a.yaml": object("built"), "cd/plugin.yaml": definition}); problem == "" {
			d.want = "built"
		}
		return d
	}
	inConfigMap := func(key, text string) string {
		return "kind: ConfigMap\ndata:\n  " + key + ": |\n    " + strings.ReplaceAll(text, "\n", "\n    ")
	}
	const more, undefined = "error appsets/web.yaml:4 … cd/plugin.yaml may do more", "error … does not define it"
	deploy(t, map[string]deployment{
		"by its name":            use("name: "+usual, "", ""),
		"a name that says less":  use("name: kustomized-helm", "", `"kustomized-helm" is not supported`),
		"a name that says more":  use("name: "+usual+"-and-envsubst", "", undefined),
		"a name, with env":       use("name: "+usual+", env: [{name: A, value: b}]", "", undefined),
		"by its document":        use("name: mine-v1", defined("mine", "version: v1, generate: {command: [kustomize, build, ., --enable-helm]}"), ""),
		"by the chart's values":  use("name: mine", "configs: {cmp: {plugins: {mine: {"+builds+"}}}}", ""),
		"by argocd-cm":           use("name: mine", inConfigMap("configManagementPlugins", "- {name: mine, "+builds+"}"), ""),
		"by a template":          use("name: mine", "{{- if .Values.on }}\n"+inConfigMap("plugin.yaml", defined("mine", builds))+"\n{{- end }}\n", ""),
		"a definition overrules": use("name: "+usual, inConfigMap("plugin.yaml", defined(usual, pipes)), more),
		"so does an init":        use("name: "+usual, defined(usual, builds+", init: {command: [make]}"), more),
		"and a broken one":       use("name: "+usual, defined(usual, builds+", ["), more),
		"discovered":             use("", defined("mine", builds+discovers)+"---\n"+defined("other", pipes+", discover: {fileName: helmfile.yaml}"), ""),
		"discovered by two":      use("", defined("mine", builds+discovers)+"---\n"+defined("other", pipes+", discover: {find: {command: [ls]}}"), more),
		"discovered by none":     use("", defined("mine", builds), "error … none that discovers"),
		"no kustomization":       {spec: "source: {path: chart, plugin: {name: " + usual + "}}", problem: "error … has no kustomization"},
	})

	evaluator := evaluate.New()
	use("name: "+usual, defined(usual, builds), "").check(t, evaluator)
	use("name: "+usual, defined(usual, pipes), "may do more").check(t, evaluator)
}

func TestStrayFields(t *testing.T) {
	scenarios := map[string]scenario{}
	for _, stray := range list("syncPolicy: {prune: true}", "syncPolicy: {automated: {syncOptions: [CreateNamespace=true]}}", "owner: shop",
		"ignoreDifferences: [{apiVersion: v1, kind: Service}]") {
		scenarios[stray] = scenario{document: application("", onA+", "+stray), want: list("a/web"), problems: list("warning appsets/web.yaml:4 … no such field")}
		scenarios["set "+stray] = scenario{
			document: set(oneRow, "metadata: {name: web}, spec: {"+onA+", "+stray+"}"), want: list("a/web"), problems: list("warning appsets/web.yaml:6 … no such field"),
		}
	}
	for _, slip := range list("syncPolicy: {automated: {selfheal: true}}", "syncOptions: [Prune=false]", "syncPolicy: {automated: {}, enabled: false}",
		"syncPolicy: {applicationsSync: create-only}", "helm: {valueFiles: [a.yaml]}", "permit: {namespaces: [shop]}") {
		scenarios[slip] = scenario{document: set(oneRow, "metadata: {name: web}, spec: {"+onA+", "+slip+"}"), want: setHeld, problems: list("error appsets/web.yaml:6 … unknown field")}
	}
	for _, generator := range list("{clusters: {matchLabels: {env: prod}}}", "{clusters: {selector: {env: prod}}}") {
		scenarios[generator] = scenario{document: set(generator, showing("web", "")), want: setHeld, problems: list("error appsets/web.yaml:5 … unknown field")}
	}
	scenarios["a set's protection in its template"] = scenario{
		document: set(oneRow, "metadata: {name: web}, spec: {"+onA+", syncPolicy: {automated: {prune: true}, preserveResourcesOnDeletion: true}}"),
		show:     func(spec *appspec.Spec) string { return fmt.Sprint("kept ", spec.KeepOnRemoval) },
		want:     list("a/web kept true"), problems: list("warning appsets/web.yaml:6 … only in an ApplicationSet's own syncPolicy"),
	}
	scenarios["from a patch"] = scenario{
		document: set(oneRow, showing("web", ""), goTemplate, `templatePatch: "spec: {owner: shop}"`), want: list("a/web"), problems: list("warning … spec.owner … no such field"),
	}
	run(t, scenarios)
}
