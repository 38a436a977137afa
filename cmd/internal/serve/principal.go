package serve

import (
	"os"
	"path/filepath"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/sirupsen/logrus"
	"github.com/spf13/cobra"

	"github.com/hubward/hubward/cmd/internal/cli"
	"github.com/hubward/hubward/internal/identity/enroll"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/render/worker"
	"github.com/hubward/hubward/internal/source/inputs"
	"github.com/hubward/hubward/principal"
)

func newPrincipalCommand() *cobra.Command {
	var (
		shared = serverFlags{memory: 416 << 20, workerPercent: 40, workerIdle: limit.PrincipalWorkerIdleTime}
		config principal.Config
	)
	command := &cobra.Command{
		Use:   "principal",
		Short: "Run the principal, on the management cluster",
		Long: `The principal evaluates the control repo, streams each cluster's apps to its agent, and takes kubectl
to the clusters. It makes its own certificate authority on first start. Any number can run at once.

Each flag can also be set in the environment: --poll-interval as HUBWARD_POLL_INTERVAL.`,
		Example: `  hubward principal --repo https://git.example.test/fleet.git --address hubward.example.test:8443`,
		Args:    cobra.NoArgs,
		PreRunE: readEnvironment,
		RunE: func(command *cobra.Command, _ []string) error {
			switch {
			case config.RepoURL == "":
				return cli.Usagef("--repo is required")
			case config.PollInterval <= 0:
				return cli.Usagef("--poll-interval must be above zero")
			case (config.CertFile == "") != (config.KeyFile == ""):
				return cli.Usagef("--tls-cert and --tls-key go together")
			}
			var err error
			if config.Signers, err = cli.Signers(command); err != nil {
				return err
			}
			if err := settleOIDC(command.Flags(), &config.OIDC); err != nil {
				return err
			}
			return shared.run(command, func(log logrus.FieldLogger, metrics prometheus.Registerer, workers *worker.Pool) (built server, err error) {
				if config.Hub, err = shared.kubeconfig.RESTConfig(); err != nil {
					return nil, err
				}
				if config.CacheDir == "" {
					config.CacheDir = defaultCacheDir()
				}
				config.Namespace, config.Heartbeat, config.Log, config.Metrics = shared.namespace, shared.heartbeat, log, metrics
				config.Workers = workers
				return principal.New(config)
			})
		},
	}
	flags := command.Flags()
	flags.StringVar(&config.RepoURL, "repo", "", "the control repo: an HTTPS or SSH `URL`, or a local path")
	flags.StringVar(&config.Revision, "revision", "", "branch, tag or commit to follow (default: the repo's HEAD)")
	flags.DurationVar(&config.PollInterval, "poll-interval", inputs.DefaultPollInterval, "time between looks at remote repos; a webhook makes one at once")
	flags.StringVar(&config.CacheDir, "cache-dir", "", "`directory` for clones and charts, one for each replica (default: in the user's cache)")
	flags.StringVar(&config.PluginSocket, "plugin-socket", "", "Unix `socket` of the plugin server, for exec generators")
	flags.StringVar(&config.Listen, "listen", ":8443", "`address` of the TLS port, for agents, people and other replicas")
	flags.StringVar(&config.Address, "address", "", "`HOST:PORT` at which agents and people reach that port (default: as --listen)")
	flags.StringVar(&config.PeerAddress, "peer-address", "", "`HOST:PORT` at which other replicas reach this one; needed with more than one")
	flags.StringVar(&config.CertFile, "tls-cert", "", "certificate `file` to show people in place of the principal's own; reloaded on change")
	flags.StringVar(&config.KeyFile, "tls-key", "", "its key `file`")
	flags.DurationVar(&config.AgentCertificateLifetime, "agent-cert-ttl", enroll.DefaultCertificateLifetime, "how long an agent's certificate lasts")
	cli.AddSignersFlag(command)
	addOIDCFlags(flags, &config.OIDC)
	shared.add(flags, "the management cluster")
	return command
}

func defaultCacheDir() string {
	dir, err := os.UserCacheDir()
	if err != nil {
		dir = os.TempDir()
	}
	return filepath.Join(dir, "hubward", "principal")
}
