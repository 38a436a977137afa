//go:build upgrade

package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hubward/hubward/internal/testkit/localfleet"
	"github.com/hubward/hubward/internal/testkit/released"
	"github.com/hubward/hubward/internal/testkit/wait"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

func TestUpgradeOfThePrincipalAndThenTheAgentsChangesNothingAndLosesNothing(t *testing.T) {
	fromEachRelease(t, func(t *testing.T, release *released.Build) {
		f := newBusyFleet(t, release, 1)

		must(t, f.principal().Stop())
		f.removeCache()
		f.upgradeHub()
		f.upgradePrincipal(f.principal())
		f.requireAsItWas("a new principal")

		f.upgradeAgent("east")
		f.upgradeAgentAmidDriftWithNoPrincipal("west")
		f.requireAsItWas("new agents")

		f.syncChart()
		f.carryOutPlans()
		f.endRollouts()
		f.mendHeldApp()
		f.changeChart()
		f.regenerateChart()
	})
}

// upgradeAgentAmidDriftWithNoPrincipal leaves the new agent nothing to repair from but what the old one stored.
func (f *busyFleet) upgradeAgentAmidDriftWithNoPrincipal(cluster string) {
	f.t.Helper()
	password := func() string {
		return f.direct(cluster, "get", "secret", "shop", "-o", "jsonpath={.data.password}").Stdout
	}
	before := password()
	f.agent(cluster).Link.Cut()
	must(f.t, f.agent(cluster).Stop())
	f.direct(cluster, "delete", "secret", "shop").ok()
	f.direct(cluster, "patch", "configmap", "reports", "-p", `{"data":{"value":"drifted"}}`).ok()

	f.upgradeAgent(cluster)
	f.waitValue(cluster, "reports", "1")
	wait.For(f.t, "the Secret to be made again", func() error { return contains(f.direct(cluster, "get", "secrets").ok(), "shop") })
	if now := password(); now != before || now == "" {
		f.t.Errorf("the password was %q and is %q", before, now)
	}
	f.requireChanged("repairs", cluster+" Secret/shop", cluster+" ConfigMap/reports")
	f.agent(cluster).Link.Restore()
}

// syncChart has a new agent render what an old one had rendered.
func (f *busyFleet) syncChart() {
	f.t.Helper()
	f.hubward("sync", "shop", "--cluster", "east").ok()
	wait.For(f.t, "the sync to be carried out", func() error {
		record, err := f.HubClient.Clusters.Get(f.t.Context(), "east", metav1.GetOptions{})
		if err == nil && len(record.Spec.Syncs) > 0 {
			return fmt.Errorf("the hub still has %+v", record.Spec.Syncs)
		}
		return err
	})
	f.requireChanged("a sync")
}

// carryOutPlans approves each plan by the ID that the earlier release gave it.
func (f *busyFleet) carryOutPlans() {
	f.t.Helper()
	for cluster, cli := range map[string]func(...string) outcome{"east": f.oldCLI, "west": f.hubward} {
		cli("approve", "--plan", f.outline.Plans[cluster+"/ledger"]).ok()
		f.waitValue(cluster, "ledger", "2")
		f.requireChanged("approving the manual app", cluster+" ConfigMap/ledger")

		cli("approve", "--plan", f.outline.Plans[cluster+"/retired"]).ok()
		f.waitOutline("the removed app to go", func(now fleetOutline) bool { return now.Apps[cluster+"/retired"] == appOutline{} })
		f.requireChanged("approving the deletion",
			cluster+" ConfigMap/retired", cluster+" Secret/retired", cluster+" Deployment/retired", cluster+" Deployment/retired-db",
			cluster+" Job/retired-pre-install")
	}
	f.requireHookRuns(map[string]int{"shop-pre-install": 1, "shop-post-upgrade": 1, "retired-pre-install": 1, "retired-pre-delete": 1})
}

func (f *busyFleet) endRollouts() {
	f.t.Helper()
	f.oldCLI("rollout", "promote", "web").ok()
	f.waitValue("west", "web", "2")
	f.waitRolloutPhase("web", v1alpha1.RolloutComplete)
	f.requireChanged("a promotion", "west ConfigMap/web")

	f.hubward("rollout", "abort", "search").ok()
	f.waitValue("east", "search", "1")
	f.waitRolloutPhase("search", v1alpha1.RolloutAborted)
	f.requireChanged("an abort", "east ConfigMap/search")
}

func (f *busyFleet) mendHeldApp() {
	f.t.Helper()
	f.commit(reportsApp("2", "apps/reports"))
	f.waitValue("west", "reports", "2")
	f.requireChanged("mending the held app", "west ConfigMap/reports")
}

// changeChart makes a change that the chart cannot see, and then one that it can.
func (f *busyFleet) changeChart() {
	f.t.Helper()
	f.hubward("wait", f.commit(hookedSet("shop", "2", "retail")), "--app", "shop").ok()
	f.hubward("status", "--project", "retail", "--apps").exits(0, "shop")
	f.requireChanged("a change of project")

	f.hubward("wait", f.commit(hookedSet("shop", "3", "retail")), "--app", "shop").ok()
	f.requireChanged("a change of values", onBoth("ConfigMap/shop", "Deployment/shop", "Job/shop-post-upgrade")...)
	f.requireHookRuns(map[string]int{"shop-pre-install": 1, "shop-post-upgrade": 2, "retired-pre-install": 1, "retired-pre-delete": 1})
	if value := f.configMap("east", "shop").Data["value"]; value != "3 in revision 3" {
		f.t.Errorf("the chart rendered %q", value)
	}
}

func (f *busyFleet) regenerateChart() {
	f.t.Helper()
	f.hubward("sync", "shop", "--cluster", "west", "--regenerate").ok()
	f.waitValue("west", "shop", "3 in revision 4")
	f.waitAppState("west", "shop", v1alpha1.AppHealthy)
	f.requireChanged("regenerating", "west ConfigMap/shop", "west Secret/shop", "west Deployment/shop", "west Deployment/shop-db", "west Job/shop-post-upgrade")
}

func TestUpgradeOfOneReplicaAtATimeServesNothingNewUntilANewOneLeads(t *testing.T) {
	fromEachRelease(t, func(t *testing.T, release *released.Build) {
		f := newBusyFleet(t, release, 2)
		old := f.leader()
		upgraded := f.Principals[1-slices.Index(f.Principals, old)]

		f.upgradeHub()
		f.Relay.Route(old.Address)
		f.moveAgent("east", old)
		f.agent("west").Link.Route(old.Address)
		f.upgradePrincipal(upgraded)
		f.moveAgent("west", upgraded)
		f.waitMetric(upgraded.Server, "hubward_sessions", 1)

		value := f.commitBeacon()
		f.waitValue("east", "beacon", value)
		// Each replica passes kubectl on to the other's agent.
		for _, replica := range []*localfleet.Principal{old, upgraded} {
			f.Relay.Route(replica.Address)
			f.waitProxied("east")
			f.waitProxied("west")
		}
		if sent, err := f.metric(upgraded.Server, "hubward_snapshots_sent_total"); err != nil || sent != 0 {
			t.Errorf("under an old leader, the new replica sent %v snapshots (%v)", sent, err)
		}
		f.requireChanged("an old and a new replica")

		f.agent("east").Link.Route(upgraded.Address)
		must(t, old.Stop())
		f.waitValue("west", "beacon", value)
		f.requireAsItWas("the old replica's going")

		f.upgradePrincipal(old)
		f.moveAgent("west", old)
		f.waitMetric(old.Server, "hubward_sessions", 1)
		f.requireAsItWas("two new replicas")
		f.carryOutPlans()
		f.endRollouts()
	})
}

// moveAgent ends an agent's connections, and has the next ones go to a replica.
func (f *busyFleet) moveAgent(cluster string, replica *localfleet.Principal) {
	link := f.agent(cluster).Link
	link.Route(replica.Address)
	link.Cut()
	link.Restore()
}

// An agent of release 1 deletes a manual app as soon as a snapshot lacks it.
func TestUpgradeOfItsAgentIsWhatTheRemovalOfAManualAppWaitsFor(t *testing.T) {
	t.Parallel()
	f := newOldFleet(t, setup{Release: buildRelease(t, released.All()[0]), Files: manualSet("ledger", "1").with(plainSet("stays", "1"))})
	f.waitAppState("east", "ledger", v1alpha1.AppManual)
	f.hubward("sync", "ledger", "--cluster", "east").ok()
	f.waitAppState("east", "ledger", v1alpha1.AppHealthy)
	untouched := f.configMap("east", "ledger")
	f.upgradeHub()
	f.upgradePrincipal(f.principal())

	f.repo.Write(configMapApp("stays", "2"))
	f.repo.Remove("appsets/ledger.yaml")
	f.waitValue("east", "stays", "2")
	f.waitAppState("east", "ledger", v1alpha1.AppHeld, "upgrade the agent")
	f.requireUntouched("east", untouched)

	// The hold must not rest on what only the running principal remembers.
	f.principal().Kill()
	f.commit(configMapApp("stays", "3"))
	f.startPrincipals()
	f.waitValue("east", "stays", "3")
	f.waitAppState("east", "ledger", v1alpha1.AppHeld, "upgrade the agent")
	f.requireUntouched("east", untouched)

	f.upgradeAgent("east")
	waiting := f.waitOutline("a plan to delete the app", func(now fleetOutline) bool { return now.Plans["east/ledger"] != "" })
	f.requireUntouched("east", untouched)
	f.hubward("approve", "--plan", waiting.Plans["east/ledger"]).ok()
	f.waitGone("east", "ledger")
}

func TestUpgradeLeavesAnUnusedJoinTokenGood(t *testing.T) {
	fromEachRelease(t, func(t *testing.T, release *released.Build) {
		f := newOldFleet(t, setup{Release: release, Files: plainSet("web", "1"), Unstarted: true})
		f.startPrincipals()
		must(t, f.principal().AwaitReady(f.ctx()))
		token := strings.TrimSpace(f.admin("cluster", "join-token", "east").ok())
		must(t, os.WriteFile(f.agent("east").TokenFile, []byte(token), 0o600))

		f.upgradeHub()
		f.upgradePrincipal(f.principal())
		f.upgradeAgent("east")
		f.waitValue("east", "web", "1")
		f.waitVersionsListed()
	})
}
