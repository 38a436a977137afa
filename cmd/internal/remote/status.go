package remote

import (
	"github.com/spf13/cobra"

	"github.com/hubward/hubward/cmd/internal/cli"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

func newStatusCommand() *cobra.Command {
	var (
		connection     connection
		filter         filter
		format         cli.Format
		live, withApps bool
	)
	command := &cobra.Command{
		Use:   "status",
		Short: "Show what is wrong in the fleet",
		Long: `Status fits the whole fleet on one screen: counts first, then suspensions and pins, the control repo's problems,
failures grouped by cause, what waits for approval, and rollouts. Narrow it to a cluster or an app to see each app.

It exits 0 whatever it finds; use 'hubward wait' in a pipeline.`,
		Example: `  hubward status
  hubward status --cluster east-1
  hubward status -l env=prod --project shop --watch
  hubward status --apps -o json`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			query, err := filter.query(withApps || len(filter.clusters)+len(filter.apps) > 0)
			if err != nil {
				return err
			}
			client, err := connection.connect()
			if err != nil {
				return err
			}
			screen := &screen{out: command.OutOrStdout(), format: format}
			see := func(status *v1alpha1.FleetStatus) (bool, error) {
				return false, show(screen, status, func(p *page) { drawStatus(p, status) })
			}
			if live {
				return interrupted(watch(command.Context(), client, "/fleet", query, see))
			}
			status, err := get[*v1alpha1.FleetStatus](command.Context(), client, "/fleet", query)
			if err == nil {
				_, err = see(status)
			}
			return err
		},
	}
	connection.addFlags(command)
	filter.addFlags(command)
	cli.AddFormatFlag(command, &format)
	command.Flags().BoolVarP(&live, "watch", "w", false, "keep showing it as it changes")
	command.Flags().BoolVar(&withApps, "apps", false, "list every app, as --cluster and --app do")
	return command
}
