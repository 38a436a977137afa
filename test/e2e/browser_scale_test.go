//go:build browser

package e2e

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/hubward/hubward/internal/testkit/wait"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

var joinedClusters = flag.Int("browser.agents", 20, "how many of the thousand clusters in TestBrowserWithAThousandClusters have an agent; 20 or more")

// thousandClusters returns a control repo with a hundred apps on each, and their names.
func thousandClusters() (repo files, names []string) {
	var clusters, apps strings.Builder
	for i := range 1000 {
		region, env := []string{"eu-west", "us-east", "ap-south", "us-west"}[i%4], "prod"
		if i < 8 {
			env = "canary"
		}
		names = append(names, fmt.Sprintf("%s-%03d", region, i/4+1))
		fmt.Fprintf(&clusters, "%s: {region: %s, env: %s}\n", names[i], region, env)
	}
	for team := range strings.FieldsSeq("auth billing cart catalog checkout fraud gateway images ledger mail maps media orders payments pricing reviews search shipping stock users") {
		for part := range strings.FieldsSeq("api cache db web worker") {
			fmt.Fprintf(&apps, "{app: %s-%s}, ", team, part)
		}
	}
	appSet := strings.NewReplacer(`git: {directories: [{path: "apps/*"}]}`, "list: {elements: ["+apps.String()+"]}",
		"{{path.basename}}", "{{app}}", "{{path.path}}", "apps/any").Replace(everyDirectory)
	return configMapApp("any", "one").with(files{"clusters.yaml": clusters.String(), "appsets/everything.yaml": appSet}), names
}

// misreport has an agent say something else of one app.
func (a *linkAgent) misreport(t *testing.T, app string, edit func(*v1alpha1.AppStatus)) {
	t.Helper()
	wait.For(t, "the agent's apps", func() error {
		if status := a.Status(); status == nil || len(status.Apps) == 0 {
			return fmt.Errorf("it has no %s yet", app)
		}
		return nil
	})
	status := *a.Status()
	status.Apps = slices.Clone(status.Apps)
	edit(&status.Apps[slices.IndexFunc(status.Apps, func(other v1alpha1.AppStatus) bool { return other.Name == app })])
	a.status.Store(&status)
	a.changed.Raise()
}

func TestBrowserWithAThousandClusters(t *testing.T) {
	t.Parallel()
	repo, names := thousandClusters()
	f := newFleet(t, setup{Clusters: []string{}, Files: repo, Unrelayed: true})
	f.waitLog(f.principal().Server, "Serving")
	kubeconfig := f.kubeconfig()
	agents, start := f.crowd(names[:*joinedClusters])
	start()
	p := f.browse(t, kubeconfig)
	p.sees(".grid .head", "1,000 clusters × 100 apps")
	p.holds("document.querySelector('.tiles').innerText.replaceAll(',', '').includes('%d of 100000 apps healthy')", 100*len(agents))
	p.holds("document.querySelectorAll('.cell').length < 3500")

	for _, agent := range agents[:3] {
		agent.misreport(t, "checkout-api", func(app *v1alpha1.AppStatus) {
			app.Health, app.HealthMessage = v1alpha1.HealthDegraded, "Deployment checkout-api: CrashLoopBackOff"
		})
	}
	for _, agent := range agents[3:8] {
		agent.misreport(t, "cart-web", func(app *v1alpha1.AppStatus) { app.Health = v1alpha1.HealthProgressing })
	}
	agents[13].misreport(t, "ledger-db", func(app *v1alpha1.AppStatus) {
		app.Sync, app.Message = v1alpha1.SyncFailed, "StatefulSet ledger-db: exceeded quota"
	})
	agents[18].misreport(t, "gateway-web", func(app *v1alpha1.AppStatus) {
		app.Sync, app.Message = v1alpha1.SyncDrifted, "Service gateway-web was changed by kubectl-edit"
	})
	p.sees(cell("ledger-db", names[13], "Failed"))
	p.sees(cell("gateway-web", names[18], "Drifted"))
	p.sees(".tiles", "exceeded quota")
	p.picture("large")

	p.open("?group=env")
	p.sees(".grid .heading", "canary", "8 clusters", "prod", "992 clusters")
	p.picture("large-grouped")
	p.click(".chip", "Degraded")
	p.sees(".grid .head", "3 clusters × 1 app")
	p.click("#top a", "Problems")
	p.sees("main", "CrashLoopBackOff", "exceeded quota")
	p.picture("large-problems")

	p.open("?sort=name")
	p.sees(".grid", "ap-south-001")
	p.holds("document.querySelector('.grid').focus() || true")
	p.press(kb.End + kb.PageDown + kb.PageDown)
	p.sees(`#cursor a[aria-label^="users-worker on ap-south-041"]`)
	p.holds("document.querySelector('.grid').scrollTop = 1e6")
	p.sees(`.grid a[aria-label^="users-worker on us-west-250"]`)
	p.picture("large-end")

	t.Log("the cursor stays on its cluster when another rises past it")
	p.open("")
	p.sees(".grid", names[13])
	p.holds("document.querySelector('.grid').focus() || true")
	p.sees("#cursor", names[13])
	p.holds("window.chosen = document.querySelector('#cursor a')")
	agents[2].misreport(t, "ledger-db", func(app *v1alpha1.AppStatus) { app.Sync = v1alpha1.SyncFailed })
	p.sees(".grid [aria-rowindex='2']", names[2])
	p.holds("chosen.matches('#cursor a') && chosen.isConnected")

	p.onAPhone()
	p.inView(cell("ledger-db", names[2], "Failed"))
	p.picture("phone-large")
	p.holds("scrollTo(0, 1e6) ?? true")
	p.inView(".grid [aria-rowindex='20'] .name")
}
