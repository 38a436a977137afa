package e2e

import (
	"errors"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hubward/hubward/internal/testkit/devtool"
)

// outcome is how a command ended.
type outcome struct {
	t              testing.TB
	line           string
	Stdout, Stderr string
	Code           int
}

// run runs a command to its end. Only failing to start it fails the test.
func run(t testing.TB, command *exec.Cmd) outcome {
	t.Helper()
	var stdout, stderr strings.Builder
	command.Stdout, command.Stderr = &stdout, &stderr
	if err := command.Run(); err != nil && !errors.As(err, new(*exec.ExitError)) {
		t.Fatal(err)
	}
	return outcome{t, strings.Join(command.Args, " "), stdout.String(), stderr.String(), command.ProcessState.ExitCode()}
}

// ok requires exit code 0, and returns the standard output.
func (o outcome) ok() string {
	o.t.Helper()
	o.exits(0)
	return o.Stdout
}

// exits requires an exit code, and each phrase somewhere in the output.
func (o outcome) exits(code int, phrases ...string) {
	o.t.Helper()
	if o.Code != code {
		o.t.Fatalf("%s: exit code %d, want %d\n%s%s", o.line, o.Code, code, o.Stdout, o.Stderr)
	}
	if err := contains(o.Stdout+o.Stderr, phrases...); err != nil {
		o.t.Fatalf("%s: %v", o.line, err)
	}
}

// admin runs a hubward command that takes the management cluster's kubeconfig, such as `cluster revoke`.
func (f *fleet) admin(args ...string) outcome {
	f.t.Helper()
	return run(f.t, f.AdminCommand(f.ctx(), args...))
}

// hubward runs a command in the repo, as the operator: an offline one, or one that goes through the principal.
func (f *fleet) hubward(args ...string) outcome {
	f.t.Helper()
	return f.hubwardAt(f.Binary, args...)
}

// hubwardAt is hubward with another executable, such as an earlier release's.
func (f *fleet) hubwardAt(executable string, args ...string) outcome {
	f.t.Helper()
	command := exec.CommandContext(f.ctx(), executable, args...)
	command.Dir = f.repo.Dir
	command.Env = append(command.Environ(), "KUBECONFIG="+f.kubeconfig())
	return run(f.t, command)
}

// kubectl runs kubectl through the proxy, as the operator, in the test's namespace unless args name another.
func (f *fleet) kubectl(cluster string, args ...string) outcome {
	f.t.Helper()
	return run(f.t, f.kubectlCommand(f.kubeconfig(), append([]string{"--context", cluster}, args...)...))
}

// direct is kubectl straight to the cluster, as its administrator.
func (f *fleet) direct(cluster string, args ...string) outcome {
	f.t.Helper()
	return run(f.t, f.kubectlCommand(f.agent(cluster).Cluster.Kubeconfig, args...))
}

// onHub is kubectl on the hub, as its administrator, in the principal's namespace.
func (f *fleet) onHub(args ...string) outcome {
	f.t.Helper()
	return run(f.t, f.kubectlCommand(f.HubKubeconfig, append([]string{"--namespace", f.Namespace}, args...)...))
}

// kubectlCommand is for tests that feed kubectl or read it as it runs.
func (f *fleet) kubectlCommand(kubeconfig string, args ...string) *exec.Cmd {
	f.t.Helper()
	common := []string{"--kubeconfig", kubeconfig, "--cache-dir", filepath.Join(f.Dir, "kubectl-cache"), "--namespace", f.ns}
	return exec.CommandContext(f.ctx(), devtool.Kubectl.Require(f.t), append(common, args...)...)
}

// kubeconfig returns the operator's file, with a context for each cluster that the hub knew at the first call.
func (f *fleet) kubeconfig() string {
	f.t.Helper()
	if f.operatorKubeconfig == "" {
		path := filepath.Join(f.Dir, "operator.kubeconfig")
		must(f.t, f.WriteOperatorKubeconfig(f.ctx(), path))
		f.operatorKubeconfig = path
	}
	return f.operatorKubeconfig
}
