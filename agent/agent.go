// Package agent is the part of Hubward that runs on a workload cluster. It dials the principal, keeps the
// cluster at what it is sent, and serves the proxy. It accepts no connection.
package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/sirupsen/logrus"
	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/hubward/hubward/agent/internal/checks"
	"github.com/hubward/hubward/agent/internal/reconcile"
	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/internal/identity/agentidentity"
	"github.com/hubward/hubward/internal/kube/hub"
	"github.com/hubward/hubward/internal/ops"
	"github.com/hubward/hubward/internal/render"
	"github.com/hubward/hubward/internal/resourceproxy"
	"github.com/hubward/hubward/internal/transport"
	"github.com/hubward/hubward/internal/transport/link"
	"github.com/hubward/hubward/internal/transport/tunnel"
)

// describeTimeout keeps an API server that hangs from keeping the agent off the stream.
const describeTimeout = 10 * time.Second

// Config configures an Agent.
type Config struct {
	// Cluster reaches the workload cluster, and Namespace is the agent's own there.
	Cluster   *rest.Config
	Namespace string

	// Token, or else the content of TokenFile, is a join token. It is used until the agent has joined.
	Token, TokenFile string
	// Name is the cluster's name, which only a reusable token needs.
	Name string
	// Principal is a HOST:PORT to dial in place of the token's.
	Principal string
	// Proxy is "off", "read-only" or "full", which is the default.
	Proxy string
	// BarSecrets keeps the proxy from Secrets, and from running commands in pods.
	BarSecrets bool
	// CheckServices are those, each as NAMESPACE/NAME:PORT, that the checks of a rollout may ask.
	CheckServices []string
	// Heartbeat is how often each side speaks on an idle connection; zero means the default.
	Heartbeat time.Duration
	// Render renders an app, where no chart can stop this process.
	Render func(context.Context, render.Request) (*render.Result, error)

	Log     logrus.FieldLogger
	Metrics prometheus.Registerer
}

// Agent looks after one cluster.
type Agent struct {
	config     Config
	kube       kubernetes.Interface
	identity   *agentidentity.Identity
	link       *link.Link
	reconciler *reconcile.Reconciler
	proxy      *resourceproxy.Back
	// described is what the cluster last said of itself.
	described event.Hello
}

// New checks the configuration and starts nothing.
func New(config Config) (*Agent, error) {
	if config.Cluster == nil || config.Render == nil || config.Log == nil {
		return nil, errors.New("an agent needs a cluster, a renderer and a logger")
	}
	config.Namespace = cmp.Or(config.Namespace, hub.DefaultNamespace)
	config.Heartbeat = cmp.Or(config.Heartbeat, event.HeartbeatInterval)
	mode, err := resourceproxy.ParseMode(cmp.Or(config.Proxy, string(resourceproxy.ModeFull)))
	if err != nil {
		return nil, err
	}

	a := &Agent{config: config}
	if a.kube, err = kubernetes.NewForConfig(config.Cluster); err != nil {
		return nil, err
	}
	a.identity = agentidentity.New(agentidentity.Config{
		Kube: a.kube, Namespace: config.Namespace, Token: config.Token, TokenFile: config.TokenFile,
		Name: config.Name, Address: config.Principal, Log: config.Log,
	})
	a.link = link.New(link.Config{
		Dial: a.identity.Dial, Describe: a.describe, Heartbeat: config.Heartbeat, Log: config.Log, Metrics: config.Metrics,
		Obey: func(orders *event.Orders, early bool) { a.reconciler.Obey(orders, early) },
	})
	a.reconciler, err = reconcile.New(reconcile.Config{
		Cluster: config.Cluster, Namespace: config.Namespace, Fetch: a.link.Fetch, Render: config.Render, Version: ops.Version(),
		Log: config.Log, Metrics: config.Metrics,
	})
	if err != nil {
		return nil, err
	}
	checker, err := checks.New(a.kube, config.CheckServices)
	if err != nil {
		return nil, err
	}
	a.proxy, err = resourceproxy.NewBack(resourceproxy.BackConfig{
		Cluster: config.Cluster, Mode: mode, BarSecrets: config.BarSecrets, Namespace: config.Namespace, Objects: a.reconciler.Objects,
		Answers: []resourceproxy.Answer{
			resourceproxy.AskChecks.AnsweredBy(checker.Answer),
			resourceproxy.AskHistory.AnsweredBy(a.reconciler.History),
			resourceproxy.AskOwners.AnsweredBy(a.reconciler.Owners),
			resourceproxy.AskPlan.AnsweredBy(a.reconciler.Rehearse),
			resourceproxy.AskResume.AnsweredBy(a.reconciler.ForeseeResume),
			resourceproxy.AskRollback.AnsweredBy(a.reconciler.Rollback),
		},
		Log: config.Log, Metrics: config.Metrics,
	})
	if err != nil {
		return nil, err
	}
	return a, nil
}

// Run works until ctx ends, and returns once everything has stopped. It can be called once.
func (a *Agent) Run(ctx context.Context) error {
	group, running := errgroup.WithContext(ctx)
	group.Go(func() error { return a.identity.Run(running) })
	group.Go(func() error { a.reconciler.Run(running); return nil })
	group.Go(func() error { return a.proxy.Run(running) })
	group.Go(func() error { a.link.Run(running, a.reconciler); return nil })
	group.Go(func() error {
		transport.Reconnect(running, a.config.Log.WithField("connection", "proxy"), a.serveTunnels)
		return nil
	})
	if err := group.Wait(); ctx.Err() == nil {
		return err
	}
	return nil
}

// Ready says why the agent is not following the control repo. It repairs drift all the same.
func (a *Agent) Ready() error {
	switch {
	case a.identity.Name() == "":
		return errors.New("the agent has not joined")
	case a.reconciler.Status() == nil:
		return errors.New("the agent has not loaded its stored state")
	case !a.link.Connected():
		return errors.New("the agent is not connected to a principal")
	}
	return nil
}

// serveTunnels uses a connection of its own, so that no amount of proxy traffic can delay a snapshot.
func (a *Agent) serveTunnels(ctx context.Context) error {
	conn, err := a.identity.Dial(ctx, tunnel.DialOptions()...)
	if err != nil {
		return err
	}
	defer conn.Close()
	return tunnel.Serve(ctx, conn, a.config.Heartbeat, a.proxy.Accept)
}

// describe falls back on its last answer, so that an agent whose API server is down can still say so.
func (a *Agent) describe(ctx context.Context) (event.Hello, error) {
	ctx, cancel := context.WithTimeout(ctx, describeTimeout)
	defer cancel()
	hello, err := a.describeCluster(ctx)
	if err == nil {
		hello.Namespace = a.config.Namespace
		a.described = hello
	} else if a.described.KubernetesVersion == "" {
		return event.Hello{}, fmt.Errorf("asking the cluster's API server: %w", err)
	}
	return a.described, nil
}

func (a *Agent) describeCluster(ctx context.Context) (event.Hello, error) {
	version, err := a.kube.Discovery().ServerVersionWithContext(ctx)
	if err != nil {
		return event.Hello{}, err
	}
	uid, err := a.identity.ReadClusterUID(ctx)
	return event.Hello{KubernetesVersion: version.GitVersion, ClusterUID: uid}, err
}
