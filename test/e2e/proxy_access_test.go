package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/hubward/hubward/internal/testkit/wait"
)

func TestTheHubDecidesWhoReachesAClusterAndTheClusterWhatTheyDo(t *testing.T) {
	t.Parallel()
	f := newFleet(t, setup{Clusters: []string{"east", "west"}})
	viewer := way{f, filepath.Join(f.Dir, "viewer.kubeconfig"), f.ns}
	must(t, f.WriteKubeconfig(f.ctx(), viewer.kubeconfig, "--user", "viewer", "--group", "guests"))
	f.onHub("create", "role", "reach-east", "--verb", "get", "--resource", "clusters.hubward.io/proxy", "--resource-name", "east").ok()
	f.onHub("create", "rolebinding", "reach-east", "--role", "reach-east", "--group", "guests").ok()
	f.direct("east", "create", "namespace", f.ns).ok()
	f.direct("east", "create", "role", "edit-notes", "--verb", "*", "--resource", "configmaps").ok()
	f.direct("east", "create", "rolebinding", "edit-notes", "--role", "edit-notes", "--user", "viewer").ok()
	wait.For(t, "the roles to take effect", func() error {
		return contains(viewer.kubectl("--context east get configmaps").Stderr, "No resources found")
	})

	viewer.kubectl("--context east auth whoami").exits(0, "viewer", "guests")
	viewer.kubectl("--context east get secrets").exits(1, `User "viewer" cannot list resource "secrets"`)
	viewer.kubectl("--context east create configmap note").exits(1, "create", "clusters/proxy")
	viewer.kubectl("--context east get configmaps --as admin").exits(1, `User "viewer" cannot impersonate resource "users"`)
	viewer.kubectl("--context west get configmaps").exits(1, "clusters/proxy", "west")
	viewer.kubectl("--context east get --raw /version --server https://"+f.Address).exits(0, "gitVersion")
	viewer.kubectl("--context east get --raw /version --server https://"+f.Address+"/clusters/west").exits(1, "Forbidden", "west")
	viewer.kubectl("--context east get --raw /version --token MARKER").exits(1, "logged in")

	f.kubectl("east", "get", "--raw", "/version", "--server", "https://"+f.Address+"/clusters/nowhere").exits(1, "NotFound", `"nowhere"`)
	f.kubectl("east", "get", "secrets", "--namespace", f.Namespace).exits(1, "agent's own")
	f.waitLog(f.principal().Server, "Proxy request", "viewer", "/clusters/east/api/v1/namespaces/"+f.ns+"/secrets")
	if strings.Contains(f.principal().Log(), "MARKER") {
		t.Error("the principal logged a token")
	}
}

func TestAClustersOwnerCanMakeTheProxyReadOnlyOrTurnItOff(t *testing.T) {
	t.Parallel()
	f := newFleet(t, setup{Controllers: true, AgentFlags: []string{"--proxy", "read-only"}})
	direct, proxied := f.bothWays()
	direct.startPod()
	proxied.namespace = direct.namespace

	proxied.kubectl("logs box").exits(0, "started from image")
	proxied.kubectl("auth whoami").exits(0, "operator")
	proxied.kubectl("auth can-i list pods").exits(0, "yes")
	proxied.kubectl("delete pod box").exits(1, "read-only")
	for _, env := range upgradeProtocols {
		proxied.kubectl("exec box -- true", env...).exits(1, "read-only")
		proxied.kubectl("port-forward box :80", env...).exits(1, "read-only")
	}

	agent := f.agent("east")
	must(t, agent.Stop())
	agent.Args = append(agent.Args, "--proxy", "off")
	f.startAgent("east")
	wait.For(t, "the proxy to be off", func() error { return contains(proxied.kubectl("get pods").Stderr, "the proxy is off") })
	f.commit(configMapApps("still applied", "app"))
	f.waitValue("east", "app", "still applied")
}
