package reconcile

import (
	"errors"
	"fmt"

	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	"github.com/hubward/hubward/agent/internal/access"
	"github.com/hubward/hubward/agent/internal/keyring"
)

// clients share one connection to the API server.
type clients struct {
	access    *access.Cluster
	dynamic   dynamic.Interface
	metadata  metadata.Interface
	discovery *discovery.DiscoveryClient
	core      corev1client.CoreV1Interface
	keys      keyring.Reader
}

func newClients(cluster *rest.Config, agent string) (c clients, err error) {
	cluster = rest.CopyConfig(cluster)
	// The API server's own fairness rules pace the agent, and the number of requests in flight is bounded.
	cluster.QPS, cluster.RateLimiter, cluster.Timeout = -1, nil, 0
	cluster.WarningHandlerWithContext = rest.NoWarnings{}
	transport, err := rest.HTTPClientFor(cluster)
	if err != nil {
		return c, fmt.Errorf("setting up the connection to the API server: %w", err)
	}
	var errs [2]error
	c.discovery, errs[0] = discovery.NewDiscoveryClientForConfigAndClient(cluster, transport)
	c.core, errs[1] = corev1client.NewForConfigAndClient(cluster, transport)
	if err := errors.Join(errs[:]...); err != nil {
		return c, fmt.Errorf("setting up the API server's clients: %w", err)
	}
	c.keys = keyring.Reader{Secrets: c.core.Secrets(agent), Namespace: agent}
	if c.access, err = access.New(cluster, transport, c.keys); err != nil {
		return c, fmt.Errorf("setting up the API server's clients: %w", err)
	}
	c.dynamic, c.metadata = c.access.Own.Dynamic, c.access.Own.Metadata
	return c, nil
}
