package remote

import (
	"testing"

	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

func TestWaitSaysWhatItCountsAndWhatItLeavesOut(t *testing.T) {
	ready := v1alpha1.ClusterSummary{Listed: true, Settled: true, Connection: v1alpha1.ConnectionConnected}
	offline := v1alpha1.ClusterSummary{Listed: true, Connection: v1alpha1.ConnectionDisconnected}
	for _, c := range []struct {
		clusters               []v1alpha1.ClusterSummary
		skipOffline, due, done bool
		text                   string
	}{
		{[]v1alpha1.ClusterSummary{ready}, false, false, true, "1 of 1 cluster ready"},
		{[]v1alpha1.ClusterSummary{ready}, false, true, false, "1 of 1 cluster ready, which the rollout of web has yet to record"},
		{[]v1alpha1.ClusterSummary{ready, offline}, false, false, false, "1 of 2 clusters ready"},
		{[]v1alpha1.ClusterSummary{ready, offline}, true, false, true, "1 of 1 cluster ready, and 1 offline and left out"},
		{[]v1alpha1.ClusterSummary{offline}, true, false, false, "0 of 0 clusters ready, and 1 offline and left out"},
		{nil, false, false, false, "no cluster or app matches"},
	} {
		text, done := (&waitFlags{skipOffline: c.skipOffline}).progress(&v1alpha1.FleetStatus{
			Commit: "4f2a9c1", Clusters: c.clusters, Rollouts: []v1alpha1.RolloutStatus{{AppSet: "web", Due: c.due}},
		})
		if done != c.done || text != c.text {
			t.Errorf("got %q and %t, want %q and %t", text, done, c.text, c.done)
		}
	}
}

func TestASourceIsSentWithoutItsPassword(t *testing.T) {
	for text, want := range map[string]string{
		"https://ci:token@git.example.test/pay.git@4F2A9C1": "https://git.example.test/pay.git 4f2a9c1",
		"git@git.example.test:org/pay.git@4f2a9c1":          "git.example.test:org/pay.git 4f2a9c1",
		"git@git.example.test:org/pay.git":                  "",
		"https://git.example.test/pay.git@main":             "",
		"@4f2a9c1":                                          "",
		"":                                                  "",
	} {
		if source, err := parseSource(text); (err != nil) != (want == "") || err == nil && source.repo+" "+source.commit != want {
			t.Errorf("%q gave %+v and %v", text, source, err)
		}
	}
}
