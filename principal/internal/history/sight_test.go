package history

import (
	"fmt"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hubward/hubward/internal/evaluate"
	"github.com/hubward/hubward/internal/resourceproxy"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
	"github.com/hubward/hubward/principal/internal/changelog"
	"github.com/hubward/hubward/principal/internal/fleet"
	"github.com/hubward/hubward/principal/internal/release"
	"github.com/hubward/hubward/principal/internal/summary"
	"github.com/hubward/hubward/principal/internal/wanted"
)

func TestAQueryShowsWhatItAsksForAndThePersonMaySee(t *testing.T) {
	app := func(name, project string) *evaluate.App {
		return &evaluate.App{Name: name, AppSet: project, Project: project}
	}
	result := &evaluate.Result{Commit: "c1", Reads: new(evaluate.Reads), Clusters: map[string]*evaluate.Cluster{
		"east": {Apps: []*evaluate.App{app("cart-east", "shop"), app("ledger", "pay")}}, "west": {Apps: []*evaluate.App{app("cart-west", "shop")}},
	}}
	view := summary.Fleet{
		State:  &wanted.State{Release: release.New(), Result: result},
		Roster: &fleet.Roster{View: fleet.NewView(), Records: newConfig(t).Caches.Clusters},
	}
	_, change, _ := changelog.Fresh().Next(result, nil, func(evaluate.Reading) (v1alpha1.Commit, []string) { return v1alpha1.Commit{}, nil })
	both, shop := []string{"east", "west"}, []string{"shop"}
	entries := []Entry{
		{Action: "kubeconfig"},
		{Action: "suspend", Clusters: both, ClusterCount: 2},
		{Action: "halted", AppSet: "shop", Projects: shop, Message: "on west", Brief: "somewhere"},
		{Action: "approve", Apps: []string{"cart-east", "ledger"}, AppCount: 2, Projects: []string{"pay", "shop"}, Clusters: both[:1], ClusterCount: 1},
		{Action: "sync", Apps: []string{"cart-west"}, AppCount: 1, Projects: shop, Clusters: []string{"a"}, ClusterCount: 5000},
		{Action: "patch", Kind: v1alpha1.EntryWrite, Clusters: both[:1], ClusterCount: 1},
	}
	none, onlyWest := func(string) bool { return false }, func(cluster string) bool { return cluster == "west" }
	for name, test := range map[string]struct {
		filter summary.Filter
		want   string
	}{
		"all": {want: "kubeconfig; suspend east west; halted on west; approve cart-east ledger east; sync cart-west a; patch east; " +
			"change ledger east; change cart-east cart-west east west; 0"},
		"an app":        {summary.Filter{Apps: []string{"cart-west"}}, "suspend west; halted on west; sync cart-west a; change cart-west west; 0"},
		"an AppSet":     {summary.Filter{AppSets: []string{"pay"}}, "suspend east; approve ledger east; change ledger east; 0"},
		"one cluster's": {summary.Filter{Visible: onlyWest}, "suspend west; halted somewhere; change cart-west west; 1"},
		"a team":        {summary.Filter{Visible: none, Team: &summary.Team{Projects: map[string]bool{"pay": true}}}, "suspend east; change ledger east; 0"},
		"a team's token for west": {
			summary.Filter{Visible: none, Team: &summary.Team{Projects: map[string]bool{"pay": true}, Reaches: onlyWest}}, "0",
		},
	} {
		v := newSight(Query{Fleet: view, Filter: &test.filter})
		var shown []v1alpha1.HistoryEntry
		for i := range entries {
			if entry := v.entry(&entries[i]); entry != nil {
				entry.Action = strings.TrimSpace(entry.Action + " " + entry.Message)
				shown = append(shown, *entry)
			}
		}
		var got strings.Builder
		for _, entry := range append(shown, changeEntries(change, v.parts(new(changelog.Log), change))...) {
			got.WriteString(strings.Join(append(append([]string{entry.Action}, entry.Apps...), entry.Clusters...), " ") + "; ")
		}
		if fmt.Fprint(&got, v.unmatched); got.String() != test.want {
			t.Errorf("%s:\n got %s\nwant %s", name, &got, test.want)
		}
	}
}

func TestRevisionsAreJoinedByWhatBroughtThem(t *testing.T) {
	revision := func(commit, id string, at int64, outcome v1alpha1.Outcome) v1alpha1.Revision {
		return v1alpha1.Revision{ID: id, Commit: &v1alpha1.Commit{SHA: commit}, At: metav1.NewTime(time.Unix(at, 0)), Outcome: outcome}
	}
	on := func(cluster string, revisions ...v1alpha1.Revision) past {
		revisions[0].Current = true
		return past{placement: placement{cluster: cluster}, HistoryReply: resourceproxy.HistoryReply{Revisions: revisions}}
	}
	var got []string
	for _, r := range spread([]past{
		on("a", revision("c2", "x", 5, "Healthy"), revision("c1", "w", 2, "Healthy")),
		on("b", revision("c2", "y", 4, "Failed"), revision("c1", "w", 1, "Healthy")),
		on("c", revision("c1", "w", 9, "Healthy")),
	}) {
		got = append(got, fmt.Sprintln(r.Commit.SHA, r.ID, r.At.Unix(), r.Outcome, r.Clusters, r.CurrentCount))
	}
	if want := "c2  4 Failed [a b] 2\nc1 w 1 Healthy [a b c] 1\n"; strings.Join(got, "") != want {
		t.Errorf("got %q", got)
	}
}
