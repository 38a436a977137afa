//go:build browser

package e2e

import (
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

const markup = `<img src=x onerror=alert(1)>`

func TestBrowserWithThreeClusters(t *testing.T) {
	t.Parallel()
	f := newFleet(t, setup{
		Clusters: []string{"east", "north", "west"}, Controllers: true,
		Files: shop.with(configMapApps("one", "dns", "ingress", "metrics")).with(files{
			"clusters.yaml": "east: {env: staging}\nnorth: {env: prod, team: '" + markup + "'}\nwest: {env: prod}\n",
		}),
	})
	p := f.browse(t, f.kubeconfig())
	p.story(f, []chapter{
		{"signs in and forgets the code", signsIn},
		{"follows a commit across the grid and steers its rollout", followsACommit},
		{"keeps search, filters and groups in the address", keepsFilters},
		{"drills down to a pod's log by keyboard", drillsDown},
		{"shows values and drift, and masks secrets", showsValuesAndDrift},
		{"restarts, scales and deletes after a confirmation", actsOnResources},
		{"shows markup as text", showsMarkupAsText},
		{"holds a deletion that a viewer cannot approve and an operator can", approvesADeletion},
		{"explains what is missing, broken or offline", explainsTrouble},
		{"ends the session with its token", endsTheSession},
	})
}

func signsIn(f *fleet, p *tab) {
	p.sees("#top", "operator", "Live", f.repo.Head()[:7])
	p.sees(".tiles", "3 of 3 clusters connected", "12 of 12 apps healthy")
	p.holds("location.hash === '' && document.cookie === ''")
	p.picture("fleet")
	p.open("..")
	p.sees(cell("dns", "west", "Healthy"))
	p.click("#top a", "Approvals")
	p.sees("main", "Nothing waits for approval")
}

func followsACommit(f *fleet, p *tab) {
	p.click("#top a", "Fleet")
	commit := f.commit(files{"values/shop.yaml": shopValues("crash")})
	p.sees(cell("shop", "east", "Degraded"))
	p.sees(cell("shop", "west", "Waiting"))
	p.sees("#top", commit[:7])
	p.sees(".tiles", "Halted at wave canary")
	p.picture("fleet-halted")
	fitsAPhone(p)
	p.sees(".grid.roomy")
	p.click(cell("shop", "east", "Degraded"), "")
	p.sees(".tree", "CrashLoopBackOff")
	p.picture("app-degraded")

	p.click("#top a", "Rollouts")
	p.sees("main", "Halted at wave canary", "1 failed", "east: ")
	p.picture("rollouts")
	p.confirm("Resume")
	p.sees("dialog", "would halt again", "Nothing was done")
	p.click("dialog button", "Close")
	p.confirm("Abort")
	p.sees("main h2", "Aborted")
	p.holds("document.activeElement.ariaLabel === 'Rollout of shop'")

	f.commit(files{"appsets/shop.yaml": gatedShop(), "values/shop.yaml": shopValues("v2")})
	p.sees("main h2", "Awaiting approval")
	p.confirm("Pause")
	p.sees("main h2", "Paused")
	p.confirm("Resume")
	p.sees("main h2", "Awaiting approval")
	p.confirm("Promote")
	p.sees("main h2", "Complete")
	f.direct("west", "get", "deployment", "shop", "-o=wide").exits(0, "shop:v2")
	p.click("#top a", "Fleet")
	p.sees(cell("shop", "west", "Healthy"))
}

func fitsAPhone(p *tab) {
	defer p.onAPhone()()
	p.inView(cell("shop", "east", "Degraded"))
	p.picture("phone-fleet")
	p.click("#top a", "Rollouts")
	p.inView("main button")
	p.picture("phone-rollouts")
	p.click("#top a", "Fleet")
}

func keepsFilters(_ *fleet, p *tab) {
	p.press("/")
	p.holds("document.activeElement.type === 'search'")
	// Unlike a keyboard, chromedp types a character even if the page took the key.
	p.press(kb.Backspace + "env=prod dns")
	p.sees(".grid .head", "2 clusters × 1 app")
	p.holds("location.search === '?q=env%%3Dprod+dns'")
	p.open("?q=shop&group=waves:shop&state=Healthy")
	p.sees(".grid .heading", "canary", "prod", "2 clusters")
	p.click(".grid .heading [role=button]", "prod")
	p.holds("location.search.includes('closed=prod') && !document.querySelector(%q)", cell("shop", "west", "Healthy"))
	p.open("?state=Failed")
	p.sees("main", "Nothing matches")
}

func drillsDown(f *fleet, p *tab) {
	p.open("?q=east+shop")
	p.sees(".grid .head", "1 cluster × 1 app")
	p.holds("document.querySelector('.grid').focus() || true")
	p.press(kb.ArrowRight + kb.Enter)
	p.sees("main", "shop", "(helm) in the control repo", "Runs\n"+f.repo.Head()[:7])
	p.sees(".tree", "Deployment", "ReplicaSet", "Pod", "1/1 ready")
	p.sees(".resource", "image: shop:v2")
	p.picture("app")
	p.click(".resource .tabs a", "Difference")
	p.sees(".resource", "No difference")
	p.click(".resource .tabs a", "Events")
	p.sees(".resource", "ScalingReplicaSet")
	p.picture("events")

	p.holds("document.querySelectorAll('.tree a[href*=Pod]').length === 1")
	p.click(".tree a", "Pod")
	p.click(".resource .tabs a", "Logs")
	p.sees(".log", "started from image")
	f.direct("east", "exec", "deployment/shop", "--", "sh", "-c", "echo '"+markup+"' > /proc/1/fd/1").ok()
	p.sees(".log", markup)
	p.picture("logs")
}

func showsValuesAndDrift(f *fleet, p *tab) {
	p.click(".tree a", "Secret")
	p.sees(".resource", "password: '***'")
	p.click(".resource .tabs a", "Difference")
	p.sees(".resource", "No difference")
	f.direct("east", "patch", "secret", "shop", "-p", `{"stringData": {"password": "by hand"}}`).ok()
	p.sees(".diff", "-  password: '*** (before)'", "+  password: '*** (after)'")
	f.direct("east", "patch", "configmap", "shop", "-p", `{"data": {"value": "by hand"}}`).ok()
	p.sees("h1", "Drifted")
	p.click(".tree a", "ConfigMap")
	p.click(".resource .tabs a", "Difference")
	p.sees(".diff", "-  value: by hand", "+  value: hello")
	p.picture("difference")
	p.confirm("Sync")
	p.sees(".resource", "No difference")
	offersToRegenerate(p)

	p.click(".tabs a", "Values")
	p.sees(".values", `"v2"`, "values/shop.yaml:1", `overrode "latest"`, "database.password")
	p.holds("!document.body.textContent.includes(%q)", shopPassword)
	p.picture("values")
}

func offersToRegenerate(p *tab) {
	p.holds(`window.fetch = ((send) => (url, options) => (window.sent = options.body ?? window.sent, send(url, options)))(fetch)`)
	p.confirm("Sync")
	p.holds(`Object.keys(JSON.parse(window.sent)).join() === 'apps,wanted'`)
	p.click("main button", "Sync")
	p.click("dialog label", "Regenerate")
	p.sees("dialog", "the old ones are lost")
	p.picture("regenerate")
	p.click("dialog [type=submit]", "")
	p.holds(`JSON.parse(window.sent).regenerate && !document.querySelector('dialog')`)
}

func actsOnResources(f *fleet, p *tab) {
	p.open("clusters/east/apps/shop")
	p.confirm("Restart")
	p.sees(".resource", "kubectl.kubernetes.io/restartedAt")
	p.click("main button", "Scale")
	p.sees("dialog", "Scale Deployment shop on east?")
	p.holds("!document.querySelector('dialog').innerText.includes('undo')")
	p.press(kb.ArrowUp + kb.Enter)
	p.sees(".tree", "2/2 ready")

	p.open("clusters/east/apps/dns")
	before := f.configMap("east", "dns")
	p.click("main button", "Delete")
	p.sees("dialog", "Delete ConfigMap dns on east?")
	p.press(kb.Escape)
	f.requireUntouched("east", before)
	p.confirm("Delete")
	p.sees("#toasts", "is being deleted")
	if f.waitValue("east", "dns", "one").UID == before.UID {
		f.t.Error("the ConfigMap was not deleted")
	}
}

func showsMarkupAsText(f *fleet, p *tab) {
	name := strings.Replace(markup, "alert(1)", f.ns, 1)
	f.commit(files{"apps/metrics/role.yaml": "apiVersion: rbac.authorization.k8s.io/v1\nkind: Role\nmetadata: {name: '" + name + "'}\n"})
	p.open("clusters/north/apps/metrics")
	p.click(".tree a", name)
	p.sees(".resource h2", name)
	p.sees(".resource .code", name)
	p.holds("!document.querySelector('main img')")
	p.open("?group=agent:version")
	p.sees(".grid .heading", f.waitStatus("east", "its agent's version", func(s v1alpha1.ClusterStatus) bool { return s.AgentVersion != "" }).AgentVersion)
	p.open("?group=team")
	p.sees(".grid .heading", markup)
	p.holds("!document.querySelector('main img')")
}

func approvesADeletion(f *fleet, p *tab) {
	f.commit(files{"apps/ingress/configmap.yaml": "# Nothing is left.\n"})
	p.click("#top a", "Approvals")
	p.sees("main", "Delete 1 object on east", "Delete 1 object on west", "ConfigMap", "ingress")
	p.picture("approvals")

	viewer := f.browse(p.t, f.eastViewer())
	viewer.sees(".grid .head", "1 cluster ×")
	viewer.click("#top a", "Approvals")
	viewer.confirm("Approve")
	viewer.sees("dialog", "You are not allowed", "clusters/approve")
	viewer.picture("refused")
	viewer.open("clusters/east/apps/shop")
	viewer.confirm("Restart")
	viewer.sees("dialog", "You are not allowed", `cannot patch resource "clusters/proxy"`)
	viewer.press(kb.Escape)
	viewer.click(".tree a", "Secret")
	viewer.sees(".resource", "You are not allowed", `User "viewer" cannot get resource "secrets"`)
	viewer.click(".tabs a", "Values")
	viewer.sees("main", "but not the value", "values/shop.yaml:1")
	viewer.open("clusters/west")
	viewer.sees("main", "You are not allowed")
	viewer.click("#top button", "Sign out")
	viewer.sees("main", "You have signed out")
	viewer.open("")
	viewer.sees("main", "You are not signed in", "hubward ui")

	f.configMap("east", "ingress")
	p.confirm("Approve")
	f.waitGone("east", "ingress")
	f.configMap("west", "ingress")
}

func explainsTrouble(f *fleet, p *tab) {
	p.open("clusters/east/apps/nothing")
	p.sees("main", "Not found", `cluster east has no app "nothing"`)

	f.commit(files{"appsets/typo.yaml": "apiVersion: hubward.io/v1alpha1\nkind: AppSet\nmetadata: {name: typo}\nspec:\n  generatorz: []\n"})
	p.click("#top a", "Problems")
	p.sees("main", "appsets/typo.yaml:5", "generatorz")
	p.picture("problems")

	p.open("clusters/west")
	p.sees("main", "env=prod", "Connected")
	p.picture("cluster")
	must(f.t, f.agent("west").Stop())
	p.sees("main", "agent is offline")
	p.click("main td a", "shop")
	p.sees("main", "Nothing can be read from the cluster")
	p.picture("offline")

	p.click("#top a", "Fleet")
	p.sees(cell("shop", "west", "Unknown"))
	must(f.t, f.principal().Stop())
	p.sees("body", "Not live", "The principal cannot be reached")
	p.picture("unreachable")
	f.startPrincipals()
	p.sees("#top .live", "Live")
}

func endsTheSession(f *fleet, p *tab) {
	f.admin("token", "revoke", "--user", "operator").ok()
	p.sees("main", "Your session has ended", "revoked", "hubward kubeconfig --context")
	p.picture("signed-out")
}
