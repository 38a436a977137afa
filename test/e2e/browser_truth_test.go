//go:build browser

package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

// oneApp is an AppSet that gives the app in a directory to the clusters of one env. Extra is more of the app's spec.
func oneApp(appSet, name, env, directory, extra string) files {
	return files{"appsets/" + appSet + ".yaml": fmt.Sprintf(`apiVersion: hubward.io/v1alpha1
kind: AppSet
metadata: {name: %s}
spec:
  generators: [{clusters: {}, selector: {matchExpressions: [{key: env, operator: In, values: [%s]}]}}]
  template:
    metadata: {name: "%s"}
    spec: {destination: {namespace: $NS}, source: {path: %s}, %s}
`, appSet, env, name, directory, extra)}
}

func webDeployment(name, extra string) string {
	return fmt.Sprintf(`---
apiVersion: apps/v1
kind: Deployment
metadata: {name: %[1]s}
spec:
  {selector: {matchLabels: {app: %[1]s}}, template: {metadata: {labels: {app: %[1]s}}, spec: {containers: [{name: main, image: "web:v1"}]}}, %s}
`, name, extra)
}

func gatedShop() string {
	return strings.Replace(shop["appsets/shop.yaml"], "east}}}", "east}}}\n      - {name: prod, selector: {matchLabels: {env: prod}}, approval: manual}", 1)
}

func TestBrowserActsOnWhatWasSeen(t *testing.T) {
	t.Parallel()
	repo := shop.with(files{
		"clusters.yaml":          "east: {env: staging}\nwest: {env: prod}\n",
		"appsets/shop.yaml":      gatedShop(),
		"dns/configmap.yaml":     configMapManifest("dns", "one"),
		"cache/configmap.yaml":   configMapManifest("cache", "one"),
		"cache/settings.yaml":    "size: large\n",
		"web/configmap.yaml":     configMapManifest("web", "one"),
		"web/ignored.yaml":       webDeployment("ignored", "replicas: 0"),
		"web/uncounted.yaml":     webDeployment("uncounted", ""),
		"web/with-replicas.yaml": webDeployment("checkout-frontend-gateway", "replicas: 2"),
	})
	repo = repo.with(oneApp("dns", "{{cluster}}-dns", "staging, prod", "dns", "")).
		with(oneApp("blue", "cache", "staging", "cache", "")).with(oneApp("green", "cache", "prod", "cache", "")).
		with(oneApp("web", "web", "staging", "web", "ignoreDifferences: [{name: ignored, jsonPointers: [/spec/replicas]}]"))
	f := newFleet(t, setup{Clusters: []string{"east", "west"}, Controllers: true, Files: repo})
	p := f.browse(t, f.kubeconfig())
	p.story(f, []chapter{
		{"finds apps by their full names and their own AppSets", findsApps},
		{"shows agents' warnings", showsWarnings},
		{"keeps each row of the tree for its own object", keepsRows},
		{"shows a tapped resource on a phone", revealsOnAPhone},
		{"says first what will be undone", foretellsUndoing},
		{"changes only the object that was seen", bindsToTheObject},
		{"promotes a manual wave from Approvals", promotesFromApprovals},
		{"refuses a decision about a state that has passed", refusesStaleDecisions},
		{"says what is not back, and what waits for an offline agent", waitsForTheOffline},
		{"puts a halted rollout before an aborted one", leadsWithTheHalted},
		{"gives advice on signing in that works", advisesOnSigningIn},
	})
}

func findsApps(_ *fleet, p *tab) {
	p.sees(cell("cache", "west", "Healthy"))
	for search, found := range map[string]string{
		"appSet=blue": "cache on east", "appSet=green": "cache on west", "green": "cache on west", "west-dns": "west-dns on west", "st-dns+env=staging": "east-dns on east",
	} {
		p.open("?q=" + search)
		p.sees(".grid .head", "1 cluster × 1 app")
		p.sees(fmt.Sprintf(`.grid a[aria-label^=%q]`, found))
	}
}

func showsWarnings(_ *fleet, p *tab) {
	const warning = "holds no Kubernetes objects"
	p.open("")
	p.sees(".tiles", "2 apps with a warning", warning)
	p.sees(`.grid .warned a[title="cache on east: Healthy, with a warning"]`)
	p.picture("warnings")
	p.click(".tile", "with a warning")
	p.sees("main", "Warnings from agents", warning)
	p.open("clusters/east")
	p.sees("main", warning)

	// No answer of the principal's has this time, so only the page's clock can show it.
	p.holds(`((time) => (time.dateTime = new Date(Date.now() - 3 * 86400e3).toISOString()) && time.innerText === '3d ago')(
		document.querySelector('.facts time'))`)
}

func keepsRows(f *fleet, p *tab) {
	p.open("clusters/east/apps/web")
	p.sees(".tree", "2/2 ready", "1/1 ready")
	p.holds("(window.row = document.querySelector('.tree a[href*=ConfigMap]')).focus() ?? true")
	p.click(".tree a", "ConfigMap")
	p.holds("window.place = row.getBoundingClientRect().top")
	f.direct("east", "scale", "deployment/ignored", "--replicas=1").ok()
	p.sees(".tree a[href$=ignored]", "1/1 ready")
	p.sees(".tree .late ~ li", "ignored-")
	p.holds("Math.abs(row.getBoundingClientRect().top - place) < 1")
	p.do(chromedp.MouseEvent("mouseMoved", 0, 0))
	p.holds("!document.querySelector('.tree .late')")
	p.holds("row.innerText.includes('ConfigMap') && document.activeElement === row")
	p.picture("tree")
}

func revealsOnAPhone(_ *fleet, p *tab) {
	defer p.onAPhone()()
	p.holds(`[...document.querySelectorAll('.tree b')].every((name) =>
		name.scrollWidth <= name.clientWidth && name.getBoundingClientRect().right <= innerWidth)`)
	p.holds("document.querySelector('.tree').scrollIntoView() ?? true")
	p.picture("phone-tree")
	p.click(".tree a[href*=Pod]", "checkout-frontend-gateway")
	p.sees(".resource h2", "Pod")
	p.inView(".resource h2")
	p.inView(".log")
	p.picture("phone-resource")
	p.click("#top a", "Problems")
	p.inView("main h1")
	p.picture("phone-problems")
	p.open("clusters/east/apps/web")
	p.click("main button", "Sync")
	p.inView("dialog label")
	p.picture("phone-dialog")
}

// asks opens the dialog of an action on one of web's Deployments.
func (p *tab) asks(action, deployment string) {
	p.t.Helper()
	// By keyboard, since the test's pointer jumps, and rows may move between its aim and its click.
	p.holds("!document.querySelector('dialog') && (document.querySelector('.tree a[href*=Deployment][href*=%s]').focus() ?? true)", deployment)
	p.press(kb.Enter)
	p.sees(".resource h2", deployment)
	p.click(".resource button", action)
	p.sees("dialog h2", deployment)
}

func foretellsUndoing(f *fleet, p *tab) {
	p.open("clusters/east/apps/web")
	p.asks("Scale", "checkout")
	p.sees("dialog", "The agent will undo this", "back to 2")
	p.picture("scale")
	p.press("5")
	p.holds("document.querySelector('dialog input').value === '5'")
	p.press(kb.Enter)
	p.sees("#toasts", "Asked for 5 replicas")
	p.holds("document.activeElement.innerText === 'Scale…'")
	f.waitLog(f.agent("east").Server, "Repaired drift", "checkout-frontend-gateway")

	for _, deployment := range []string{"ignored", "uncounted"} {
		p.asks("Scale", deployment)
		p.holds("!/agent|autoscaler|drift/.test(document.querySelector('dialog').innerText)")
		p.press(kb.Escape)
	}
	f.direct("east", "autoscale", "deployment/checkout-frontend-gateway", "--min=2", "--max=4").ok()
	p.asks("Scale", "checkout")
	p.sees("dialog", "An autoscaler will override this", "from 2 to 4")
	p.holds("!document.querySelector('dialog').innerText.includes('agent')")
	p.press(kb.Escape)
	p.asks("Delete", "uncounted")
	p.sees("dialog", "The agent will make a new one")
	p.press(kb.Escape)
}

func bindsToTheObject(f *fleet, p *tab) {
	p.asks("Scale", "ignored")
	f.direct("east", "scale", "deployment/ignored", "--replicas=0").ok()
	p.press("3" + kb.Enter)
	p.sees("dialog", "scaled from 1 to 0 since", "Nothing was done")
	p.picture("conflict")
	p.click("dialog button", "Close")
	f.direct("east", "get", "deployment/ignored", "-o=jsonpath=count={.spec.replicas}").exits(0, "count=0")

	p.asks("Restart", "ignored")
	f.direct("east", "rollout", "pause", "deployment/ignored").ok()
	p.click("dialog [type=submit]", "")
	p.sees("dialog", "is paused")
	p.press(kb.Escape)
	p.asks("Restart", "ignored")
	p.sees("dialog", "Cannot restart", "is paused")
	p.holds("!document.querySelector('dialog [type=submit]')")
	p.press(kb.Escape)
	if live := f.direct("east", "get", "deployment/ignored", "-o=yaml").ok(); strings.Contains(live, "restartedAt") {
		f.t.Errorf("the paused Deployment was restarted:\n%s", live)
	}

	p.asks("Restart", "uncounted")
	f.direct("east", "delete", "deployment/uncounted").ok()
	f.direct("east", "wait", "deployment/uncounted", "--for=create").ok()
	p.click("dialog [type=submit]", "")
	p.sees("dialog", "made again since you looked")
	p.press(kb.Escape)

	p.click(".tree a[href*=Pod]", "checkout")
	p.sees(".resource h2", "Pod")
	p.confirm("Delete")
	p.sees(".resource", "not in the tree")
	p.holds("document.activeElement.matches('.resource')")
}

func promotesFromApprovals(f *fleet, p *tab) {
	commit := f.commit(files{"values/shop.yaml": shopValues("v2")})
	p.click("#top a", "Approvals")
	p.sees("main", "Wave prod of shop", commit[:7])
	p.sees("#top a[href$=approvals] .tally", "1")
	p.picture("approvals-wave")
	p.confirm("Promote")
	p.sees("main", "Nothing waits for approval")
	p.holds("document.activeElement.matches('main')")
	p.click("#top a", "Rollouts")
	p.sees("main h2", "Complete")
}

func refusesStaleDecisions(f *fleet, p *tab) {
	f.commit(files{"values/shop.yaml": shopValues("v3")})
	p.sees("main h2", "Awaiting approval")
	p.confirm("Pause")
	p.click("main button", "Resume")
	p.sees("dialog", "Paused")
	f.hubward("rollout", "abort", "shop").ok()
	p.sees("main h2", "Aborted")
	p.click("dialog [type=submit]", "")
	p.sees("dialog", "Nothing was done")
	p.picture("stale")
	p.click("dialog button", "Close")
	p.sees("main h2", "Aborted")

	p.open("clusters/east/apps/east-dns")
	p.click("main button", "Sync")
	p.sees("dialog", "Sync east-dns")
	f.commit(files{"dns/configmap.yaml": configMapManifest("dns", "two")})
	f.waitValue("east", "dns", "two")
	p.click("dialog [type=submit]", "")
	p.sees("dialog", "Nothing was done")
}

func waitsForTheOffline(f *fleet, p *tab) {
	f.commit(files{"values/shop.yaml": shopValues("v4"), "dns/configmap.yaml": "# Nothing is left.\n"})
	p.open("approvals")
	p.sees("main", "Wave prod of shop", "Delete 1 object on east", "Delete 1 object on west")
	p.sees("#top a[href$=approvals] .tally", "3")
	must(f.t, f.agent("east").Stop())
	f.waitConnection("east", "Disconnected")
	p.confirm("Approve")
	p.sees("main", "Approved, and waiting for the agent, which is offline", "By operator")
	p.sees("#top a[href$=approvals] .tally", "2")
	p.picture("approved")
	f.hubward("status").lacks("deletion held")
	f.hubward("status", "--cluster", "east").lacks("hubward approve")
	p.click("#top a", "Problems")
	p.sees("main", "Warnings from agents")
	p.picture("problems-approved")
	p.holds("!document.querySelector('main').innerText.includes('hubward approve')")
	p.click("#top a", "Approvals")
	p.confirm("Withdraw")
	p.sees("#top a[href$=approvals] .tally", "3")

	p.click("#top a", "Rollouts")
	p.confirm("Abort")
	p.sees("main", "1 cluster is not back", "east: ")
	p.picture("not-back")
	p.click("#top a", "Problems")
	p.sees("main", "Rollout of shop", "1 cluster is not back", "east: ", "Nothing is known of 4 apps")
	p.picture("problems-not-back")
}

func leadsWithTheHalted(f *fleet, p *tab) {
	till := oneApp("till", "till", "prod", "till", "")
	till["appsets/till.yaml"] += "  rollout: {waves: [{name: all, selector: {matchLabels: {env: prod}}}]}\n"
	f.commit(till.with(files{"till/configmap.yaml": configMapManifest("Not_A_Name", "one")}))
	p.holds("/Rollout of till.*Rollout of shop/s.test(document.querySelector('main').innerText)")
	p.click("#top a", "Fleet")
	p.sees(".tile:has(.mark.bad)", "Rollout of till", "Halted at wave all")
	p.sees(".tile:has(.mark.warn)", "Rollout of shop", "1 cluster not back")
}

func advisesOnSigningIn(f *fleet, p *tab) {
	used := f.signInAddress(f.kubeconfig())
	f.visitor().signIn(used, fromPage).is(200)
	p.do(chromedp.Navigate(used))
	p.sees("main", "still signed in as operator", "works only once")
	p.picture("used-address")
	p.click("main button", "Continue as operator")
	p.sees("#top", "operator", "Live")

	brief := filepath.Join(f.Dir, "brief.kubeconfig")
	must(f.t, f.WriteOperatorKubeconfig(f.ctx(), brief, "--ttl", "10s"))
	p.open("problems")
	p.do(chromedp.Navigate(f.signInAddress(brief)))
	p.sees("main", "the token expired", "hubward kubeconfig --context HUB --merge fleet.kubeconfig --user operator")
	p.picture("expired")
	f.hubward("ui", "--print", "--kubeconfig", brief).exits(1, "the token expired", "--merge FILE --user operator")
}
