package remote

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hubward/hubward/cmd/internal/cli"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// drawChecks gives each check a line, with the cluster that stands worst.
func drawChecks(p *page, checks []v1alpha1.CheckStatus) {
	var rows [][]string
	for _, check := range checks {
		outcome := oneLine(string(check.Outcome))
		switch check.Outcome {
		case v1alpha1.CheckPassed:
			outcome = p.Green(outcome)
		case v1alpha1.CheckFailed:
			outcome = p.Red(outcome)
		default:
			outcome = p.Yellow(outcome)
		}
		rows = append(rows, []string{"check " + oneLine(check.Name) + " of " + oneLine(check.Wave), outcome, oneLine(check.Bound), checkResult(check)})
	}
	p.table("  ", rows)
}

func checkResult(check v1alpha1.CheckStatus) string {
	if check.At == nil {
		return "not asked yet"
	}
	where := fmt.Sprintf("on %s at %s", oneLine(check.Cluster), check.At.Local().Format(time.TimeOnly))
	result := oneLine(check.Value) + " " + where
	if check.Value == "" {
		result = where + ": " + oneLine(cmp.Or(check.Message, "no usable answer"))
	}
	if check.Passed+check.Waiting+check.Failed <= 1 {
		return result
	}
	var counts []string
	for i, count := range []int{check.Failed, check.Waiting, check.Passed} {
		if count > 0 {
			counts = append(counts, cli.Thousands(count)+[]string{" failed", " waiting", " passed"}[i])
		}
	}
	return result + " (" + strings.Join(counts, ", ") + ")"
}

// messageOf leaves a rollback's cause to drawCause, since one line has no room for both. One who may see neither still hears of it.
func messageOf(rollout v1alpha1.RolloutStatus) string {
	if rollout.Rollback == nil {
		return oneLine(rollout.Message)
	}
	message, _, _ := strings.Cut(rollout.Message, v1alpha1.CauseFollows)
	return oneLine(cmp.Or(message, "Rolled back at wave "+rollout.Rollback.Wave))
}

// drawCause says why a rollout has rolled back, in at most so many lines more than one.
func drawCause(p *page, rollout v1alpha1.RolloutStatus, lines int) {
	if rollback := rollout.Rollback; rollback != nil && rollback.Cause != "" {
		p.line("  Commit %s of %s was rolled back at %s: %s", shortCommit(rollback.Commit), oneLine(rollout.AppSet), rollback.At.Local().Format(time.TimeOnly), oneLine(rollback.Cause))
		drawFailedClusters(p, rollout, lines)
	}
}

// drawFailedClusters names, in at most so many lines, those that stopped a rollout. Its message has the first.
func drawFailedClusters(p *page, rollout v1alpha1.RolloutStatus, lines int) {
	if len(rollout.Failures) <= 1 {
		return
	}
	for _, failure := range rollout.Failures[:min(len(rollout.Failures), lines)] {
		p.line("    %s: %s", p.Red(oneLine(failure.Cluster)), oneLine(failure.Message))
	}
}

// isBeingChecked reports whether the wave whose turn it is has yet to pass its checks.
func isBeingChecked(rollout v1alpha1.RolloutStatus) bool {
	return rollout.Phase != v1alpha1.RolloutComplete && slices.ContainsFunc(rollout.Checks, func(check v1alpha1.CheckStatus) bool { return check.Wave == rollout.Wave })
}

// rolledBack ends the wait for a commit that a rollout took back by itself. While that is in force it also ends the wait for
// another commit, unless a filter may leave out all that was taken back.
func (f *waitFlags) rolledBack(status *v1alpha1.FleetStatus) error {
	isAwaited := func(one v1alpha1.AutomaticRollback) bool { return f.commit != "" && f.isCommit(one.Commit) }
	wantsAll := f.hasCommit(status) && f.source == nil && !f.narrowsClusters() && len(f.apps) == 0
	for _, rollout := range status.Rollouts {
		rollback := rollout.Rollback
		if at := slices.IndexFunc(rollout.EarlierRollbacks, isAwaited); at >= 0 {
			rollback = &rollout.EarlierRollbacks[at]
		} else if rollback == nil || !wantsAll && !isAwaited(*rollback) {
			continue
		}
		text := fmt.Sprintf("commit %s was rolled back at wave %s of %s", shortCommit(rollback.Commit), oneLine(rollback.Wave), oneLine(rollout.AppSet))
		if rollback.Cause != "" {
			text += ": " + oneLine(rollback.Cause)
		}
		return errors.New(text)
	}
	return nil
}

func (f *waitFlags) narrowsClusters() bool { return len(f.clusters) > 0 || f.selector != "" }

// unchecked returns a rollout whose checks keep healthy apps from being good news, or nil. A wait for some clusters does not
// know their wave, and so heeds only a check that one of them has failed.
func (f *waitFlags) unchecked(status *v1alpha1.FleetStatus) *v1alpha1.RolloutStatus {
	isChosen := func(failure v1alpha1.ClusterFailure) bool {
		return slices.ContainsFunc(status.Clusters, func(cluster v1alpha1.ClusterSummary) bool { return cluster.Name == failure.Cluster })
	}
	for i, rollout := range status.Rollouts {
		if isBeingChecked(rollout) && (!f.narrowsClusters() || rollout.Phase == v1alpha1.RolloutHalted && slices.ContainsFunc(rollout.Failures, isChosen)) {
			return &status.Rollouts[i]
		}
	}
	return nil
}
