package remote

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/hubward/hubward/cmd/internal/cli"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

func newNotificationsCommand() *cobra.Command {
	var (
		to     connection
		format cli.Format
		call   v1alpha1.NotificationTest
	)
	test := &cobra.Command{
		Use:   "test NAME",
		Short: "Send a test message to one receiver",
		Long: `Test has the principal send one message now, and says whether the receiver took it.
For a commitStatus, the message is a successful status of its own on a commit that the hub follows.`,
		Example: `  hubward notifications test oncall
  hubward notifications test team --project payments`,
		Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			client, err := to.connect()
			if err != nil {
				return err
			}
			call.Name = args[0]
			sent, err := post[v1alpha1.NotificationTest](command.Context(), client, call, "notifications", "test")
			if err != nil {
				return err
			} else if format != "" {
				return format.Print(command.OutOrStdout(), sent)
			}
			_, err = fmt.Fprintf(command.OutOrStdout(), "%s has taken the test\n", oneLine(sent.Name))
			return err
		},
	}
	to.addFlags(test)
	cli.AddFormatFlag(test, &format)
	test.Flags().StringVar(&call.Project, "project", "", "the `name` of the Project that has the notification (default: it is in hubward.yaml)")
	command := &cobra.Command{Use: "notifications", Short: "Try out the control repo's notifications"}
	command.AddCommand(test)
	return command
}
