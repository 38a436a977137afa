package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hubward/hubward/internal/testkit/devtool"
	"github.com/hubward/hubward/internal/testkit/wait"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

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

func TestAKubeconfigForOneClusterReachesNoOther(t *testing.T) {
	t.Parallel()
	f := newFleet(t, setup{Files: wavedApp("1", wave("prod", "")).with(files{"clusters.yaml": "east: {}\nwest-1: {wave: prod}\n"})})
	f.waitConnection("west-1", v1alpha1.ConnectionNotJoined)
	f.waitProxy(f.kubeconfig())
	scoped := f.colleague("contractor", "east")
	call := func(verb, path string, args ...string) outcome {
		return run(t, f.kubectlCommand(scoped, append([]string{"--server", "https://" + f.Address, verb, "--raw", path}, args...)...))
	}

	call("get", "/clusters/east/version").exits(0, "gitVersion")
	for _, route := range []string{"/fleet?apps=true", "/grid", "/rollouts", "/clusters/east"} {
		if answer := call("get", v1alpha1.APIPath+route).ok(); strings.Contains(answer, "west-1") {
			t.Errorf("%s gives away %s", route, answer)
		}
	}
	call("get", "/clusters/west-1/version").exits(1, "only the clusters that it was made for")
	for _, route := range []string{"/clusters/west-1", "/clusters/west-1?watch=true", "/clusters/west-1/apps/web", "/clusters/west-1/object?version=v1&resource=nodes&name=a"} {
		call("get", v1alpha1.APIPath+route).exits(1, "only the clusters that it was made for")
	}
	for _, route := range []string{"/clusters/west-1/approve", "/clusters/west-1/sync", "/rollouts/web/pause"} {
		call("create", v1alpha1.APIPath+route, "-f", os.DevNull).exits(1, "only the clusters that it was made for")
	}
}
