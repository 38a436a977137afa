package summary

import (
	"slices"

	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// noteCommits says which commit each of a cluster's apps runs, and the cluster as a whole.
func (f Fleet) noteCommits(cluster *Cluster, status *event.Status) {
	if status == nil || !f.State.Evaluated() {
		return
	}
	head := f.State.Commit()
	whole, pinned := head, false
	for i := range cluster.All {
		app := &cluster.All[i]
		app.Commit, pinned = f.commitOf(cluster.Name, app, status), pinned || app.Verdict.Replaced && app.Verdict.Applied()
		switch {
		case app.Commit == "" && app.KeptBy != nil && app.isAbsent() && app.KeptBy.Lacked(cluster.Name, app.Name):
			whole = f.older(whole, app.KeptBy.Progress.Completed.Commit)
		case app.Commit != head:
			whole = f.older(whole, app.Commit)
		}
	}
	// Otherwise the hub's record has the last that was known of the whole cluster, and of a choice of apps none is known.
	// A pin has undone that.
	if pinned || whole != "" && status.Commit == head && cluster.Listed && !f.State.Result.MapUnknown {
		cluster.RunningCommit = whole
	}
}

func (f Fleet) commitOf(cluster string, app *App, status *event.Status) string {
	if app.Verdict.Applied() && !app.Verdict.Earlier {
		return f.State.Commit()
	}
	if app.Reported == nil || app.Reported.Applied == "" {
		return ""
	}
	if commit := f.State.CommitOf(cluster, app.Target, app.Reported.Applied); commit != "" {
		return commit
	}
	if app.Verdict.Replaced {
		if app.Verdict.Pinned && app.Reported.Applied == app.Reported.Received {
			return app.Pin.Clusters[cluster].Commit()
		}
		return ""
	}
	// With no rollout or window between them, what an agent has applied of its last snapshot is what that commit wanted.
	if r := app.Reported; r.Sync == v1alpha1.SyncApplied && r.Applied == r.Received && r.HeldFor == "" && f.State.Rollout(r.AppSet) == nil {
		return status.Commit
	}
	return ""
}

// older returns the older of two commits. One that is not known, or no longer remembered, is the older.
func (f Fleet) older(a, b string) string {
	if a == "" || b == "" {
		return ""
	}
	if commits := f.State.Release.Commits; a != b && uint(slices.Index(commits, b)) > uint(slices.Index(commits, a)) {
		return b
	}
	return a
}

func (a *App) isAbsent() bool {
	return a.Reported == nil || a.Reported.Applied == "" && a.Reported.Objects == 0
}
