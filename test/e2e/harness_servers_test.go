package e2e

import (
	"context"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/hubward/hubward/internal/testkit/devtool"
	"github.com/hubward/hubward/internal/testkit/localcluster"
	"github.com/hubward/hubward/internal/testkit/localfleet"
	"github.com/hubward/hubward/internal/testkit/released"
	"github.com/hubward/hubward/internal/testkit/wait"
)

// startTimeout leaves room for building etcd on a new machine.
const startTimeout = 9 * time.Minute

// servers are the package's API servers. Each starts when a test first asks for it.
var servers = serverPool{starts: map[string]func() (*localcluster.Cluster, error){}}

var sharedEtcd = sync.OnceValues(func() (*localcluster.Etcd, error) {
	ctx, cancel := context.WithTimeout(context.Background(), startTimeout)
	defer cancel()
	etcd, err := localcluster.StartEtcd(ctx, filepath.Join(scratch, "clusters"))
	if err == nil {
		servers.onClose(etcd.Close)
	}
	return etcd, err
})

type serverPool struct {
	mu      sync.Mutex
	starts  map[string]func() (*localcluster.Cluster, error)
	closers []func()
}

// A role prepares a new cluster for its part.
type role func(context.Context, *localcluster.Cluster) error

func hubRole(ctx context.Context, cluster *localcluster.Cluster) error {
	return cluster.InstallCRDs(ctx)
}

// releasedHubRole installs a release's CRDs under the field manager of InstallCRDs, which can then upgrade them.
func releasedHubRole(release *released.Build) role {
	return func(ctx context.Context, cluster *localcluster.Cluster) error {
		path, err := devtool.Kubectl.Path(ctx)
		if err != nil {
			return err
		}
		kubectl := func(args ...string) error {
			common := []string{"--kubeconfig", cluster.Kubeconfig, "--cache-dir", filepath.Join(scratch, "kubectl-cache"), "--filename", release.CRDs}
			_, err := devtool.Output(exec.CommandContext(ctx, path, append(args, common...)...))
			return err
		}
		if err := kubectl("apply", "--server-side", "--field-manager=localcluster", "--validate=false"); err != nil {
			return err
		}
		// kubectl fails on a definition that has no conditions yet.
		return wait.Until(ctx, func() error { return kubectl("wait", "--for=condition=Established") })
	}
}

func workloadRole(ctx context.Context, cluster *localcluster.Cluster) error {
	return localfleet.AdmitOperator(ctx, cluster)
}

func controlledRole(ctx context.Context, cluster *localcluster.Cluster) error {
	if err := cluster.StartControllers(ctx); err != nil {
		return err
	}
	if err := cluster.StartNode(ctx); err != nil {
		return err
	}
	return workloadRole(ctx, cluster)
}

func (p *serverPool) get(name string, prepare role) (*localcluster.Cluster, error) {
	p.mu.Lock()
	if p.starts[name] == nil {
		p.starts[name] = sync.OnceValues(func() (*localcluster.Cluster, error) { return p.start(name, prepare) })
	}
	start := p.starts[name]
	p.mu.Unlock()
	return start()
}

func (p *serverPool) start(name string, prepare role) (*localcluster.Cluster, error) {
	etcd, err := sharedEtcd()
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), startTimeout)
	defer cancel()
	cluster, err := etcd.StartCluster(ctx, name)
	if err != nil {
		return nil, err
	}
	p.onClose(cluster.Close)
	return cluster, prepare(ctx, cluster)
}

func (p *serverPool) onClose(closer func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closers = append(p.closers, closer)
}

func (p *serverPool) close() {
	for _, closer := range slices.Backward(p.closers) {
		closer()
	}
}
