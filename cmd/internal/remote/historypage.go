package remote

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hubward/hubward/cmd/internal/cli"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

const (
	// latestEntries is how many are shown to one who has not said since when.
	latestEntries = 50
	idDigits      = 12
	placesShown   = 3
)

func drawTimeline(p *page, timeline *v1alpha1.Timeline, bounded bool) {
	if len(timeline.Entries) == 0 {
		p.line("Nothing is on record.")
	}
	drawEntries(p, timeline.Entries, bounded, true)
	if timeline.Incomplete && (bounded || len(timeline.Entries) <= latestEntries) {
		p.line("\n%s", p.Yellow("The hub no longer has all the older entries."))
	}
	drawGaps(p, timeline.Unknown, timeline.Unmatched)
}

func drawAppHistory(p *page, history *v1alpha1.AppHistory, bounded bool) {
	if len(history.Revisions)+len(history.Entries) == 0 {
		p.line("Nothing is on record for app %s.", oneLine(history.App))
	}
	if len(history.Revisions) > 0 {
		drawRevisions(p, history)
	}
	if len(history.Revisions) > 0 && len(history.Entries) > 0 {
		p.line("")
	}
	drawEntries(p, history.Entries, bounded, history.Cluster == "")
	drawGaps(p, history.Unknown, history.Unmatched)
}

func drawGaps(p *page, unknown string, unmatched int) {
	if unknown != "" {
		p.line("\n%s", p.Yellow("Not shown: "+oneLine(unknown)+"."))
	}
	if unmatched > 0 {
		p.line("\n%s", p.Yellow(fmt.Sprintf("Not shown: %s more that may match, of which the hub has kept only some names.", cli.Thousands(unmatched))))
	}
}

func drawRevisions(p *page, history *v1alpha1.AppHistory) {
	across := history.Cluster == ""
	rows := [][]string{{"ID", "WHEN", "COMMIT", "AUTHOR", "OUTCOME", "CLUSTERS", "SUBJECT"}}
	var troubles []string
	for _, r := range history.Revisions {
		commit := cmp.Or(r.Commit, new(v1alpha1.Commit))
		id := oneLine(r.ID[:min(len(r.ID), idDigits)])
		rows = append(rows, []string{
			cmp.Or(id, "-"), happenedAt(r.At), cmp.Or(shortCommit(commit.SHA), "-"), cmp.Or(oneLine(commit.Author), "-"),
			outcomeOf(p, r), fewOf(r.Clusters, r.ClusterCount), subjectOf(commit, r.Cause),
		})
		if r.Message != "" {
			troubles = append(troubles, fmt.Sprintf("%s: %s", cmp.Or(id, shortCommit(commit.SHA), happenedAt(r.At)), oneLine(r.Message)))
		}
	}
	if !across {
		rows = withoutColumn(rows, slices.Index(rows[0], "CLUSTERS"))
	}
	p.table("", rows)
	if len(troubles) > 0 {
		p.line("\n%s", p.Dim(strings.Join(troubles, "\n")))
	}
	if slices.ContainsFunc(history.Revisions, func(r v1alpha1.Revision) bool {
		return r.ID == "" && r.ClusterCount > 1 && r.Outcome != v1alpha1.OutcomeRemoved
	}) {
		p.line("\n%s", p.Dim("Where the clusters' contents differ there is no one ID: roll back to the commit, or add --cluster."))
	}
}

func outcomeOf(p *page, r v1alpha1.Revision) string {
	text := oneLine(string(r.Outcome))
	if len(r.Outcomes) > 1 {
		var counts []string
		for _, outcome := range slices.Sorted(maps.Keys(r.Outcomes)) {
			counts = append(counts, cli.Thousands(r.Outcomes[outcome])+" "+oneLine(string(outcome)))
		}
		text = strings.Join(counts, ", ")
	}
	if r.Outcome == v1alpha1.OutcomeFailed || r.Outcome == v1alpha1.OutcomeDegraded || r.Outcome == v1alpha1.OutcomeFailedWave {
		text = p.Red(text)
	}
	switch {
	case r.CurrentCount > 0 && r.CurrentCount < r.ClusterCount:
		return text + " (current on " + cli.Thousands(r.CurrentCount) + ")"
	case r.Current:
		return text + " (current)"
	}
	return text
}

// subjectOf says which repo a commit is of, unless that is the control repo, and what else brought a content.
func subjectOf(commit *v1alpha1.Commit, cause string) string {
	var notes []string
	if commit.RepoURL != "" {
		notes = append(notes, "in "+oneLine(commit.RepoURL))
	}
	if cause != "" {
		notes = append(notes, oneLine(cause))
	}
	if len(notes) == 0 {
		return oneLine(commit.Subject)
	}
	return strings.TrimSpace(oneLine(commit.Subject) + " (" + strings.Join(notes, "; ") + ")")
}

func drawEntries(p *page, entries []v1alpha1.HistoryEntry, bounded, withPlaces bool) {
	if len(entries) == 0 {
		return
	}
	shown := entries
	if !bounded {
		shown = entries[:min(len(entries), latestEntries)]
	}
	rows := [][]string{{"WHEN", "ACTION", "BY", "WHERE", "WHAT"}}
	for _, entry := range shown {
		by, what := entry.By, oneLine(entry.Message)
		if commit := entry.Commit; commit != nil {
			told := subjectOf(commit, "")
			if short := shortCommit(commit.SHA); !strings.Contains(what, short) || entry.Kind == v1alpha1.EntryChange {
				told = strings.TrimSpace(short + " " + told)
			}
			if what += ": " + told; entry.Kind == v1alpha1.EntryChange {
				by = commit.Author
			}
		}
		if entry.Reason != "" {
			what += "; reason: " + oneLine(entry.Reason)
		}
		rows = append(rows, []string{happenedAt(entry.At), oneLine(entry.Action), cmp.Or(oneLine(by), "-"), placeOf(entry), what})
	}
	if !withPlaces {
		rows = withoutColumn(rows, slices.Index(rows[0], "WHERE"))
	}
	if p.table("", rows); len(shown) < len(entries) {
		p.line("\n%s", p.Dim(fmt.Sprintf("There are %s older ones; --since shows them.", cli.Thousands(len(entries)-len(shown)))))
	}
}

func placeOf(entry v1alpha1.HistoryEntry) string {
	apps, clusters := fewOf(entry.Apps, entry.AppCount), fewOf(entry.Clusters, entry.ClusterCount)
	if entry.AppSet != "" && (apps == "" || entry.AppCount > placesShown) {
		apps = "AppSet " + oneLine(entry.AppSet)
	}
	if apps != "" && clusters != "" {
		return apps + " on " + clusters
	}
	return cmp.Or(apps, clusters, "-")
}

func fewOf(names []string, total int) string {
	return someOf(names[:min(len(names), placesShown)], total)
}

func withoutColumn(rows [][]string, column int) [][]string {
	for i := range rows {
		rows[i] = slices.Delete(rows[i], column, column+1)
	}
	return rows
}

func happenedAt(at metav1.Time) string {
	if at.IsZero() {
		return "-"
	}
	return at.Local().Format(time.DateTime)
}
