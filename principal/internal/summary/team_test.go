package summary

import (
	"strings"
	"testing"

	"github.com/hubward/hubward/pkg/api/v1alpha1"
	"github.com/hubward/hubward/principal/internal/wanted"
)

func TestATeamSeesItsAppsBeforeAnyEvaluation(t *testing.T) {
	f := midRollout(t, both("web/a=1 pay/b=1"), both("web/a=2 pay/b=1"))
	f.State = &wanted.State{Release: f.State.Release}
	reported := f.Roster.Get("canary").App("a")
	reported.Health, reported.HealthMessage = v1alpha1.HealthDegraded, "it waits for app b, and for AppSet pay"

	cluster := f.Cluster("canary", f.choose(new(Filter), &Team{Projects: map[string]bool{"web": true}}))
	if len(cluster.All) != 1 {
		t.Fatalf("the team sees %+v", cluster.All)
	}
	app := &cluster.All[0]
	if says := app.Verdict.Message; app.Reported == nil || app.Verdict.State != v1alpha1.AppDegraded || strings.Contains(says, "app b") || strings.Contains(says, "pay") {
		t.Errorf("the team is told %+v", app.Verdict)
	}
	if syncers := f.Syncers(app, false); syncers[0] != "" {
		t.Errorf("the agent's word lets %q sync it", syncers)
	}
}
