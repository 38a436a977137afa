package publish

import (
	"slices"

	"github.com/sirupsen/logrus"

	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
	"github.com/hubward/hubward/principal/internal/wanted"
)

// loggedProblems keeps one mistake in a large fleet from flooding the log.
const loggedProblems = 50

// announce logs what is new in a state.
func (l *leader) announce(previous, next *wanted.State) {
	if next.Commit() != previous.Commit() && next.Evaluated() {
		apps := 0
		for _, cluster := range next.Result.Clusters {
			apps += len(cluster.Apps)
		}
		l.Log.WithFields(logrus.Fields{"commit": next.Commit(), "clusters": len(next.Result.Clusters), "apps": apps}).Info("Evaluated the control repo")
	}
	if next.Result != previous.Result || next.Outage() != previous.Outage() {
		l.logNewProblems(previous.Problems(), next.Problems())
	}
	if next.Evaluated() && previous.Evaluated() {
		for _, file := range next.Release.Emptied[:min(len(next.Release.Emptied), limit.ProblemsPerLine)] {
			if !slices.Contains(previous.Release.Emptied, file) {
				l.Log.WithField("file", file).Warn("A file is newly blank or cut off, so any deletion that came with that waits for approval")
			}
		}
	}
	for _, rollout := range next.Rollouts {
		var logged int64
		if before := previous.Rollout(rollout.AppSet); before != nil && len(before.Progress.History) > 0 {
			logged = before.Progress.History[len(before.Progress.History)-1].Serial
		}
		for _, happened := range rollout.Progress.History {
			if happened.Serial > logged {
				l.Log.WithFields(logrus.Fields{"appSet": rollout.AppSet, "by": happened.By}).Info(happened.Message)
			}
		}
	}
}

func (l *leader) logNewProblems(before, now []v1alpha1.Problem) {
	known := make(map[v1alpha1.Problem]bool, len(before))
	for _, problem := range before {
		known[problem] = true
	}
	count := 0
	var unlogged []v1alpha1.Problem
	for _, problem := range now {
		if known[problem] {
			continue
		}
		switch count++; {
		case count > loggedProblems:
			unlogged = append(unlogged, problem)
		case problem.Severity == v1alpha1.SeverityError:
			l.Log.Error(problem.Error())
		default:
			l.Log.Warn(problem.Error())
		}
	}
	if len(unlogged) > 0 {
		l.Log.Errorf("%d more problems; `hubward status` lists them", v1alpha1.CountProblems(unlogged))
	}
}
