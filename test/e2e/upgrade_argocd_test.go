//go:build upgrade

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hubward/hubward/internal/testkit/released"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

const installingTemplate = `
{apiVersion: v1, kind: ConfigMap, metadata: {name: shop}, data: {value: "{{ .Values.value }} in revision {{ .Release.Revision }}"}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: hook, annotations: {helm.sh/hook: pre-install}}, data: {value: "{{ .Values.value }}"}}
{{ if .Release.IsInstall }}
---
{apiVersion: v1, kind: Secret, metadata: {name: shop, annotations: {helm.sh/resource-policy: keep}}, stringData: {password: "{{ randAlphaNum 16 }}"}}
{{ end }}
`

func TestUpgradeKeepsAChartOfArgoCDAsItIsUntilItsNextChange(t *testing.T) {
	fromEachRelease(t, func(t *testing.T, release *released.Build) {
		valued := func(value int) files { return files{"apps/shop/values.yaml": fmt.Sprintf("value: %d\n", value)} }
		f := newOldFleet(t, setup{Release: release, Clusters: []string{"east"}, Files: argoRepo("automated: {prune: true}, syncOptions: [CreateNamespace=true]", "").
			with(valued(1)).with(files{"apps/shop/Chart.yaml": "{apiVersion: v2, name: shop, version: 1.0.0}", "apps/shop/templates/all.yaml": installingTemplate})})
		f.waitValue("east", "shop", "1 in revision 1")
		f.commit(valued(2))
		f.waitValue("east", "shop", "2 in revision 2")
		f.hubward("wait", f.repo.Head()).ok()
		read := func(field string, objects ...string) string {
			return f.direct("east", append([]string{"get", "-o", "jsonpath={" + field + "}"}, objects...)...).ok()
		}
		all := []string{"configmap/shop", "configmap/hook", "secret/shop"}
		const ofEach = ".items[*].metadata.resourceVersion"
		versions, password := read(ofEach, all...), read(".data.password", "secret/shop")

		f.upgradeHub()
		f.upgradePrincipal(f.principal())
		f.waitOutline("the old agent to be spared the app", func(now fleetOutline) bool {
			return strings.Contains(now.Apps["east/east-shop"].Message, "upgrade the agent")
		})
		f.upgradeAgent("east")
		f.waitOutline("the new agent to have it", func(now fleetOutline) bool {
			app := now.Apps["east/east-shop"]
			return app.State == v1alpha1.AppHealthy && app.Applied == app.Wanted
		})
		if now := read(ofEach, all...); now != versions {
			t.Fatalf("the upgrade wrote objects: their versions were %s, and are %s", versions, now)
		}

		f.commit(valued(3))
		f.waitValue("east", "shop", "3 in revision 1")
		f.waitValue("east", "hook", "3")
		f.hubward("wait", f.repo.Head()).ok()
		if now := read(".data.password", "secret/shop"); now != password || now == "" {
			t.Errorf("the password was %q and is %q", password, now)
		}
	})
}
