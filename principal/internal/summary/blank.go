package summary

import (
	"slices"
	"strings"
	"sync"

	"github.com/hubward/hubward/internal/evaluate"
	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// blankFiles warns of each file that has become blank, for as long as a deletion waits because of it or still may.
type blankFiles struct {
	result *evaluate.Result
	// quiet are the files, sorted, for which no cluster has called for a warning yet.
	quiet    []string
	warnings []v1alpha1.Problem
}

func (f Fleet) blankFiles() *blankFiles {
	if !f.State.Evaluated() {
		return new(blankFiles)
	}
	return &blankFiles{result: f.State.Result, quiet: slices.Clone(f.State.Release.Emptied)}
}

func (b *blankFiles) add(cluster *Cluster) {
	if len(b.quiet) == 0 || len(b.warnings) >= limit.ProblemsPerLine || cluster.Connection == v1alpha1.ConnectionNotJoined {
		return
	}
	reasons := b.openDoubts(cluster)
	b.quiet = slices.DeleteFunc(b.quiet, func(file string) bool {
		named := slices.ContainsFunc(reasons, func(reason string) bool { return strings.Contains(" "+reason, " "+file+" ") })
		if named && len(b.warnings) < limit.ProblemsPerLine {
			b.warnings = append(b.warnings, v1alpha1.Problem{Severity: v1alpha1.SeverityWarning, File: file,
				Message: "the file is newly blank or cut off, so any deletion that came with that waits for approval; if it is meant, end it with a comment"})
		}
		return named
	})
}

// openDoubts returns the reasons of a cluster's unapproved plans, and the doubts that its agent has yet to judge.
func (b *blankFiles) openDoubts(cluster *Cluster) (reasons []string) {
	for _, plan := range cluster.Plans {
		if plan.Approval == nil {
			reasons = append(reasons, plan.Reasons...)
		}
	}
	bySet := sync.OnceValue(func() map[string][]string { return b.result.Emptied(cluster.Name, b.quiet) })
	for i := range cluster.All {
		if app := &cluster.All[i]; app.mayYetDelete() {
			if reasons = append(reasons, bySet()[app.AppSet]...); app.Wanted != nil {
				reasons = append(reasons, app.Wanted.Emptied(b.quiet)...)
			}
		}
	}
	return reasons
}

// mayYetDelete reports whether the agent has still to find out what the control repo's latest word on the app deletes.
func (a *App) mayYetDelete() bool {
	switch {
	case a.Gate != nil:
		return a.Gate.Kind == event.HoldLevel || a.Gate.Kind == event.HoldRollout || a.Gate.Kind == event.HoldWindow
	case a.Reported == nil:
		return false
	case a.Wanted == nil:
		return a.Reported.Sync != v1alpha1.SyncRemoving
	}
	return !a.Wanted.Digest.Is(a.Reported.Applied)
}
