//go:build browser

package e2e

import (
	"testing"

	"github.com/chromedp/chromedp"
)

func TestBrowserOnASlowLink(t *testing.T) {
	t.Parallel()
	repo := files{
		"clusters.yaml": "east: {env: staging}\n", "web/configmap.yaml": configMapManifest("web", "one"), "web/deployment.yaml": webDeployment("web", "replicas: 1"),
	}
	f := newFleet(t, setup{
		Clusters: []string{"east"}, Controllers: true, Files: repo.with(oneApp("web", "web", "staging", "web", "syncPolicy: {selfHeal: false}")),
	})
	p := f.browse(t, f.kubeconfig())
	p.story(f, []chapter{
		{"keeps a row under a resting pointer", keepsARowUnderThePointer},
		{"keeps rows where a finger may land", keepsRowsForAFinger},
		{"shows a deletion in the row as soon as in the banner", showsADeletionAtOnce},
	})
}

// opensSlowly opens the app, whose ReplicaSets come only once the page calls arrive. It returns the middle of the ConfigMap's row.
func (p *tab) opensSlowly() [2]float64 {
	p.t.Helper()
	p.open("")
	p.holds(`((plain, late) => window.fetch = (url, options) => url.includes('replicasets') ? late.then(() => plain(url, options)) : plain(url, options))(
		fetch, new Promise((resume) => window.arrive = resume))`)
	p.click(cell("web", "east", "Healthy"), "")
	p.do(chromedp.MouseEvent("mouseMoved", 0, 0))
	p.holds("window.row = document.querySelector('.tree a[href*=ConfigMap]')")
	at, err := evaluate[[2]float64](p, "row.scrollIntoView({block: 'nearest'}), ((box) => [box.x + 60, box.y + box.height / 2])(row.getBoundingClientRect())")
	must(p.t, err)
	p.holds("window.place = row.getBoundingClientRect().top")
	return at
}

const rowIsInPlace = "Math.abs(row.getBoundingClientRect().top - place) < 1"

func keepsARowUnderThePointer(f *fleet, p *tab) {
	at := p.opensSlowly()
	p.do(chromedp.MouseEvent("mouseMoved", at[0], at[1]))
	p.holds("arrive() ?? true")
	p.sees(".tree", "ReplicaSet", "Pod")
	p.holds(rowIsInPlace)
	p.picture("tree-late")

	f.direct("east", "patch", "configmap", "web", "-p", `{"data": {"value": "by hand"}}`).ok()
	p.sees(".notice", "Drifted")
	p.holds(rowIsInPlace)
	p.picture("tree-anchored")
	f.hubward("sync", "web", "--cluster", "east").ok()
	p.sees("h1", "Healthy")
	p.holds(rowIsInPlace)

	p.do(chromedp.MouseClickXY(at[0], at[1]))
	p.sees(".resource h2", "ConfigMap")
	p.do(chromedp.MouseEvent("mouseMoved", 0, 0))
	p.holds("row.closest('li') === document.querySelector('.tree').lastChild")
}

func keepsRowsForAFinger(_ *fleet, p *tab) {
	defer p.onAPhone()()
	p.opensSlowly()
	p.holds("document.body.dispatchEvent(new PointerEvent('pointerdown', {pointerType: 'touch', bubbles: true}))")
	p.holds("arrive() ?? true")
	p.sees(".tree", "ReplicaSet", "Pod")
	p.holds(rowIsInPlace)
	p.picture("phone-tree-late")
	p.holds("document.querySelector('.tree .late button').click() ?? true")
	p.holds("row.closest('li') === document.querySelector('.tree').lastChild")
}

func showsADeletionAtOnce(_ *fleet, p *tab) {
	p.open("")
	// With no timer of seconds, only news can make the page ask again.
	p.holds("((plain) => window.setTimeout = (act, ms) => ms >= 3000 ? 0 : plain(act, ms))(setTimeout)")
	p.click(cell("web", "east", "Healthy"), "")
	p.click(".tree a", "ConfigMap")
	p.sees(".resource", "value: one")
	p.confirm("Delete")
	p.sees(".resource", "Not found on the cluster")
	p.sees(".tree a[href*=ConfigMap] .mark:not(.good)")
}
