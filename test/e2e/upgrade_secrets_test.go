//go:build upgrade

package e2e

import (
	"net/http"
	"testing"

	"github.com/hubward/hubward/internal/testkit/released"
	"github.com/hubward/hubward/internal/testkit/sopstest"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

func TestUpgradeHoldsAnEncryptedFileFromAnAgentThatCannotDecrypt(t *testing.T) {
	fromEachRelease(t, func(t *testing.T, release *released.Build) {
		f := newOldFleet(t, setup{Release: release, Clusters: []string{"east"}, Files: configMapApps("one", "shop", "other")})
		before := f.waitValue("east", "shop", "one")
		f.upgradeHub()
		f.upgradePrincipal(f.principal())
		key := sopstest.NewKey(t)
		f.direct("east", "-n", f.Namespace, "create", "secret", "generic", "hubward-sops", "--from-literal", "a.agekey="+key.File).ok()

		encrypted := key.Encrypt(t, "configmap.yaml", configMapManifest("shop", "two"), "--encrypted-regex", "^data$")
		f.commit(configMapApp("other", "two").with(files{"apps/shop/configmap.yaml": encrypted}))
		f.waitValue("east", "other", "two")
		f.waitAppState("east", "shop", v1alpha1.AppHeld, "upgrade the agent")
		f.requireUntouched("east", before)
		f.hubward("recipients", "-o", "sops").exits(1, "the keys of east are not known")
		v := f.visitor()
		v.signedIn(f.kubeconfig())
		v.get("/clusters/east/object?version=v1&resource=configmaps&name=other&namespace="+f.ns).is(http.StatusOK, "value: two")

		f.upgradeAgent("east")
		f.waitValue("east", "shop", "two")
		f.waitOutput([]string{"recipients"}, key.Recipient)
	})
}
