package serve

import (
	"github.com/spf13/cobra"

	"github.com/hubward/hubward/cmd/internal/cli"
	"github.com/hubward/hubward/internal/source/pluginserver"
)

func newPluginServerCommand() *cobra.Command {
	var (
		logging logFlags
		config  pluginserver.Config
	)
	command := &cobra.Command{
		Use:   "plugin-server",
		Short: "Run exec plugins for a principal, as its sidecar",
		Long: `The plugin server runs the commands that the operator registered as ExecPlugins, each in a private copy
of the control repo, when the principal asks over a Unix socket. Give the principal the same socket
with --plugin-socket. The file of plugins is read again when it changes.

It is not a sandbox. Run it in a container of its own, without the principal's credentials.

Each flag can also be set in the environment: --socket as HUBWARD_SOCKET.`,
		Example: `  hubward plugin-server --socket /run/hubward/plugins.sock --plugins plugins.yaml`,
		Args:    cobra.NoArgs,
		PreRunE: cli.ReadEnvironment,
		RunE: func(command *cobra.Command, _ []string) (err error) {
			if config.Socket == "" || config.File == "" {
				return cli.Usagef("--socket and --plugins are required")
			}
			if config.Log, err = logging.logger(command); err != nil {
				return err
			}
			server, err := pluginserver.New(config)
			if err != nil {
				return err
			}
			// In its container this process is init.
			go pluginserver.ReapOrphans(command.Context())
			return server.Run(command.Context())
		},
	}
	command.Flags().StringVar(&config.Socket, "socket", "", "`path` of the Unix socket to listen on")
	command.Flags().StringVar(&config.File, "plugins", "", "`file` of ExecPlugin documents")
	logging.add(command.Flags())
	return command
}
