// Package principal is the part of Hubward that runs on the management cluster. It evaluates the control
// repo, streams each cluster's apps to its agent, and takes people's requests to the clusters.
package principal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/sirupsen/logrus"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/internal/identity/oidc"
	"github.com/hubward/hubward/internal/kube/hub"
	"github.com/hubward/hubward/internal/ops/wake"
	"github.com/hubward/hubward/internal/render/worker"
	"github.com/hubward/hubward/internal/source/signers"
	"github.com/hubward/hubward/principal/internal/wanted"
)

// hubRetry is the wait between tries to reach the management cluster at start.
const hubRetry = 2 * time.Second

// Config configures a Principal.
type Config struct {
	// Hub reaches the management cluster, and Namespace is the principal's own there.
	Hub       *rest.Config
	Namespace string

	// RepoURL is the control repo's URL or path, and Revision the branch, tag or commit to follow.
	RepoURL      string
	Revision     string
	PollInterval time.Duration
	// Signers, if set, must have signed every commit of the control repo that is used.
	Signers *signers.File
	// CacheDir takes clones and charts. Losing it costs only time.
	CacheDir string
	// PluginSocket is where the plugin server listens, if there is one.
	PluginSocket string
	// Workers pack the apps' files, so that no content of a repo can stop the principal.
	Workers *worker.Pool

	// Listen is the one TLS port, and Address the HOST:PORT at which agents and people reach it.
	Listen  string
	Address string
	// PeerAddress is the HOST:PORT at which other replicas reach this one. A lone replica needs none.
	PeerAddress string
	// CertFile and KeyFile are a certificate to show people in place of the principal's own.
	CertFile, KeyFile string
	// OIDC is the identity provider that people sign in with, if it has an issuer.
	OIDC oidc.Config
	// AgentCertificateLifetime is how long an agent's certificate lasts; zero means the default.
	AgentCertificateLifetime time.Duration
	// Heartbeat paces tunnels and replicas; zero means the default. An agent has twice this to come back
	// before a rollout counts it as offline.
	Heartbeat time.Duration

	Log     logrus.FieldLogger
	Metrics prometheus.Registerer
}

// Principal is one replica. Any number can run at once.
type Principal struct {
	config  Config
	hub     *hub.Client
	feed    *wanted.Feed
	serving atomic.Bool
	// provider is nil if there is no identity provider.
	provider *oidc.Provider
}

// New checks the configuration and starts nothing.
func New(config Config) (*Principal, error) {
	if config.Hub == nil || config.RepoURL == "" || config.Log == nil {
		return nil, errors.New("a principal needs a management cluster, a control repo and a logger")
	}
	config.Namespace = cmp.Or(config.Namespace, hub.DefaultNamespace)
	config.Heartbeat = cmp.Or(config.Heartbeat, event.HeartbeatInterval)
	if config.PeerAddress != "" {
		host, port, err := net.SplitHostPort(config.PeerAddress)
		if err != nil {
			return nil, fmt.Errorf("the peer address must be HOST:PORT: %w", err)
		}
		// A manifest brackets the pod's IP in case it is IPv6, but a URL allows brackets only if it is.
		config.PeerAddress = net.JoinHostPort(host, port)
	}
	client, err := hub.NewClient(config.Hub, config.Namespace)
	if err != nil {
		return nil, err
	}
	principal := &Principal{config: config, hub: client, feed: wanted.NewFeed()}
	if config.OIDC.Issuer != "" {
		if principal.provider, err = oidc.New(config.OIDC, config.Log, config.Metrics); err != nil {
			return nil, err
		}
	}
	return principal, nil
}

// Run serves until ctx ends, and returns once everything has stopped. It can be called once.
func (p *Principal) Run(ctx context.Context) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", p.config.Listen)
	if err != nil {
		return err
	}
	defer listener.Close()

	running, stop := context.WithCancel(ctx)
	defer stop()
	if err = p.awaitHub(running); err == nil {
		err = p.serve(running, listener)
	}
	if ctx.Err() != nil {
		return nil
	}
	return err
}

// Ready says why agents and people should not be sent here yet. A control repo that cannot be read is no
// such reason: kubectl and `hubward status` are needed all the more then.
func (p *Principal) Ready() error {
	state := p.feed.Current()
	switch {
	case !p.serving.Load():
		return errors.New("not serving")
	case !state.Evaluated() && state.Trouble == "" && state.Refusal() == nil && (state.Release == nil || state.Release.RepoError == ""):
		return errors.New(state.Outage())
	}
	return nil
}

// awaitHub waits out a management cluster that is away, and fails on one that is not set up.
func (p *Principal) awaitHub(ctx context.Context) error {
	for {
		_, err := p.hub.Clusters.List(ctx, metav1.ListOptions{Limit: 1})
		switch {
		case err == nil:
			return nil
		case apierrors.IsNotFound(err):
			return errors.New("the management cluster lacks Hubward's CRDs: apply install/crds first")
		case apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err):
			return fmt.Errorf("the management cluster refuses the principal: %w", err)
		}
		p.config.Log.WithError(err).Warn("Waiting for the management cluster")
		if !wake.Pause(ctx, hubRetry) {
			return ctx.Err()
		}
	}
}
