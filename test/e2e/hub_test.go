package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hubward/hubward/internal/devtool"
	"github.com/hubward/hubward/internal/wait"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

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

func TestRestoringAnOldBackupTakesNoClusterBack(t *testing.T) {
	t.Parallel()
	f := gatedFleet(t, setup{})
	const kinds = "secrets,configmaps,clusters.hubward.io,appsetstates"
	f.kubeconfig()
	var backup unstructured.UnstructuredList
	must(t, backup.UnmarshalJSON([]byte(f.onHub("get", kinds, "-o", "json").ok())))
	for i := range backup.Items {
		backup.Items[i].SetResourceVersion("")
		backup.Items[i].SetUID("")
	}
	content, err := backup.MarshalJSON()
	must(t, err)
	path := filepath.Join(f.Dir, "backup.json")
	must(t, os.WriteFile(path, content, 0o600))

	f.commit(gatedApp("2"))
	f.waitRollout(v1alpha1.RolloutAwaitingApproval, "prod")
	f.hubward("rollout", "promote", "web").ok()
	east, west := f.waitValue("east", "web", "2"), f.waitValue("west", "web", "2")

	f.principal().Kill()
	f.onHub("delete", kinds+",leases", "--all").ok()
	f.removeCache()
	f.onHub("create", "-f", path).ok()
	f.startPrincipals()

	// The agents and the operator get in with the credentials that they had.
	f.waitRollout(v1alpha1.RolloutAwaitingApproval, "prod")
	f.hubward("rollout", "promote", "web").ok()
	f.hubward("wait", f.commit(files{"README.md": "after the restore"})).ok()
	f.requireUntouched("east", east)
	f.requireUntouched("west", west)
}

func TestTheFleetWideGuardOutlastsRestartsAndHolds(t *testing.T) {
	t.Parallel()
	// Each cluster loses three apps of four, too few to trip its own guard, or the fleet's if it is counted alone.
	f := newFleet(t, setup{Clusters: []string{"east", "west"}, Files: configMapApps("one", "a", "b", "c", "stays")})
	f.waitApplied()
	f.hubward("wait").ok()
	west := f.configMap("west", "a")

	must(t, f.principal().Stop())
	f.agent("west").Kill()
	f.repo.Remove("apps/a", "apps/b", "apps/c")
	f.startPrincipals()
	f.waitPlans("east", 1)
	f.waitOutput([]string{"approve", "east", "--dry-run"}, "across the fleet", f.ns+"/c")
	f.hubward("approve", "east", "--yes").ok()
	f.waitGone("east", "a")

	f.commit(files{"appsets/everything.yaml": "{"})
	f.waitTrouble("east", "appsets/everything.yaml")
	f.commit(configMapApps("two", "stays"))
	f.waitValue("east", "stays", "two")
	f.startAgent("west")
	f.waitValue("west", "stays", "two")
	f.waitOutput([]string{"approve", "west", "--dry-run"}, "across the fleet")
	f.requireUntouched("west", west)
}

var hubWrite = regexp.MustCompile(`(?m)^apiserver_request_total\{.*resource="(clusters|appsetstates|secrets|events)".*verb="(POST|PUT|PATCH|APPLY|DELETE)".*$`)

func TestAnIdleFleetWritesNothingAndAConnectEvaluatesNothing(t *testing.T) {
	t.Parallel()
	f := gatedFleet(t, setup{OwnHub: true})
	f.commit(gatedApp("2"))
	f.waitRollout(v1alpha1.RolloutAwaitingApproval, "prod")
	f.waitApplied()

	// The API server's own counters also have the writes that change nothing.
	writes := func() string {
		return strings.Join(hubWrite.FindAllString(f.onHub("get", "--raw", "/metrics").ok(), -1), "\n")
	}
	// The quiet spans several polls of the repo, and the longest timer that the writer of hub status has.
	const quiet = 6 * time.Second
	last, since := writes(), time.Now()
	must(t, contains(last, `resource="clusters"`, `resource="secrets"`))
	wait.For(t, "the principal to stop writing", func() error {
		time.Sleep(time.Second)
		if now := writes(); now != last {
			last, since = now, time.Now()
		}
		if time.Since(since) < quiet {
			return fmt.Errorf("the hub has counted\n%s", last)
		}
		return nil
	})

	const evaluations = "hubward_evaluation_seconds_count"
	before, err := f.metric(f.principal().Server, evaluations)
	must(t, err)
	f.agent("east").Link.Cut()
	f.waitConnection("east", v1alpha1.ConnectionDisconnected)
	f.agent("east").Link.Restore()
	f.waitConnected("east")
	f.waitApplied()
	if after, err := f.metric(f.principal().Server, evaluations); err != nil || after != before {
		t.Errorf("there were %v evaluations before the agent connected, and %v after (%v)", before, after, err)
	}
}

func TestAPersonWhoMayGetOneClusterSeesNoOtherAndChangesNothing(t *testing.T) {
	t.Parallel()
	elsewhere := strings.NewReplacer("name: web", "name: elsewhere", "clusters: {}", "clusters: {selector: {matchLabels: {wave: prod}}}", "apps/web", "apps/elsewhere")
	repo := wavedApp("1", wave("prod", "")).with(configMapApp("elsewhere", "1")).with(files{"clusters.yaml": "east-1: {}\nwest-1: {wave: prod}\n"})
	repo["appsets/elsewhere.yaml"] = elsewhere.Replace(repo["appsets/web.yaml"])
	f := newFleet(t, setup{Files: repo, Unstarted: true})
	f.startPrincipals()
	f.waitRollout(v1alpha1.RolloutProgressing, "prod")
	f.waitConnection("east-1", v1alpha1.ConnectionNotJoined)
	f.onHub("apply", "-f", filepath.Join(devtool.Root, "docs", "roles", "one-cluster.yaml")).ok()
	f.onHub("create", "rolebinding", "viewer", "--role", "east-1-reader", "--user", "viewer").ok()
	viewer := filepath.Join(f.Dir, "viewer.kubeconfig")
	must(t, f.WriteKubeconfig(f.ctx(), viewer, "--user", "viewer"))
	call := func(verb, route string, args ...string) outcome {
		return run(t, f.kubectlCommand(viewer, append([]string{"--server", "https://" + f.Address, verb, "--raw", v1alpha1.APIPath + route}, args...)...))
	}

	var status v1alpha1.FleetStatus
	wait.For(t, "the role to count", func() error { return json.Unmarshal([]byte(call("get", "/fleet").Stdout), &status) })
	if status.ClusterCounts.Total != 1 || len(status.Rollouts) != 1 {
		t.Errorf("the status is %+v", status)
	}
	for _, route := range []string{"/fleet?apps=true", "/rollouts", "/clusters/east-1"} {
		if answer := call("get", route).ok(); strings.Contains(answer, "west-1") || strings.Contains(answer, `"appSet":"elsewhere"`) {
			t.Errorf("%s gives away %s", route, answer)
		}
	}
	call("get", "/fleet?cluster=west-1").exits(1, "NotFound")
	call("get", "/clusters/west-1").exits(1, "Forbidden")
	call("get", "/clusters/absent").exits(1, "Forbidden")
	for _, route := range []string{"/clusters/east-1/approve", "/clusters/east-1/sync", "/rollouts/web/pause"} {
		call("create", route, "-f", os.DevNull).exits(1, "Forbidden")
	}
}

func TestRevokingAPersonsTokenEndsTheirShells(t *testing.T) {
	t.Parallel()
	f := newFleet(t, setup{Controllers: true})
	_, proxied := f.bothWays()
	f.waitProxy(proxied.kubeconfig)
	proxied.startPod()
	ended := make(chan struct{}, len(upgradeProtocols))
	for _, env := range upgradeProtocols {
		shell := proxied.command("exec -i box -- cat", env...)
		input, err := shell.StdinPipe()
		must(t, err)
		output := background(t, shell)
		_, err = fmt.Fprintln(input, "open")
		must(t, err)
		awaitLine(t, output, "open")
		go func() {
			for output.Scan() {
			}
			ended <- struct{}{}
		}()
	}

	f.admin("token", "revoke", "--user", "operator").ok()
	// This is sooner than a kubectl is killed for taking too long.
	deadline := time.After(wait.Patience / 2)
	for range upgradeProtocols {
		select {
		case <-ended:
		case <-deadline:
			t.Fatal("a shell is still open")
		}
	}
}
