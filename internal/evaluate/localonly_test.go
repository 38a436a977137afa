package evaluate

import (
	"maps"
	"testing"

	"github.com/hubward/hubward/internal/render/worker"
)

func TestLocalOnlyFetchesNothingAndStillChecksLocalFiles(t *testing.T) {
	const remoteDependency = chartFile + "dependencies:\n- {name: gauge, version: 2.0.0, repository: 'https://charts.example.test'}\n"
	const remoteChart = "helmCharts: [{name: gauge, repo: 'https://charts.example.test'}]\n"
	workers := worker.NewPool(worker.Config{})
	t.Cleanup(workers.StopIdle)
	for name, c := range map[string]struct {
		files      files
		source     string
		incomplete bool
		problem    string
	}{
		"a whole chart":           {source: plain},
		"another repo":            {source: "source: {repoURL: 'https://git.example.test/web', path: web}", incomplete: true},
		"a remote dependency":     {files: files{"web/Chart.yaml": remoteDependency}, source: plain, incomplete: true},
		"a kustomization's chart": {files: files{"k/kustomization.yaml": remoteChart}, source: "source: {path: k}", incomplete: true},
		"a broken base after it": {files: files{"k/kustomization.yaml": remoteChart + "resources: [b]\n", "k/b/kustomization.yaml": "resources: [gone]\n"},
			source: "source: {path: k}", problem: `"k/b/gone" does not exist`},
		"remote bases and files": {source: "source: {path: k}", incomplete: true,
			files: files{"k/kustomization.yaml": "resources: ['https://files.example.test/x.yaml', 'git@git.example.test:o/r//base']\n"}},
		"a value file by URL": {source: "source: {path: web, helm: {valueFiles: ['https://files.example.test/x.yaml']}}", incomplete: true},
		"a broken base after a remote": {source: "source: {path: k}", problem: `k/base/kustomization.yaml:1 … "k/base/gone.yaml" does not exist`,
			files: files{"k/kustomization.yaml": "resources: ['https://files.example.test/x.yaml', base]\n", "k/base/kustomization.yaml": "resources: [gone.yaml]\n"}},
		"a broken value file after a remote": {source: "source: {path: web, helm: {valueFiles: ['https://files.example.test/x.yaml', gone.yaml]}}",
			problem: `"web/gone.yaml" does not exist`},
		"a broken dependency after it": {files: files{"web/Chart.yaml": remoteDependency + "- {name: lib, repository: 'file://../lib'}\n"}, source: plain,
			problem: `web/Chart.yaml:6 … "lib" does not exist`},
		"a misnamed file beside it": {files: files{"web/Chart.yaml": remoteDependency, "web/values.yml": "a: 1\n"}, source: plain, problem: "web/values.yml … rename it"},
		"a broken source after it": {files: files{"web/Chart.yaml": remoteDependency}, source: "sources: [{path: web}, {path: gone}]",
			problem: `"gone" does not exist`},
	} {
		t.Run(name, func(t *testing.T) {
			tree := repo(mergedFiles(c.files, files{setFile: standalone("web", "a", c.source)}))
			for _, pool := range []*worker.Pool{nil, workers} {
				// Every fetch from this world fails, and would hold the app.
				s := scenario{options: Options{LocalOnly: true, Workers: pool}, want: list("a/web")}
				if c.problem != "" {
					s.want, s.problems = list("hold app web on a"), list(c.problem)
				}
				result := evaluateWith(t, New(), tree, s)
				s.check(t, result)
				for _, app := range result.Clusters["a"].Apps {
					if app.Incomplete != c.incomplete || (len(app.Bundles) == 0) != c.incomplete {
						t.Errorf("Incomplete is %v, with %d bundles", app.Incomplete, len(app.Bundles))
					}
				}
			}
		})
	}
}

func mergedFiles(first, second files) files {
	maps.Copy(second, first)
	return second
}
