package publish

import (
	"maps"
	"slices"

	"github.com/hubward/hubward/internal/evaluate"
	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
	"github.com/hubward/hubward/principal/internal/wanted"
)

// manualRemovals returns what a release's Manual is to be. Once an app has left the evaluation, nothing else says
// that it was manual.
func (l *leader) manualRemovals(current, next *wanted.State) map[string]map[string]string {
	var removals map[string]map[string]string
	clusters := slices.Collect(maps.Keys(l.stored.Manual))
	if current.Evaluated() && current.Result != next.Result {
		clusters = slices.AppendSeq(clusters, maps.Keys(current.Result.Clusters))
	}
	slices.Sort(clusters)
	for _, cluster := range slices.Compact(clusters) {
		if l.asksByItself(cluster) || l.Roster.Connection(cluster) == v1alpha1.ConnectionNotJoined {
			continue
		}
		apps := maps.Clone(l.stored.Manual[cluster])
		if before := current.Cluster(cluster); before != nil {
			apps = withManualApps(apps, before.Apps)
		}
		if len(apps) == 0 {
			continue
		}
		targets, report := next.Eventual(cluster, nil), l.Roster.Get(cluster)
		maps.DeleteFunc(apps, func(app, appSet string) bool {
			return targets.Of(app, appSet).Wanted != nil || report.KnowsItsApps() && report.App(app) == nil
		})
		if len(apps) > 0 {
			if removals == nil {
				removals = map[string]map[string]string{}
			}
			removals[cluster] = apps
		}
	}
	return removals
}

func withManualApps(names map[string]string, apps []*evaluate.App) map[string]string {
	for _, app := range apps {
		if !app.Manual {
			continue
		}
		if names == nil {
			names = map[string]string{}
		}
		names[app.Name] = app.AppSet
	}
	return names
}

func (l *leader) asksByItself(cluster string) bool {
	agent := l.Roster.Get(cluster).Agent()
	return agent != nil && agent.Protocol >= event.ManualRemovalProtocol
}
