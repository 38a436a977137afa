package offline

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/hubward/hubward/cmd/internal/cli"
	"github.com/hubward/hubward/cmd/internal/preview"
	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/evaluate"
	"github.com/hubward/hubward/internal/event"
)

// completionTime is how long a shell waits for names.
const completionTime = 5 * time.Second

// checkSelection refuses a name that none of the fleets has, unless a hold may hide it.
func checkSelection(selected preview.Selection, fleets ...*evaluate.Result) error {
	var clusters, apps []string
	appsHidden := false
	hides := func(hold event.Hold) bool { return hold.App == "" }
	for _, fleet := range fleets {
		if fleet.MapUnknown {
			return nil
		}
		clusters, apps = append(clusters, clusterNames(fleet)...), append(apps, appNames(fleet)...)
		appsHidden = appsHidden || slices.ContainsFunc(fleet.Holds, hides)
		for _, cluster := range fleet.Clusters {
			appsHidden = appsHidden || slices.ContainsFunc(cluster.Holds, hides)
		}
	}
	for _, name := range selected.Clusters {
		if !slices.Contains(clusters, name) {
			return cli.Usagef("the cluster map has no cluster %q%s", name, values.Suggest(name, slices.Values(clusters)))
		}
	}
	if err := checkProjects(selected.Projects, fleets); err != nil {
		return err
	}
	where := "there is"
	if len(selected.Clusters) > 0 {
		where = fmt.Sprintf("on %s there is", preview.Clusters(selected.Clusters))
	}
	for _, name := range selected.Apps {
		if !appsHidden && !slices.Contains(apps, name) {
			return cli.Usagef("%s no app %q%s", where, name, values.Suggest(name, slices.Values(apps)))
		}
	}
	return nil
}

func checkProjects(selected []string, fleets []*evaluate.Result) error {
	var known []string
	for _, fleet := range fleets {
		if fleet.ProjectsUnknown {
			return nil
		}
		known = append(known, projectNames(fleet)...)
	}
	for _, name := range selected {
		if !slices.Contains(known, name) {
			return cli.Usagef("there is no project %q%s", name, values.Suggest(name, slices.Values(known)))
		}
	}
	return nil
}

// projectNames has those that only group apps too.
func projectNames(fleet *evaluate.Result) []string {
	names := map[string]bool{}
	for name := range fleet.Projects {
		names[name] = true
	}
	for _, problem := range fleet.Problems {
		names[problem.Project] = true
	}
	for _, cluster := range fleet.Clusters {
		for _, app := range cluster.Apps {
			names[app.Project] = true
		}
	}
	delete(names, "")
	return slices.Sorted(maps.Keys(names))
}

func clusterNames(fleet *evaluate.Result) []string { return slices.Sorted(maps.Keys(fleet.Clusters)) }

// appNames has the held apps too.
func appNames(fleet *evaluate.Result) []string {
	names := map[string]bool{}
	for _, hold := range fleet.Holds {
		names[hold.App] = true
	}
	for _, cluster := range fleet.Clusters {
		for _, app := range cluster.Apps {
			names[app.Name] = true
		}
		for _, hold := range cluster.Holds {
			names[hold.App] = true
		}
	}
	delete(names, "")
	return slices.Sorted(maps.Keys(names))
}

func (f *repoFlags) complete(names func(*evaluate.Result) []string) cobra.CompletionFunc {
	return func(command *cobra.Command, _ []string, _ string) ([]string, cobra.ShellCompDirective) {
		ctx, cancel := context.WithTimeout(command.Context(), completionTime)
		defer cancel()
		// Pressing Tab must not run a plugin.
		quiet := repoFlags{repo: f.repo, Selection: f.Selection}
		fleet, err := quiet.evaluateAt(ctx, evaluate.New(), f.revision, true)
		if err != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return names(fleet), cobra.ShellCompDirectiveNoFileComp
	}
}
