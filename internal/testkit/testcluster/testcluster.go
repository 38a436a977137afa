// Package testcluster gives the tests of a package one real API server to share.
package testcluster

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/hubward/hubward/internal/testkit/localcluster"
)

// startTimeout leaves room for building etcd on a new machine.
const startTimeout = 9 * time.Minute

var shared struct {
	inMain bool

	once    sync.Once
	err     error
	dir     string
	etcd    *localcluster.Etcd
	cluster *localcluster.Cluster

	names atomic.Int64
}

// Main runs a package's tests from TestMain, then stops the cluster if any of them started it.
// TestMain may simply return afterwards: the test binary exits with the tests' result.
func Main(m interface{ Run() int }) { Run(m) }

// Run is Main for callers that need the exit code.
func Run(m interface{ Run() int }) int {
	shared.inMain = true
	defer stop()
	return m.Run()
}

// Cluster returns the package's cluster, starting it at first use. It has RBAC on and Hubward's CRDs installed.
func Cluster(t testing.TB) *localcluster.Cluster {
	t.Helper()
	if !shared.inMain {
		t.Fatal("call testcluster.Main from TestMain")
	}
	shared.once.Do(func() { shared.err = start() })
	if shared.err != nil {
		t.Fatalf("starting the test cluster: %v", shared.err)
	}
	return shared.cluster
}

// Config returns a copy of the administrator's client configuration, which has no rate limit.
func Config(t testing.TB) *rest.Config {
	t.Helper()
	return Cluster(t).Config()
}

// Client returns the administrator's client.
func Client(t testing.TB) kubernetes.Interface {
	t.Helper()
	return Cluster(t).Client
}

// Namespace creates a fresh namespace, named after the test.
func Namespace(t testing.TB) string {
	t.Helper()
	name := UniqueName(t)
	if err := Cluster(t).EnsureNamespace(t.Context(), name); err != nil {
		t.Fatalf("creating namespace %s: %v", name, err)
	}
	return name
}

var notInLabel = regexp.MustCompile(`[^a-z0-9]+`)

// UniqueName returns a DNS label that no other call returns, short enough to take a suffix.
func UniqueName(t testing.TB) string {
	const longest = 20
	name := notInLabel.ReplaceAllString(strings.ToLower(strings.TrimPrefix(t.Name(), "Test")), "-")
	return strings.TrimLeft(fmt.Sprintf("%.*s-%d", longest, name, shared.names.Add(1)), "-")
}

func start() (err error) {
	ctx, cancel := context.WithTimeout(context.Background(), startTimeout)
	defer cancel()
	if shared.dir, err = os.MkdirTemp("", "hubward-testcluster-"); err != nil {
		return err
	}
	if shared.etcd, err = localcluster.StartEtcd(ctx, shared.dir); err != nil {
		return err
	}
	if shared.cluster, err = shared.etcd.StartCluster(ctx, "test"); err != nil {
		return err
	}
	return shared.cluster.InstallCRDs(ctx)
}

func stop() {
	if shared.cluster != nil {
		shared.cluster.Close()
	}
	if shared.etcd != nil {
		shared.etcd.Close()
	}
	if shared.dir != "" {
		_ = os.RemoveAll(shared.dir) // What is left is in the temporary directory.
	}
}
