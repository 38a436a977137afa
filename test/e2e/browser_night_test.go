//go:build browser

package e2e

import "testing"

// choose picks an option of a menu in the dialog.
func (p *tab) choose(menu, value string) {
	p.t.Helper()
	p.holds(`((menu) => { menu.value = %q; return menu.dispatchEvent(new Event('change')); })(document.querySelector('dialog [name=%s]'))`, value, menu)
}

func TestBrowserTakesAnAppBackAndSuspendsIt(t *testing.T) {
	t.Parallel()
	f := newFleet(t, setup{Clusters: []string{"east", "west"}, Files: configMapApps("good", "web")})
	f.hubward("wait", f.repo.Head()).ok()
	f.repo.Write(configMapApp("web", "bad"))
	f.repo.Git("commit", "-qam", "Break <b>web</b>", "--author", "Night Owl <owl@example.test>")
	f.hubward("wait", f.commit(files{"notes.txt": "unrelated"})).ok()
	p := f.browse(t, f.kubeconfig())

	t.Log("the history leads to the app, which is rolled back everywhere after a look at the difference")
	p.click("#top a", "History")
	p.sees("main", "Timeline", "web")
	p.click("main td a", "east")
	p.sees("main", "Contents", "Present", "Healthy")
	p.picture("app-history")
	p.click("main button", "Roll back to this…")
	p.choose("where", "all")
	p.sees("dialog", "west", "Changes ConfigMap", "value: bad", "value: good")
	p.click("dialog [name=reason]", "")
	p.press("checkout <i>fails</i>")
	p.picture("rollback")
	p.click("dialog [type=submit]", "")
	p.sees("#toasts", "Asked 2 clusters to take web back")
	p.sees("main", "Pinned", "rolled this app back", "checkout <i>fails</i>")
	f.waitValue("west", "web", "good")

	t.Log("a resume is refused once what it showed has changed")
	p.click("main button", "Suspend…")
	p.choose("for", "2h")
	p.click("dialog [type=submit]", "")
	p.sees("main", "suspended this app", "2h left")
	p.click("main button", "Resume…")
	p.sees("dialog", "value: bad")
	f.direct("east", "-n", f.ns, "patch", "configmap", "web", "--patch", `{"data": {"value": "by hand"}}`).ok()
	p.sees("main", "ConfigMap")
	p.click("dialog [type=submit]", "")
	p.sees("dialog", "Nothing was done")
	p.click("dialog button", "Close")

	t.Log("both are loud in the fleet, and end from the list")
	p.click("#top a", "Fleet")
	p.sees(cell("web", "east", "Suspended"))
	p.sees(cell("web", "west", "Pinned"))
	p.picture("fleet-orders")
	p.click(".tile", "1 suspension and 1 pin")
	p.sees("main", "In force now", "Reason: checkout <i>fails</i>")
	p.picture("history")
	back := p.onAPhone()
	p.inView("main .card h2")
	p.picture("history-phone")
	back()
	p.confirm("Resume…")
	p.lacks("Suspended")
	f.waitValue("east", "web", "good")
	p.confirm("Resume…")
	p.lacks("In force now")
	f.waitValue("west", "web", "bad")
}
