package remote

import (
	"fmt"
	"net/url"

	"github.com/spf13/cobra"

	"github.com/hubward/hubward/cmd/internal/cli"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

func newRolloutCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "rollout",
		Short: "Follow and steer the rollouts of AppSets that have waves",
		Long:  "A change to an AppSet with a rollout block travels through its waves by itself. These commands show and steer it.",
		Example: `  hubward rollout status
  hubward rollout promote streams`,
	}
	command.AddCommand(
		newRolloutStatusCommand(),
		newRolloutAction(v1alpha1.RolloutPause, "Give the change to no further cluster",
			"Clusters that have the change keep it. The pause outlasts newer commits, except one that reverts the change."),
		newRolloutAction(v1alpha1.RolloutResume, "Go on after a pause, a halt or an abort",
			"It is refused while the failures that halted the rollout are still there. Checks that failed are asked again, in a new soak.\n"+
				"A rollout that was aborted starts from the first wave."),
		newRolloutAction(v1alpha1.RolloutPromote, "Approve the wave that awaits it, or end a soak",
			"A wave's checks are then asked once more, and must pass. With --force it passes them too, and a wave that is not healthy or that halted the rollout."),
		newRolloutAction(v1alpha1.RolloutAbort, "Send every cluster the last content that completed",
			"The change stays off the fleet until a commit changes the AppSet again, or the rollout is resumed.\n"+
				"It names the clusters that have yet to report that content. With --wait it follows them, and exits 1 unless all are back and healthy.\n"+
				"If the rollout was aborted already, --wait follows that abort."),
	)
	return command
}

func newRolloutStatusCommand() *cobra.Command {
	var (
		connection connection
		format     cli.Format
		live       bool
	)
	command := &cobra.Command{
		Use:   "status [APPSET...]",
		Short: "Show each wave's progress",
		Long: `Status shows a bar for each wave, what holds the rollout up, and who has steered it. On a terminal, or with
--watch, it follows the rollouts until none is moving, and then exits 1 if one has halted or was aborted.`,
		Example: `  hubward rollout status
  hubward rollout status streams --watch=false -o json`,
		RunE: func(command *cobra.Command, appSets []string) error {
			if !command.Flags().Changed("watch") {
				live = format == "" && cli.IsTerminal(command.OutOrStdout())
			}
			client, err := connection.connect()
			if err != nil {
				return err
			}
			screen, query := &screen{out: command.OutOrStdout(), format: format}, url.Values{"appSet": appSets}
			if live {
				return interrupted(watch(command.Context(), client, "/rollouts", query, func(list v1alpha1.RolloutList) (bool, error) {
					if err := showRollouts(screen, list, appSets); err != nil {
						return false, err
					}
					return outcome(list.Rollouts)
				}))
			}
			list, err := get[v1alpha1.RolloutList](command.Context(), client, "/rollouts", query)
			if err != nil {
				return err
			}
			return showRollouts(screen, list, appSets)
		},
	}
	connection.addFlags(command)
	cli.AddFormatFlag(command, &format)
	command.Flags().BoolVarP(&live, "watch", "w", false, "follow the rollouts (default: true on a terminal)")
	return command
}

func showRollouts(screen *screen, list v1alpha1.RolloutList, appSets []string) error {
	if len(list.Rollouts) == 0 && len(appSets) > 0 && screen.last == "" {
		return fmt.Errorf("there is no AppSet %s with a rollout", someOf(appSets, len(appSets)))
	}
	return show(screen, list, func(p *page) {
		if len(list.Rollouts) == 0 {
			p.line("No AppSet has a rollout.")
		}
		for i, rollout := range list.Rollouts {
			if i > 0 {
				p.line("")
			}
			drawRollout(p, rollout)
		}
	})
}

func outcome(rollouts []v1alpha1.RolloutStatus) (done bool, err error) {
	for _, rollout := range rollouts {
		if hasStopped(rollout) && rollout.Returning == 0 {
			err = cli.ErrReported
		} else if rollout.Phase != v1alpha1.RolloutComplete {
			return false, nil
		}
	}
	return true, err
}

func hasStopped(rollout v1alpha1.RolloutStatus) bool {
	return rollout.Phase == v1alpha1.RolloutHalted || rollout.Phase == v1alpha1.RolloutAborted
}
