package offline

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hubward/hubward/cmd/internal/cli"
	"github.com/hubward/hubward/cmd/internal/forecast"
	"github.com/hubward/hubward/cmd/internal/preview"
	"github.com/hubward/hubward/internal/evaluate"
)

const markdown cli.Format = "markdown"

type diffFlags struct {
	renderFlags
	base     string
	direct   bool
	exitCode bool
	live     bool
	hub      cli.Kubeconfig

	comment     bool
	commentName string
	// compared is set once there is a report.
	compared *diffReport
}

// diffReport is all that diff prints.
type diffReport struct {
	endpoints
	preview.Difference
	Live *forecast.Report `json:"live,omitempty"`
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
side has an error.

With --live, each cluster that the change concerns renders it, plans it and dry-runs it, through the
principal. Nothing is written. No base is then needed: the new side is compared with what the fleet
runs. The exit code is also 1 if a cluster refuses the change, and is 3 if nothing could be checked.

With --comment, a job of GitHub Actions, GitLab CI or Gitea Actions also keeps the answer as one
comment on its pull request, with the token in GITHUB_TOKEN, GITLAB_TOKEN or GITEA_TOKEN. If it
cannot, and the pull request is not from a fork, the exit code is 3 in place of 0.`,
		Example: `  hubward diff --base HEAD
  hubward diff --base origin/main --comment
  hubward diff origin/main...feature
  hubward diff --live
  hubward diff --base v1 --revision v2 --cluster east-1 --exit-code
  hubward diff --repo ../control --project payments --source https://git.example.test/payments.git=.`,
		Args: cobra.MaximumNArgs(2),
		RunE: flags.runAndComment,
	}
	flags.add(command, markdown)
	command.Flags().StringVar(&flags.base, "base", "", "branch, tag or commit to compare with, or a range such as main...feature")
	command.Flags().BoolVar(&flags.direct, "direct", false, "compare the working tree with the base itself, and not with the merge base")
	command.Flags().BoolVar(&flags.exitCode, "exit-code", false, "exit with 1 if anything differs")
	command.Flags().BoolVar(&flags.live, "live", false, "have each cluster that the change concerns plan it and dry-run it")
	command.Flags().BoolVar(&flags.comment, "comment", false, "in a CI job, post or update one comment on the pull request")
	command.Flags().StringVar(&flags.commentName, "comment-name", "", "`name` that heads the comment, and keeps it apart from the job's others")
	flags.hub.AddFlags(command.Flags(), "the principal, for --live")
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
	if given[0] == "" && (len(f.sources.given) > 0 || f.live && !strings.Contains(given[1], "..")) {
		return revisionRange{head: given[1]}, nil
	}
	return parseRange(given[0], given[1], f.direct)
}

func (f *diffFlags) run(command *cobra.Command, args []string) error {
	asked, err := f.revisions(args)
	if err != nil {
		return err
	}
	if err := cmp.Or(f.checkLiveFlags(), f.checkPaths()); err != nil {
		return err
	}
	compare := f.compare
	if f.live {
		compare = f.compareLive
	}
	report, err := compare(command, asked)
	if err != nil {
		return err
	}
	f.compared = &report
	switch out := command.OutOrStdout(); f.format {
	case "":
		fmt.Fprintln(command.ErrOrStderr(), report.sentence())
		err = printDiff(out, report)
		printProblems(command.ErrOrStderr(), report.Problems, shownProblems)
	case markdown:
		err = printMarkdownDiff(out, report)
	default:
		err = f.format.Print(out, report)
	}
	if err == nil && f.exitCode && !report.Empty() {
		return cli.ErrReported
	}
	return cmp.Or(outcome(err, report.Problems), liveOutcome(report.Live))
}

func (f *diffFlags) compare(command *cobra.Command, asked revisionRange) (report diffReport, err error) {
	ctx := command.Context()
	progress := cli.StartProgress(command.ErrOrStderr(), "Comparing")
	defer progress.Stop()
	if report.endpoints, err = asked.resolve(ctx, f.repo); err != nil {
		return report, err
	}
	base, head, done, err := f.sides(ctx, report.endpoints)
	if err != nil {
		return report, err
	}
	defer done()
	report.Difference, err = preview.Diff(ctx, base, head, f.options(progress))
	f.addProblems(&report, head)
	return report, err
}

func (f *diffFlags) addProblems(report *diffReport, head preview.Side) {
	report.Problems = append(f.Problems(head.Result), slices.Concat(report.Problems, report.warnings)...)
	report.Problems = append(report.Problems, f.unreadSources(report.Problems)...)
}

// sides evaluates both ends. Unless it fails, the caller calls done.
func (f *diffFlags) sides(ctx context.Context, ends endpoints) (base, head preview.Side, done func(), err error) {
	evaluator := evaluate.New()
	base, closeBase, err := f.side(ctx, evaluator, ends.Base, true, nil)
	if err != nil {
		return base, head, nil, fmt.Errorf("--base: %w", err)
	}
	head, closeHead, err := f.side(ctx, evaluator, ends.Head, false, base.Family)
	if err != nil {
		closeBase()
		return base, head, nil, err
	}
	done = func() { closeHead(); closeBase() }
	if err := checkSelection(f.Selection, base.Result, head.Result); err != nil {
		done()
		return base, head, nil, err
	}
	return base, head, done, nil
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
