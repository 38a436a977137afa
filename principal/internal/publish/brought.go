package publish

import (
	"context"
	"maps"
	"slices"

	"github.com/hubward/hubward/internal/evaluate"
	"github.com/hubward/hubward/principal/internal/fleet"
	"github.com/hubward/hubward/principal/internal/wanted"
)

// brought returns what a rollout's Brought is to be once the latest content starts. This is the last moment at which
// the clusters' reports tell what they had before it.
func (l *leader) brought(ctx context.Context, current, next *wanted.State, appSet string, latest *wanted.Content) (clusters []string) {
	progress := next.Release.Rollouts[appSet]
	completed := l.archive.earlier(ctx, next, appSet, progress.Completed, false)
	if completed == nil || !current.Evaluated() {
		return nil
	}
	superseded := l.archive.earlier(ctx, next, appSet, progress.Current, false)
	for _, name := range slices.Sorted(maps.Keys(next.Result.Clusters)) {
		a := arrival{appSet: appSet, before: current.Cluster(name), after: next.Cluster(name), report: l.Roster.Get(name)}
		a.latest, _ = latest.Share(name)
		a.completed, _ = completed.Share(name)
		if _, known := slices.BinarySearch(progress.Brought, name); known {
			a.knownNew, _ = superseded.Share(name)
		}
		if a.allNew() {
			clusters = append(clusters, name)
		}
	}
	return clusters
}

// arrival is a change of one AppSet on one cluster.
type arrival struct {
	appSet            string
	latest, completed wanted.Share
	// knownNew is the change that this one supersedes, if the apps that it added were all new.
	knownNew wanted.Share
	// before is nil for a cluster that the change adds to the map.
	before, after *evaluate.Cluster
	report        *fleet.Report
}

// allNew reports whether the change adds apps, and taking them away again would lose nothing that was there before.
func (a arrival) allNew() bool {
	added := slices.DeleteFunc(slices.Clone(a.latest.Apps), func(app *evaluate.App) bool { return a.completed.App(app.Name) != nil })
	if len(added) == 0 || !a.report.KnowsItsApps() {
		return false
	}
	var before wanted.Share
	if a.before != nil {
		before.Apps = a.before.Apps
	}
	for _, app := range added {
		reported := a.report.App(app.Name)
		wasThere := before.App(app.Name) != nil || reported != nil && (reported.Applied != "" || reported.Objects > 0)
		if wasThere && a.knownNew.App(app.Name) == nil {
			return false
		}
	}
	return !a.mayInherit(before, added)
}

// mayInherit reports whether an app outside the set may be handing objects to the added ones: one that is going, or that
// changes in one of their namespaces. An abort would not bring that app back to take them again.
func (a arrival) mayInherit(before wanted.Share, added []*evaluate.App) bool {
	after := wanted.Share{Apps: a.after.Apps}
	for _, reported := range a.report.Apps() {
		if reported.AppSet == a.appSet || a.completed.App(reported.Name) != nil || a.latest.App(reported.Name) != nil {
			continue
		}
		was, is := before.App(reported.Name), after.App(reported.Name)
		if is == nil {
			return true
		}
		isNear := func(app *evaluate.App) bool {
			return app.Namespace == is.Namespace || was != nil && app.Namespace == was.Namespace
		}
		if !is.Digest.Is(reported.Applied) && slices.ContainsFunc(added, isNear) {
			return true
		}
	}
	return false
}
