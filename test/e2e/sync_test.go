package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

var threeClusters = []string{"east-1", "east-2", "west-1"}

func TestTheFirstSyncReachesEveryCluster(t *testing.T) {
	t.Parallel()
	f := newFleet(t, setup{Clusters: threeClusters, Files: configMapApps("one", "a", "b")})
	f.waitApplied()

	for _, cluster := range threeClusters {
		if got := f.kubectl(cluster, "get", "configmaps", "a", "b", "-o=jsonpath={.items[*].data.value}").ok(); got != "one one" {
			t.Errorf("through the proxy, %s has %q", cluster, got)
		}
	}
	table := strings.Join(strings.Fields(f.onHub("get", "clusters").ok()), " ")
	must(t, contains(table, fmt.Sprintf("west-1 Connected %.7s", f.repo.Head()), " 2 2 2 0 0 "))
	f.hubward("status").exits(0, "3")
}

func TestAChangeWritesOnlyWhatChanged(t *testing.T) {
	t.Parallel()
	f := newFleet(t, setup{Files: configMapApps("one", "a", "b")})
	a, b := f.waitValue("east", "a", "one"), f.waitValue("east", "b", "one")

	f.commit(configMapApp("a", "two"))
	if changed := f.waitValue("east", "a", "two"); changed.UID != a.UID {
		t.Error("a was made anew rather than updated")
	}
	f.waitApplied()
	f.requireUntouched("east", b)
}

func TestARemovalDeletesOnlyWhatWasRemoved(t *testing.T) {
	t.Parallel()
	f := newFleet(t, setup{Files: configMapApps("one", "a", "b").with(files{"apps/a/extra.yaml": configMapManifest("extra", "one")})})
	f.waitApplied()
	f.direct("east", "create", "configmap", "by-hand").ok()
	a, byHand := f.configMap("east", "a"), f.configMap("east", "by-hand")

	f.repo.Remove("apps/a/extra.yaml")
	f.waitGone("east", "extra")
	f.repo.Remove("apps/b")
	f.waitGone("east", "b")

	f.waitStatus("east", "have one app", func(status v1alpha1.ClusterStatus) bool { return status.Apps.Total == 1 })
	f.requireUntouched("east", a)
	f.requireUntouched("east", byHand)
}

func TestAnOverrideMovesOneClusterToAnotherWave(t *testing.T) {
	t.Parallel()
	f := newFleet(t, setup{Clusters: threeClusters, Example: "waves", Unstarted: true})
	f.repo.Remove("appsets/search.yaml") // Its rollout needs pods, and the demo's test has it.
	f.start()
	f.waitApplied()
	shop := func(cluster, fields string) string {
		return f.kubectl(cluster, "-n", "shop", "get", "deployment", "shop", "-o=jsonpath="+fields).ok()
	}
	requireVersions := func(versions ...string) {
		t.Helper()
		for i, cluster := range threeClusters {
			if image := shop(cluster, "{..image}"); !strings.HasSuffix(image, ":"+versions[i]) {
				t.Errorf("%s runs %s, want %s", cluster, image, versions[i])
			}
		}
	}
	requireVersions("2.0.0", "1.0.0", "1.0.0")
	moved, bystander := shop("west-1", "{.metadata.uid}"), shop("east-2", "{.metadata.resourceVersion}")

	f.commit(files{"fleet/overrides.yaml": "east-1: {wave: early}\nwest-1: {wave: early}\n"})
	f.waitApplied()

	requireVersions("2.0.0", "1.0.0", "2.0.0")
	if shop("west-1", "{.metadata.uid}") != moved || shop("east-2", "{.metadata.resourceVersion}") != bystander {
		t.Error("the move recreated west-1's Deployment, or wrote to east-2's")
	}
}

func TestAnAgentThatIsNotInTheMapSaysSo(t *testing.T) {
	t.Parallel()
	f := newFleet(t, setup{Files: configMapApps("one", "a").with(files{"clusters.yaml": "west: {}\n"})})
	f.waitTrouble("east", "not in the cluster map")
	f.waitLog(f.agent("east").Server, "not in the cluster map")

	f.commit(files{"clusters.yaml": "west: {}\neast: {}\n"})
	f.waitValue("east", "a", "one")
}

// sizedApp is an app whose chart counts the bytes of a value of the given size, which travels in the app's spec.
func sizedApp(size int) files {
	return files{
		"big/Chart.yaml":          "apiVersion: v2\nname: big\nversion: 1.0.0\n",
		"big/templates/size.yaml": configMapManifest("big", "{{ len .Values.text }}"),
		"big.yaml":                "text: " + strings.Repeat("x", size) + "\n",
		"appsets/big.yaml": `apiVersion: hubward.io/v1alpha1
kind: AppSet
metadata: {name: big}
spec:
  generators: [{clusters: {}}]
  layers: [big.yaml]
  template:
    metadata: {name: big}
    spec:
      destination: {namespace: $NS}
      source: {path: big, helm: {valuesObject: {text: "{{values.text}}"}}}
`,
	}
}

func TestAHugeAppNeverJamsTheStream(t *testing.T) {
	t.Parallel()
	const overGRPCDefault = 5 << 20
	f := newFleet(t, setup{Files: configMapApps("one", "tiny").with(sizedApp(overGRPCDefault))})
	big := f.waitValue("east", "big", fmt.Sprint(overGRPCDefault))
	f.waitValue("east", "tiny", "one")

	f.commit(configMapApp("tiny", "two").with(sizedApp(limit.SpecBytes + 1)))
	f.waitValue("east", "tiny", "two")
	f.waitTrouble("east", "big", "limit")
	f.requireUntouched("east", big)
}
