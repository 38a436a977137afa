package e2e

import (
	"testing"

	"github.com/hubward/hubward/internal/testkit/gittest"
	"github.com/hubward/hubward/internal/testkit/webtest"
)

func TestRemoteBasesAndFilesAreFetchedByTheHub(t *testing.T) {
	t.Parallel()
	upstream, site := gittest.New(t), webtest.New(t)
	upstream.Commit(files{"base/kustomization.yaml": "resources: [cm.yaml]\n", "base/cm.yaml": configMapManifest("base", "first")})
	server := upstream.ServeHTTPS("MARKER-token")
	asset := site.Redirect("/private/latest.yaml", site.Put("/storage/asset", configMapManifest("asset", "first")))
	f := newFleet(t, setup{
		Files: files{
			"appsets/web.yaml":       standaloneApp("web", "path: web"),
			"web/kustomization.yaml": "resources:\n- " + server.URL + "//base?ref=main\n- " + asset + "\n",
		},
		PrincipalFlags: []string{"--poll-interval", "1h"},
		Unstarted:      true,
	})
	// The agent has neither the passwords nor the CA, so it could not fetch these.
	f.registerRepository("upstream", server.Secret)
	for name, data := range site.Secrets() {
		f.registerRepository(name, data)
	}
	f.allowWebhooks()
	f.start()
	f.waitValue("east", "base", "first")
	f.waitValue("east", "asset", "first")

	upstream.Commit(files{"base/cm.yaml": configMapManifest("base", "second")})
	site.Put("/storage/asset", configMapManifest("asset", "second"))
	f.sendWebhook()
	f.waitValue("east", "base", "second")
	before := f.waitValue("east", "asset", "second")

	site.Down.Store(true)
	f.sendWebhook()
	f.waitTrouble("east", "web/kustomization.yaml:3", "503")
	f.requireUntouched("east", before)

	site.Put("/storage/asset", configMapManifest("asset", "third"))
	site.Down.Store(false)
	f.waitValue("east", "asset", "third")
}
