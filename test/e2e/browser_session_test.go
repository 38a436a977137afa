//go:build browser

package e2e

import (
	"context"
	"testing"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
)

// front brings a tab into view, as a person would before using it.
func (p *tab) front() *tab {
	p.t.Helper()
	p.do(chromedp.Func(func(ctx context.Context, target *chromedp.Target) error {
		_, err := cdp.Call(ctx, target, page.BringToFront, cdp.Empty{})
		return err
	}))
	return p
}

func TestBrowserTabsFollowTheirSession(t *testing.T) {
	t.Parallel()
	f := newFleet(t, setup{Clusters: []string{"east", "west"}, Files: configMapApps("one", "dns")})
	f.waitApplied()
	viewer, fleetPage := f.eastViewer(), "https://"+f.Address+"/ui/"
	first := f.browse(t, f.kubeconfig())
	first.sees("#top", "operator", "Live")

	t.Log("a tab follows the same person into a new session")
	first.holds("window.stayed = true")
	second := first.beside(f.signInAddress(f.kubeconfig()))
	second.sees("#top", "operator", "Live")
	first.front().holds("!window.stayed")
	first.sees("#top", "operator", "Live")

	t.Log("a tab that has not heard of another person's sign-in cannot act as them")
	second.front().do(chromedp.Navigate(f.signInAddress(viewer)))
	second.sees("#top", "viewer", "Live")
	first.front().sees("main", "Your session has ended", "Continue as viewer")
	first.holds("!document.body.innerText.includes('west') && !document.querySelector('#top .user')")
	refused, err := evaluate[int](first, `import('/ui/static/js/api.js')
		.then(({request}) => request('/hubward/v1/clusters/east')).then(() => 200, ({code}) => code)`)
	if err != nil || refused != 401 {
		t.Errorf("the first tab's request got %d, %v", refused, err)
	}
	first.click("main button", "Continue as viewer")
	first.sees("#top", "viewer", "Live")

	t.Log("signing out ends the other tabs, and what Back brings back")
	second.front().sees(cell("dns", "east", "Healthy"))
	second.holds(`addEventListener('pageshow', (event) => { sessionStorage.restored = event.persisted + ' ' + document.body.innerText; }) ?? true`)
	second.do(chromedp.Navigate(fleetPage + "clusters/east"))
	second.sees("main", "Connected")
	second.click("#top button", "Sign out")
	second.sees("main", "You have signed out")
	second.holds("history.back() ?? true")
	second.sees("main", "You are not signed in")
	// The page did come from the back/forward cache, and had nothing in it.
	second.holds("sessionStorage.restored.trim() === 'true Hubward'")
	first.front().sees("main", "Your session has ended")
	first.holds("!document.body.innerText.includes('east')")
}
