package remote

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/hubward/hubward/cmd/internal/cli"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

func newSuspendCommand() *cobra.Command {
	var flags orderFlags
	command := &cobra.Command{
		Use:   "suspend [APP]",
		Short: "Stop every apply, repair and prune of an app, or of whole clusters",
		Long: `Suspend keeps the agents from writing anything for an app, so that a fix made by hand stays. Without an app it
covers whole clusters. Drift and health are still shown, and new commits wait.

It lasts until 'hubward resume', or for the time that --for gives, also if the hub is away by then.
It asks first, and then says which agents obey. Wait for that before you change anything by hand.
It exits 1 if a chosen cluster is refused, as one is whose agent is too old.`,
		Example: `  hubward suspend shop --cluster east-1 --for 2h --reason "raising the pool size by hand"
  hubward suspend shop -l env=prod --yes
  hubward suspend --cluster east-1 --reason "etcd restore"`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			if err := flags.complete(args); err != nil {
				return err
			}
			if command.Flags().Changed("for") && flags.call.For.Duration <= 0 {
				return cli.Usagef("--for must be longer than nothing; leave it out to suspend until a resume")
			}
			answer, err := flags.run(command, orderAction{route: "suspend", done: "suspended", question: flags.suspendQuestion, confirm: confirmOrders})
			if err != nil {
				return err
			}
			if at := slices.IndexFunc(answer.Effects, func(effect v1alpha1.Effect) bool { return effect.Refusal != "" }); at >= 0 {
				refused := answer.Effects[at]
				return fmt.Errorf("refused on %s: %s", someOf(refused.Clusters, len(refused.Clusters)), oneLine(refused.Refusal))
			}
			return nil
		},
	}
	flags.addFlags(command)
	command.Flags().DurationVar(&flags.call.For.Duration, "for", 0, "end it after this long, as in 2h; by default it lasts until a resume")
	return command
}

func (f *orderFlags) suspendQuestion(answer *v1alpha1.OrderAnswer) string {
	lasts := "until it is resumed"
	if f.call.For.Duration > 0 {
		lasts = "for " + f.call.For.Duration.String()
	}
	return fmt.Sprintf("Suspend %s on %s, %s", cmp.Or(oneLine(f.call.App), "every app"), cli.Count(len(clustersOf(answer)), "cluster"), lasts)
}
