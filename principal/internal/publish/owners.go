package publish

import (
	"maps"

	"github.com/hubward/hubward/internal/evaluate"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
	"github.com/hubward/hubward/principal/internal/fleet"
	"github.com/hubward/hubward/principal/internal/release"
	"github.com/hubward/hubward/principal/internal/wanted"
)

// formerOwners returns what a release's Owners is to be after a new evaluation. Once an app has left that, nothing
// else on the hub says whose it is.
func formerOwners(stored release.Owners, current, next *wanted.State, roster *fleet.Roster) release.Owners {
	owners := stillNeeded(stored, current, roster)
	if current.Evaluated() {
		for name, before := range current.Result.Clusters {
			noteDepartures(owners, before.Apps, appsOf(next.Cluster(name)))
		}
	}
	if len(owners) == 0 {
		return nil
	}
	return owners
}

// noteDepartures takes two lists that are sorted by name.
func noteDepartures(owners release.Owners, before, after []*evaluate.App) {
	for _, app := range before {
		for len(after) > 0 && after[0].Name < app.Name {
			after = after[1:]
		}
		if len(after) == 0 || after[0].Name != app.Name || after[0].Project != app.Project {
			owners.Add(app.Name, app.Project)
		}
	}
}

// stillNeeded keeps the names of which some cluster has, or may have, something that the last evaluation does not account for.
func stillNeeded(stored release.Owners, current *wanted.State, roster *fleet.Roster) release.Owners {
	kept := release.Owners{}
	if len(stored) == 0 {
		return kept
	}
	keep := func(app string) {
		if projects := stored[app]; projects != nil {
			kept[app] = projects
		}
	}
	for _, record := range roster.Records.List() {
		report := roster.Get(record.Name)
		if !report.KnowsItsApps() {
			if len(stored) <= limit.UnconfirmedOwners && roster.Connection(record.Name) == v1alpha1.ConnectionDisconnected {
				return maps.Clone(stored)
			}
			continue
		}
		cluster := current.Cluster(record.Name)
		for _, app := range report.Apps() {
			if stored[app.Name] != nil && !hasApplied(cluster, app) {
				keep(app.Name)
			}
		}
		for _, object := range report.Status.Retained {
			keep(object.App)
		}
	}
	return kept
}

func hasApplied(cluster *evaluate.Cluster, reported v1alpha1.AppStatus) bool {
	app := wanted.Share{Apps: appsOf(cluster)}.App(reported.Name)
	return app != nil && app.Digest.Is(reported.Applied)
}

func appsOf(cluster *evaluate.Cluster) []*evaluate.App {
	if cluster == nil {
		return nil
	}
	return cluster.Apps
}
