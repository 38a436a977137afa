package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/hubward/hubward/cmd/internal/cli"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

var commitHash = regexp.MustCompile(`^[0-9a-f]{7,64}$`)

type waitFlags struct {
	connection
	filter
	format                cli.Format
	commit                string
	source                *sourceCommit
	timeout               time.Duration
	skipOffline, failFast bool
}

func newWaitCommand() *cobra.Command {
	var (
		flags  waitFlags
		source string
	)
	command := &cobra.Command{
		Use:   "wait [COMMIT]",
		Short: "Wait until a commit is healthy on the chosen clusters",
		Long: `Wait exits 0 once every chosen cluster has the commit, or one that the principal saw after it, and all the
chosen apps there are applied and healthy. A rollout must have reached them, and no mistake in the control repo
may hide one. An app that is suspended or pinned is never ready. Without a commit it waits for whichever
the principal has.

When time runs out it shows what stands in the way, and exits 1. It does so at once if the commit's change was
reverted before its rollout completed or was rolled back, or if the principal refuses the commit for its signature.

With --source it waits for a commit of another repo: one with a Project's documents, or one that apps read. It exits 0
once the principal has evaluated that commit or a descendant, and the apps which that concerns are healthy. It exits 1
at once if they have errors, or if no app reads the repo.`,
		Example: `  hubward wait 4f2a9c1 --timeout 20m
  hubward wait 4f2a9c1 -l env=staging --app streams --fail-fast
  hubward wait --source https://git.example.test/payments.git@9c1e07b --project payments`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			if len(args) == 1 {
				flags.commit = args[0]
			}
			if flags.commit = strings.ToLower(flags.commit); flags.commit != "" && !commitHash.MatchString(flags.commit) {
				return cli.Usagef("%q is not a commit's hash, of 7 digits or more; try $(git rev-parse HEAD)", flags.commit)
			}
			if command.Flags().Changed("source") {
				var err error
				if flags.source, err = parseSource(source); err != nil {
					return err
				}
			}
			return flags.run(command)
		},
	}
	flags.connection.addFlags(command)
	flags.filter.addFlags(command)
	cli.AddFormatFlag(command, &flags.format)
	command.Flags().StringVar(&flags.commit, "commit", "", "the commit's `hash`, if not given as the argument")
	command.Flags().StringVar(&source, "source", "", "wait for a commit of a repo that apps or their documents come from, as `URL@SHA`")
	command.Flags().DurationVar(&flags.timeout, "timeout", 10*time.Minute, "how long to wait")
	command.Flags().BoolVar(&flags.skipOffline, "skip-offline", false, "leave out clusters whose agent is not connected")
	command.Flags().BoolVar(&flags.failFast, "fail-fast", false, "exit 1 as soon as an app fails or is degraded, or a rollout halts")
	return command
}

func (f *waitFlags) run(command *cobra.Command) error {
	query, err := f.query(false)
	if err != nil {
		return err
	}
	if f.source != nil {
		f.source.addTo(query)
	}
	client, err := f.connect()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(command.Context(), f.timeout)
	defer cancel()

	var (
		last     *v1alpha1.FleetStatus
		progress string
	)
	err = watch(ctx, client, "/fleet", query, func(status *v1alpha1.FleetStatus) (bool, error) {
		last = status
		if err := cmp.Or(f.refused(status), f.rolledBack(status), f.reverted(status), f.source.hopeless(status, !f.isEmpty())); err != nil {
			return false, err
		}
		now, done := f.progress(status)
		if now != progress && !done {
			fmt.Fprintln(command.ErrOrStderr(), "Waiting:", now)
		}
		if progress = now; f.failFast && !done && f.hasCommit(status) && failed(status) {
			return false, errors.New("the commit has failed")
		}
		return done, nil
	})
	if errors.Is(err, context.DeadlineExceeded) && last != nil {
		err = fmt.Errorf("gave up after %s: %s", f.timeout, progress)
	}
	if last == nil {
		return err
	}
	return errors.Join(err, show(&screen{out: command.OutOrStdout(), format: f.format}, last, func(p *page) {
		switch {
		case err != nil:
			drawStatus(p, last)
			drawGroups(p, "Still on their way", last.Unfinished)
		case f.source != nil:
			f.source.drawHealthy(p, last.Source, progress)
		case f.isCommit(last.Commit):
			p.line("Commit %s is healthy: %s.", shortCommit(last.Commit), progress)
		default:
			p.line("Commit %s was superseded by %s, which is healthy: %s.", shortCommit(f.commit), shortCommit(last.Commit), progress)
		}
	}))
}

func (f *waitFlags) isCommit(commit string) bool {
	return commit != "" && strings.HasPrefix(commit, f.commit)
}

func (f *waitFlags) hasCommit(status *v1alpha1.FleetStatus) bool {
	return (f.source == nil || status.Source.Evaluated) && (f.isCommit(status.Commit) || slices.ContainsFunc(status.EarlierCommits, f.isCommit))
}

// refused ends the wait for a head that the principal will not follow.
func (f *waitFlags) refused(status *v1alpha1.FleetStatus) error {
	if refusal := status.Refusal; refusal != nil && f.commit != "" && f.isCommit(refusal.Commit) {
		return fmt.Errorf("commit %s is refused: %s", shortCommit(refusal.Commit), oneLine(refusal.Reason))
	}
	return nil
}

// reverted keeps the health of a revert from passing for that of the change which it took back.
func (f *waitFlags) reverted(status *v1alpha1.FleetStatus) error {
	for _, rollout := range status.Rollouts {
		if !f.isCommit(status.Commit) && slices.ContainsFunc(rollout.RevertedCommits, f.isCommit) {
			return fmt.Errorf("commit %s did not reach every wave of %s: commit %s took its change back",
				shortCommit(f.commit), oneLine(rollout.AppSet), shortCommit(rollout.Commit))
		}
	}
	return nil
}

func (f *waitFlags) progress(status *v1alpha1.FleetStatus) (text string, done bool) {
	if f.source != nil && !status.Source.Evaluated {
		return f.source.awaited(status.Source), false
	} else if !f.hasCommit(status) {
		return "the principal has not seen the commit", false
	}
	chosen, settled, skipped := 0, 0, 0
	for _, cluster := range status.Clusters {
		switch {
		case !cluster.Listed:
		case f.skipOffline && cluster.Connection != v1alpha1.ConnectionConnected:
			skipped++
		case cluster.Settled:
			chosen, settled = chosen+1, settled+1
		default:
			chosen++
		}
	}
	if chosen+skipped == 0 {
		return f.withNoApp(status)
	}
	text = fmt.Sprintf("%s of %s ready", cli.Thousands(settled), cli.Count(chosen, "cluster"))
	if skipped > 0 {
		text += fmt.Sprintf(", and %s offline and left out", cli.Thousands(skipped))
	}
	if settled < chosen || chosen == 0 {
		return text + orderNote(status.Orders), false
	}
	if status.Obscured {
		return text + ", and an error in the control repo may hide an app on another", false
	}
	if len(f.projects) > 0 && slices.ContainsFunc(status.Problems, isErrorOfProject) {
		return text + ", and the project has an error that may leave an app out", false
	}
	if rollout := f.unchecked(status); rollout != nil {
		return fmt.Sprintf("%s, but wave %s of %s has not passed its checks", text, oneLine(rollout.Wave), oneLine(rollout.AppSet)), false
	}
	// What a pipeline does next, such as a promotion or another commit, would still find the wave under way.
	if i := slices.IndexFunc(status.Rollouts, func(rollout v1alpha1.RolloutStatus) bool { return rollout.Due }); i >= 0 {
		return fmt.Sprintf("%s, which the rollout of %s has yet to record", text, oneLine(status.Rollouts[i].AppSet)), false
	}
	return text, true
}

// withNoApp lets a commit pass that takes a repo's last app away, unless a filter may be what leaves none.
func (f *waitFlags) withNoApp(status *v1alpha1.FleetStatus) (text string, done bool) {
	if f.source == nil || status.Obscured || status.Source.Pending || len(f.clusters)+len(f.apps)+len(f.appSets) > 0 || f.selector != "" ||
		slices.ContainsFunc(status.Source.Revisions, func(revision v1alpha1.SourceRevision) bool { return revision.RepoURL == "" }) {
		return "no cluster or app matches", false
	}
	return "it leaves no app on any cluster", true
}

func isErrorOfProject(problem v1alpha1.Problem) bool {
	return problem.Severity == v1alpha1.SeverityError && problem.Project != "" && problem.App != ""
}

// failed leaves out what fails on earlier content, which the commit may be on its way to mend.
func failed(status *v1alpha1.FleetStatus) bool {
	return status.AppStates[v1alpha1.AppFailed]+status.AppStates[v1alpha1.AppDegraded] > status.FailingEarlier || slices.ContainsFunc(status.Rollouts, hasStopped)
}
