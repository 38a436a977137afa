package offline

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/hubward/hubward/cmd/internal/cli"
	"github.com/hubward/hubward/cmd/internal/preview"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

type validateOutput struct {
	Checked  checked            `json:"checked"`
	Problems []v1alpha1.Problem `json:"problems"`
}

type checked struct {
	Clusters int `json:"clusters"`
	Apps     int `json:"apps"`
	Objects  int `json:"objects"`
}

func newValidateCommand() *cobra.Command {
	var flags renderFlags
	command := &cobra.Command{
		Use:   "validate",
		Short: "Render every app and list every problem",
		Long: `Evaluate the control repo, render every app for every cluster, and list every problem: in the cluster
map, in AppSets, in charts and manifests, and objects that two apps of a cluster define differently.

Encrypted files are decrypted with the keys in SOPS_AGE_KEY and SOPS_AGE_KEY_FILE. With no key,
placeholders stand for their values. A Secret that git has in plain text gets a warning.

The exit code is 1 if there is an error, and 0 if there are only warnings. With --project, only that
project's apps are rendered, and only its problems count.`,
		Example: `  hubward validate
  hubward validate --plugins plugins.yaml -o json
  hubward validate --repo ../control --project payments --source https://git.example.test/payments.git=.`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) (err error) {
			if flags.signers, err = cli.Signers(command); err != nil {
				return err
			}
			fleet, err := flags.evaluate(command, false)
			if err != nil {
				return err
			}
			progress := cli.StartProgress(command.ErrOrStderr(), "Rendering")
			found, err := preview.Validate(command.Context(), fleet, flags.options(progress))
			progress.Stop()
			if err != nil {
				return err
			}
			output := validateOutput{checked{found.Clusters, found.Apps, found.Objects}, append(flags.Problems(fleet), found.Problems...)}
			output.Problems = append(output.Problems, flags.unreadSources(output.Problems)...)
			out := command.OutOrStdout()
			if flags.format != "" {
				return outcome(flags.format.Print(out, output), output.Problems)
			}
			printProblems(out, output.Problems, len(output.Problems))
			_, err = fmt.Fprintln(out, output.summary(cli.PaletteFor(out)))
			return outcome(err, output.Problems)
		},
	}
	flags.add(command)
	cli.AddSignersFlag(command)
	return command
}

func (o validateOutput) summary(palette cli.Palette) string {
	verdict, failures := palette.Green("Valid"), countErrors(o.Problems)
	if failures > 0 {
		verdict = palette.Red(cli.Count(failures, "error"))
	}
	if warnings := v1alpha1.CountProblems(o.Problems, v1alpha1.SeverityWarning); warnings > 0 {
		verdict += ", " + palette.Yellow(cli.Count(warnings, "warning"))
	}
	return fmt.Sprintf("%s: rendered %s on %s, %s.", verdict,
		cli.Count(o.Checked.Apps, "app"), cli.Count(o.Checked.Clusters, "cluster"), cli.Count(o.Checked.Objects, "object"))
}
