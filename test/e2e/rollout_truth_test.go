package e2e

import (
	"encoding/json"
	"os/exec"
	"strings"
	"testing"

	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// lacks requires that none of the phrases is in the output.
func (o outcome) lacks(phrases ...string) {
	o.t.Helper()
	for _, phrase := range phrases {
		if strings.Contains(o.Stdout+o.Stderr, phrase) {
			o.t.Fatalf("%s: %q is in:\n%s%s", o.line, phrase, o.Stdout, o.Stderr)
		}
	}
}

// rolloutState returns the state of the rollout of "web", as a script would read it.
func (f *fleet) rolloutState() string {
	f.t.Helper()
	var list v1alpha1.RolloutList
	must(f.t, json.Unmarshal([]byte(f.hubward("rollout", "status", "web", "-o", "json").ok()), &list))
	return list.Rollouts[0].State
}

func TestNothingIsCalledReadyOrBackBeforeItsAgentSaysSo(t *testing.T) {
	t.Parallel()
	f := newFleet(t, setup{Clusters: []string{"east", "west"}, PrincipalFlags: []string{"--heartbeat", "2s"}, Files: files{
		"clusters.yaml": "east: {wave: canary}\nwest: {wave: prod}\n", "appsets/other.yaml": strings.Replace(everyDirectory, "apps/*", "others/*", 1),
		"others/pay/configmap.yaml": configMapManifest("pay", "1"),
	}})
	before := f.repo.Head()
	f.hubward("wait", before).ok()

	added := f.commit(gatedApp("1"))
	f.hubward("wait", added, "--cluster", "east").ok()
	f.hubward("wait", added, "--project", "default", "--timeout", "1s").exits(1, "1 of 2 clusters ready")
	f.waitOutput([]string{"status", "--cluster", "west", "--app", "web"}, "Connected   "+before[:7]+"  0/1      0/1", "wave prod awaits approval")
	f.hubward("status", "--app", "pay").lacks("web")
	f.hubward("status").exits(0, "Waves that await approval", "hubward rollout promote web --state "+f.rolloutState())
	f.hubward("approve").exits(0, "Wave prod of web")

	f.hubward("rollout", "abort", "web", "--wait").exits(0, "is back on commit "+before[:7])
	f.direct("east", "get", "configmap", "web").exits(1, "not found")
	resumed := f.hubward("rollout", "resume", "web")
	resumed.ok()
	resumed.lacks("was aborted")
	f.hubward("wait", added, "--cluster", "east").ok()
	f.hubward("rollout", "promote", "web").ok()
	f.hubward("wait", added).ok()

	// The canary is lost with the change, and then cannot go back.
	frozen := f.commit(files{"apps/web/configmap.yaml": configMapManifest("web", "2") + "immutable: true\n"})
	f.hubward("wait", frozen, "--cluster", "east").ok()
	f.agent("east").Kill()
	f.hubward("rollout", "abort", "web", "--wait").exits(1, "east: it is offline", "1 cluster not back")
	f.hubward("rollout", "abort", "web", "--wait").exits(1, "east: it is offline", "1 cluster not back")
	for _, brake := range []string{"abort", "pause"} {
		refused := f.hubward("rollout", brake, "web")
		refused.exits(1, "was aborted")
		refused.lacks("resume")
	}
	f.hubward("status").lacks("is back")
	f.startAgent("east")
	f.waitOutput([]string{"rollout", "status"}, "1 cluster has not reported commit "+added[:7], "immutable")
	f.waitMetric(f.principal().Server, "hubward_rollout_clusters_not_back", 1)
	if aborted := f.waitRollout(v1alpha1.RolloutAborted, "prod"); aborted.NotBackCount != 1 || aborted.NotBack[0].Cluster != "east" {
		t.Errorf("the AppSetState has %+v", aborted)
	}
	f.direct("east", "delete", "configmap", "web").ok()
	f.waitOutput([]string{"rollout", "status"}, "is back on commit "+added[:7])
	f.hubward("rollout", "abort", "web", "--wait").exits(0, "is back")
	if value := f.configMap("east", "web").Data["value"]; value != "1" {
		t.Errorf("east has %s", value)
	}

	f.hubward("wait", f.commit(gatedApp("1"))).ok()
	f.hubward("wait", frozen).exits(1, "took its change back")
	f.hubward("wait", added).exits(0, "was superseded by")

	f.commit(refusedByTheAPIServer)
	f.waitRollout(v1alpha1.RolloutHalted, "canary")
	f.hubward("rollout", "resume", "web").exits(1, "wave canary still fails")
	f.hubward("rollout", "abort", "web", "--wait").exits(0, "is back")
}

func TestOfTwoWhoSteerWhatTheyBothSawTheSecondIsRefused(t *testing.T) {
	t.Parallel()
	f := gatedFleet(t, setup{Replicas: 2})
	soaked := f.commit(wavedApp("2", wave("canary", ""), wave("prod", "approval: manual, soak: 1h")))
	f.waitRollout(v1alpha1.RolloutAwaitingApproval, "prod")
	seen := f.rolloutState()

	var racing []*exec.Cmd
	for _, replica := range f.Principals {
		f.waitOutput([]string{"rollout", "status", "--kubeconfig", f.kubeconfigFor(replica)}, seen)
		racing = append(racing, exec.CommandContext(f.ctx(), f.Binary, "rollout", "promote", "web", "--state", seen, "--kubeconfig", f.kubeconfigFor(replica)))
	}
	for _, command := range racing {
		must(t, command.Start())
	}
	if first, second := racing[0].Wait(), racing[1].Wait(); (first == nil) == (second == nil) {
		t.Fatalf("the two promotions gave %v and %v", first, second)
	}
	f.hubward("wait", soaked).ok()
	f.hubward("rollout", "promote", "web", "--state", seen).exits(1, "has changed since it was shown", "Approved wave prod")
	f.hubward("rollout", "promote", "web", "--wave", "prod", "--yes").exits(1, "approved already")

	f.hubward("rollout", "pause", "web").exits(0, "Paused")
	paused := f.rolloutState()
	f.hubward("rollout", "abort", "web", "--wait").exits(0, "is back")
	f.hubward("rollout", "resume", "web", "--state", paused).exits(1, "is now Aborted")
	for _, cluster := range f.clusters {
		if value := f.configMap(cluster, "web").Data["value"]; value != "1" {
			t.Errorf("%s has %s", cluster, value)
		}
	}
}
