package offline

import "github.com/spf13/cobra"

func newAppsCommand() *cobra.Command {
	var flags repoFlags
	command := &cobra.Command{
		Use:   "apps",
		Short: "List the apps that each cluster would get",
		Long: `List the apps that the control repo gives each cluster. With -o, each app is printed whole, with its
final values and every default filled in.

Only apps of apps are rendered, and no chart or other repo is fetched for any other app's source. An
app that has an error is left out, the rest are still printed, and the exit code is 1.`,
		Example: `  hubward apps
  hubward apps --cluster east-1 -o yaml
  hubward apps --revision origin/main --app web`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			fleet, err := flags.evaluate(command, true)
			if err != nil {
				return err
			}
			apps, problems := flags.In(fleet), flags.Problems(fleet)
			if flags.format != "" {
				return outcome(printApps(command.OutOrStdout(), flags.format, apps, problems), problems)
			}
			if len(apps) > 0 {
				err = printAppTable(command.OutOrStdout(), apps)
			} else if countErrors(problems) == 0 {
				command.PrintErrln("No apps.")
			}
			printProblems(command.ErrOrStderr(), problems, shownProblems)
			return outcome(err, problems)
		},
	}
	flags.add(command)
	return command
}
