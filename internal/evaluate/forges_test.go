package evaluate

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/hubward/hubward/internal/source"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

const (
	headSHA = "0123456789abcdef0123456789abcdef01234567"
	ofCart  = "github: {owner: shop, repo: cart}"
	inCart  = "pullRequest: {" + ofCart + "}"
)

func pullOf(number int64, branch, title string, labels ...string) source.PullRequest {
	return source.PullRequest{Number: number, Branch: branch, Title: title, Author: "ann", TargetBranch: "release/1_0", HeadSHA: headSHA, Labels: labels}
}

func open(pulls ...source.PullRequest) world {
	return world{pulls: func(source.PullRequestCall) (*source.PullRequests, error) {
		return &source.PullRequests{Chosen: pulls}, nil
	}}
}

// argoSet writes the ApplicationSet web for cluster a, whose parameter v the summary shows. Further lines of its spec follow.
func argoSet(generators, name, value string, further ...string) files {
	return files{setFile: fmt.Sprintf(`apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {name: web}
spec:
  generators: [%s]
  template:
    metadata: {name: %q}
    spec: {project: default, syncPolicy: {automated: {}}, destination: {name: a}, source: {path: web, helm: {valuesObject: {v: %q}}}}
  %s
`, generators, name, value, strings.Join(further, "\n  "))}
}

func TestForgesGiveArgoCDsKeys(t *testing.T) {
	const (
		goTemplate = "goTemplate: true"
		pullKeys   = "{{number}}|{{title}}|{{author}}|{{branch}}|{{branch_slug}}|{{target_branch}}|{{target_branch_slug}}|{{head_sha}}|{{head_short_sha}}|{{head_short_sha_7}}|{{values.x}}"
		pullWant   = `a/pr-7 "7|Add it|ann|Feat/R&D_über|feat-randd-uber|release/1_0|release-1-0|` + headSHA + `|01234567|0123456|#7`
		repoKeys   = "{{organization}}|{{url}}|{{branch}}|{{branchNormalized}}|{{sha}}|{{short_sha}}|{{short_sha_7}}|{{labels}}|{{repository_id}}"
		repoWant   = `a/cart "shop|git@example.test:shop/cart.git|Feat/v1.2_x|feat-v1.2-x|` + headSHA + `|01234567|0123456|go,web|`
		ofShop     = "scmProvider: {gitlab: {group: shop}}"
	)
	dotted := strings.NewReplacer("{{", "{{.").Replace
	withValues := "pullRequest: {" + ofCart + ", values: {x: '#{{number}}'}}"
	w := open(pullOf(7, "Feat/R&D_über", "Add it", "preview", "big"))
	w.org = func(source.RepositoryCall) (*source.Repositories, error) {
		return &source.Repositories{Chosen: []source.Repository{{
			ID: 12345678, Organization: "shop", Name: "cart", URL: "git@example.test:shop/cart.git", Labels: list("go", "web"),
			Branches: []source.Branch{{Name: "Feat/v1.2_x", Commit: headSHA}},
		}}}, nil
	}
	runScenarios(t, map[string]scenario{
		"native": {
			world: w, files: files{setFile: appSet(withValues, "pr-{{number}}", onA(`'`+pullKeys+`|{{ join "+" .labels }}'`))}, want: list(pullWant + `|preview+big"`),
		},
		"flat": {world: w, files: argoSet(withValues, "pr-{{number}}", pullKeys+"|{{labels}}"), want: list(pullWant + `|{{labels}}"`)},
		"Go":   {world: w, files: argoSet(dotted(withValues), "pr-{{.number}}", dotted(pullKeys+"|{{labels}}"), goTemplate), want: list(pullWant + `|[preview big]"`)},
		"its own template": {
			world: w, files: argoSet("pullRequest: {"+ofCart+", template: {metadata: {name: 'own-{{number}}'}}}", "pr", "v"), want: list(`a/own-7 "v"`),
		},
		"repos, native": {world: w, files: files{setFile: appSet(ofShop, "{{repository}}", onA(`'`+repoKeys+`'`))}, want: list(repoWant + `12345678"`)},
		"repos, flat":   {world: w, files: argoSet(ofShop, "{{repository}}", repoKeys), want: list(repoWant + `{{repository_id}}"`)},
		"repos, Go":     {world: w, files: argoSet(ofShop, "{{.repository}}", dotted(repoKeys), goTemplate), want: list(repoWant + `12345678"`)},
		"the pull requests of each repo": {
			world: w, want: list(`a/cart-7 "Feat/v1.2_x"`),
			files: argoSet("matrix: {generators: [{"+ofShop+"}, {pullRequest: {gitlab: {project: '{{.repository_id}}'}}}]}", "{{.repository}}-{{.number}}", "{{.branch}}", goTemplate),
		},
		"merged": {
			world: w, want: list(`a/pr-7 "other"`),
			files: argoSet("merge: {mergeKeys: [number], generators: [{"+inCart+"}, {list: {elements: [{number: '7', title: other}]}}]}", "pr-{{number}}", "{{title}}"),
		},
	})
}

func TestAPullRequestsTextBreaksAtMostItsOwnRow(t *testing.T) {
	const goTemplate = "goTemplate: true"
	good := pullOf(1, "good", "fine")
	template := open(good, pullOf(2, "b", `{{ fail "x" }}`))
	second := "matrix: {generators: [{" + inCart + "}, {clusters: {selector: {matchLabels: {env: prod}}, values: {x: '{{.title}}'}}}]}"
	nested := "matrix: {generators: [{" + inCart + "}, {matrix: {generators: [{list: {elements: [{x: '{{.title}}'}]}}, {list: {elements: [{z: z}]}}]}}]}"
	asText := list(`a/pr-1 "fine"`, `a/pr-2 "{{ fail \"x\" }}"`)
	noHead := pullOf(2, "b", "t")
	noHead.HeadSHA = ""
	runScenarios(t, map[string]scenario{
		"a template in a title":       {world: template, files: files{setFile: appSet(second, "pr-{{number}}", showing("'{{values.x}}'"))}, want: asText},
		"in a later child's values":   {world: template, files: argoSet(second, "pr-{{.number}}", "{{.values.x}}", goTemplate), want: asText},
		"in a later child's children": {world: template, files: argoSet(nested, "pr-{{.number}}", "{{.x}}", goTemplate), want: asText},
		"no valid name": {
			world: open(good, pullOf(2, "Feat/x", "t")), files: files{setFile: appSet(inCart, "{{branch}}", onA("v"))},
			want: list(`a/good "v"`, "hold app feat-x on a"), problems: list("Feat/x"),
		},
		"no slug": {
			world: open(good, pullOf(2, "🙂", "t")), files: argoSet(inCart, "pr-{{branch_slug}}", "v"),
			want: list(`a/pr-good "v"`, "hold app pr-x on a"), problems: list(`"pr-"`),
		},
		"YAML in a patch": {
			world: open(good, pullOf(2, "v1.2", "a: 'b")), want: list(`a/good "v"`, "hold app v1.2 on a"), problems: list("templatePatch"),
			files: argoSet(inCart, "{{.branch}}", "v", goTemplate, `templatePatch: "metadata: {annotations: {title: {{.title}}}}"`),
		},
		"values that fail, in a merge": {
			world: open(pullOf(1, "good", "t", "one"), pullOf(2, "b", "t")), want: list(`a/pr-1 "one"`, "hold app pr-2 on a"), problems: list("index"),
			files: argoSet("merge: {mergeKeys: [number], generators: [{pullRequest: {"+ofCart+", values: {x: '{{index .labels 0}}'}}}, {list: {elements: []}}]}",
				"pr-{{.number}}", "{{.values.x}}", goTemplate),
		},
		"no head": {
			world: open(good, noHead), files: argoSet(inCart, "pr-{{number}}", "v"), want: list(`a/pr-1 "v"`, "hold app pr-2 on a"), problems: list("no head commit for pull request 2"),
		},
		"a slip in the template holds the set": {
			world: open(good), files: files{setFile: appSet(inCart, "PR-{{number}}", onA("v"))}, want: list("hold set web on a"), problems: list("PR-1"),
		},
	})
}

func TestAForgeGeneratorSaysWhatIsAmiss(t *testing.T) {
	forks := world{pulls: func(call source.PullRequestCall) (*source.PullRequests, error) {
		if call.IncludeForks {
			return &source.PullRequests{Chosen: []source.PullRequest{pullOf(3, "main", "t")}}, nil
		}
		return &source.PullRequests{Forks: []int64{3}}, nil
	}}
	down := world{pulls: func(source.PullRequestCall) (*source.PullRequests, error) { return nil, errUnreachable }}
	scenarios := map[string]scenario{
		"forks":                  {world: forks, files: argoSet(inCart, "x", "v"), problems: list("warning appsets/web.yaml:5 … 1 pull request of shop/cart left out … includeForks: true")},
		"forks that are refused": {world: forks, files: argoSet("pullRequest: {"+ofCart+", includeForks: false}", "x", "v")},
		"forks that are wanted":  {world: forks, files: argoSet("pullRequest: {"+ofCart+", includeForks: true}", "x", "v"), want: list(`a/x "v"`)},
	}
	for generator, problem := range map[string]string{
		inCart:            "connection refused",
		"pullRequest: {}": "needs exactly one of github, gitlab and gitea",
		"pullRequest: {bitbucketServer: {project: p}}":                       "pullRequest.bitbucketServer is not supported",
		"scmProvider: {awsCodeCommit: {}}":                                   "scmProvider.awsCodeCommit is not supported",
		"pullRequest: {github: {owner: shop}}":                               "repo is required",
		"pullRequest: {github: {owner: shop, repo: a/b}}":                    "has a slash",
		"pullRequest: {gitlab: {project: 12, pullRequestState: open}}":       `not "open"`,
		"scmProvider: {github: {organization: shop}, cloneProtocol: http}":   "must be ssh or https",
		"scmProvider: {gitea: {owner: shop, tokenRef: {secretName: gitea}}}": "needs secretName and key",
	} {
		for kind, document := range map[string]files{"AppSet": {setFile: appSet(generator, "{{number}}", plain)}, "ApplicationSet": argoSet(generator, "x", "v")} {
			scenarios[kind+" "+generator] = scenario{world: down, files: document, want: list("hold set web"), problems: list("error appsets/web.yaml:5 … " + problem)}
		}
	}
	runScenarios(t, scenarios)
}

func TestAResultSaysWhichAppsAreOfWhichPullRequest(t *testing.T) {
	s := scenario{world: open(pullOf(1, "good", "t"), pullOf(2, "B", "t"))}
	tree := repo(files{setFile: appSet("matrix: {generators: [{clusters: {selector: {matchLabels: {env: prod}}}}, {"+inCart+"}]}", "{{branch}}", plain)})
	cart := source.ForgeTarget{Forge: v1alpha1.ForgeGitHub, Name: "shop/cart", Project: "default"}
	want := []PullRequestApp{
		{PullRequest: &source.PullRequestRef{Repo: cart, Number: 1, Branch: "good", HeadSHA: headSHA}, AppSet: "web", Cluster: "a", App: "good"},
		{PullRequest: &source.PullRequestRef{Repo: cart, Number: 2, Branch: "B", HeadSHA: headSHA}, AppSet: "web", Cluster: "a", App: "b", Failed: true},
	}
	result := evaluateWith(t, New(), tree, s)
	if !result.AppSets["web"].PullRequests {
		t.Error("the set is not known to list pull requests")
	}
	got := result.PullRequests
	if len(got) == len(want) && strings.Contains(got[1].Cause, `"B"`) {
		got[1].Cause = ""
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestATeamsForgeGeneratorIsBoundByItsRepos(t *testing.T) {
	var bounds *source.RepoBounds
	s := scenario{world: world{pulls: func(call source.PullRequestCall) (*source.PullRequests, error) {
		bounds = call.Bounds
		return &source.PullRequests{}, nil
	}}}
	evaluateWith(t, New(), repo(withTeams(files{payFile: appSet(inCart, "x", plain)}, "sourceRepos: ['https://git.example.test/shop/pay-*', 'git@*.example.test:ops/pay.git']")), s)
	for url, want := range map[string][2]bool{
		"https://git.example.test/shop/pay-api": {true, false},
		"https://git.example.test/shop/cart":    {false, false},
		"https://git.example.test/shop":         {false, true},
		"https://git.example.test":              {false, true},
		"https://git.example.test/ops":          {false, false},
		"git@git.example.test:ops":              {false, true},
		"https://other.example.test/shop":       {false, false},
	} {
		if got := [2]bool{bounds.Repo(list(url)) == nil, bounds.Owner(list(url)) == nil}; got != want {
			t.Errorf("%s as a repo and as an owner: got %v, want %v", url, got, want)
		}
	}
}
