package remote

import (
	"context"
	"fmt"
	"net/url"
	"slices"

	"github.com/spf13/cobra"

	"github.com/hubward/hubward/cmd/internal/cli"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

const (
	resumeRoute = "resume"
	// namedClusters is how many a query names; for more it takes the whole fleet.
	namedClusters = 100
)

func newResumeCommand() *cobra.Command {
	var flags orderFlags
	command := &cobra.Command{
		Use:   "resume [APP]",
		Short: "End a suspension or a rollback's pin, so that clusters follow git again",
		Long: `Resume shows what the agents would then do: the edits by hand that they would undo, the content that has waited,
and what they would delete. It asks, and is refused if any of that changes meanwhile.

An agent goes straight to the newest content. So commit a fix that you made by hand before you resume: it then
no longer shows among the changes, and no pod restarts for it.

Without an app it ends the suspension of whole clusters.`,
		Example: `  hubward resume shop --cluster east-1 --dry-run
  hubward resume shop -l env=prod --reason "the fix is in git"
  hubward resume --cluster east-1 --yes`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			if command.Flags().Changed("order") && flags.call.Order == "" {
				return cli.Usagef("--order is empty; take it from 'hubward status'")
			}
			if err := flags.complete(args); err != nil {
				return err
			}
			_, err := flags.run(command, orderAction{route: resumeRoute, done: "resumed", question: resumeQuestion, confirm: confirmResume})
			return err
		},
	}
	flags.addFlags(command)
	command.Flags().StringVar(&flags.call.Order, "order", "", "end only the order with this `ID`, on all of its clusters unless you say where")
	return command
}

func resumeQuestion(answer *v1alpha1.OrderAnswer) string {
	changes, unknown := 0, false
	for _, effect := range answer.Effects {
		changes, unknown = changes+effect.ChangeCount*len(effect.Clusters), unknown || effect.Unknown != ""
	}
	question := "Resume on " + cli.Count(len(clustersOf(answer)), "cluster")
	switch {
	case unknown:
		return question + ", although not all of the changes are known"
	case changes == 0:
		return question + ", which changes no object"
	}
	return question + ", and so change " + cli.Count(changes, "object")
}

// confirmResume leaves as each ended order's Unconfirmed the clusters whose agents may still obey it.
func confirmResume(ctx context.Context, c *client, answer *v1alpha1.OrderAnswer, p *page) {
	all := clustersOf(answer)
	waiting := slices.Clone(all)
	err := poll(ctx, func() (bool, error) {
		query := url.Values{}
		if len(waiting) <= namedClusters {
			query["cluster"] = waiting
		}
		status, err := get[v1alpha1.FleetStatus](ctx, c, "/fleet", query)
		waiting = stillObeying(waiting, status.Clusters, answer.Orders)
		return len(waiting) == 0, err
	})
	for i := range answer.Orders {
		order := &answer.Orders[i]
		order.Unconfirmed = slices.DeleteFunc(slices.Clone(waiting), func(name string) bool {
			return order.ClusterCount == len(order.Clusters) && !slices.Contains(order.Clusters, name)
		})
		order.UnconfirmedCount = len(order.Unconfirmed)
	}
	if len(waiting) == 0 {
		p.line("%s 'hubward wait' tells when the apps are healthy.", p.Green(fmt.Sprintf("Resumed on %s.", someOf(all, len(all)))))
		return
	}
	p.line("Resumed on %s of %s.", cli.Thousands(len(all)-len(waiting)), cli.Count(len(all), "cluster"))
	p.line("%s", p.Yellow(fmt.Sprintf("No word yet from %s. An agent goes on as before until it hears of the resume.", someOf(waiting, len(waiting)))))
	if err != nil {
		p.line("%s", p.Yellow("Could not ask for the agents' word: "+oneLine(err.Error())))
	}
}

// stillObeying returns those of some clusters whose agents have not been heard to be rid of the orders.
func stillObeying(names []string, clusters []v1alpha1.ClusterSummary, ended []v1alpha1.OrderStatus) []string {
	rid := map[string]bool{}
	for _, cluster := range clusters {
		rid[cluster.Name] = cluster.Connection == v1alpha1.ConnectionConnected &&
			!slices.ContainsFunc(ended, func(order v1alpha1.OrderStatus) bool { return slices.Contains(cluster.Obeys, order.ID) })
	}
	return slices.DeleteFunc(names, func(name string) bool { return rid[name] })
}
