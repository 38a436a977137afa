package offline

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hubward/hubward/cmd/internal/cli"
	"github.com/hubward/hubward/cmd/internal/kubeschema"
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
	// Schemas and Unchecked count hooks too.
	Schemas        int                 `json:"schemas"`
	Unchecked      int                 `json:"unchecked"`
	UncheckedKinds []preview.Unchecked `json:"uncheckedKinds"`
}

func newValidateCommand() *cobra.Command {
	var flags renderFlags
	command := &cobra.Command{
		Use:   "validate",
		Short: "Render every app and list every problem",
		Long: `Evaluate the control repo, render every app for every cluster, and list every problem: in the cluster
map, in AppSets, in charts and manifests, and objects that two apps of a cluster define differently.

Objects and hooks are checked against the schemas of Kubernetes' own kinds, and of the custom kinds
whose CustomResourceDefinition some app renders. The others are counted. An API that --kube-version
does not have is an error, and a deprecated one a warning.

Encrypted files are decrypted with the keys in SOPS_AGE_KEY and SOPS_AGE_KEY_FILE. With no key,
placeholders stand for their values. A Secret that git has in plain text gets a warning.

The exit code is 1 if there is an error, and 0 if there are only warnings. With --project, only that
project's apps are rendered, and only its problems count.`,
		Example: `  hubward validate
  hubward validate --kube-version 1.34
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
			options := flags.options(progress)
			options.Cluster = flags.cluster
			found, err := preview.Validate(command.Context(), fleet, options)
			progress.Stop()
			if err != nil {
				return err
			}
			output := validateOutput{checkedIn(found), append(flags.Problems(fleet), found.Problems...)}
			output.Problems = append(output.Problems, flags.unreadSources(output.Problems)...)
			out := command.OutOrStdout()
			if flags.format != "" {
				return outcome(flags.format.Print(out, output), output.Problems)
			}
			printProblems(out, output.Problems, len(output.Problems))
			printUnchecked(out, found.Unchecked)
			_, err = fmt.Fprintln(out, output.summary(cli.PaletteFor(out)))
			return outcome(err, output.Problems)
		},
	}
	flags.add(command)
	cli.AddSignersFlag(command)
	return command
}

func checkedIn(found preview.Validation) checked {
	counts := checked{Clusters: found.Clusters, Apps: found.Apps, Objects: found.Objects, Schemas: found.Schemas, UncheckedKinds: found.Unchecked}
	for _, kind := range found.Unchecked {
		counts.Unchecked += kind.Objects
	}
	return counts
}

// printUnchecked writes a line for each reason, with every kind that it applies to.
func printUnchecked(out io.Writer, unchecked []preview.Unchecked) {
	for _, gap := range []struct {
		reason kubeschema.Gap
		text   string
	}{
		{kubeschema.GapDefinition, "not checked against a schema, as none of these apps renders the CRD"},
		{kubeschema.GapSchema, "not checked in full, as this program lacks the schema or a part of it"},
		{kubeschema.GapRules, "not checked in full, as some CEL rules need an API server"},
		{kubeschema.GapLimit, "not checked against a schema, as that takes too many steps"},
		{preview.GapUnknownValues, "not checked in full, as some values are encrypted or only on the cluster"},
	} {
		total := 0
		var kinds []string
		for _, kind := range unchecked {
			if kind.Reason == gap.reason {
				total += kind.Objects
				kinds = append(kinds, fmt.Sprintf("%s %s (%s)", cli.Thousands(kind.Objects), kind.Kind, kind.APIVersion))
			}
		}
		if total > 0 {
			fmt.Fprintf(out, "%s %s: %s.\n", cli.Count(total, "object"), gap.text, cli.Printable(strings.Join(kinds, ", ")))
		}
	}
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
