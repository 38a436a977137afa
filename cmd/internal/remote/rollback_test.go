package remote

import (
	"testing"

	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

func TestAClusterIsBackOnlyOnItsAgentsWord(t *testing.T) {
	order := v1alpha1.Order{ID: "pin", App: "web"}
	for name, c := range map[string]struct {
		change func(*v1alpha1.ClusterSummary, *v1alpha1.AppStatus)
		want   stage
	}{
		"healthy":       {func(*v1alpha1.ClusterSummary, *v1alpha1.AppStatus) {}, stageHealthy},
		"another pin":   {func(_ *v1alpha1.ClusterSummary, app *v1alpha1.AppStatus) { app.Pin = "earlier" }, stageUnheard},
		"only received": {func(_ *v1alpha1.ClusterSummary, app *v1alpha1.AppStatus) { app.Applied = "bad" }, stageGoing},
		"progressing":   {func(_ *v1alpha1.ClusterSummary, app *v1alpha1.AppStatus) { app.Health = v1alpha1.HealthProgressing }, stageBack},
		"failed":        {func(_ *v1alpha1.ClusterSummary, app *v1alpha1.AppStatus) { app.Sync = v1alpha1.SyncFailed }, stageFailed},
		"offline": {func(c *v1alpha1.ClusterSummary, _ *v1alpha1.AppStatus) {
			c.Connection = v1alpha1.ConnectionDisconnected
		}, stageOffline},
		"mended": {func(c *v1alpha1.ClusterSummary, _ *v1alpha1.AppStatus) { c.Apps[0].Pin = nil }, stageEnded},
	} {
		reported := &v1alpha1.AppStatus{Pin: order.ID, Received: "good", Applied: "good", Sync: v1alpha1.SyncApplied, Health: v1alpha1.HealthHealthy}
		var cluster v1alpha1.ClusterSummary
		cluster.Connection, cluster.Apps = v1alpha1.ConnectionConnected, []v1alpha1.AppSummary{{Name: "web", Pin: &order, Reported: reported}}
		c.change(&cluster, reported)
		if got := standOf(cluster, order, stageGoing); got.stage != c.want {
			t.Errorf("%s: %q, not %q", name, stageWords[got.stage], stageWords[c.want])
		}
	}
}
