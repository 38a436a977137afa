package offline

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/hubward/hubward/cmd/internal/cli"
	"github.com/hubward/hubward/cmd/internal/preview"
	"github.com/hubward/hubward/internal/evaluate"
)

const markdown cli.Format = "markdown"

type diffFlags struct {
	renderFlags
	base     string
	direct   bool
	exitCode bool
}

// diffReport is all that diff prints.
type diffReport struct {
	endpoints
	preview.Difference
}

func newDiffCommand() *cobra.Command {
	var flags diffFlags
	command := &cobra.Command{
		Use:   "diff [BASE [REVISION]]",
		Short: "Show how a change alters the policy and the manifests of the whole fleet",
		Long: `Show what a change does to every cluster: first to policy, such as permits, sync policies, rollouts
and waves, and then to the manifests. A change that many clusters share is shown once. A Secret's
values, and passwords, tokens and keys in any object, are masked, and marked where they differ. A
chart's random values are the same on both sides.

With only a base, the working tree is compared with the merge base of that and HEAD, so what the
base has gained since does not show. Two revisions, A..B and A...B mean what they do in git diff.
The revisions may be given as arguments, or as --base and --revision.

With --source, a checkout of another repo is compared with where it parted from the branch that the
fleet follows. No base is then needed: the revisions are the control repo's, which stays the same.

The exit code is 0 whether or not anything differs, unless --exit-code is given. It is 1 if the new
side has an error.`,
		Example: `  hubward diff --base HEAD
  hubward diff --base origin/main -o markdown > comment.md
  hubward diff origin/main...feature
  hubward diff --base v1 --revision v2 --cluster east-1 --exit-code
  hubward diff --repo ../control --project payments --source https://git.example.test/payments.git=.`,
		Args: cobra.MaximumNArgs(2),
		RunE: func(command *cobra.Command, args []string) error {
			asked, err := flags.revisions(args)
			if err != nil {
				return err
			}
			report, err := flags.compare(command, asked)
			if err != nil {
				return err
			}
			switch out := command.OutOrStdout(); flags.format {
			case "":
				fmt.Fprintln(command.ErrOrStderr(), report.sentence())
				err = printDiff(out, report.Difference)
				printProblems(command.ErrOrStderr(), report.Problems, shownProblems)
			case markdown:
				err = printMarkdownDiff(out, report)
			default:
				err = flags.format.Print(out, report)
			}
			if err == nil && flags.exitCode && !report.Empty() {
				return cli.ErrReported
			}
			return outcome(err, report.Problems)
		},
	}
	flags.add(command, markdown)
	command.Flags().StringVar(&flags.base, "base", "", "branch, tag or commit to compare with, or a range such as main...feature")
	command.Flags().BoolVar(&flags.direct, "direct", false, "compare the working tree with the base itself, and not with the merge base")
	command.Flags().BoolVar(&flags.exitCode, "exit-code", false, "exit with 1 if anything differs")
	return command
}

func (f *diffFlags) revisions(args []string) (revisionRange, error) {
	given := [2]string{f.base, f.revision}
	for i, arg := range args {
		if flag := [2]string{"--base", "--revision"}[i]; given[i] != "" {
			return revisionRange{}, cli.Usagef("the argument %q stands for %s, which is given too", arg, flag)
		}
		given[i] = arg
	}
	if given[0] == "" && len(f.sources.given) > 0 {
		return revisionRange{head: given[1]}, nil
	}
	return parseRange(given[0], given[1], f.direct)
}

func (f *diffFlags) compare(command *cobra.Command, asked revisionRange) (report diffReport, err error) {
	ctx, evaluator := command.Context(), evaluate.New()
	progress := cli.StartProgress(command.ErrOrStderr(), "Comparing")
	defer progress.Stop()
	if err := f.checkPaths(); err != nil {
		return report, err
	}
	if report.endpoints, err = asked.resolve(ctx, f.repo); err != nil {
		return report, err
	}
	base, closeBase, err := f.side(ctx, evaluator, report.Base, true, nil)
	if err != nil {
		return report, fmt.Errorf("--base: %w", err)
	}
	defer closeBase()
	head, closeHead, err := f.side(ctx, evaluator, report.Head, false, base.Family)
	if err != nil {
		return report, err
	}
	defer closeHead()
	if err := checkSelection(f.Selection, base.Result, head.Result); err != nil {
		return report, err
	}
	report.Difference, err = preview.Diff(ctx, base, head, f.options(progress))
	report.Problems = append(f.Problems(head.Result), slices.Concat(report.Problems, report.warnings)...)
	report.Problems = append(report.Problems, f.unreadSources(report.Problems)...)
	return report, err
}

func (f *diffFlags) side(ctx context.Context, evaluator *evaluate.Evaluator, at endpoint, isBase bool, family []byte) (side preview.Side, done func(), err error) {
	round, err := f.openAs(ctx, at.read, at.branch, isBase)
	if err != nil {
		return side, nil, err
	}
	fleet, err := f.evaluateIn(ctx, evaluator, round, evaluate.Options{Family: family})
	if err != nil {
		round.Close()
		return side, nil, err
	}
	return preview.Side{Result: fleet, Control: round.Control(), Inputs: round}, round.Close, nil
}
