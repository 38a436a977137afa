package offline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/hubward/hubward/cmd/internal/cli"
	"github.com/hubward/hubward/cmd/internal/forecast"
	"github.com/hubward/hubward/cmd/internal/preview"
	"github.com/hubward/hubward/cmd/internal/remote"
	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/evaluate"
	"github.com/hubward/hubward/internal/source/gitrepo"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

func (f *diffFlags) checkLiveFlags() error {
	if !f.live && f.hub != (cli.Kubeconfig{}) {
		return cli.Usagef("--kubeconfig and --context are for --live; without it diff asks no cluster")
	}
	return nil
}

// liveDiff is one run of diff --live.
type liveDiff struct {
	*diffFlags
	planner *remote.Planner
	fleet   *v1alpha1.PlanBase
	// reading is shown on the terminal until the clusters are asked.
	terminal io.Writer
	reading  *cli.Progress
	report   diffReport
}

func (f *diffFlags) compareLive(command *cobra.Command, asked revisionRange) (report diffReport, err error) {
	ctx, l := command.Context(), &liveDiff{diffFlags: f, terminal: command.ErrOrStderr()}
	l.reading = cli.StartProgress(l.terminal, "Reading the control repo")
	defer l.reading.Stop()
	if l.report.endpoints, err = asked.resolve(ctx, f.repo); err != nil {
		return report, err
	}
	if l.planner, err = remote.NewPlanner(f.hub); err != nil {
		return report, err
	}
	if l.fleet, err = l.planner.Base(ctx); err != nil {
		return report, cli.UnknownError{Cause: fmt.Errorf("nothing was checked: %w", err)}
	}
	f.controlURLs = l.fleet.ControlURLs
	if asked.base == "" && len(f.sources.given) == 0 {
		err = l.againstFleet(ctx)
	} else {
		err = l.againstBase(ctx)
	}
	if err == nil {
		l.report.Live.Conclude(countErrors(l.report.Problems))
	}
	return l.report, err
}

func (l *liveDiff) againstBase(ctx context.Context) error {
	base, head, done, err := l.sides(ctx, l.report.endpoints)
	if err != nil {
		return err
	}
	defer done()
	candidate := forecast.Find(forecast.Sides{
		Fleet: l.fleet, Base: base.Result, Head: head.Result, Selection: l.Selection, Emptied: preview.EmptiedFiles(ctx, base, head),
	})
	if err := l.askAndCompare(ctx, candidate, base, head); err != nil {
		return err
	}
	// A chart may need its cluster's version and APIs, so the agents' word on whether it renders is the one that counts.
	unrendered, _ := l.report.Live.Unrendered()
	l.report.Problems = slices.DeleteFunc(l.report.Problems, func(problem v1alpha1.Problem) bool {
		return problem.Severity == v1alpha1.SeverityError && !slices.Contains(unrendered, problem.App)
	})
	l.addProblems(&l.report, head)
	return nil
}

// askAndCompare renders both sides here too only if their difference is wanted. Otherwise it renders just what no agent
// has, for its errors.
func (l *liveDiff) askAndCompare(ctx context.Context, candidate *forecast.Candidate, base, head preview.Side) error {
	options := l.options(new(cli.Progress))
	compare := func() (err error) {
		l.report.Difference, err = preview.Diff(ctx, base, head, options)
		return err
	}
	if l.format != "" || l.exitCode || l.comment {
		var both errgroup.Group
		both.Go(func() error { return l.ask(ctx, candidate) })
		both.Go(compare)
		return both.Wait()
	}
	if err := l.ask(ctx, candidate); err != nil {
		return err
	}
	if options.Apps, options.Clusters = l.report.Live.Unrendered(); len(options.Apps) == 0 {
		return nil
	}
	return compare()
}

func (l *liveDiff) againstFleet(ctx context.Context) error {
	dir, err := filepath.Abs(l.repo)
	if err != nil {
		return err
	}
	checkout, ends := gitrepo.NewPool("", nil).OpenCheckout(dir), &l.report.endpoints
	ends.Base, ends.onlySources = endpoint{Commit: l.fleet.Commit, Fleet: true}, false
	ends.Head.branch = l.followedBranch(ctx, checkout)
	chosen := l.Selection
	if err := l.keepToOwnProjects(); err != nil {
		return err
	}
	head, done, err := l.side(ctx, evaluate.New(), ends.Head, false, nil)
	if err != nil {
		return err
	}
	defer done()
	if err := checkSelection(chosen, head.Result, namesOf(l.fleet)); err != nil {
		return err
	}
	candidate := forecast.Find(forecast.Sides{Fleet: l.fleet, Head: head.Result, Selection: l.Selection, Emptied: l.emptiedSinceFleet(ctx, head)})
	if err := l.ask(ctx, candidate); err != nil {
		return err
	}
	l.report.Difference = preview.Difference{Policy: []preview.PolicyChange{}, Changes: candidate.Changes(), SameObjects: []preview.PolicyChange{}}
	if bases, err := checkout.MergeBases(ctx, l.fleet.Commit, ends.Head.Commit); ends.Head.Commit != "" && !errors.Is(err, gitrepo.ErrShallow) && !slices.Contains(bases, l.fleet.Commit) {
		l.warn("the new side lacks the hub's commit %s, so the plan also undoes what that has brought; merge it, or give --base", digest.ShortCommit(l.fleet.Commit))
	}
	l.addProblems(&l.report, head)
	return nil
}

func (l *liveDiff) warn(format string, args ...any) {
	l.report.warnings = append(l.report.warnings, v1alpha1.Problem{Severity: v1alpha1.SeverityWarning, Message: fmt.Sprintf(format, args...)})
}

// keepToOwnProjects leaves out the apps of which the hub tells the person nothing, and which would all look new.
func (l *liveDiff) keepToOwnProjects() error {
	own := l.fleet.Projects
	if len(own) == 0 {
		return nil
	} else if len(l.Projects) == 0 {
		l.Projects = own
		l.warn("only the apps of your projects are compared: %s", strings.Join(own, ", "))
	}
	for _, project := range l.Projects {
		if !slices.Contains(own, project) {
			return cli.UnknownError{Cause: fmt.Errorf("nothing was checked: you may not plan for project %q, only for %s", project, strings.Join(own, ", "))}
		}
	}
	return nil
}

// followedBranch returns the one that the new side stands for, in the apps that name it.
func (l *liveDiff) followedBranch(ctx context.Context, checkout gitrepo.Checkout) string {
	if revision := strings.TrimPrefix(l.fleet.Revision, "refs/heads/"); revision != "" && revision != checkedOut {
		return revision
	}
	for _, revision := range []string{"origin/HEAD", "origin/main", "origin/master", "main", "master"} {
		if branch, _ := checkout.Branch(ctx, revision); branch != "" {
			return branch
		}
	}
	return ""
}

// emptiedSinceFleet reads the hub's commit from the clone. Without it every blank file is in doubt.
func (l *liveDiff) emptiedSinceFleet(ctx context.Context, head preview.Side) (names []string) {
	if len(head.BlankFiles())+len(head.UnendedFiles()) == 0 {
		return nil
	}
	round, err := l.openAs(ctx, l.fleet.Commit, l.report.Head.branch, true)
	if err == nil {
		defer round.Close()
		return preview.EmptiedFiles(ctx, preview.Side{Result: new(evaluate.Result), Control: round.Control(), Inputs: round}, head)
	}
	for _, file := range head.BlankFiles() {
		names = append(names, file.String())
	}
	return names
}

// namesOf lets a selection name what only the fleet still has.
func namesOf(fleet *v1alpha1.PlanBase) *evaluate.Result {
	named := &evaluate.Result{Clusters: map[string]*evaluate.Cluster{}}
	for _, cluster := range fleet.Clusters {
		its := new(evaluate.Cluster)
		for _, app := range cluster.Apps {
			its.Apps = append(its.Apps, &evaluate.App{Name: app.Name, Project: app.Project})
		}
		named.Clusters[cluster.Name] = its
	}
	return named
}

// ask fills in the report's live part. If the hub fails on the way, the clusters that are left are not checked.
func (l *liveDiff) ask(ctx context.Context, candidate *forecast.Candidate) error {
	body, clusters, err := candidate.Upload()
	if err != nil {
		return err
	}
	answers := forecast.Answers{Plans: map[string]v1alpha1.ClusterPlan{}, Now: time.Now()}
	if l.reading.Stop(); clusters > 0 {
		progress := cli.StartProgressNow(l.terminal, "Asking the clusters", clusters)
		defer progress.Stop()
		err := l.planner.Plan(ctx, body, func(plan v1alpha1.ClusterPlan) {
			answers.Plans[plan.Cluster] = plan
			progress.Count(len(answers.Plans), clusters)
		})
		if err != nil {
			answers.Missing = err.Error()
		}
	}
	l.report.Live = candidate.Report(answers)
	return ctx.Err()
}

// liveOutcome is how a command ends for its live part, which may be nil.
func liveOutcome(live *forecast.Report) error {
	switch cmp.Or(live, new(forecast.Report)).Verdict {
	case forecast.Refused:
		return cli.ErrReported
	case forecast.Unchecked:
		return cli.UnknownError{Cause: errors.New("no cluster could check the change")}
	default:
		return nil
	}
}
