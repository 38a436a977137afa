package evaluate

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/hubward/hubward/internal/data/filetree"
	"github.com/hubward/hubward/internal/evaluate/script"
	"github.com/hubward/hubward/internal/render/worker"
)

const (
	scripted       = "script: {path: a.star}"
	scriptedMatrix = "matrix: {generators: [clusters: {}, script: {path: a.star, input: {parameters: {env: '{{env}}'}}}]}"
)

func generating(lines ...string) string {
	return "def generate(ctx):\n    " + strings.Join(lines, "\n    ") + "\n"
}

func returningApp(cluster, further string) string {
	return generating(fmt.Sprintf(`return [{"apiVersion": "hubward.io/v1alpha1", "kind": "App", "metadata": {"name": "x"}, "spec": {"destination": {"name": %q}, "source": {"path": "web"}, %s}}]`, cluster, further))
}

func TestScriptsGiveRowsOrHoldTheirSet(t *testing.T) {
	with := func(generator string, lines ...string) files {
		return files{setFile: appSet(generator, "web", showing("'{{v}}'")), "a.star": generating(lines...), "appsets/other.yaml": standalone("other", "a", plain)}
	}
	broken := func(generator string, lines ...string) files {
		all := with(generator, lines...)
		all["clusters.yaml"] = "a: {env: prod}\nb: 7\n"
		return all
	}
	runScenarios(t, map[string]scenario{
		"rows": {
			files: with("script: {path: a.star, selector: {matchLabels: {v: prod}}}", `return [{"cluster": n, "v": c["env"]} for n, c in ctx.clusters.items()]`),
			want:  list("a/other", `a/web "prod"`),
		},
		"a matrix": {
			files: with(scriptedMatrix, `return [{"v": [ctx.row["cluster"], ctx.parameters["env"], 1000000]}]`),
			want:  list("a/other", `a/web ["a","prod",1000000]`, `b/web ["b","test",1000000]`),
		},
		"whole Apps need no template": {
			files: files{setFile: "apiVersion: hubward.io/v1alpha1\nkind: AppSet\nmetadata: {name: web}\nspec: {generators: [" + scripted + "]}\n", "a.star": returningApp("b", "")},
			want:  list("b/x"),
		},
		"an error in one row leaves the others": {
			files: with(scriptedMatrix, `return [{"v": {"a": 1}[ctx.row["cluster"]]}]`),
			want:  list("a/other", "a/web 1", "hold set web"), problems: list(`a.star:2: key "b" not in dict … (AppSet web, cluster b)`),
		},
		"a limit in one row holds them all": {
			files: with(scriptedMatrix, `return [{"v": [0] * (1 if ctx.row["cluster"] == "a" else 1 << 40)}]`),
			want:  list("a/other", "hold set web"), problems: list("a.star:2: … over the limit … (AppSet web, cluster b)"),
		},
		"the first row over a limit is the one that is named": {
			files: with(scriptedMatrix, `return ctx.row["env"] * (1 << 40)`),
			want:  list("a/other", "hold set web"), problems: list("a.star:2: a string is over the limit … (AppSet web, cluster a)"),
		},
		"None is not empty": {
			files: with(scripted, "pass"), want: list("a/other", "hold set web"), problems: list("a.star:1: generate returned None"),
		},
		"no such file": {
			files: with("script: {path: b.star}"), want: list("a/other", "hold set web"), problems: list(setFile + ":5: script b.star: b.star does not exist"),
		},
		"a broken cluster is not left out": {
			files: broken(scripted, `return [{"cluster": "a", "v": [c.get("env") for c in ctx.clusters.values()]}]`),
			want:  list("a/other", "hold all on b", "hold set web"), problems: list("clusters.yaml:2"),
		},
		"a broken cluster that is not looked into": {
			files: broken(scripted, `return [{"cluster": "a", "v": [ctx.clusters["a"]["env"]] + list(ctx.clusters)}]`),
			want:  list("a/other", `a/web ["prod","a","b"]`, "hold all on b"), problems: list("clusters.yaml:2"),
		},
	})
}

func TestATeamsScriptStaysWithinItsProject(t *testing.T) {
	const own = "script: {path: teams/pay/a.star}"
	set := appSet(own, "x", showing("'{{v}}'"))
	with := func(script string) files {
		return withTeams(files{payFile: set, "teams/pay/a.star": script, "teams/shop/lib.star": "x = 1\n", "lib.star": "x = 2\n"})
	}
	refused := func(script, problem string) scenario {
		return scenario{files: with(script), want: list("hold set web on a"), problems: list(problem)}
	}
	runScenarios(t, map[string]scenario{
		"its own clusters, and a file that is nobody's": {
			files: with("load('lib.star', 'x')\n" + generating(`return [{"cluster": n, "v": x} for n in ctx.clusters]`)), want: list("a/x 2"),
		},
		"the map":               refused(generating(`ctx.read("clusters.yaml")`), "is not for Project pay to read"),
		"another team's file":   refused("load('teams/shop/lib.star', 'x')\n", "it belongs to Project shop"),
		"its listing":           refused(generating(`ctx.glob("teams/*/*.star")`), "it belongs to Project shop"),
		"whether it is there":   refused(generating(`ctx.exists("teams/shop/lib.star")`), "it belongs to Project shop"),
		"whether it is missing": refused(generating(`ctx.exists("teams/shop/no/file")`), "it belongs to Project shop"),
		"another project":       {files: with(returningApp("a", `"project": "shop"`)), want: list("hold app x on a"), problems: list("cannot put an app in project")},
		"another cluster":       {files: with(returningApp("b", "")), want: list("hold app x on b"), problems: list("Project pay")},
		"its own repo": {
			files: files{"appsets/projects.yaml": inOwnRepo(projectFor("pay", onProd)), "a.star": generating("fail()"), "v": "platform"},
			world: world{repos: map[string]files{payRepo + "@main": {
				"deploy/set.yaml": appSet(scripted, "x", showing("'{{v}}'")), "web/Chart.yaml": chartFile, "v": "team",
				"a.star": generating(`return [{"cluster": "a", "v": ctx.read("v")}]`),
			}}},
			want: list(`a/x "team"`),
		},
	})
}

func TestTheScriptsOfAProjectAreBoundedTogether(t *testing.T) {
	var sets strings.Builder
	for i := range 100 {
		sets.WriteString("---\n" + named(fmt.Sprint("set-", i), appSet(fmt.Sprintf("script: {path: teams/pay/a.star, input: {parameters: {n: %d}}}", i), "x", plain)))
	}
	var runs atomic.Int64
	s := scenario{options: Options{Scripts: script.Listener{Ran: func(script.Ending) { runs.Add(1) }}}}
	// Such a format is counted at its worst, and is quick.
	costly := generating(`text, big = "{0}" * 100, "a" * 1000000`, `while True:`, `    text.format("", big)`)
	result := evaluateWith(t, New(), repo(withTeams(files{payFile: sets.String(), "teams/pay/a.star": costly, shopFile: standalone("shop", "a", plain)})), s)
	if len(result.Problems) != 1 || !strings.Contains(result.Problems[0].Message, "their scripts are over the limit") || runs.Load() > 40 || len(result.Clusters["a"].Apps) != 1 {
		t.Errorf("%d runs gave %v, and %.200v", runs.Load(), summary(t, result)[:2], result.Problems)
	}
}

func TestABlankFileThatAScriptReadsIsInDoubt(t *testing.T) {
	e, tree := New(), repo(files{setFile: appSet(scripted, "web", plain), "a.star": generating(`return yaml.decode(ctx.read("rows.yaml")) or []`), "rows.yaml": ""})
	for range 2 {
		if blank := evaluateWith(t, e, tree, scenario{}).BlankFiles(); len(blank) != 1 || blank[0].Path != "rows.yaml" {
			t.Errorf("the blank files are %v", blank)
		}
	}
}

// scriptedFleet has a script that loads a file, decodes one, and looks up each row's cluster in the map.
func scriptedFleet(clusters int, stamp string) filetree.Tree {
	var fleet strings.Builder
	for i := range clusters {
		fmt.Fprintf(&fleet, "cluster-%d: {env: prod, region: r%d}\n", i, i%10)
	}
	return repo(files{
		"clusters.yaml": fleet.String(), setFile: appSet(scriptedMatrix, "web", showing("'{{v}}'")), "defaults.yaml": "size: 1\nstamp: " + stamp + "\n",
		"lib.star": "def host(cluster):\n    return '%s.%s.example.test' % (cluster['cluster'], cluster['region'])\n",
		"a.star":   "load('lib.star', 'host')\n" + generating(`return [{"v": merge(yaml.decode(ctx.read("defaults.yaml")), {"host": host(ctx.clusters[ctx.row["cluster"]])})}]`),
	})
}

func BenchmarkAMatrixOfClustersAndAScript(b *testing.B) {
	workers := worker.NewPool(worker.Config{})
	defer workers.StopIdle()
	s := scenario{options: Options{Workers: workers}}
	for _, clusters := range []int{100, 1000, 10000} {
		for _, change := range []string{"changed", "unchanged"} {
			b.Run(fmt.Sprint(clusters, "-", change), func(b *testing.B) {
				e, trees := New(), []filetree.Tree{scriptedFleet(clusters, "unchanged"), scriptedFleet(clusters, change)}
				evaluateWith(b, e, trees[0], s)
				for i := 1; b.Loop(); i++ {
					if result := evaluateWith(b, e, trees[i%2], s); len(result.Clusters["cluster-0"].Apps) != 1 {
						b.Fatal(result.Problems)
					}
				}
			})
		}
	}
}
