package e2e

import (
	"fmt"
	"testing"

	"github.com/hubward/hubward/internal/testkit/charttest"
)

func TestAnOverwrittenChartIsHeldAcrossARestartUntilACommitAcceptsIt(t *testing.T) {
	t.Parallel()
	repository, registry := charttest.NewRepository(t), charttest.NewRegistry(t)
	repository.Publish("web", "1.0.0", "reviewed")
	registry.Publish("db", "2.0.0", "reviewed")
	f := newFleet(t, setup{
		Files: files{
			"appsets/apps.yaml": standaloneApp("exact", fmt.Sprintf("repoURL: %q, chart: web, targetRevision: 1.0.0", repository.URL)) +
				standaloneApp("umbrella", "path: umbrella"),
			"umbrella/Chart.yaml": fmt.Sprintf("apiVersion: v2\nname: umbrella\nversion: 1.0.0\ndependencies: [{name: db, version: ^2, repository: %q}]\n", registry.URL),
		},
		Unstarted: true,
	})
	f.registerRepository("repository", repository.Secret)
	f.registerRepository("registry", registry.Secret)
	f.start()
	exact, umbrella := f.waitValue("east", "exact", "reviewed"), f.waitValue("east", "umbrella", "reviewed")

	f.principal().Kill()
	f.removeCache()
	swapped := repository.Publish("web", "1.0.0", "swapped")
	registry.Publish("db", "2.0.0", "swapped")
	f.startPrincipals()
	f.commit(configMapApps("new", "added"))
	f.waitValue("east", "added", "new")
	f.waitTrouble("east", "chart web 1.0.0 was overwritten")
	f.waitTrouble("east", "chart db 2.0.0 was overwritten")
	f.requireUntouched("east", exact)

	f.commit(files{"accepted-charts.txt": "web 1.0.0 sha256:" + swapped + "\n"})
	f.waitValue("east", "exact", "swapped")
	f.requireUntouched("east", umbrella)
}
