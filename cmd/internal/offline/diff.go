package offline

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/hubward/hubward/cmd/internal/cli"
	"github.com/hubward/hubward/cmd/internal/preview"
	"github.com/hubward/hubward/internal/evaluate"
)

const markdown cli.Format = "markdown"

type diffFlags struct {
	renderFlags
	base     string
	exitCode bool
}

func newDiffCommand() *cobra.Command {
	var flags diffFlags
	command := &cobra.Command{
		Use:   "diff --base REVISION",
		Short: "Show how a change alters the manifests of the whole fleet",
		Long: `Compare the manifests of every cluster at a base revision with those of the working tree, or of
--revision. A change that many clusters share is shown once. A Secret's values, and passwords,
tokens and keys in any object, are masked, and marked where they differ. A chart's random values
are the same on both sides.

The exit code is 0 whether or not anything differs, unless --exit-code is given. It is 1 if the new
side has an error.`,
		Example: `  hubward diff --base HEAD
  hubward diff --base origin/main -o markdown > comment.md
  hubward diff --base v1 --revision v2 --cluster east-1 --exit-code`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if flags.base == "" {
				return cli.Usagef("diff needs --base, such as --base HEAD or --base origin/main")
			}
			difference, err := flags.compare(command)
			if err != nil {
				return err
			}
			switch out := command.OutOrStdout(); flags.format {
			case "":
				err = printDiff(out, difference.Changes)
				printProblems(command.ErrOrStderr(), difference.Problems, shownProblems)
			case markdown:
				err = printMarkdownDiff(out, difference)
			default:
				err = flags.format.Print(out, difference)
			}
			if err == nil && flags.exitCode && len(difference.Changes) > 0 {
				return cli.ErrReported
			}
			return outcome(err, difference.Problems)
		},
	}
	flags.add(command, markdown)
	command.Flags().StringVar(&flags.base, "base", "", "branch, tag or commit to compare with")
	command.Flags().BoolVar(&flags.exitCode, "exit-code", false, "exit with 1 if anything differs")
	return command
}

func (f *diffFlags) compare(command *cobra.Command) (none preview.Difference, err error) {
	ctx, evaluator := command.Context(), evaluate.New()
	progress := cli.StartProgress(command.ErrOrStderr(), "Comparing")
	defer progress.Stop()
	base, err := f.evaluateAt(ctx, evaluator, f.base, false)
	if err != nil {
		return none, fmt.Errorf("--base: %w", err)
	}
	head, err := f.evaluateAt(ctx, evaluator, f.revision, false)
	if err != nil {
		return none, err
	}
	if err := checkSelection(f.Selection, base, head); err != nil {
		return none, err
	}
	difference, err := preview.Diff(ctx, base, head, f.options(progress))
	difference.Problems = append(f.Problems(head), difference.Problems...)
	return difference, err
}
