package evaluate

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hubward/hubward/internal/source/inputs"
	"github.com/hubward/hubward/internal/testkit/charttest"
	"github.com/hubward/hubward/internal/testkit/gittest"
)

const plainObject = "{apiVersion: v1, kind: ConfigMap, metadata: {name: web}}\n"

func argoApp(name, project, source string) string {
	return fmt.Sprintf("---\n{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: %s}, spec: {project: %s, destination: {name: a, namespace: web}, source: {%s}}}\n",
		name, project, source)
}

// fromRepos evaluates a control repo with the real inputs, and gives each app's revision or error.
func fromRepos(t *testing.T, e *Evaluator, control *gittest.Repo, secrets string, opts Options) string {
	t.Helper()
	config := inputs.OfflineConfig{RepoDir: control.Dir, PluginsFile: filepath.Join(t.TempDir(), "secrets.yaml")}
	if err := os.WriteFile(config.PluginsFile, []byte(secrets), 0o600); err != nil {
		t.Fatal(err)
	}
	round, err := inputs.Offline(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	defer round.Close()
	result, err := e.Evaluate(t.Context(), round.Control(), round, opts)
	if err != nil {
		t.Fatal(err)
	}
	var lines []string
	for _, app := range result.Clusters["a"].Apps {
		lines = append(lines, app.Name+"@"+decode(t, app).App.Spec.Source.TargetRevision)
	}
	for _, problem := range result.Problems {
		lines = append(lines, problem.App+": "+problem.Message)
	}
	slices.Sort(lines)
	return "\n" + strings.Join(lines, "\n") + "\n"
}

func wantLines(t *testing.T, got string, wanted ...string) {
	t.Helper()
	for _, line := range wanted {
		start, rest, _ := strings.Cut(line, "...")
		if !slices.ContainsFunc(strings.Split(got, "\n"), func(one string) bool {
			return one == line || rest != "" && strings.HasPrefix(one, start) && strings.Contains(one, rest)
		}) {
			t.Errorf("no line is %q in:%s", line, got)
		}
	}
}

func TestASpecNamesTheTagThatARangeCameTo(t *testing.T) {
	t.Parallel()
	control, other := gittest.New(t), gittest.New(t)
	other.Commit(files{"web/a.yaml": plainObject, "envs/old/a.yaml": plainObject})
	for _, tag := range []string{"v1.2.0", "shop/v1.5.0", "shop/v1.6.0"} {
		other.Git("tag", tag)
	}
	other.Remove("envs/old")
	other.Commit(files{"envs/new/a.yaml": plainObject})
	other.Git("branch", "1.x")
	from := fmt.Sprintf("repoURL: %q, path: web, targetRevision: ", other.Dir)
	own := func(name, revision string) string {
		return "---\n{apiVersion: hubward.io/v1alpha1, kind: App, metadata: {name: " + name + "}, spec: {destination: {name: a}, source: {" + from + revision + "}}}\n"
	}
	control.Commit(files{"clusters.yaml": "a: {}\n", "appsets/apps.yaml": argoApp("range", "default", from+"v1.*") + argoApp("tie", "default", from+"1.x") +
		argoApp("prefixed", "default", from+"v1.*, tagPrefix: shop/") + argoApp("exact", "default", from+"v1.5.0, tagPrefix: shop/") +
		argoApp("none", "default", from+"v2.*") + own("own-tie", "1.x") + own("own-fallback", "v2.*, fallbackRevisions: [v1.*], tagPrefix: shop/") +
		fmt.Sprintf(`---
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {name: envs}
spec:
  generators: [{git: {repoURL: %q, revision: 1.x, directories: [{path: envs/*}]}}]
  template:
    metadata: {name: "{{path.basename}}"}
    spec: {project: default, destination: {name: a, namespace: web}, source: {%s main}}
`, other.Dir, from)})

	e := New()
	wantLines(t, fromRepos(t, e, control, "", Options{}), "range@v1.2.0", "tie@v1.2.0", "prefixed@shop/v1.6.0", "exact@shop/v1.5.0",
		`none: ...no such revision "v2.*"`, "own-tie@1.x", "own-fallback@shop/v1.6.0", "old@main")
	other.Git("tag", "v1.10.0")
	wantLines(t, fromRepos(t, e, control, "", Options{}), "range@v1.10.0", "tie@v1.10.0", "new@main")
	wantLines(t, fromRepos(t, New(), control, "", Options{LocalOnly: true}), "range@v1.*", "tie@1.x", "none@v2.*", "prefixed@shop/[v1.*]")
}

func TestAProjectsSecretServesOnlyItsApps(t *testing.T) {
	t.Parallel()
	control, other, charts := gittest.New(t), gittest.New(t), charttest.NewRepository(t)
	other.Commit(files{"web/a.yaml": plainObject})
	server := other.ServeHTTPS("token")
	charts.Publish("db", "1.0.0", "x")
	var apps []string
	for _, project := range []string{"pay", "shop"} {
		apps = append(apps, argoApp(project+"-git", project, "repoURL: '"+server.URL+"', path: web, targetRevision: main")+argoApp(project+"-dependency", project, "path: chart")+
			argoApp(project+"-alias", project, "path: aliased"))
	}
	control.Commit(files{
		"clusters.yaml": "a: {}\n", "appsets/apps.yaml": strings.Join(apps, ""),
		"aliased/Chart.yaml": "{apiVersion: v2, name: web, version: 1.0.0, dependencies: [{name: db, version: 1.0.0, repository: '@internal'}]}\n",
		"chart/Chart.yaml":   "{apiVersion: v2, name: web, version: 1.0.0, dependencies: [{name: db, version: 1.0.0, repository: '" + charts.URL + "'}]}\n",
	})
	secret := func(name, data string) string {
		return "---\n{apiVersion: v1, kind: Secret, metadata: {name: " + name + ", labels: {argocd.argoproj.io/secret-type: repository}}, stringData: {" + data + "}}\n"
	}
	secretsOf := func(project string) string {
		return fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: argocd-tls-certs-cm}, data: {127.0.0.1: %q}}\n", server.Secret["ca.crt"]) +
			secret("git", "url: '"+server.URL+"', password: token, project: "+project) + secret("lost", "url: ''") +
			secret("helm", "url: '"+charts.URL+"', name: internal, username: ci, password: "+charttest.Password+", project: "+project)
	}
	e := New()
	wantLines(t, fromRepos(t, e, control, secretsOf("pay"), Options{}),
		"pay-git@main", "pay-dependency@", "pay-alias@", `shop-alias: ...has the name "internal"`,
		"shop-git: ...Secret git is only for project pay", "shop-dependency: ...Secret helm is only for project pay")
	wantLines(t, fromRepos(t, e, control, secretsOf("shop"), Options{}),
		"shop-git@main", "shop-dependency@", "pay-git: ...only for project shop", "pay-dependency: ...only for project shop")

	const origin = "https://git.example.test/fleet.git"
	control.Git("remote", "add", "origin", origin)
	wantLines(t, fromRepos(t, e, control, secretsOf("shop")+secret("control", "url: '"+origin+"', password: token, project: pay"), Options{}),
		"shop-git@main", "shop-dependency: ...the control repo's Secret is only for project pay")
}
