package history

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hubward/hubward/pkg/api/v1alpha1"
	"github.com/hubward/hubward/principal/internal/changelog"
	"github.com/hubward/hubward/principal/internal/summary"
)

// mostSetEntries is how many AppSets one commit has an entry each for. Past that they share one.
const mostSetEntries = 5

var effects = []struct {
	effect changelog.Effect
	format string
}{
	{changelog.Added, "added %s"}, {changelog.Changed, "changed %s"}, {changelog.Retuned, "changed the policy of %s"},
	{changelog.Moved, "moved %s here"}, {changelog.Removed, "removed %s"},
}

// seenPart is what a query keeps of a part.
type seenPart struct {
	*changelog.Part
	apps, clusters names
}

// parts returns what the query keeps of a change.
func (v *sight) parts(log *changelog.Log, change *changelog.Change) (seen []seenPart) {
	if change.At.Before(v.since) {
		return nil
	}
	type place struct {
		index int
		own   bool
	}
	places := map[place]names{}
	for i := range change.Parts {
		part := &change.Parts[i]
		if !summary.Matches(v.Projects, part.Project) || !summary.Matches(v.AppSets, part.AppSet) || v.onlyTeam && !v.owns(part.Project) {
			continue
		}
		at := place{part.Place, v.owns(part.Project)}
		if _, known := places[at]; !known {
			places[at] = narrow(log.All(change.Places[at.index]), change.Places[at.index].Count, v.keepsCluster(at.own))
		}
		one := seenPart{part, narrow(log.All(part.Apps), part.Apps.Count, v.keepsApp()), places[at]}
		narrowed := v.narrowsClusters() || len(v.Apps) > 0
		if part.Sparse && narrowed && v.sift(log, change, &one, at.own) || (!part.Sparse || !narrowed) && v.found(one.apps, one.clusters) {
			seen = append(seen, one)
		}
	}
	return seen
}

// sift is for a part that is not about each of its apps on each of its clusters. It goes by where they are now.
func (v *sight) sift(log *changelog.Log, change *changelog.Change, one *seenPart, own bool) bool {
	apps, clusters, best := map[string]bool{}, map[string]bool{}, changelog.No
	for _, at := range v.census().bySet[one.AppSet] {
		answer := log.Touches(change, one.Part, at.cluster, at.app)
		if answer == changelog.Yes && v.sees(at.cluster, own) {
			apps[at.app], clusters[at.cluster] = true, true
		} else if answer == changelog.Maybe && v.sees(at.cluster, own) {
			best = answer
		}
	}
	if len(apps) > 0 && one.Effect != changelog.Removed {
		one.apps = names{some: slices.Sorted(maps.Keys(apps)), count: len(apps)}
		one.clusters = names{some: slices.Sorted(maps.Keys(clusters)), count: len(clusters)}
		return true
	}
	if best == changelog.Maybe {
		v.unmatched++
		return false
	}
	// Its apps may have gone since. Only the names that were asked for are then known to fit.
	if !v.found(one.apps, one.clusters) || !slices.ContainsFunc(one.clusters.some, func(cluster string) bool {
		return slices.ContainsFunc(one.apps.some, func(app string) bool { return log.Touches(change, one.Part, cluster, app) != changelog.No })
	}) {
		return false
	}
	if len(v.Apps) == 0 {
		one.apps = names{}
	} else if !v.narrowsClusters() {
		one.clusters = names{}
	}
	return true
}

// changeEntries returns an entry for each cause and AppSet of some parts.
func changeEntries(change *changelog.Change, parts []seenPart) (entries []v1alpha1.HistoryEntry) {
	for index, cause := range change.Causes {
		var groups [][]seenPart
		for _, part := range parts {
			switch last := len(groups) - 1; {
			case part.Cause != index:
			case last >= 0 && groups[last][0].Key() == part.Key():
				groups[last] = append(groups[last], part)
			default:
				groups = append(groups, []seenPart{part})
			}
		}
		if len(groups) > mostSetEntries {
			groups = [][]seenPart{slices.Concat(groups...)}
		}
		for _, group := range groups {
			entries = append(entries, changeEntry(change, cause, group))
		}
	}
	return entries
}

func changeEntry(change *changelog.Change, cause changelog.Cause, parts []seenPart) v1alpha1.HistoryEntry {
	entry := v1alpha1.HistoryEntry{At: metav1.NewTime(change.At), Kind: v1alpha1.EntryChange, Action: "change", Commit: cause.Commit}
	var apps, clusters []names
	byEffect, sets := map[changelog.Effect][]names{}, map[string]bool{}
	for _, part := range parts {
		entry.Projects, sets[part.AppSet] = append(entry.Projects, part.Project), true
		apps, clusters, byEffect[part.Effect] = append(apps, part.apps), append(clusters, part.clusters), append(byEffect[part.Effect], part.apps)
	}
	entry.Projects = sorted(entry.Projects)
	entry.Apps, entry.AppCount = union(apps, func(a, b int) int { return a + b })
	entry.Clusters, entry.ClusterCount = union(clusters, func(a, b int) int { return max(a, b) })

	var texts []string
	for _, one := range effects {
		if lists := byEffect[one.effect]; lists != nil {
			_, count := union(lists, func(a, b int) int { return a + b })
			texts = append(texts, fmt.Sprintf(one.format, counted(count, "app")))
		}
	}
	if entry.Message = strings.Join(texts, ", "); len(sets) == 1 {
		entry.AppSet = parts[0].AppSet
	} else if delete(sets, ""); len(sets) > 1 {
		entry.Message += " in " + counted(len(sets), "AppSet")
	}
	if cause.Commit == nil && cause.Text != "" {
		entry.Message += ", by " + cause.Text
	} else if cause.Text != "" {
		entry.Message += ", " + cause.Text
	}
	return entry
}

// union returns the first names of some lists, and how many they have. Combine joins the counts of those that were not kept.
func union(lists []names, combine func(a, b int) int) (some []string, count int) {
	all, seen, unnamed := map[string]bool{}, map[*string]bool{}, 0
	for _, list := range lists {
		// A thousand parts may share one list of a thousand.
		if len(list.some) == 0 || seen[&list.some[0]] {
			continue
		}
		seen[&list.some[0]], unnamed = true, combine(unnamed, list.count-len(list.some))
		for _, name := range list.some {
			all[name] = true
		}
	}
	return first(slices.Sorted(maps.Keys(all)), shownNames), len(all) + unnamed
}

func counted(count int, noun string) string {
	switch count {
	case 0:
		return noun + "s"
	case 1:
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", count, noun)
}
