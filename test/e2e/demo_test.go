package e2e

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/hubward/hubward/internal/testkit/child"
	"github.com/hubward/hubward/internal/testkit/devtool"
	"github.com/hubward/hubward/internal/testkit/gittest"
	"github.com/hubward/hubward/internal/testkit/manual"
	"github.com/hubward/hubward/internal/testkit/wait"
)

// localDemo is what `make demo` runs, in a directory of the test's.
type localDemo struct {
	*child.Process
	t   *testing.T
	dir string
}

func newDemo(t *testing.T) *localDemo {
	t.Helper()
	program, err := build("./hack/demo")
	must(t, err)
	d := &localDemo{t: t, dir: t.TempDir()}
	d.Process = &child.Process{Name: "the demo", Path: program}
	must(t, os.Symlink(binary(t), filepath.Join(d.dir, "hubward")))
	t.Cleanup(d.Kill)
	return d
}

func (d *localDemo) start(repo string) {
	d.t.Helper()
	d.Args = []string{"--repo", repo, "--dir", d.dir, "--bin", d.dir}
	d.LogFile = filepath.Join(d.t.TempDir(), "demo.log")
	must(d.t, d.Start())
	ctx, cancel := context.WithTimeout(d.t.Context(), startTimeout)
	defer cancel()
	must(d.t, d.Await(ctx, func(context.Context) error { return contains(d.Log(), "\nDemo ready") }))
	must(d.t, contains(d.Log(), "\nDemo ready: "))
}

func (d *localDemo) kubectl(kubeconfig string, args ...string) outcome {
	common := []string{"--kubeconfig", filepath.Join(d.dir, kubeconfig), "--cache-dir", filepath.Join(d.dir, "kubectl-cache")}
	return run(d.t, exec.CommandContext(d.t.Context(), filepath.Join(d.dir, "kubectl"), append(common, args...)...))
}

func (d *localDemo) hubward(args ...string) outcome {
	return run(d.t, exec.CommandContext(d.t.Context(), binary(d.t), append(args, "--kubeconfig", filepath.Join(d.dir, "kubeconfig"))...))
}

// releaseSearch commits another tag of the app that rolls out, and waits for the outcome.
func (d *localDemo) releaseSearch(from, to string) outcome {
	d.t.Helper()
	repo := filepath.Join(d.dir, "repo")
	manifest, err := os.ReadFile(filepath.Join(repo, "search/deployment.yaml"))
	must(d.t, err)
	must(d.t, os.WriteFile(filepath.Join(repo, "search/deployment.yaml"), []byte(strings.Replace(string(manifest), "search:"+from, "search:"+to, 1)), 0o600))
	run(d.t, exec.Command("git", "-C", repo, "commit", "-am", "Release search "+to)).ok()
	commit := run(d.t, exec.Command("git", "-C", repo, "rev-parse", "HEAD")).ok()
	return d.hubward("wait", strings.TrimSpace(commit), "--fail-fast", "--timeout=3m")
}

// tryExecPlugin runs the blocks of that section of docs/demo.md.
func (d *localDemo) tryExecPlugin() {
	d.t.Helper()
	pages := manual.Pages(d.t)
	blocks := pages[slices.IndexFunc(pages, func(p manual.Page) bool { return p.Path == "docs/demo.md" })].Blocks
	blocks = blocks[slices.IndexFunc(blocks, func(b manual.Block) bool { return strings.Contains(b.Text, "kind: ExecPlugin") }):]
	top := d.t.TempDir()
	must(d.t, errors.Join(os.Symlink(d.dir, filepath.Join(top, ".demo")), os.Symlink(d.dir, filepath.Join(top, "bin"))))
	shell := func(block manual.Block) outcome {
		command := exec.CommandContext(d.t.Context(), "bash", "-ec", block.Text)
		command.Dir, command.Env = top, []string{"HOME=" + top, "PATH=" + os.Getenv("PATH"), "KUBECONFIG=.demo/kubeconfig"}
		return run(d.t, command)
	}
	shell(blocks[0]).ok()
	shell(blocks[1]).ok()
	wait.For(d.t, "the plugin's app", func() error { return contains(shell(blocks[2]).Stdout, "hello.example.test") })
	shell(blocks[2]).exits(0, "greeting")
}

// waitNoProcess waits until no process has the demo's directory among its arguments.
func (d *localDemo) waitNoProcess() {
	d.t.Helper()
	wait.For(d.t, "the demo's processes to end", func() error {
		for line := range strings.Lines(run(d.t, exec.Command("ps", "-A", "-ww", "-o", "args")).ok()) {
			if strings.Contains(line, d.dir) {
				return fmt.Errorf("this still runs: %s", line)
			}
		}
		return nil
	})
}

func TestTheDemoFollowsItsRepoAndLeavesNoProcess(t *testing.T) {
	t.Parallel()
	d := newDemo(t)
	d.start(filepath.Join(devtool.Root, "examples", "waves"))

	must(t, contains(d.Log(), "/ui/#code="))
	d.kubectl("direct.kubeconfig", "--context=hub", "get", "clusters").exits(0, threeClusters...)
	d.kubectl("direct.kubeconfig", "--context=east-1", "-n", "shop", "get", "configmap", "shop").ok()
	d.kubectl("kubeconfig", "-n", "shop", "rollout", "status", "deployment/shop", "--context=east-1").ok()
	must(t, os.WriteFile(filepath.Join(d.dir, "repo/fleet/overrides.yaml"), []byte("west-1: {wave: early}\n"), 0o600))
	run(t, exec.Command("git", "-C", filepath.Join(d.dir, "repo"), "commit", "-am", "Move west-1")).ok()
	wait.For(t, "the commit to show through the proxy", func() error {
		return contains(d.kubectl("kubeconfig", "--context=west-1", "-n", "shop", "get", "configmap", "shop", "-o=yaml").Stdout, "early wave")
	})
	d.tryExecPlugin()
	d.releaseSearch("v1", "v2").exits(0, "is healthy")
	d.releaseSearch("v2", "crash").exits(1, "1 app degraded")
	d.hubward("rollout", "status", "--watch").exits(1, "Halted at wave canary")
	d.kubectl("kubeconfig", "--context=east-2", "-n", "search", "get", "deployment", "-o=wide").exits(0, "search:v2")
	run(t, exec.Command(d.Path, d.Args...)).exits(1, "another demo is running")

	d.Kill()
	d.waitNoProcess()

	// After that unclean stop, another repo: a checkout with a change that is not committed.
	own := gittest.New(t)
	own.Commit(files{"clusters.yaml": "old: {}\n"})
	own.Write(files{"clusters.yaml": "solo: {}\n", "appsets/everything.yaml": strings.ReplaceAll(everyDirectory, "$NS", "own")})
	own.Write(configMapApp("a", "one"))
	d.start(own.Dir)
	d.kubectl("kubeconfig", "-n", "own", "get", "configmap", "a").ok()
	contexts, err := clientcmd.LoadFromFile(filepath.Join(d.dir, "kubeconfig"))
	must(t, err)
	if len(contexts.Contexts) != 1 || contexts.Contexts["solo"] == nil {
		t.Errorf("the contexts are %v, want solo alone", contexts.Contexts)
	}
	must(t, d.Stop())
	d.waitNoProcess()
}

func TestTheDemoRunsTwoTeamsAndAnEncryptedSecret(t *testing.T) {
	t.Parallel()
	d := newDemo(t)
	d.start(filepath.Join(devtool.Root, "examples", "teams"))
	d.kubectl("kubeconfig", "--context=east-2", "-n", "pay-api", "get", "secret", "gateway", "-o=go-template={{.data.token | base64decode}}").exits(0, "only-an-example")
	d.kubectl("kubeconfig", "--context=east-1", "-n", "search", "get", "configmap", "search").ok()
	d.kubectl("kubeconfig", "--context=east-1", "get", "namespace", "pay-api").exits(1, "not found")
	must(t, d.Stop())
}
