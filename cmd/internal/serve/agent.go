package serve

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/sirupsen/logrus"
	"github.com/spf13/cobra"

	"github.com/hubward/hubward/agent"
	"github.com/hubward/hubward/cmd/internal/cli"
	"github.com/hubward/hubward/internal/kube/serviceport"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/render"
	"github.com/hubward/hubward/internal/render/worker"
	"github.com/hubward/hubward/internal/resourceproxy"
)

func newAgentCommand() *cobra.Command {
	var (
		shared       = serverFlags{memory: 36 << 20, workerPercent: 75, workerIdle: limit.WorkerIdleTime}
		config       agent.Config
		proxySecrets bool
	)
	command := &cobra.Command{
		Use:   "agent",
		Short: "Run an agent, on a workload cluster",
		Long: `The agent dials the principal, renders and applies its cluster's apps, and keeps them so. It needs a
token from 'hubward cluster join-token' once, and from then on keeps its own certificate in a Secret.

Each flag can also be set in the environment: --token as HUBWARD_TOKEN.`,
		Example: `  hubward agent --token-file join-token
  hubward agent --token-file join-token --proxy read-only`,
		Args:    cobra.NoArgs,
		PreRunE: readEnvironment,
		RunE: func(command *cobra.Command, _ []string) error {
			if _, err := resourceproxy.ParseMode(config.Proxy); err != nil {
				return cli.Usagef("--proxy: %w", err)
			}
			for _, service := range config.CheckServices {
				if _, err := serviceport.Parse(service); err != nil {
					return cli.Usagef("--check-services: %w", err)
				}
			}
			return shared.run(command, func(log logrus.FieldLogger, metrics prometheus.Registerer, workers *worker.Pool) (built server, err error) {
				if config.Cluster, err = shared.kubeconfig.RESTConfig(); err != nil {
					return nil, err
				}
				config.Namespace, config.Heartbeat, config.Log, config.Metrics = shared.namespace, shared.heartbeat, log, metrics
				config.Render, config.BarSecrets = render.Isolate(workers).App, !proxySecrets
				return agent.New(config)
			})
		},
	}
	flags := command.Flags()
	flags.StringVar(&config.Token, "token", "", "join token")
	flags.StringVar(&config.TokenFile, "token-file", "", "`file` that holds the join token")
	flags.StringVar(&config.Name, "name", "", "the cluster's name in the map; needed only with a reusable token")
	flags.StringVar(&config.Principal, "principal", "", "`HOST:PORT` to dial (default: the one in the token)")
	flags.StringVar(&config.Proxy, "proxy", string(resourceproxy.ModeFull), "what kubectl may do through this agent: off, read-only or full")
	flags.BoolVar(&proxySecrets, "proxy-secrets", true, "let the proxy reach Secrets, and run commands in pods, where RBAC allows")
	flags.StringSliceVar(&config.CheckServices, "check-services", nil, "Prometheus services, each as `NAMESPACE/NAME:PORT`, that the checks of a rollout may ask (default: none)")
	shared.add(flags, "the workload cluster")
	return command
}
