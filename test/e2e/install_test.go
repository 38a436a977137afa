package e2e

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/hubward/hubward/internal/testkit/child"
	"github.com/hubward/hubward/internal/testkit/devtool"
	"github.com/hubward/hubward/internal/testkit/gittest"
	"github.com/hubward/hubward/internal/testkit/localcluster"
	"github.com/hubward/hubward/internal/testkit/localfleet"
	"github.com/hubward/hubward/internal/testkit/wait"
)

// helmInstall installs a chart of install/charts in the fleet's namespace.
func (f *fleet) helmInstall(cluster *localcluster.Cluster, chart, values string) {
	f.t.Helper()
	command := exec.CommandContext(f.ctx(), devtool.Helm.Require(f.t), "install", "hubward", filepath.Join(devtool.Root, "install/charts", chart),
		"--kubeconfig", cluster.Kubeconfig, "--namespace", f.Namespace, "--values", "-")
	command.Stdin = strings.NewReader(values)
	run(f.t, command).ok()
}

func (f *fleet) helm(cluster *localcluster.Cluster, args ...string) outcome {
	f.t.Helper()
	return run(f.t, exec.CommandContext(f.ctx(), devtool.Helm.Require(f.t), append(args, "--kubeconfig", cluster.Kubeconfig, "--namespace", f.Namespace)...))
}

// anyToken is how every token starts, plain and in base64.
var anyToken = regexp.MustCompile("eyJhbGci|ZXlKaGJHY2")

// waitNoJoinToken waits until no Secret of an agent's has a token, in its data or its annotations, nor any Helm release.
func (f *fleet) waitNoJoinToken(cluster string) {
	f.t.Helper()
	wait.For(f.t, "the join token to leave "+cluster, func() error {
		found := f.direct(cluster, "get", "secrets", "--namespace", f.Namespace, "-o", "json").ok() + f.helm(f.agent(cluster).Cluster, "get", "all", "hubward").Stdout
		if anyToken.MatchString(found) {
			return errors.New("it is still there")
		}
		return nil
	})
}

func (f *fleet) apply(cluster *localcluster.Cluster, manifest string) {
	f.t.Helper()
	command := exec.CommandContext(f.ctx(), devtool.Kubectl.Require(f.t), "apply", "-f", "-",
		"--kubeconfig", cluster.Kubeconfig, "--cache-dir", f.t.TempDir())
	command.Stdin = strings.NewReader(manifest)
	run(f.t, command).ok()
}

// runPod has a principal or an agent run as its Deployment says, with any sidecars, and waits for its probes.
func (f *fleet) runPod(server localfleet.Server, cluster *localcluster.Cluster, deployment, tlsAddress string) {
	f.t.Helper()
	addresses := map[string]string{"tls": tlsAddress, "ops": strings.TrimPrefix(server.OpsURL, "http://")}
	pod := newPod(f.t, cluster, f.Namespace, deployment, addresses)
	for _, container := range pod.spec.Containers[1:] {
		if pod.hasToken(container) {
			f.t.Errorf("the sidecar %s has the pod's token", container.Name)
		}
		sidecar := &child.Process{Name: container.Name, LogFile: server.LogFile}
		pod.configure(sidecar, container)
		must(f.t, sidecar.Start())
		f.t.Cleanup(sidecar.Kill)
	}
	pod.configure(server.Process, pod.spec.Containers[0])
	must(f.t, server.Start())
	pod.waitProbes(server.Process)
}

func (f *fleet) runPrincipalPods() {
	f.t.Helper()
	for _, principal := range f.Principals {
		f.runPod(principal.Server, f.Hub, "hubward-principal", principal.Address)
	}
}

func (f *fleet) runAgentPod(cluster string) {
	f.t.Helper()
	f.runPod(f.agent(cluster).Server, f.agent(cluster).Cluster, "hubward-agent", "")
}

// restartWithoutToken starts an agent's pod again, with the empty volume that a kubelet gives it for a Secret that is gone.
func (f *fleet) restartWithoutToken(cluster string) {
	f.t.Helper()
	agent := f.agent(cluster)
	f.direct(cluster, "get", "deployment", "hubward-agent", "--namespace", f.Namespace, "-o", "jsonpath={..secret.optional}").exits(0, "true")
	must(f.t, agent.Stop())
	for _, arg := range agent.Args {
		if file, found := strings.CutPrefix(arg, "--token-file="); found {
			must(f.t, os.Remove(file))
		}
	}
	f.startAgent(cluster)
	must(f.t, agent.AwaitReady(f.ctx()))
}

// requireNothingForbidden catches a missing permission that the product works around or retries.
func (f *fleet) requireNothingForbidden() {
	f.t.Helper()
	for _, process := range f.Processes() {
		for line := range strings.Lines(process.Log()) {
			if strings.Contains(line, "is forbidden") {
				f.t.Errorf("%s: %s", process.Name, line)
			}
		}
	}
}

const fromExecPlugin = `apiVersion: hubward.io/v1alpha1
kind: AppSet
metadata: {name: scripted}
spec:
  generators: [{exec: {name: rows}}]
  template:
    metadata: {name: scripted}
    spec: {destination: {name: "{{cluster}}", namespace: $NS}, source: {path: scripted}}
`

func TestTheChartsAndTheImageRunAFleet(t *testing.T) {
	t.Parallel()
	f := newFleet(t, setup{
		Clusters: []string{"east", "narrow"}, Replicas: 2, OwnHub: true, Unstarted: true,
		Files: configMapApps("one", "a", "b").with(files{
			"appsets/scripted.yaml":   fromExecPlugin,
			"rows.yaml":               "- cluster: east\n",
			"scripted/configmap.yaml": configMapManifest("scripted", "one"),
		}),
	})
	f.onHub("delete", "customresourcedefinitions", "--all").ok()
	key := gittest.NewSSHKey(t, "ed25519")
	f.repo.SignWith(key)
	f.commit(nil)
	f.helmInstall(f.Hub, "principal", fmt.Sprintf(`
repo: {allowedSigners: "test `+key.Public+`", url: %q, pollInterval: 100ms}
address: %q
image: {repository: registry.example.test/hubward, tag: v1}
plugins: {exec: {rows: {command: [cat, rows.yaml]}}}`, f.repo.Dir, f.Address))
	f.runPrincipalPods()

	manifest := f.admin("cluster", "join-token", "east", "--manifest", "--agent-namespace", f.Namespace).ok()
	must(t, contains(manifest, `image: "registry.example.test/hubward:v1"`))
	f.apply(f.agent("east").Cluster, manifest)
	f.runAgentPod("east")
	f.waitNoJoinToken("east")

	f.direct("narrow", "create", "namespace", f.ns).ok()
	f.helmInstall(f.agent("narrow").Cluster, "agent", fmt.Sprintf("name: narrow\ntoken: %q\nrbac: {namespaces: [%s], proxyUsers: [%s], proxyGroups: [%s]}",
		f.admin("cluster", "join-token", "n*", "--reusable").ok(), f.ns, localfleet.OperatorUser, localfleet.OperatorGroup))
	f.runAgentPod("narrow")
	f.waitNoJoinToken("narrow")
	f.helm(f.agent("narrow").Cluster, "upgrade", "hubward", filepath.Join(devtool.Root, "install/charts/agent"), "--reuse-values").ok()
	f.helm(f.agent("narrow").Cluster, "rollback", "hubward", "1").ok()
	for _, revision := range []string{"1", "2", "3"} {
		if record := f.helm(f.agent("narrow").Cluster, "get", "all", "hubward", "--revision", revision).ok(); anyToken.MatchString(record) {
			t.Errorf("Helm still has the token:\n%s", record)
		}
	}
	f.restartWithoutToken("narrow")
	f.direct("narrow", "auth", "can-i", "get", "secrets", "-n", "kube-system", "--as", "system:serviceaccount:"+f.Namespace+":hubward-agent").exits(1, "no")

	f.waitValue("east", "scripted", "one")
	f.repo.Remove("apps/b")
	f.commit(configMapApp("a", "two"))
	for _, cluster := range f.clusters {
		f.waitValue(cluster, "a", "two")
		f.waitGone(cluster, "b")
		f.direct(cluster, "delete", "configmap", "a").ok()
		f.waitValue(cluster, "a", "two")
		for _, principal := range f.Principals {
			f.Relay.Route(principal.Address)
			wait.For(t, "the proxy to work through "+principal.Name, func() error {
				answer := f.kubectl(cluster, "auth", "whoami")
				return contains(answer.Stdout+answer.Stderr, "["+localfleet.OperatorGroup)
			})
		}
	}
	f.waitApplied()
	f.requireThatTheChartsRolesWork()
	f.requireMonitoredMetrics()
	must(t, f.principal().Stop())
	f.requireNothingForbidden()
}

// requireThatTheChartsRolesWork goes in with a token of the hub's, which the principal must be allowed to review.
func (f *fleet) requireThatTheChartsRolesWork() {
	f.t.Helper()
	f.onHub("create", "serviceaccount", "oncall").ok()
	f.onHub("create", "rolebinding", "oncall", "--role=hubward-operator", "--serviceaccount="+f.Namespace+":oncall").ok()
	token := strings.TrimSpace(f.onHub("create", "token", "oncall").ok())
	f.kubectl("east", "auth", "whoami", "--token", token).exits(0, "oncall")

	// Somebody who may read no Secret makes a kubeconfig of their own, and nobody else's.
	f.onHub("create", "rolebinding", "staff", "--role=hubward-operator", "--group=staff").ok()
	f.onHub("create", "clusterrolebinding", "staff", "--clusterrole=hubward-kubeconfig:"+f.Namespace, "--group=staff").ok()
	config, err := clientcmd.LoadFromFile(f.HubKubeconfig)
	must(f.t, err)
	for _, user := range config.AuthInfos {
		user.Impersonate, user.ImpersonateGroups = "colleague", []string{"staff"}
	}
	onHub, own := filepath.Join(f.Dir, "colleague-hub.kubeconfig"), filepath.Join(f.Dir, "colleague.kubeconfig")
	must(f.t, clientcmd.WriteToFile(*config, onHub))
	ask := func(args ...string) outcome {
		return f.hubward(append([]string{"kubeconfig", "--kubeconfig", onHub, "--namespace", f.Namespace}, args...)...)
	}
	ask("east", "--merge", own).ok()
	run(f.t, f.kubectlCommand(own, "--context", "east", "auth", "whoami")).exits(0, "colleague", "staff")
	ask("--user", localfleet.OperatorUser).exits(1, "cannot impersonate users")
}

func TestTheKustomizeBasesRunAFleet(t *testing.T) {
	t.Parallel()
	f := newFleet(t, setup{Unstarted: true, Files: configMapApps("one", "a")})
	overlay := func(base, generator string) string {
		dir := t.TempDir()
		must(t, os.CopyFS(filepath.Join(dir, "install"), os.DirFS(filepath.Join(devtool.Root, "install/kustomize"))))
		kustomization := fmt.Sprintf("namespace: %s\nresources: [install/%s]\n%s", f.Namespace, base, generator)
		must(t, os.WriteFile(filepath.Join(dir, "kustomization.yaml"), []byte(kustomization), 0o600))
		return run(t, exec.CommandContext(f.ctx(), devtool.Kustomize.Require(t), "build", dir)).ok()
	}

	f.apply(f.Hub, overlay("principal", fmt.Sprintf(
		"configMapGenerator: [{name: hubward-principal, literals: ['HUBWARD_REPO=%s', 'HUBWARD_ADDRESS=%s']}]", f.repo.Dir, f.Address)))
	f.runPrincipalPods()
	f.apply(f.agent("east").Cluster, overlay("agent", fmt.Sprintf(
		"secretGenerator: [{name: hubward-join-token, literals: ['token=%s']}]", strings.TrimSpace(f.admin("cluster", "join-token", "east").ok()))))
	f.runAgentPod("east")

	f.waitValue("east", "a", "one")
	f.waitNoJoinToken("east")
	f.restartWithoutToken("east")
	f.requireNothingForbidden()
}

func TestAManifestIsRefusedBeforeATokenIsSpentOnIt(t *testing.T) {
	t.Parallel()
	values := filepath.Join(t.TempDir(), "values.yaml")
	must(t, os.WriteFile(values, []byte("porxy: read-only\n"), 0o600))
	joinToken := func(args ...string) outcome {
		return run(t, exec.Command(binary(t), append([]string{"cluster", "join-token", "east", "--kubeconfig", os.DevNull}, args...)...))
	}
	joinToken("--manifest", "--values", values).exits(2, values, "line 1: porxy", `did you mean "proxy"`)
	joinToken("--manifest", "--agent-namespace", "Not A Name").exits(2, "--agent-namespace")
	joinToken("--image", "hubward:dev").exits(2, "--image needs --manifest")
}
