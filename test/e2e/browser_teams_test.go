//go:build browser

package e2e

import "testing"

// chooseProject uses the menu in the top bar.
func (p *tab) chooseProject(name string) {
	p.t.Helper()
	p.holds(`((menu) => { menu.value = %q; return menu.value === %[1]q && menu.dispatchEvent(new Event('change')); })(document.querySelector('#top select'))`, name)
}

func (p *tab) lacks(phrases ...string) {
	p.t.Helper()
	for _, phrase := range phrases {
		p.holds("!document.body.innerText.includes(%q)", phrase)
	}
}

func TestBrowserShowsATeamItsOwnAppsAndControls(t *testing.T) {
	t.Parallel()
	f := newTwoTeams(t)
	f.waitFor(f.payer, f.own.Commit(files{"deploy/apps.yaml": teamAppSet("payments", "", f.ns, manualWave)})).exits(0)
	f.own.Commit(configMapApp("ledger", "2"))
	f.repo.Remove("teams/shop/apps")

	t.Log("one who may only get the project sees it, and no control")
	p := f.browse(t, f.looker)
	p.sees("#top", "looker", "Live")
	p.sees(cell("ledger", "east", "Waiting"))
	p.lacks("shop", "west", "All projects")
	p.click(cell("ledger", "east", "Waiting"), "")
	p.sees("main", "apps/ledger", "Its resources and values are not shown")
	p.lacks("Sync…", "Suspend…", "Roll back…", "You are not allowed")
	p.click("main h1 a", "east")
	p.sees("main", "refunds")
	p.lacks("shop", "secret-zone", "Suspend…")
	p.click("#top a", "Approvals")
	p.sees("main", "Wave all of payments-apps")
	p.lacks("Promote", "shop")

	t.Log("one who sees the fleet and operates the project is offered only that, and can narrow the page to it")
	f.onHub("create", "role", "fleet", "--verb=get,list", "--resource=clusters.hubward.io").ok()
	f.onHub("create", "rolebinding", "fleet", "--role=fleet", "--user=payer").ok()
	p = p.beside(f.signInAddress(f.payer))
	p.sees(cell("shop-cart", "east", "Removing"))
	p.click("#top a", "Approvals")
	p.sees("main", "shop-cart", "You may not approve this")
	p.lacks("Approve…")
	p.picture("team-approvals")
	p.chooseProject("payments")
	p.sees("main", "Wave all of payments-apps")
	p.lacks("shop-cart")
	p.confirm("Promote")
	p.click("#top a", "Fleet")
	p.sees(cell("ledger", "east", "Healthy"))
	p.lacks("shop-cart")
	p.click(cell("ledger", "east", "Healthy"), "")
	p.confirm("Sync…")
	p.sees("#toasts", "Asked east to sync ledger")
}
