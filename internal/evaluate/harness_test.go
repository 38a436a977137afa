package evaluate

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/hubward/hubward/internal/data/filetree"
	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/internal/render/appspec"
	"github.com/hubward/hubward/internal/source"
)

type files = map[string]string

// world answers for what is outside the control repo.
type world struct {
	// repos are by "url@revision". A URL with no entry at all cannot be reached.
	repos  map[string]files
	plugin func(source.PluginCall) (string, error)
	exec   func(source.ExecCall) (string, error)
	pulls  func(source.PullRequestCall) (*source.PullRequests, error)
	org    func(source.RepositoryCall) (*source.Repositories, error)
}

var errUnreachable = errors.New("connection refused")

func (w world) Branches(_ context.Context, url string) (branches []source.Branch, err error) {
	for _, key := range slices.Sorted(maps.Keys(w.repos)) {
		if name, found := strings.CutPrefix(key, url+"@"); found {
			branches = append(branches, source.Branch{Name: name, Commit: "head-of-" + name})
		}
	}
	if branches == nil {
		return nil, errUnreachable
	}
	return branches, nil
}

func (w world) Repo(ctx context.Context, url, revision string) (filetree.Tree, error) {
	if url == "slow" {
		return nil, source.ErrPending
	}
	if _, err := w.Branches(ctx, url); err != nil {
		return nil, err
	}
	if content, found := w.repos[url+"@"+revision]; found {
		return filetree.Files(content), nil
	}
	return nil, source.ErrNoRevision
}

func (w world) Tag(ctx context.Context, url, revision string) (string, error) {
	_, err := w.Repo(ctx, url, revision)
	return "", err
}

func (world) Scopes() source.Scopes { return source.Scopes{} }

func (w world) LinkedRepo(ctx context.Context, url, revision string) (filetree.Tree, error) {
	return w.Repo(ctx, url, revision)
}

func (world) Download(context.Context, source.FileRef) (*source.Download, error) {
	return nil, errUnreachable
}

func (world) Chart(context.Context, source.ChartRef) (*source.Chart, error) {
	return nil, errUnreachable
}

func (w world) Plugin(_ context.Context, call source.PluginCall) ([]byte, error) {
	answer, err := w.plugin(call)
	return []byte(answer), err
}

func (w world) Exec(_ context.Context, _ filetree.Tree, call source.ExecCall) ([]byte, error) {
	output, err := w.exec(call)
	return []byte(output), err
}

func (w world) PullRequests(_ context.Context, call source.PullRequestCall) (*source.PullRequests, error) {
	return w.pulls(call)
}

func (w world) Repositories(_ context.Context, call source.RepositoryCall) (*source.Repositories, error) {
	return w.org(call)
}

const (
	configMap = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: web}\n"
	chartFile = "apiVersion: v2\nname: web\nversion: 1.0.0\n"
	setFile   = "appsets/web.yaml"
)

// appSet writes the AppSet web, whose generators are on line 5, its name on line 7 and its spec on line 8.
// Further lines of its spec follow.
func appSet(generators, name, spec string, further ...string) string {
	return fmt.Sprintf("apiVersion: hubward.io/v1alpha1\nkind: AppSet\nmetadata: {name: web}\nspec:\n  generators: [%s]\n  template:\n    metadata: {name: %q}\n    spec: {%s}\n  %s\n",
		generators, name, spec, strings.Join(further, "\n  "))
}

func standalone(name, cluster, spec string) string {
	return fmt.Sprintf("---\napiVersion: hubward.io/v1alpha1\nkind: App\nmetadata: {name: %s}\nspec: {destination: {name: %s}, %s}\n", name, cluster, spec)
}

// showing is a spec that puts a value where the summary prints it; onA is one for rows that name no cluster.
func showing(value string) string {
	return "source: {path: web, helm: {valuesObject: {v: " + value + "}}}"
}
func onA(value string) string { return "destination: {name: a}, " + showing(value) }

const plain = "source: {path: web}"

// repo adds clusters a and b and the directory web to some files. The content "absent" leaves a file out.
func repo(own files) filetree.Tree {
	all := files{"clusters.yaml": "a: {env: prod}\nb: {env: test}\n", "web/Chart.yaml": chartFile, "web/templates/web.yaml": configMap}
	maps.Copy(all, own)
	maps.DeleteFunc(all, func(_, content string) bool { return content == "absent" })
	return filetree.Files(all)
}

type scenario struct {
	files   files
	world   world
	options Options
	// want is the summary. problems has, for each one in order, phrases separated by " … ".
	want     []string
	problems []string
}

func evaluateWith(t testing.TB, e *Evaluator, tree filetree.Tree, s scenario) *Result {
	t.Helper()
	result, err := e.Evaluate(t.Context(), tree, s.world, s.options)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func (s scenario) check(t *testing.T, result *Result) {
	t.Helper()
	if diff := cmp.Diff(s.want, summary(t, result)); diff != "" {
		t.Errorf("apps and holds (-want +got):\n%s", diff)
	}
	fits := len(result.Problems) == len(s.problems)
	var got []string
	for i, problem := range result.Problems {
		got = append(got, string(problem.Severity)+" "+problem.Error())
		if fits {
			fits = !slices.ContainsFunc(strings.Split(s.problems[i], " … "), func(phrase string) bool { return !strings.Contains(got[i], phrase) })
		}
	}
	if !fits {
		t.Errorf("problems:\n%s\nwant:\n%s", strings.Join(got, "\n"), strings.Join(s.problems, "\n"))
	}
}

func runScenarios(t *testing.T, scenarios map[string]scenario) {
	t.Helper()
	for name, s := range scenarios {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			e, tree := New(), repo(s.files)
			first := evaluateWith(t, e, tree, s)
			s.check(t, first)
			if diff := cmp.Diff(first, evaluateWith(t, e, tree, s), wholeResult); diff != "" {
				t.Errorf("evaluating again gave something else:\n%s", diff)
			}
		})
	}
}

// summary has a line for each app, as cluster/name and the value v, and for each hold.
func summary(t testing.TB, result *Result) (lines []string) {
	t.Helper()
	addHolds := func(where string, holds []event.Hold) {
		for _, hold := range holds {
			switch {
			case hold.App != "":
				lines = append(lines, "hold app "+hold.App+where)
			case hold.AppSet != "":
				lines = append(lines, "hold set "+hold.AppSet+where)
			default:
				lines = append(lines, "hold all"+where)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(result.Clusters)) {
		for _, app := range result.Clusters[name].Apps {
			line := name + "/" + app.Name
			if helm := decode(t, app).App.Spec.Source.Helm; helm != nil && helm.ValuesObject != nil {
				line += " " + values.JSON(helm.ValuesObject["v"])
			}
			lines = append(lines, line)
		}
		addHolds(" on "+name, result.Clusters[name].Holds)
	}
	addHolds("", result.Holds)
	if result.MapUnknown {
		lines = append(lines, "map unknown")
	}
	return lines
}

func decode(t testing.TB, app *App) *appspec.Spec {
	t.Helper()
	spec, err := appspec.Decode(app.Spec)
	if err != nil {
		t.Fatal(err)
	}
	return spec
}

func list(lines ...string) []string { return lines }

var wholeResult = cmp.Options{
	cmp.AllowUnexported(Result{}, problemList{}, place{}, tally{}, doubts{}, blankFile{}, Reads{}, readKey{}), cmpopts.IgnoreFields(Reads{}, "mu"),
	cmpopts.IgnoreFields(Result{}, "projects"),
	cmpopts.SortSlices(func(a, b Read) bool { return a.URL+"@"+a.Revision < b.URL+"@"+b.Revision }),
}
