package argo_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/hubward/hubward/internal/data/filetree"
	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/evaluate"
	"github.com/hubward/hubward/internal/render/appspec"
	"github.com/hubward/hubward/internal/source"
	"github.com/hubward/hubward/internal/testkit/bundletest"
)

type files = map[string]string

const (
	clusterMap = `
a: {server: "https://a.example.test", env: prod, team.example.test/owner: shop, annotations: {domain: a.test}}
b: {server: "https://b.example.test", env: test}
`
	manifest = "{apiVersion: v1, kind: ConfigMap, metadata: {name: web}}\n"
	setFile  = "appsets/web.yaml"
	// onA is the least that an app's spec needs.
	onA = "destination: {name: a}, source: {path: web}"

	goTemplate = "goTemplate: true"
)

// set writes an ApplicationSet with its generators on line 5 and its template on line 6. Further lines of its spec follow.
func set(generators, template string, further ...string) string {
	return fmt.Sprintf("apiVersion: argoproj.io/v1alpha1\nkind: ApplicationSet\nmetadata: {name: web}\nspec:\n  generators: [%s]\n  template: {%s}\n  %s\n",
		generators, template, strings.Join(further, "\n  "))
}

// showing is a template whose apps have names, and a text for the summary.
func showing(name, text string) string {
	return fmt.Sprintf("metadata: {name: %q, annotations: {shown: %q}}, spec: {%s}", name, text, onA)
}

func application(metadata, spec string) string {
	return fmt.Sprintf("apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {name: web, %s}\nspec: {%s}\n", metadata, spec)
}

type scenario struct {
	document string
	files    files
	// answer is the plugin's, with $INPUT for its input.
	answer    string
	localOnly bool
	// show describes an app. The default is its annotation named shown.
	show func(*appspec.Spec) string
	// want has "cluster/name description" for each app, then the holds.
	want []string
	// problems has, for each one in order, phrases separated by " … ".
	problems []string
}

type inputs struct {
	source.Inputs
	answer string
}

func (in inputs) Plugin(_ context.Context, call source.PluginCall) ([]byte, error) {
	switch in.answer {
	case "":
		return nil, errors.New("connection refused")
	case "pending":
		return nil, source.ErrPending
	}
	return []byte(strings.ReplaceAll(in.answer, "$INPUT", values.JSON(call.Parameters))), nil
}

func (s scenario) evaluate(t testing.TB, evaluator *evaluate.Evaluator) *evaluate.Result {
	t.Helper()
	all := files{"clusters.yaml": clusterMap, "web/web.yaml": manifest, setFile: s.document}
	if strings.Contains(s.document, "helm") {
		all["web/Chart.yaml"] = "{apiVersion: v2, name: web, version: 1.0.0}"
		all["web/base"], all["web/own"] = "{}", "{}"
	}
	maps.Copy(all, s.files)
	tree := filetree.Files(all)
	result, err := evaluator.Evaluate(t.Context(), tree, inputs{bundletest.Control(tree), s.answer}, evaluate.Options{LocalOnly: s.localOnly})
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func (s scenario) summary(t *testing.T, result *evaluate.Result) (lines []string) {
	t.Helper()
	for _, name := range slices.Sorted(maps.Keys(result.Clusters)) {
		for _, app := range result.Clusters[name].Apps {
			spec, err := appspec.Decode(app.Spec)
			if err != nil {
				t.Fatal(err)
			}
			shown := spec.App.Metadata.Annotations["shown"]
			if s.show != nil {
				shown = s.show(spec)
			}
			lines = append(lines, strings.TrimSpace(name+"/"+app.Name+" "+shown))
		}
		for _, hold := range result.Clusters[name].Holds {
			lines = append(lines, "hold "+name+"/"+hold.App)
		}
	}
	for _, hold := range result.Holds {
		lines = append(lines, strings.TrimSpace("hold set "+hold.AppSet))
	}
	return lines
}

func (s scenario) check(t *testing.T, evaluator *evaluate.Evaluator) {
	t.Helper()
	result := s.evaluate(t, evaluator)
	if difference := cmp.Diff(s.want, s.summary(t, result)); difference != "" {
		t.Errorf("apps and holds (-want +got):\n%s", difference)
	}
	var got []string
	for _, problem := range result.Problems {
		got = append(got, string(problem.Severity)+" "+problem.Error())
	}
	if !slices.EqualFunc(got, s.problems, func(problem, phrases string) bool {
		return !slices.ContainsFunc(strings.Split(phrases, " … "), func(phrase string) bool { return !strings.Contains(problem, phrase) })
	}) {
		t.Errorf("problems:\n%s\nwant:\n%s", strings.Join(got, "\n"), strings.Join(s.problems, "\n"))
	}
}

// run checks each scenario twice, the second time with what the first left in the caches.
func run(t *testing.T, scenarios map[string]scenario) {
	t.Helper()
	for name, s := range scenarios {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			evaluator := evaluate.New()
			if s.check(t, evaluator); !t.Failed() {
				s.check(t, evaluator)
			}
		})
	}
}

func list(lines ...string) []string { return lines }

var setHeld = list("hold set web")
