package offline

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/hubward/hubward/cmd/internal/cli"
	"github.com/hubward/hubward/internal/appspec"
	"github.com/hubward/hubward/internal/preview"
	"github.com/hubward/hubward/internal/repoaccess"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

type appsOutput struct {
	Apps     []json.RawMessage  `json:"apps"`
	Problems []v1alpha1.Problem `json:"problems"`
}

func newAppsCommand() *cobra.Command {
	var flags repoFlags
	command := &cobra.Command{
		Use:   "apps",
		Short: "List the apps that each cluster would get",
		Long: `List the apps that the control repo gives each cluster. With -o, each app is printed whole, with its
final values and every default filled in.

Nothing is rendered, and no chart or other repo is fetched for an app's source. An app that has an
error is left out, the rest are still printed, and the exit code is 1.`,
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
				command.PrintErrln("No apps. An empty directory becomes a control repo with `hubward init`.")
			}
			printProblems(command.ErrOrStderr(), problems, shownProblems)
			return outcome(err, problems)
		},
	}
	flags.add(command)
	return command
}

func printApps(out io.Writer, format cli.Format, apps []preview.Placed, problems []v1alpha1.Problem) error {
	output := appsOutput{make([]json.RawMessage, len(apps)), problems}
	for i, app := range apps {
		var spec struct {
			App json.RawMessage `json:"app"`
		}
		if err := json.Unmarshal(app.Spec, &spec); err != nil {
			return err
		}
		output.Apps[i] = spec.App
	}
	return format.Print(out, output)
}

func printAppTable(out io.Writer, apps []preview.Placed) error {
	table := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)
	fmt.Fprintln(table, "CLUSTER\tAPP\tAPPSET\tNAMESPACE\tSOURCE")
	for _, app := range apps {
		spec, err := appspec.Decode(app.Spec)
		if err != nil {
			return err
		}
		cells := []string{app.Cluster, app.Name, app.AppSet, spec.App.Spec.Destination.Namespace, describeSources(spec.App.Spec.AllSources())}
		for i, cell := range cells {
			cells[i] = cmp.Or(strings.Join(strings.Fields(cli.Printable(cell)), " "), "-")
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	return table.Flush()
}

func describeSources(sources []v1alpha1.Source) string {
	var described []string
	for _, source := range sources {
		text := cmp.Or(source.Chart, source.Path)
		if text == "" && source.Ref != "" {
			continue
		}
		if source.TargetRevision != "" && source.TargetRevision != "HEAD" {
			text += "@" + source.TargetRevision
		}
		if source.RepoURL != "" {
			text += " (" + repoaccess.Redact(source.RepoURL) + ")"
		}
		described = append(described, text)
	}
	return strings.Join(described, ", ")
}
