package api

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
	"github.com/hubward/hubward/principal/internal/fleet"
)

func (r *rig) expect(person, request, body string, code int, phrase string) {
	r.Helper()
	if answer := r.call(person, request, body); answer.Code != code || !strings.Contains(answer.Body.String(), phrase) {
		r.Errorf("%s gave %d: %s", request, answer.Code, answer.Body)
	}
}

func TestOnlyAnApprovalThatNoAgentCanHaveIsWithdrawn(t *testing.T) {
	r := newRig(t)
	const approve, withdraw = "POST /clusters/east/approve", "DELETE /clusters/east/approve/waiting"
	roster := r.server.Roster
	connected := roster.Get("east")
	r.expect("admin", withdraw, "", http.StatusConflict, "no approval")

	roster.Set(fleet.Local, connected.Lost(time.Now()))
	r.expect("admin", approve, `{"plan": "waiting"}`, http.StatusOK, `"unsent":true`)
	r.expect("admin", "GET /grid", "", http.StatusOK, `"by":"admin"`)
	// A principal that has restarted has only the hub's record.
	roster.Forget("east")
	r.expect("admin", "GET /clusters/east", "", http.StatusOK, "is approved, and waits for the agent")
	r.expect("east", withdraw, "", http.StatusForbidden, "not allowed")
	r.expect("admin", withdraw, "", http.StatusOK, `"plan":"waiting"`)

	roster.Set(fleet.Local, connected)
	r.expect("admin", "GET /clusters/east", "", http.StatusOK, `"objectCount":0}`)
	r.expect("admin", approve, `{"plan": "waiting"}`, http.StatusOK, `"by":"admin"`)
	roster.Set(fleet.Local, connected.Lost(time.Now()))
	r.expect("admin", approve, `{"plan": "waiting"}`, http.StatusOK, `"by":"admin"`)
	r.expect("admin", withdraw, "", http.StatusConflict, "may already have")
}

func TestAnAgentCannotSayThatAPlanIsApproved(t *testing.T) {
	r := newRig(t)
	plan := v1alpha1.Plan{ID: "waiting", Approval: &v1alpha1.Approval{By: "somebody"}}
	r.server.Roster.Set(fleet.Local, &fleet.Report{Cluster: "east", Connected: true, Status: &event.Status{Plans: []v1alpha1.Plan{plan}}})
	if plans := get[v1alpha1.ClusterSummary](r, "admin", "/clusters/east").Plans; len(plans) != 1 || plans[0].Approval != nil {
		t.Errorf("the plans are %+v", plans)
	}
}

func TestASyncOfOtherContentThanWasShownIsRefused(t *testing.T) {
	r := newRig(t)
	shown := get[v1alpha1.AppDetails](r, "admin", "/clusters/east/apps/web").Wanted
	for wanted, code := range map[string]int{shown: http.StatusOK, "earlier": http.StatusConflict, "": http.StatusConflict} {
		r.expect("admin", "POST /clusters/east/sync", fmt.Sprintf(`{"apps": ["web"], "wanted": {"web": %q}}`, wanted), code, "")
	}
}

func TestAnAppsOwnErrorIsShownHoweverManyShareItsLine(t *testing.T) {
	r := newRig(t)
	var rows []string
	for i := range 80 {
		rows = append(rows, fmt.Sprintf("{app: app-%d}", i))
	}
	state := *r.server.Feed.Current()
	state.Result = evaluated(t, map[string]string{
		"clusters.yaml": "east: {}\nwest: {}\n",
		"appsets/web.yaml": `{apiVersion: hubward.io/v1alpha1, kind: AppSet, metadata: {name: web}, spec: {
			generators: [{matrix: {generators: [{clusters: {}}, {list: {elements: [` + strings.Join(rows, ", ") + `]}}]}}],
			template: {metadata: {name: "{{app}}"}, spec: {source: {path: "no-{{app}}"}}}}}`,
	})
	r.server.Feed.Publish(&state)

	for query, count := range map[string]int{"app=app-79": 2, "app=app-79&cluster=west": 1, "cluster=west": 80} {
		problems := get[v1alpha1.FleetStatus](r, "admin", "/fleet?"+query).Problems
		if text := fmt.Sprint(problems); len(problems) != count || !strings.Contains(text, "no-app-79") {
			t.Errorf("%s gave %d problems: %s", query, len(problems), text)
		}
	}
	if all := get[v1alpha1.FleetStatus](r, "admin", "/fleet").Problems; len(all) != 11 || !strings.Contains(all[10].Message, "and 150 more errors") {
		t.Errorf("the fleet has %v", all)
	}
	if count := get[v1alpha1.FleetStatus](r, "admin", "/fleet").ProblemCount; count != 160 {
		t.Errorf("the fleet counts %d problems", count)
	}
}
