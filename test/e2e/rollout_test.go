package e2e

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hubward/hubward/internal/testkit/wait"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// wavedApp is the set "web": one ConfigMap on every cluster, through the given waves.
func wavedApp(value string, waves ...string) files {
	return configMapApp("web", value).with(files{"appsets/web.yaml": `apiVersion: hubward.io/v1alpha1
kind: AppSet
metadata: {name: web}
spec:
  generators: [{clusters: {}}]
  rollout: {waves: [` + strings.Join(waves, ", ") + `]}
  template:
    metadata: {name: web}
    spec:
      destination: {namespace: $NS}
      source: {path: apps/web}
`})
}

func wave(name, settings string) string {
	return fmt.Sprintf("{name: %s, selector: {matchLabels: {wave: %s}}, %s}", name, name, settings)
}

// refusedByTheAPIServer renders, and cannot be applied.
var refusedByTheAPIServer = files{"apps/web/invalid.yaml": configMapManifest("Not_A_Name", "x")}

// waitRollout waits until the rollout of "web" is in a phase, at a wave.
func (f *fleet) waitRollout(phase v1alpha1.RolloutPhase, wave string) (rollout v1alpha1.RolloutStatus) {
	f.t.Helper()
	wait.For(f.t, fmt.Sprintf("the rollout to be %s at %q", phase, wave), func() error {
		record, err := f.HubClient.AppSetStates.Get(f.t.Context(), "web", metav1.GetOptions{})
		if err != nil {
			return err
		}
		if record.Status.Rollout == nil || record.Status.Rollout.Phase != phase || record.Status.Rollout.Wave != wave {
			return fmt.Errorf("it is %+v", record.Status.Rollout)
		}
		rollout = *record.Status.Rollout
		return nil
	})
	return rollout
}

func TestABadChangeHaltsAtTheFirstWaveAndARevertMendsIt(t *testing.T) {
	t.Parallel()
	f := newFleet(t, setup{
		Clusters: []string{"east", "west"},
		Files:    wavedApp("good", wave("canary", "")).with(files{"clusters.yaml": "east: {wave: canary}\nwest: {}\n"}),
	})
	untouched := f.waitValue("west", "web", "good")
	f.waitRollout(v1alpha1.RolloutComplete, "")

	f.commit(configMapApp("web", "bad").with(refusedByTheAPIServer))
	if halted := f.waitRollout(v1alpha1.RolloutHalted, "canary"); len(halted.Failures) != 1 || halted.Failures[0].Cluster != "east" {
		t.Errorf("the halt names %+v", halted.Failures)
	}
	f.hubward("rollout", "status", "--watch").exits(1, "Halted at wave canary", "east", "Not_A_Name")
	f.hubward("status").exits(0, "1 app failed", "Halted")
	f.hubward("wait", "--fail-fast").exits(1, "the commit has failed")
	f.hubward("rollout", "promote", "web").exits(1, "not healthy")
	f.onHub("get", "events").exits(0, "Warning", "Halted")

	f.repo.Write(configMapApp("web", "good"))
	f.hubward("wait", f.repo.Remove("apps/web/invalid.yaml")).exits(0, "is healthy")
	f.waitValue("east", "web", "good")
	f.waitRollout(v1alpha1.RolloutComplete, "")
	f.requireUntouched("west", untouched)
}

func TestARolloutSurvivesRestartsJoinsAndUnrelatedCommits(t *testing.T) {
	t.Parallel()
	f := newFleet(t, setup{
		Clusters: []string{"east", "west", "north"},
		Files:    wavedApp("1", wave("canary", ""), wave("prod", "")).with(files{"clusters.yaml": "east: {wave: canary}\nwest: {wave: prod}\n"}),
	})
	untouched := f.waitValue("west", "web", "1")
	f.waitRollout(v1alpha1.RolloutComplete, "")

	f.commit(wavedApp("2", wave("canary", ""), wave("prod", "approval: manual")))
	started := f.waitRollout(v1alpha1.RolloutAwaitingApproval, "prod")
	f.waitValue("east", "web", "2")

	f.principal().Kill()
	f.commit(files{"README.md": "unrelated", "clusters.yaml": "east: {wave: canary}\nwest: {wave: prod}\nnorth: {wave: prod}\n"})
	f.startPrincipals()
	f.waitValue("north", "web", "1")
	f.waitApplied()
	var list v1alpha1.RolloutList
	must(t, json.Unmarshal([]byte(f.hubward("rollout", "status", "-o", "json").ok()), &list))
	if now := list.Rollouts[0]; now.ID != started.ID || now.Phase != v1alpha1.RolloutAwaitingApproval {
		t.Fatalf("the rollout was %+v and is %+v", started, now)
	}
	f.requireUntouched("west", untouched)

	f.hubward("rollout", "abort", "web").exits(0, "Aborted", "by operator")
	f.waitValue("east", "web", "1")
	f.hubward("rollout", "resume", "web").ok()
	f.waitValue("east", "web", "2")
	f.waitRollout(v1alpha1.RolloutAwaitingApproval, "prod")
	f.hubward("rollout", "pause", "web").exits(0, "Paused")
	f.hubward("rollout", "promote", "web").exits(1, "resume it first")
	f.hubward("rollout", "resume", "web").ok()

	viewer := f.Dir + "/viewer.kubeconfig"
	must(t, f.WriteKubeconfig(f.ctx(), viewer, "--user", "viewer"))
	f.hubward("rollout", "promote", "web", "--kubeconfig", viewer).exits(1, "appsetstates/rollout")
	f.requireUntouched("west", untouched)

	f.hubward("rollout", "promote", "web").exits(0, "Approved wave prod, by operator")
	f.waitValue("west", "web", "2")
	f.waitValue("north", "web", "2")
	f.waitRollout(v1alpha1.RolloutComplete, "")
	f.onHub("get", "events").exits(0, "Approved wave prod (by operator)")
}

func TestAnOfflineClusterIsPassedAndCatchesUpAndARemovalRollsOutToo(t *testing.T) {
	t.Parallel()
	const clusters = "east: {wave: canary}\nnorth: {wave: canary}\nwest: {wave: prod}\n"
	f := newFleet(t, setup{
		Clusters: []string{"east", "north", "west"}, PrincipalFlags: []string{"--heartbeat", "2s"},
		Files: wavedApp("1", wave("canary", "maxInFlight: 1"), wave("prod", "")).with(files{
			"clusters.yaml": clusters, "appsets/other.yaml": strings.Replace(everyDirectory, "apps/*", "others/*", 1),
			"others/keeper/configmap.yaml": configMapManifest("keeper", "1"),
		}),
	})
	f.waitValue("west", "web", "1")
	f.waitRollout(v1alpha1.RolloutComplete, "")

	f.agent("east").Kill()
	f.commit(configMapApp("web", "2"))
	f.waitValue("west", "web", "2")
	f.hubward("rollout", "status").exits(0, "1 offline (east)")
	f.startAgent("east")
	f.waitValue("east", "web", "2")

	f.commit(wavedApp("2", wave("canary", ""), wave("prod", "approval: manual")))
	f.waitApplied()
	untouched := f.configMap("west", "web")
	f.repo.Remove("appsets/web.yaml")
	f.waitGone("east", "web")
	f.waitRollout(v1alpha1.RolloutAwaitingApproval, "prod")
	f.requireUntouched("west", untouched)
	f.hubward("rollout", "promote", "web").ok()
	f.waitGone("west", "web")
}

func TestABrokenRolloutBlockHoldsItsAppSet(t *testing.T) {
	t.Parallel()
	f := newFleet(t, setup{Files: wavedApp("1", wave("nobody", ""))})
	untouched := f.waitValue("east", "web", "1")
	f.hubward("status").exits(0, "warning", "nobody")

	f.commit(wavedApp("2", wave("nobody", "soak: soon")))
	f.waitTrouble("east", "appsets/web.yaml:6", "soon")
	f.requireUntouched("east", untouched)
	f.commit(wavedApp("2", wave("nobody", "soak: 1h")))
	f.waitValue("east", "web", "2")
}

// gatedFleet has "web" at value 1 on a canary, east, and on west, whose wave takes approval from then on.
func gatedFleet(t *testing.T, s setup) *fleet {
	t.Helper()
	s.Clusters = []string{"east", "west"}
	s.Files = wavedApp("1", wave("canary", ""), wave("prod", "")).with(files{"clusters.yaml": "east: {wave: canary}\nwest: {wave: prod}\n"})
	f := newFleet(t, s)
	f.waitValue("west", "web", "1")
	f.waitRollout(v1alpha1.RolloutComplete, "")
	return f
}

func gatedApp(value string) files {
	return wavedApp(value, wave("canary", ""), wave("prod", "approval: manual"))
}

func TestAPassingHoldDoesNotStandInForAnApproval(t *testing.T) {
	t.Parallel()
	f := gatedFleet(t, setup{})
	untouched := f.configMap("west", "web")
	f.commit(gatedApp("2"))
	started := f.waitRollout(v1alpha1.RolloutAwaitingApproval, "prod")

	f.commit(files{"appsets/web.yaml": "{"})
	f.waitTrouble("west", "appsets/web.yaml")
	f.commit(gatedApp("2"))
	f.waitApplied()
	if now := f.waitRollout(v1alpha1.RolloutAwaitingApproval, "prod"); now.ID != started.ID {
		t.Errorf("the rollout was %s and is %s", started.ID, now.ID)
	}
	f.requireUntouched("west", untouched)
}
