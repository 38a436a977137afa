//go:build browser

package e2e

import (
	"testing"

	"github.com/hubward/hubward/internal/testkit/sopstest"
)

func TestBrowserShowsMissingKeysAndNoSensitiveObject(t *testing.T) {
	t.Parallel()
	key := sopstest.NewKey(t)
	encrypted := key.Encrypt(t, "configmap.yaml", configMapManifest("shop", plainMarker), "--encrypted-regex", "^data$")
	f := newFleet(t, setup{Files: configMapApps("one", "shop").with(files{"apps/shop/configmap.yaml": encrypted})})
	p := f.browse(t, f.kubeconfig())
	p.open("problems")
	p.sees("main", "Files that clusters cannot decrypt", "apps/shop/configmap.yaml", key.Recipient, "east")

	f.direct("east", "-n", f.Namespace, "create", "secret", "generic", "hubward-sops", "--from-literal", "a.agekey="+key.File, "--from-literal", "b.agekey=").ok()
	f.waitValue("east", "shop", plainMarker)
	p.sees("main", "In key Secrets", "Its entry b.agekey has no key")
	p.open("clusters/east")
	p.sees("main", "Age recipients", key.Recipient)
	for _, pane := range []string{"yaml", "difference"} {
		p.open("clusters/east/apps/shop?object=/ConfigMap/" + f.ns + "/shop&pane=" + pane)
		p.sees("main", "Not shown", "stay on the cluster", "Delete")
		p.holds("!document.body.innerText.includes(%q)", plainMarker)
	}
}
