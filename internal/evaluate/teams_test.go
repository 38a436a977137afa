package evaluate

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/hubward/hubward/internal/data/filetree"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/source"
	"github.com/hubward/hubward/internal/testkit/gittest"
	"github.com/hubward/hubward/internal/testkit/sopstest"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

const (
	payFile  = "teams/pay/apps.yaml"
	shopFile = "teams/shop/apps.yaml"
	payRepo  = "https://git.example.test/pay.git"
	onProd   = "clusters: {matchLabels: {env: prod}}"
)

// projectFor writes a Project with a folder. Further members of its spec follow.
func projectFor(name string, further ...string) string {
	return fmt.Sprintf("---\napiVersion: hubward.io/v1alpha1\nkind: Project\nmetadata: {name: %[1]s}\nspec:\n  documents: [{path: 'teams/%[1]s/**'}]\n  permit: {namespaces: ['%[1]s-*']}\n  %s\n",
		name, strings.Join(further, "\n  "))
}

func inOwnRepo(project string) string {
	return strings.Replace(project, "{path: 'teams/pay/**'}", "{repoURL: '"+payRepo+"', revision: main, path: 'deploy/**'}", 1)
}

// withTeams adds Project pay, which has cluster a, and Project shop, which has both.
func withTeams(own files, ofPay ...string) files {
	all := files{
		"appsets/projects.yaml": projectFor("pay", append(ofPay, onProd)...) + projectFor("shop"),
		payFile:                 "# None yet.\n{}\n", shopFile: "{}\n",
	}
	maps.Copy(all, own)
	return all
}

func named(name, set string) string {
	return strings.Replace(set, "{name: web}", "{name: "+name+"}", 1)
}

func syncedApp(name, spec string) string {
	return fmt.Sprintf("---\napiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {name: %s}\nspec: {syncPolicy: {automated: {}}, %s}\n", name, spec)
}

func TestATeamStaysWithinItsProject(t *testing.T) {
	rows := world{
		plugin: func(source.PluginCall) (string, error) { return `[{"cluster": "a"}]`, nil },
		exec:   func(source.ExecCall) (string, error) { return standalone("x", "a", "project: shop, "+plain), nil },
	}
	held := func(document, problem string) scenario {
		return scenario{files: withTeams(files{payFile: document}), world: rows, want: list("hold app x on a"), problems: list(problem)}
	}
	setHeld := func(generator, problem string) scenario {
		return scenario{files: withTeams(files{payFile: appSet(generator, "{{name}}", plain)}), world: rows, want: list("hold set web on a"), problems: list(problem)}
	}
	checkedSet := strings.Replace(appSet("clusters: {}", "x", plain), "  generators:",
		"  rollout: {waves: [{name: all, checks: [{name: up, prometheus: {service: 'monitoring/prometheus:9090', query: up}, min: 1}]}]}\n  generators:", 1)
	runScenarios(t, map[string]scenario{
		"only its clusters": {files: withTeams(files{payFile: appSet("clusters: {}", "x", showing("'{{env}}'"))}), want: list(`a/x "prod"`)},
		"another cluster": {
			files: withTeams(files{payFile: standalone("x", "b", plain)}), want: list("hold app x on b"), problems: list("cluster b is not among the clusters of the Project pay"),
		},
		"another namespace":       held(standalone("x", "a, namespace: shop-1", plain), `namespace "shop-1" is not permitted by the Project pay`),
		"another project":         held(standalone("x", "a", "project: shop, "+plain), "belongs to Project pay"),
		"another repo":            held(standalone("x", "a", "source: {repoURL: other, path: web}"), `repo "other" is not among the sourceRepos`),
		"values of another repo":  held(standalone("x", "a", "sources: [{path: web}, {repoURL: other, ref: v}]"), `sources[1]: repo "other" is not among`),
		"an Application":          held(syncedApp("x", "destination: {name: a, namespace: shop-1}, "+plain), `namespace "shop-1" is not permitted by the Project pay`),
		"a generator's repo":      setHeld("git: {repoURL: other, directories: [{path: '*'}]}", "not among the sourceRepos of the Project pay"),
		"a generator's branches":  setHeld("git: {repoURL: other, branches: [{pattern: '*'}]}", "not among the sourceRepos of the Project pay"),
		"a plugin":                setHeld("plugin: {configMapRef: {name: inventory}}", "plugin inventory is not among the plugins"),
		"a command":               setHeld("exec: {name: inventory}", "plugin inventory is not among the plugins"),
		"a plugin that is listed": {files: withTeams(files{payFile: appSet("plugin: {configMapRef: {name: inventory}}", "x", plain)}, "plugins: [inventory]"), world: rows, want: list("a/x")},
		"a check": {
			files: withTeams(files{payFile: checkedSet}, "checkServices: ['pay-1/prometheus:9090']"), want: list("hold set web on a"),
			problems: list("service monitoring/prometheus:9090 is not among the checkServices of the Project pay"),
		},
		"a check that is listed": {files: withTeams(files{payFile: checkedSet}, "checkServices: ['monitoring/prometheus:9090']"), want: list("a/x")},
		"an App that a command prints": {
			files: withTeams(files{payFile: appSet("exec: {name: inventory}", "x", plain)}, "plugins: [inventory]"), world: rows,
			want: list("hold app x on a"), problems: list("belongs to Project pay"),
		},
		"a chart's dependency": {
			files: withTeams(files{payFile: standalone("x", "a", plain), "web/Chart.yaml": chartFile + "dependencies: [{name: db, version: 1.0.0, repository: 'https://charts.example.test'}]\n"}),
			want:  list("hold app x on a"), problems: list("dependency db … not among the sourceRepos of the Project pay"),
		},
		"a kustomization's chart": {
			files: withTeams(files{
				payFile:                          standalone("x", "a", "source: {path: teams/pay/k}"),
				"teams/pay/k/kustomization.yaml": "helmCharts: [{name: db, version: 1.0.0, repo: 'https://charts.example.test'}]\n",
			}),
			want: list("hold app x on a"), problems: list("not among the sourceRepos of the Project pay"),
		},
		"a URL that climbs out of a glob": {
			files: withTeams(files{payFile: standalone("x", "a", "source: {repoURL: 'https://git.example.test/pay/../platform', path: web}")}, "sourceRepos: ['https://git.example.test/pay/**']"),
			want:  list("hold app x on a"), problems: list("is not among the sourceRepos"),
		},
		"a Project of its own": {
			files: withTeams(files{payFile: projectFor("more") + standalone("x", "a", plain)}),
			want:  list("a/x", "hold all on a"), problems: list(payFile + ":2: a team's documents may have no Project"),
		},
	})
}

func TestATeamReadsOnlyWhatIsNobodyElsesInTheControlRepo(t *testing.T) {
	const secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: db}\n"
	others := files{
		"appsets/own.yaml": standalone("own", "b", "source: {path: platform/dns}") + "---\n" +
			appSet("git: {files: [{path: 'rows/*.yaml'}]}", "chart", "destination: {name: b}, source: {path: web, helm: {valueFiles: ['values-{{env}}.yaml']}}", "layers: [layers/all.yaml]"),
		"platform/dns/map.yaml": configMap, "layers/all.yaml": "v: 1\n", "rows/one.yaml": "env: test\n", "web/values-test.yaml": "v: 1\n", "web/values.yaml": "v: 0\n",
		"teams/shop/web/map.yaml": configMap, "teams/shop/web/kustomization.yaml": "resources: [map.yaml]\n", "teams/shop/values.yaml": "v: 1\n",
		"teams/pay/db/secret.yaml": secret, "teams/pay/k/kustomization.yaml": "resources: [../../shop/web]\n",
		shopFile:        standalone("shop", "b", "source: {path: teams/shop/web}"),
		"free/map.yaml": configMap, "loose/secret.yaml": secret,
	}
	from := func(path string) string { return standalone("x", "a", "source: {path: "+path+"}") }
	withValues := func(file string) string { return from("web, helm: {valueFiles: [" + file + "]}") }
	for name, c := range map[string]struct{ document, ofProject, refusal string }{
		"its own Secret":              {document: from("teams/pay/db")},
		"a shared chart":              {document: from("web")},
		"a directory of nobody's":     {document: from("free")},
		"a listed directory":          {document: from("platform/dns"), ofProject: "sourcePaths: [platform/dns]"},
		"an unlisted chart":           {from("web"), "sourcePaths: [free]", "nor in its sourcePaths"},
		"the platform's manifests":    {from("platform/dns"), "", "the platform's documents name it"},
		"the platform's values":       {withValues("values-test.yaml"), "sourcePaths: [web]", "the platform's documents name it"},
		"the cluster map":             {withValues("/clusters.yaml"), "", "one of the platform's documents"},
		"the platform's documents":    {withValues("/appsets/own.yaml"), "", "one of the platform's documents"},
		"a Secret of nobody's":        {from("loose"), "", "it has a Secret"},
		"another team's values":       {withValues("/teams/shop/values.yaml"), "", "belongs to Project shop"},
		"another team's base":         {from("teams/pay/k"), "", "belongs to Project shop"},
		"the platform's layer":        {named("x", appSet("clusters: {}", "x", plain, "layers: [layers/all.yaml]")), "", "the platform's documents name it"},
		"the platform's rows":         {named("x", appSet("git: {files: [{path: 'rows/*.yaml'}]}", "x", onA("1"))), "", "the platform's documents name it"},
		"the cluster map as its rows": {named("x", appSet("git: {files: [{path: clusters.yaml}]}", "x", onA("1"))), "", "one of the platform's documents"},
	} {
		t.Run(name, func(t *testing.T) {
			all := withTeams(others, c.ofProject)
			// What the others have had packed must not be there for the team to reuse.
			e := New()
			evaluateWith(t, e, repo(all), scenario{})
			all[payFile] = c.document
			result := evaluateWith(t, e, repo(all), scenario{})
			problems := fmt.Sprint(result.Problems)
			if given := len(result.Clusters["a"].Apps) == 1; given != (c.refusal == "") || !strings.Contains(problems, c.refusal) || len(result.Clusters["b"].Apps) != 3 {
				t.Errorf("got %v with %s, want the refusal %q", summary(t, result), problems, c.refusal)
			}
		})
	}
}

func TestASpecHasItsProjectsBounds(t *testing.T) {
	account := "serviceAccount: {namespace: pay-ci, name: deployer}"
	for name, c := range map[string]struct {
		further string
		want    v1alpha1.Permit
	}{
		"no permit":  {"", v1alpha1.Permit{Namespaces: []string{"pay-*"}}},
		"a wider":    {"permit: {namespaces: ['*'], clusterResources: true}", v1alpha1.Permit{Namespaces: []string{"pay-*"}}},
		"a narrower": {"permit: {namespaces: ['pay-a*', shop-1]}", v1alpha1.Permit{Namespaces: []string{"pay-a*"}}},
		"ephemeral":  {"ephemeral: true", v1alpha1.Permit{Namespaces: []string{"pay-api"}}},
	} {
		result := evaluateWith(t, New(), repo(withTeams(files{payFile: appSet("clusters: {}", "x", "destination: {namespace: pay-api}, "+plain, c.further)}, account)), scenario{})
		spec := decode(t, result.Clusters["a"].Apps[0])
		if diff := cmp.Diff(&c.want, spec.Permit); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
		if spec.App.Spec.Project != "pay" || !spec.Isolated || spec.ServiceAccount.Name != "deployer" || spec.KeysOf != "" || spec.Level() != 2 || result.AppSets["web"].Project != "pay" {
			t.Errorf("%s: the spec is %+v", name, spec)
		}
	}
}

func TestProjectsFailClosed(t *testing.T) {
	appProject := "---\napiVersion: argoproj.io/v1alpha1\nkind: AppProject\nmetadata: {name: old}\nspec: {sourceRepos: ['*'], destinations: [{name: b, namespace: '*'}]}\n"
	ours := func(project string) string { return standalone("x", "a", "project: "+project+", "+plain) }
	runScenarios(t, map[string]scenario{
		"with none, a project groups":       {files: files{setFile: ours("old") + appProject}, want: list("a/x")},
		"with one, an AppProject binds too": {files: withTeams(files{setFile: ours("old") + appProject}), want: list("hold app x on a"), problems: list("not among the destinations of the AppProject old")},
		"an unknown name":                   {files: withTeams(files{setFile: ours("pya")}), want: list("hold app x on a"), problems: list(`no Project named "pya"`)},
		"the default":                       {files: withTeams(files{setFile: ours("default")}), want: list("a/x")},
		"a Project that does not parse": {
			files: files{setFile: ours("pay"), "appsets/projects.yaml": projectFor("pay", "clusters: [")},
			want:  list("hold app x on a", "hold all"), problems: list("appsets/projects.yaml", "it is not known what project pay allows"),
		},
		"a misspelt field": {
			files: withTeams(files{payFile: standalone("x", "a", plain)}, "plugin: [a]"), want: list("hold all on a"), problems: list(`appsets/projects.yaml:8 … "plugins"`),
		},
		"no permit": {
			files: files{"appsets/projects.yaml": strings.Replace(projectFor("pay"), "permit:", "#", 1)}, want: list("hold all on a", "hold all on b"), problems: list("needs a permit"),
		},
		"a team's file that appSets matches": {
			files: withTeams(files{"hubward.yaml": "apiVersion: hubward.io/v1alpha1\nkind: ControlRepo\nspec: {appSets: ['appsets/**', 'teams/pay/*']}\n", payFile: standalone("x", "b", plain)}),
			want:  list("hold all on a", "hold all"), problems: list("also matched by the platform's settings", "only the team's or the platform's"),
		},
	})
}

// history evaluates one commit after another as a principal does, and checks that a replay of each gives the same.
type history struct {
	*testing.T
	evaluator *Evaluator
	files     files
	world     world
	*Result
}

func (h *history) commit(changes files, want ...string) {
	h.Helper()
	maps.Copy(h.files, changes)
	s := scenario{world: h.world}
	if h.Result != nil {
		s.options.Family = h.Family
	}
	h.Result = evaluateWith(h, h.evaluator, repo(h.files), s)
	if diff := cmp.Diff(want, summary(h, h.Result)); diff != "" {
		h.Fatalf("(-want +got):\n%s\n%v", diff, h.Problems)
	}
	for _, family := range [][]byte{h.Recalled, h.Family} {
		s.options.Family = family
		if again := evaluateWith(h, New(), repo(h.files), s); again.ID() != h.ID() || !cmp.Equal(again.NearMisses("a"), h.NearMisses("a")) {
			h.Fatalf("with %s it comes to %v and %v", family, summary(h, again), again.NearMisses("a"))
		}
	}
}

func newHistory(t *testing.T) *history {
	return &history{T: t, evaluator: New(), files: withTeams(nil)}
}

func TestATeamsMistakeHoldsOnlyItsOwnApps(t *testing.T) {
	h := newHistory(t)
	h.commit(files{payFile: standalone("x", "a", plain) + "---\n" + appSet("clusters: {}", "y", plain), setFile: standalone("own", "a", plain)}, "a/own", "a/x", "a/y")
	for _, broken := range []string{"a: [", ""} {
		h.commit(files{payFile: broken, setFile: "absent"}, "hold all on a", "hold set web on a", "hold app x on a")
		for _, hold := range h.Clusters["a"].Holds {
			if hold.Project != "pay" || !slices.Equal(hold.Permit.Namespaces, list("pay-*")) || hold.Covers("own", "") {
				t.Errorf("the hold reaches beyond the team: %+v", hold)
			}
		}
		if !h.AppSets["web"].Held || h.Problems[0].Project != "pay" {
			t.Errorf("the set is %+v, and the problems %+v", h.AppSets["web"], h.Problems)
		}
	}
}

func TestATeamsOwnRepoIsWhatItsDocumentsMean(t *testing.T) {
	h := newHistory(t)
	own := files{
		"deploy/apps.yaml": appSet("git: {directories: [{path: 'charts/*'}]}", "x", "destination: {name: a}, source: {path: '{{path.path}}', helm: {valuesObject: '{{values}}'}}", "layers: [values.yaml]"),
		"values.yaml":      "v: 1\n", "charts/api/Chart.yaml": chartFile,
	}
	h.world.repos = map[string]files{payRepo + "@main": own}
	h.commit(files{"appsets/projects.yaml": inOwnRepo(projectFor("pay", onProd))}, "a/x 1")
	if from := decode(t, h.Clusters["a"].Apps[0]).App.Spec.Source; from.RepoURL != payRepo || from.TargetRevision != "main" {
		t.Errorf("the source is %+v", from)
	}
	own["values.yaml"] = "v: 2\n"
	h.commit(nil, "a/x 2")
	h.world.repos = nil
	h.commit(nil, "hold all on a", "hold set web on a")
	if problems := fmt.Sprint(h.Problems); !strings.Contains(problems, "connection refused") || h.Clusters["a"].Holds[0].Covers("own", "") {
		t.Errorf("got %s and %+v", problems, h.Clusters["a"].Holds)
	}
}

func TestWhoeverHasANameKeepsItUnlessThePlatformWantsIt(t *testing.T) {
	h := newHistory(t)
	by := func(who string) string { return standalone("x", "a", showing(who)) }
	h.commit(files{payFile: by("pay"), shopFile: by("shop")}, "hold app x on a")
	h.commit(files{shopFile: "{}\n"}, `a/x "pay"`)
	h.commit(files{shopFile: by("shop")}, `a/x "pay"`)
	if len(h.Problems) != 1 || h.Problems[0].Project != "shop" {
		t.Errorf("got %+v", h.Problems)
	}
	h.commit(files{shopFile: standalone("x", "a", "source: {path: nowhere}")}, `a/x "pay"`)
	h.commit(files{shopFile: by("shop"), payFile: "a: ["}, "hold all on a", "hold app x on a")
	h.commit(files{payFile: by("pay"), setFile: by("platform")}, `a/x "platform"`)
	h.commit(files{setFile: "a: [", shopFile: "{}\n"}, "hold all")
	h.commit(files{setFile: "absent"}, `a/x "pay"`)

	h.commit(files{payFile: appSet("clusters: {}", "pay", plain)}, "a/pay")
	h.commit(files{shopFile: appSet("clusters: {}", "shop", plain)}, "a/pay", "hold all on a", "hold all on b")
	h.commit(files{shopFile: "{}\n", setFile: appSet("clusters: {}", "own", plain)}, "a/own", "hold all on a", "hold app pay on a", "b/own")
}

func TestAChangeOfAProjectDeletesNothingUnaskedAndFreesNothing(t *testing.T) {
	for name, changed := range map[string]string{
		"removed":         "absent",
		"other clusters":  projectFor("pay", "clusters: {matchLabels: {env: none}}"),
		"other documents": strings.Replace(projectFor("pay"), "teams/pay", "team/pay", 1),
	} {
		t.Run(name, func(t *testing.T) {
			h := newHistory(t)
			h.commit(files{"appsets/projects.yaml": projectFor("pay", onProd), payFile: appSet("clusters: {}", "x", plain)}, "a/x")
			h.commit(files{"appsets/projects.yaml": changed})
			if doubts := h.NearMisses("a")["web"]; len(doubts) != 1 || !strings.Contains(doubts[0], "Project pay has") {
				t.Errorf("the doubts are %q", doubts)
			}
			h.commit(files{"appsets/projects.yaml": projectFor("pay", onProd)}, "a/x")
			if doubts := h.NearMisses("a"); doubts != nil {
				t.Errorf("the doubts are still %q", doubts)
			}
		})
	}
	h := newHistory(t)
	h.commit(files{setFile: standalone("x", "a", "project: pay, "+plain)}, "a/x")
	h.commit(files{"appsets/projects.yaml": ""}, "hold app x on a", "hold all")
	h.commit(files{"appsets/projects.yaml": "absent"}, "hold app x on a")
}

func TestATeamsLastDocumentIsMissedAsSuch(t *testing.T) {
	h := newHistory(t)
	h.commit(files{payFile: appSet("clusters: {}", "x", plain)}, "a/x")
	h.commit(files{payFile: "{}\n"})
	if doubts := h.NearMisses("a")["web"]; len(doubts) != 1 || !strings.Contains(doubts[0], "Project pay has no AppSet or App left") {
		t.Errorf("the doubts are %q", doubts)
	}
}

func TestATeamDoesNotUseUpWhatOthersNeed(t *testing.T) {
	many := func(count int) string { return "list: {elements: [" + strings.Repeat("{}, ", count) + "]}" }
	numbered := func(key string) string {
		var rows []string
		for i := range 101 {
			rows = append(rows, fmt.Sprintf("{%s: %d}", key, i))
		}
		return "{list: {elements: [" + strings.Join(rows, ", ") + "]}}"
	}
	h := newHistory(t)
	h.commit(files{setFile: standalone("own", "a", plain), shopFile: standalone("shop", "a", plain)}, "a/own", "a/shop")
	flood := appSet("matrix: {generators: ["+numbered("i")+", "+numbered("j")+"]}", "x-{{i}}-{{j}}", "destination: {name: a}, "+plain)
	h.commit(files{payFile: flood}, "a/own", "a/shop", "hold all on a")

	var mistakes []string
	for i := range limit.Problems / limit.ProblemsPerLine * 2 {
		mistakes = append(mistakes, named(fmt.Sprint("s", i), appSet(many(1), "x", "nonsense: 1")))
	}
	result := evaluateWith(t, New(), repo(withTeams(files{payFile: strings.Join(mistakes, "---\n"), shopFile: standalone("x", "a", "nonsense: 1")})), scenario{})
	listed := map[string]int{}
	for _, problem := range result.Problems {
		listed[problem.Project]++
	}
	if listed["pay"] != limit.ProblemsPerProject || listed["shop"] != 1 {
		t.Errorf("the problems by project are %v", listed)
	}
}

func TestWhatATeamsParentRendersIsTheTeams(t *testing.T) {
	const child = "apiVersion: argoproj.io/v1alpha1\nkind: ApplicationSet\nmetadata: {name: kids, namespace: argocd}\n" +
		"spec: {generators: [{clusters: {}}], template: {metadata: {name: 'kid-{{name}}'}, spec: {project: default, destination: {name: '{{name}}', namespace: pay-1}, source: {path: web}}}}\n"
	result := evaluateWith(t, New(), repo(files{
		"clusters.yaml":         "a: {env: prod, server: 'https://kubernetes.default.svc'}\nb: {env: test}\n",
		"hubward.yaml":          "apiVersion: hubward.io/v1alpha1\nkind: ControlRepo\nspec: {roots: [root.yaml]}\n",
		"appsets/projects.yaml": strings.Replace(projectFor("pay", onProd), "'pay-*'", "'pay-*', argocd", 1), payFile: "{}\n",
		"root.yaml": syncedApp("parent", "project: pay, destination: {name: a, namespace: argocd}, source: {path: kids}"), "kids/set.yaml": child,
	}), scenario{})
	if got := summary(t, result); !slices.Equal(got, list("a/kid-a")) || result.Clusters["a"].Apps[0].Project != "pay" {
		t.Errorf("got %v and %v", got, result.Problems)
	}
}

func TestAnOverrideFileOfAnAppWithAPermitNamesOnlyItsOwnFiles(t *testing.T) {
	with := func(override string) files {
		return files{
			setFile: "apiVersion: argoproj.io/v1alpha1\nkind: AppProject\nmetadata: {name: old}\nspec: {sourceRepos: ['*'], destinations: [{name: a, namespace: x}]}\n" +
				syncedApp("x", "project: old, destination: {name: a, namespace: x}, source: {path: web, helm: {valueFiles: [/named.yaml]}}"),
			"web/.argocd-source.yaml": "helm: " + override + "\n", "web/own.yaml": "v: 1\n", "named.yaml": "v: 1\n", "other/values.yaml": "v: 1\n",
		}
	}
	refused := func(override string) scenario {
		return scenario{files: with(override), want: list("hold app x on a"), problems: list("other/values.yaml … reads only its own files")}
	}
	runScenarios(t, map[string]scenario{
		"its own, and the document's": {files: with("{valueFiles: [/named.yaml, own.yaml]}"), want: list("a/x")},
		"from the root":               refused("{valueFiles: [/other/values.yaml]}"),
		"from above":                  refused("{valueFiles: [../other/values.yaml]}"),
		"as a parameter":              refused("{fileParameters: [{name: v, path: /other/values.yaml}]}"),
	})
}

func TestALinkLeadsATeamNoFurtherThanAPath(t *testing.T) {
	control := gittest.New(t)
	control.Write(withTeams(files{
		"clusters.yaml": "a: {env: prod}\n", "web/Chart.yaml": chartFile, "teams/shop/values.yaml": "v: 1\n", shopFile: standalone("shop", "a", plain),
		payFile: appSet("clusters: {}", "x", plain, "layers: [teams/pay/values]"),
	}))
	control.Symlink("teams/pay/values", "../shop/values.yaml")
	control.Symlink("teams/pay/more.yaml", "../shop/apps.yaml")
	tree, err := filetree.Dir(control.Dir)
	if err != nil {
		t.Fatal(err)
	}
	s := scenario{want: list("a/shop", "hold app x on a", "hold all on a"), problems: list("belongs to Project shop", "teams/pay/more.yaml … leads out of the project's folders")}
	s.check(t, evaluateWith(t, New(), tree, s))
}

// chartAskers notes on whose behalf each chart repo is asked.
type chartAskers struct {
	world
	asked *sync.Map
}

func (c chartAskers) Chart(ctx context.Context, ref source.ChartRef) (*source.Chart, error) {
	c.asked.Store(ref.RepoURL, source.ProjectOf(ctx))
	return nil, source.ErrPending
}

func TestADependencyThatAnAppProjectLacksGetsNoCredentials(t *testing.T) {
	const listed, unlisted = "https://listed.example.test", "https://unlisted.example.test"
	in := chartAskers{asked: new(sync.Map)}
	_, err := New().Evaluate(t.Context(), repo(files{
		setFile: "apiVersion: argoproj.io/v1alpha1\nkind: AppProject\nmetadata: {name: old}\nspec: {sourceRepos: ['!" + unlisted + "'], destinations: [{name: a, namespace: x}]}\n" +
			syncedApp("x", "project: old, destination: {name: a, namespace: x}, "+plain),
		"web/Chart.yaml": chartFile + "dependencies: [{name: one, repository: '" + listed + "'}, {name: two, repository: '" + unlisted + "'}]\n",
	}), in, Options{})
	for url, anonymous := range map[string]bool{listed: false, unlisted: true} {
		if project, asked := in.asked.Load(url); err != nil || !asked || (project == source.Nobody) != anonymous {
			t.Errorf("%s was asked for %v, with the error %v", url, project, err)
		}
	}
}

func TestAnAppWithEncryptedFilesHasOnlyItsOwnProjectsKeys(t *testing.T) {
	encrypted := sopstest.NewKey(t).Encrypt(t, "secret.yaml", "apiVersion: v1\nkind: Secret\nmetadata: {name: db}\nstringData: {password: x}\n")
	const from = "source: {path: sealed}"
	result := evaluateWith(t, New(), repo(withTeams(files{
		"sealed/secret.yaml": encrypted, "own/secret.yaml": encrypted, payFile: standalone("pay", "a", from), shopFile: standalone("shop", "a", from),
		setFile: standalone("own", "a", "source: {path: own}") + syncedApp("old", "project: old, destination: {name: a}, source: {path: own}") +
			"---\napiVersion: argoproj.io/v1alpha1\nkind: AppProject\nmetadata: {name: old}\nspec: {sourceRepos: ['*'], destinations: [{name: a, namespace: '*'}]}\n",
	})), scenario{})
	keys := map[string]string{}
	for _, app := range result.Clusters["a"].Apps {
		keys[app.Name] = decode(t, app).KeysOf
	}
	if diff := cmp.Diff(map[string]string{"own": "", "old": "old", "pay": "pay", "shop": "shop"}, keys); diff != "" {
		t.Errorf("%s\n%v", diff, result.Problems)
	}
}
