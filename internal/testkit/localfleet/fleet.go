// Package localfleet runs principals and agents as real processes against local clusters, and sets them up
// with the commands that a user would type. The demo, the end-to-end tests and the benchmarks share it.
package localfleet

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"

	"github.com/hubward/hubward/internal/kube/hub"
	"github.com/hubward/hubward/internal/testkit/child"
	"github.com/hubward/hubward/internal/testkit/devtool"
	"github.com/hubward/hubward/internal/testkit/localcluster"
	"github.com/hubward/hubward/internal/testkit/loopback"
	"github.com/hubward/hubward/internal/testkit/wait"
)

// Config describes a fleet.
type Config struct {
	// Binary is the hubward executable.
	Binary string
	// Dir takes logs, tokens and caches.
	Dir string
	// Repo is the control repo's path or URL.
	Repo string
	// Hub is the management cluster, with the CRDs installed.
	Hub *localcluster.Cluster
	// Namespace is the principal's on the hub, and each agent's on its cluster. The default is the product's.
	Namespace string
	// Replicas is the number of principals; the default is one.
	Replicas int
	// Relayed puts a relay before the principals, and gives each agent another of its own.
	// Several replicas imply it.
	Relayed bool
	// PrincipalFlags and AgentFlags come after the fleet's own flags, and so override them.
	PrincipalFlags []string
	AgentFlags     []string
}

// Fleet is the principals and agents of one hub namespace.
type Fleet struct {
	Config
	// Address is where people, and agents without a relay of their own, find the principals.
	Address string
	// Relay listens on Address, if the fleet is relayed.
	Relay      *loopback.Relay
	Principals []*Principal
	// HubKubeconfig is a file for the hub's administrator, set to the fleet's namespace.
	HubKubeconfig string
	// HubClient is the same administrator's.
	HubClient *hub.Client

	mu        sync.Mutex
	processes []*child.Process
	releases  []func()
}

// New creates the fleet's namespace and reserves its addresses. It starts no process.
func New(ctx context.Context, config Config) (*Fleet, error) {
	config.Namespace = cmp.Or(config.Namespace, hub.DefaultNamespace)
	config.Replicas = max(config.Replicas, 1)
	config.Relayed = config.Relayed || config.Replicas > 1
	f := &Fleet{Config: config, HubKubeconfig: filepath.Join(config.Dir, "hub.kubeconfig")}
	if err := f.prepare(ctx); err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

func (f *Fleet) prepare(ctx context.Context) (err error) {
	if f.HubClient, err = hub.NewClient(f.Hub.Config(), f.Namespace); err != nil {
		return err
	}
	if err := os.MkdirAll(f.Dir, 0o700); err != nil {
		return err
	}
	if err := f.Hub.EnsureNamespace(ctx, f.Namespace); err != nil {
		return err
	}
	if err := localcluster.WriteKubeconfig(f.HubKubeconfig, f.HubContext()); err != nil {
		return err
	}
	return f.addPrincipals()
}

// HubContext returns the kubeconfig entry of the hub's administrator.
func (f *Fleet) HubContext() localcluster.Context {
	return localcluster.Context{Name: "hub", Namespace: f.Namespace, Config: f.Hub.Config()}
}

// AdminCommand returns a hubward command that works on the hub with its administrator's credentials.
func (f *Fleet) AdminCommand(ctx context.Context, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, f.Binary, args...)
	command.Args = append(command.Args, "--kubeconfig", f.HubKubeconfig, "--namespace", f.Namespace)
	return command
}

// admin runs an AdminCommand until it succeeds, since a principal that has only just started may not have made its CA yet.
func (f *Fleet) admin(ctx context.Context, args ...string) (output string, err error) {
	err = wait.Until(ctx, func() error {
		output, err = devtool.Output(f.AdminCommand(ctx, args...))
		return err
	})
	return output, err
}

// Processes returns the principals and agents, running or not.
func (f *Fleet) Processes() []*child.Process {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.processes)
}

// Close kills the principals and agents. The clusters and the logs stay.
func (f *Fleet) Close() {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, process := range slices.Backward(f.processes) {
		process.Kill()
	}
	for _, release := range f.releases {
		release()
	}
	f.releases = nil
}

func (f *Fleet) onClose(release func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.releases = append(f.releases, release)
}

func (f *Fleet) reserveAddress() (string, error) {
	port, err := loopback.Reserve()
	if err != nil {
		return "", err
	}
	f.onClose(port.Release)
	return port.Address(), nil
}

func (f *Fleet) startRelay() (*loopback.Relay, error) {
	var backends []string
	for _, principal := range f.Principals {
		backends = append(backends, principal.Address)
	}
	relay, err := loopback.StartRelay(backends...)
	if err != nil {
		return nil, err
	}
	f.onClose(relay.Close)
	return relay, nil
}
