// Package serve has the commands that run until they are stopped.
package serve

import (
	"context"
	"os"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/sirupsen/logrus"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/sync/errgroup"

	"github.com/hubward/hubward/cmd/internal/cli"
	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/internal/kube/hub"
	"github.com/hubward/hubward/internal/ops"
	"github.com/hubward/hubward/internal/render/worker"
)

// Commands returns the package's commands.
func Commands() []*cobra.Command {
	return []*cobra.Command{newPrincipalCommand(), newAgentCommand(), newPluginServerCommand()}
}

// server is a principal or an agent.
type server interface {
	Run(context.Context) error
	Ready() error
}

// serverFlags are those that a principal and an agent share.
type serverFlags struct {
	logFlags
	kubeconfig cli.Kubeconfig
	namespace  string
	heartbeat  time.Duration
	opsListen  string
	pprof      bool
	// memory is what the Go runtime should stay under. The binary's own pages come on top.
	memory int64
	// workerPercent is how much of the container's memory its workers may take, and workerIdle how long one is kept.
	workerPercent int64
	workerIdle    time.Duration
}

func (f *serverFlags) add(flags *pflag.FlagSet, cluster string) {
	f.logFlags.add(flags)
	f.kubeconfig.AddFlags(flags, cluster)
	flags.StringVarP(&f.namespace, "namespace", "n", hub.DefaultNamespace, "namespace for its own objects on "+cluster)
	flags.DurationVar(&f.heartbeat, "heartbeat", event.HeartbeatInterval, "time between heartbeats; three missed ones end a connection")
	flags.StringVar(&f.opsListen, "ops-listen", "", "`address` for /healthz, /readyz and /metrics, in plain HTTP (default: none)")
	flags.BoolVar(&f.pprof, "pprof", false, "also serve /debug/pprof/ there")
}

// run builds a server and runs it beside its probes.
func (f *serverFlags) run(command *cobra.Command, build func(logrus.FieldLogger, prometheus.Registerer, *worker.Pool) (server, error)) error {
	if f.heartbeat <= 0 {
		return cli.Usagef("--heartbeat must be above zero")
	}
	if f.pprof && f.opsListen == "" {
		return cli.Usagef("--pprof needs --ops-listen")
	}
	log, err := f.logger(command)
	if err != nil {
		return err
	}
	registry := ops.NewRegistry()
	workers := worker.NewPool(worker.Config{
		Memory: ops.ContainerMemory() * f.workerPercent / 100, Idle: f.workerIdle, Environment: os.Environ(), Metrics: registry,
	})
	defer workers.StopIdle()
	built, err := build(log, registry, workers)
	if err != nil {
		return err
	}

	log.WithField("version", ops.Version()).Infof("Starting the %s", command.Name())
	group, ctx := errgroup.WithContext(command.Context())
	group.Go(func() error { return built.Run(ctx) })
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		go ops.KeepMemory(ctx, f.memory)
	}
	if f.opsListen != "" {
		group.Go(func() error {
			return ops.Serve(ctx, ops.Config{Listen: f.opsListen, Metrics: registry, Ready: built.Ready, Pprof: f.pprof})
		})
	}
	if err := group.Wait(); err != nil {
		log.Error(err.Error())
		return cli.ErrReported
	}
	log.Info("Stopped")
	return nil
}
