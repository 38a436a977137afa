package e2e

import (
	"strings"
	"testing"
)

// slipRepo has a set whose chart makes "extra" only if both a value file and a layer say so, on the clusters of env prod.
func slipRepo() files {
	return configMapApps("one", "stays").with(files{
		"hubward.yaml": `apiVersion: hubward.io/v1alpha1
kind: ControlRepo
spec: {clusterMap: [clusters.yaml, {path: overrides.yaml, overrideOnly: true}]}
`,
		"clusters.yaml":  "east: {env: test}\n",
		"overrides.yaml": "east: {env: prod}\n",
		"appsets/shop.yaml": `apiVersion: hubward.io/v1alpha1
kind: AppSet
metadata: {name: shop}
spec:
  generators: [{clusters: {selector: {matchLabels: {env: prod}}}}]
  layers: [layer.yaml, placeholder.yaml]
  template:
    metadata: {name: shop}
    spec:
      destination: {namespace: $NS}
      source: {path: shop, helm: {valueFiles: [prod.yaml], valuesObject: "{{values}}"}}
`,
		"layer.yaml":                "layer: true\n",
		"placeholder.yaml":          "",
		"shop/Chart.yaml":           "{apiVersion: v2, name: shop, version: 1.0.0}",
		"shop/values.yaml":          "",
		"shop/prod.yaml":            "file: true\n",
		"shop/templates/shop.yaml":  configMapManifest("shop", "one"),
		"shop/templates/extra.yaml": "{{ if and .Values.file .Values.layer }}\n" + configMapManifest("extra", "one") + "{{ end }}",
	})
}

func TestADeletionThatFollowsASlipWaits(t *testing.T) {
	t.Parallel()
	f := newFleet(t, setup{Files: slipRepo()})
	f.waitApplied()
	extra := f.configMap("east", "extra")

	for _, slip := range []struct{ file, content, reason string }{
		{"shop/prod.yaml", "", "shop/prod.yaml is now blank"},
		{"shop/prod.yaml", "file:", "shop/prod.yaml has been cut off"},
		{"layer.yaml", "layer:", "layer.yaml has been cut off"},
		{"layer.yaml", "\n", "layer.yaml is now blank"},
		{"shop/templates/extra.yaml", "", "shop/templates/extra.yaml is now blank"},
		{"overrides.yaml", "", "overrides.yaml is now blank"},
		{"overrides.yaml", `east: {env: "prod "}`, `cluster east: env: "prod "`},
		{"overrides.yaml", "east: {env: Prod}", `cluster east: env: "Prod"`},
	} {
		f.commit(files{slip.file: slip.content})
		f.waitOutput([]string{"approve", "--dry-run"}, slip.reason, f.ns+"/extra")
		f.hubward("wait", f.commit(slipRepo())).ok()
		f.waitOutput([]string{"status", "-o", "json"}, `"healthy": 2`)
		f.requireUntouched("east", extra)
	}

	f.commit(files{"shop/prod.yaml": ""})
	f.waitOutput([]string{"status"}, "newly blank", "Waiting for 'hubward approve'")
	f.waitOutput([]string{"approve", "--yes"}, "Approved 1 plan")
	f.waitGone("east", "extra")
	f.waitOutput([]string{"status", "-o", "json"}, `"problemCount": 0`)

	// The files that stay blank are no reason to ask again.
	f.commit(files{"shop/templates/shop.yaml": configMapManifest("renamed", "one")})
	f.waitGone("east", "shop")
	f.commit(files{"overrides.yaml": "# east is for tests again\n"})
	f.waitGone("east", "renamed")
}

func TestASetWhosePatternNoLongerMatchesKeepsItsApps(t *testing.T) {
	t.Parallel()
	other := strings.NewReplacer("everything", "other", "apps/*", "other/*").Replace(everyDirectory)
	f := newFleet(t, setup{Files: configMapApps("one", "a", "b").with(files{"appsets/other.yaml": other, "other/c/c.yaml": configMapManifest("c", "one")})})
	f.hubward("wait").ok()
	a := f.configMap("east", "a")

	f.repo.Git("mv", "apps", "services")
	f.commit(files{})
	f.waitOutput([]string{"approve", "--dry-run"}, "AppSet everything would lose all", f.ns+"/a", f.ns+"/b")
	mended := files{"appsets/everything.yaml": strings.Replace(everyDirectory, "apps/*", "services/*", 1)}
	f.hubward("wait", f.commit(mended)).ok()
	f.waitPlans("east", 0)
	f.commit(files{"appsets/everything.yaml": strings.Replace(everyDirectory, "everything", "renamed", 1)})
	f.waitOutput([]string{"approve", "--dry-run"}, "AppSet everything would lose all")
	f.hubward("wait", f.commit(mended)).ok()
	f.waitPlans("east", 0)
	f.requireUntouched("east", a)

	// A set's only app goes unasked, and so do all those of a set that is itself taken out.
	f.repo.Remove("other/c")
	f.waitGone("east", "c")
	f.commit(files{"other/d/d.yaml": configMapManifest("d", "one")})
	f.waitValue("east", "d", "one")
	f.repo.Remove("appsets/everything.yaml")
	f.waitGone("east", "a")
}

func TestSyncingTheWholeFleetAsks(t *testing.T) {
	t.Parallel()
	f := newFleet(t, setup{Files: configMapApps("one", "a", "b")})
	f.hubward("wait").ok()
	f.hubward("sync", "--all").exits(1, "Sync 2 apps on 1 cluster?", "nothing was synced", "--yes")
	f.hubward("sync", "*").exits(1, "nothing was synced")
	f.hubward("sync", "--cluster", "east", "--regenerate").exits(1, "with new passwords", "nothing was synced")
	if syncs := f.onHub("get", "clusters.hubward.io", "east", "-o", "jsonpath={.spec.syncs}").ok(); syncs != "" {
		t.Errorf("the hub has the requests %s", syncs)
	}
	f.hubward("sync", "--all", "--yes").exits(0, "east will sync")
}
