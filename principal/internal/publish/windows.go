package publish

import (
	"slices"
	"time"

	"github.com/hubward/hubward/internal/evaluate"
	"github.com/hubward/hubward/principal/internal/release"
	"github.com/hubward/hubward/principal/internal/wanted"
)

// followWindows notes in a release what a new evaluation takes out of the windows' sight.
func (l *leader) followWindows(current, next *wanted.State, now time.Time) {
	if current.Evaluated() && !current.Result.MapUnknown {
		l.windows = current.Result.Windows
	}
	if !next.Result.MapUnknown {
		next.Release.Strays = l.stored.Strays.After(l.windows, next.Result.Windows, now)
	}
	namespaces := stillNeeded(l.stored.Namespaces, current, l.Roster)
	if current.Evaluated() && current.Result.Windows != nil {
		noteNamespaces(namespaces, current.Result, next)
	}
	if next.Release.Namespaces = namespaces; len(namespaces) == 0 {
		next.Release.Namespaces = nil
	}
}

// noteNamespaces adds those that apps have left, where windows go by them. One stands for all that the windows take alike.
func noteNamespaces(namespaces release.Owners, before *evaluate.Result, next *wanted.State) {
	projects := map[string]bool{}
	for project := range before.Windows.ByProject {
		if before.Windows.GoesByNamespace(project) {
			projects[project] = true
		}
	}
	if len(projects) == 0 {
		return
	}
	for name, cluster := range before.Clusters {
		after := wanted.Share{Apps: appsOf(next.Cluster(name))}
		for _, app := range cluster.Apps {
			if !projects[app.Project] {
				continue
			}
			alike := func(namespace string) bool {
				return before.Windows.SameNamespaces(app.Project, app.Namespace, namespace)
			}
			if now := after.App(app.Name); (now == nil || now.Namespace != app.Namespace) && !slices.ContainsFunc(namespaces[app.Name], alike) {
				namespaces.Add(app.Name, app.Namespace)
			}
		}
	}
}
