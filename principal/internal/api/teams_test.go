package api

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hubward/hubward/internal/evaluate/rollout"
	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/internal/identity/access"
	"github.com/hubward/hubward/internal/identity/auth"
	"github.com/hubward/hubward/internal/kube/apistatus"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
	"github.com/hubward/hubward/principal/internal/fleet"
	"github.com/hubward/hubward/principal/internal/release"
	"github.com/hubward/hubward/principal/internal/wanted"
)

// appSetOf gives some clusters one app, from the directory of its name.
func appSetOf(app, project, selector, more string) string {
	return fmt.Sprintf(`{apiVersion: hubward.io/v1alpha1, kind: AppSet, metadata: {name: %[1]s-set}, spec: {generators: [{clusters: {%[3]s}}],
		template: {metadata: {name: %[1]s}, spec: {project: %[2]q, source: {path: src}%[4]s}}}}`, app, project, selector, more)
}

// teamsRepo has the project pay on east, and the project hush there and on hush-west. All that pay must not see has "hush" in it.
func teamsRepo(changes map[string]string) map[string]string {
	repo := map[string]string{
		"clusters.yaml":       "east: {env: prod, zone: hush-zone}\nhush-west: {}\n",
		"src/a.yaml":          "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}",
		"appsets/ledger.yaml": appSetOf("ledger", "pay", "selector: {matchLabels: {env: prod}}", ""),
		"appsets/hush.yaml":   appSetOf("hush-app", "hush", "", ""),
	}
	for name, content := range changes {
		if repo[name] = content; content == "" {
			delete(repo, name)
		}
	}
	return repo
}

// newTeamsRig has people named for their grants: "pay" may get that project, "pay+" may operate it too, and "east pay" may also get that cluster.
func newTeamsRig(t *testing.T) *rig {
	r := newRig(t)
	r.server.Authorize = func(_ context.Context, person auth.Person, asked access.Permission) error {
		grants := strings.Fields(person.Name)
		switch {
		case person.Name == "admin":
		case asked == named(getClusters, "east") && slices.Contains(grants, "east"):
		case asked == named(getProjects, asked.Name) && (slices.Contains(grants, asked.Name) || slices.Contains(grants, asked.Name+"+")):
		case asked == named(operateProjects, asked.Name) && slices.Contains(grants, asked.Name+"+"):
		default:
			return apistatus.Errorf(http.StatusForbidden, "not allowed")
		}
		return nil
	}
	r.commit(nil, nil)
	r.report(func(*event.Status) {})
	return r
}

func (r *rig) commit(changes map[string]string, owners release.Owners) *wanted.State {
	result := evaluated(r.T, teamsRepo(changes))
	state := &wanted.State{Release: release.New(), Result: result}
	state.Release.Pin(result, []byte("{}"))
	state.Release.Owners = owners
	r.server.Feed.Publish(state)
	return state
}

// report has east's agent say that it runs what is wanted now, and then what edit makes of that.
func (r *rig) report(edit func(*event.Status)) {
	status := new(event.Status)
	for _, app := range r.server.Feed.Current().Cluster("east").Apps {
		content := app.Digest.String()
		status.Apps = append(status.Apps, v1alpha1.AppStatus{
			Name: app.Name, AppSet: app.AppSet, Project: app.Project, Received: content, Applied: content, Sync: v1alpha1.SyncApplied, Health: v1alpha1.HealthHealthy,
		})
	}
	edit(status)
	r.server.Roster.Set(fleet.Local, &fleet.Report{Cluster: "east", Connected: true, Hello: event.Hello{Protocol: event.Protocol}, Status: fleet.Tidy(status)})
}

func (r *rig) seesNothingOfHush(person string) {
	r.Helper()
	for _, route := range []string{"/fleet?apps=true", "/fleet?apps=true&project=*", "/fleet?app=hush-app&apps=true", "/grid", "/rollouts", "/clusters/east", "/clusters/east/apps/ledger"} {
		if answer := r.call(person, "GET "+route, ""); answer.Code != http.StatusOK || strings.Contains(answer.Body.String(), "hush") {
			r.Errorf("%s gave %d: %s", route, answer.Code, answer.Body)
		}
	}
}

func (r *rig) appsOf(person string) (names []string) {
	for _, cluster := range get[v1alpha1.FleetStatus](r, person, "/fleet?apps=true").Clusters {
		for _, app := range cluster.Apps {
			names = append(names, cluster.Name+"/"+app.Name)
		}
	}
	return names
}

func (r *rig) maySync(person, app string) bool {
	return r.call(person, "POST /clusters/east/sync", fmt.Sprintf(`{"apps": [%q]}`, app)).Code == http.StatusOK
}

func deletion(id string, apps ...string) v1alpha1.Plan {
	plan := v1alpha1.Plan{ID: id, Action: v1alpha1.PlanDelete, Apps: apps, ObjectCount: len(apps), Reasons: []string{
		"2 of the cluster's 2 apps would be removed", "app hush-app does not render, and might want these objects: hush.yaml is wrong",
		"some apps of project gone are held, and might want these objects: appsets/hush.yaml:8: unknown field",
		"app ledger is held, and might want these objects: hush.yaml does not parse", "in other words, and might want these objects: hush",
	}}
	for _, app := range apps {
		plan.Objects = append(plan.Objects, v1alpha1.ObjectRef{Kind: "ConfigMap", Name: app, App: app})
	}
	return plan
}

func TestATeamSeesItsAppsAndNothingElse(t *testing.T) {
	r := newTeamsRig(t)
	r.report(func(status *event.Status) {
		status.Message, status.Plans = "hush: no store", []v1alpha1.Plan{deletion("own", "ledger"), deletion("both", "hush-app", "ledger"), deletion("hush", "hush-app")}
		status.Retained, status.RetainedCount = []v1alpha1.ObjectRef{{Name: "hush", App: "hush-app"}, {Name: "volume", App: "ledger"}}, 2
		status.Apps[0].Sync, status.Apps[0].Message = v1alpha1.SyncFailed, "hush has failed"
		status.Apps[1].Warnings = []string{"conflict: app hush-app also wants ConfigMap a, with other content; app ledger keeps it"}
	})
	r.seesNothingOfHush("pay")
	status := get[v1alpha1.FleetStatus](r, "pay", "/fleet?selector=env%3Dprod")
	if east := status.Clusters[0]; status.ClusterCounts.Total != 1 || len(status.AppStates) != 1 || east.Counts.Total != 1 || east.RetainedCount != 1 ||
		len(east.Plans) != 2 || !east.Plans[1].Shared || east.Plans[1].ObjectCount != 1 || !strings.Contains(status.Warnings[0].Message, "app ledger keeps it") {
		t.Errorf("pay sees %+v", status)
	}
	if got := fmt.Sprint(r.appsOf("east pay"), r.appsOf("hush")); got != "[east/hush-app east/ledger] [east/hush-app hush-west/hush-app]" {
		t.Errorf("others see %s", got)
	}

	for name, changes := range map[string]map[string]string{
		"another project's error":  {"appsets/hush.yaml": appSetOf("hush-app", "hush", "", ", hush: 1")},
		"a file that is not YAML":  {"appsets/hush.yaml": "hush: [", "appsets/ledger.yaml": ""},
		"a broken entry":           {"clusters.yaml": "east: {env: prod}\nhush-west: [hush]\n"},
		"a broken map":             {"clusters.yaml": "hush: ["},
		"a dependency that is off": {"appsets/ledger.yaml": appSetOf("ledger", "pay", "selector: {matchLabels: {env: prod}}", ", dependsOn: [hus-app]")},
	} {
		t.Log(name)
		r.commit(changes, release.Owners{"ledger": {"pay"}, "hush-app": {"hush"}})
		r.seesNothingOfHush("pay")
		if got := fmt.Sprint(r.appsOf("pay")); got != "[east/ledger]" {
			t.Errorf("with %s, pay sees %s", name, got)
		}
	}
}

func TestWhatATeamMayNotSeeIsRefusedAsWhatDoesNotExist(t *testing.T) {
	r := newTeamsRig(t)
	r.report(func(status *event.Status) { status.Plans = []v1alpha1.Plan{deletion("hush-app", "hush-app")} })
	for _, c := range []struct{ request, body, hidden string }{
		{"GET /clusters/NAME", "", "hush-west"},
		{"GET /fleet?cluster=NAME", "", "hush-west"},
		{"GET /clusters/NAME/apps/hush-app", "", "hush-west"},
		{"GET /clusters/east/apps/NAME", "", "hush-app"},
		{"GET /clusters/east/apps/NAME/values", "", "hush-app"},
		{"GET /clusters/east/apps/NAME/objects", "", "hush-app"},
		{"GET /clusters/east/object?version=v1&resource=pods&name=a&app=NAME", "", "hush-app"},
		{"POST /clusters/NAME/sync", `{"apps": ["hush-app"]}`, "hush-west"},
		{"POST /clusters/NAME/sync", `{"app": 1}`, "hush-west"},
		{"POST /clusters/east/sync", `{"apps": ["ledger", "NAME"]}`, "hush-app"},
		{"POST /clusters/east/sync", `{"apps": ["ledger"], "wanted": {"NAME": "x"}}`, "hush-app"},
		{"POST /clusters/east/approve", `{"plan": "NAME"}`, "hush-app"},
		{"DELETE /clusters/east/approve/NAME", "", "hush-app"},
	} {
		var answers [2]string
		for i, name := range []string{c.hidden, "nowhere"} {
			answer := r.call("pay+", strings.Replace(c.request, "NAME", name, 1), strings.Replace(c.body, "NAME", name, 1))
			if answers[i] = fmt.Sprint(answer.Code, strings.ReplaceAll(answer.Body.String(), name, "NAME")); answer.Code == http.StatusOK {
				t.Errorf("%s %s was let through", c.request, c.body)
			}
		}
		if answers[0] != answers[1] {
			t.Errorf("%s %s tells them apart:\n%s%s", c.request, c.body, answers[0], answers[1])
		}
	}
	r.expect("pay+", "GET /clusters/east/apps/ledger/values", "", http.StatusForbidden, "not allowed")
	if answer := r.call("pay", "GET /fleet?cluster=hush-wes", "").Body.String(); strings.Contains(answer, "hush-west") {
		t.Errorf("a near name gives %s", answer)
	}
}

func TestATokenForSomeClustersNarrowsAGrantOnAProject(t *testing.T) {
	r := newTeamsRig(t)
	r.server.Sessions.Bearer = func(*http.Request) (auth.Person, error) {
		return auth.Person{Name: "hush+", Only: []string{"east"}}, nil
	}
	if got := fmt.Sprint(r.appsOf("")); got != "[east/hush-app]" || !r.maySync("", "hush-app") {
		t.Errorf("it sees %s, or may not sync that", got)
	}
	r.expect("", "GET /clusters/hush-west/apps/hush-app", "", http.StatusForbidden, "")
	r.expect("", "POST /clusters/hush-west/sync", `{"apps": ["hush-app"]}`, http.StatusForbidden, "")
}

func TestATeamOperatesOnlyWhatIsWhollyItsOwn(t *testing.T) {
	r := newTeamsRig(t)
	r.report(func(status *event.Status) {
		status.Plans = []v1alpha1.Plan{deletion("own", "ledger"), deletion("both", "hush-app", "ledger"), {ID: "empty"}}
	})
	if r.maySync("pay", "ledger") || !r.maySync("pay+", "ledger") || r.maySync("east pay+", "hush-app") {
		t.Error("a sync went by something other than the grant to operate the app's project")
	}
	for person, want := range map[string]string{"pay": "[true true]", "pay+": "[false true]", "pay+ hush+": "[false false]"} {
		plans := get[v1alpha1.ClusterSummary](r, person, "/clusters/east").Plans
		if got := fmt.Sprint([]bool{plans[0].ReadOnly, plans[1].ReadOnly}); got != want {
			t.Errorf("the plans are read-only to %s: %s", person, got)
		}
	}
	for _, c := range []struct {
		person, plan string
		code         int
	}{{"pay", "own", 403}, {"pay+", "both", 403}, {"pay+", "empty", 403}, {"pay+", "own", 200}, {"pay+ hush+", "both", 200}} {
		r.expect(c.person, "POST /clusters/east/approve", fmt.Sprintf(`{"plan": %q}`, c.plan), c.code, "")
	}
	r.expect("admin", "GET /clusters/east", "", http.StatusOK, `"plan":"own","by":"pay+"`)
}

func TestAnAppIsWhoseTheHubHasHadIt(t *testing.T) {
	r := newTeamsRig(t)
	expect := func(when, seers, syncers string) {
		t.Helper()
		var saw, synced []string
		for _, project := range []string{"pay", "hush"} {
			if r.call(project, "GET /clusters/east/apps/ledger", "").Code == http.StatusOK {
				saw = append(saw, project)
			}
			if r.maySync(project+"+", "ledger") {
				synced = append(synced, project)
			}
		}
		if got := strings.Join(saw, " ") + "/" + strings.Join(synced, " "); got != seers+"/"+syncers {
			t.Errorf("%s: seen/synced by %s", when, got)
		}
	}
	ledger := func(project, more string) map[string]string {
		return map[string]string{"appsets/ledger.yaml": appSetOf("ledger", project, "selector: {matchLabels: {env: prod}}", more)}
	}
	had := release.Owners{"ledger": {"pay"}}
	first := r.server.Feed.Current()

	r.commit(map[string]string{"appsets/ledger.yaml": ""}, nil)
	expect("known only by the agent's word", "", "")
	r.commit(map[string]string{"appsets/ledger.yaml": ""}, had)
	expect("being removed", "pay", "pay")
	r.commit(ledger("pay", ", wrong: 1"), had)
	expect("held", "pay", "pay")
	r.commit(ledger("hush", ", dependsOn: [ledger]"), had)
	expect("held on its way to another project", "pay hush", "pay")
	r.commit(ledger("hush", ", syncPolicy: {manual: true}"), had)
	expect("moved, and manual", "hush", "")
	moved := *r.commit(ledger("hush", ""), had)
	expect("moved", "hush", "hush")

	progress := rollout.New()
	progress.Repin(rollout.Content{Pins: first.Release.Pins})
	progress.Configure(v1alpha1.Rollout{Waves: []v1alpha1.Wave{{Name: "all", Approval: v1alpha1.WaveApprovalManual}}})
	progress.Start(rollout.Content{Commit: "new"}, time.Now())
	moved.Rollouts = []*wanted.Rollout{{
		AppSet: "ledger-set", Progress: progress, Waves: rollout.Waves(progress.Spec),
		Completed: wanted.Contents(first.Result, []string{"ledger-set"})["ledger-set"], Current: wanted.Contents(moved.Result, []string{"ledger-set"})["ledger-set"],
	}}
	r.server.Feed.Publish(&moved)
	expect("moved behind a rollout", "pay hush", "pay")
	r.seesNothingOfHush("pay")
	if details := get[v1alpha1.AppDetails](r, "hush", "/clusters/east/apps/ledger"); details.Sources != nil || details.Reported != nil {
		t.Errorf("the new project sees the old one's content: %+v", details)
	}
	for _, person := range []string{"pay+", "hush+"} {
		r.expect(person, "POST /rollouts/ledger-set/promote", "", http.StatusForbidden, "")
	}
	r.expect("pay+ hush+", "POST /rollouts/ledger-set/promote", `{"rollout": "earlier"}`, http.StatusConflict, "newer rollout")

	r.commit(nil, nil)
	r.report(func(status *event.Status) { status.Apps[1].Project = "hush" })
	expect("the agent names another project", "pay", "pay")
}

func TestAProjectIsNotSettledWhileAnErrorMayHideItsFirstAppOfAnAppSet(t *testing.T) {
	r := newTeamsRig(t)
	for name, c := range map[string]struct {
		set     string
		settled bool
	}{
		"the set stays another's": {appSetOf("hush-app", "hush", "", ", wrong: 1"), true},
		"the set comes to it":     {appSetOf("hush-app", "pay", "", ", wrong: 1"), false},
		"its rows choose":         {strings.Replace(appSetOf("hush-app", "{{project}}", "", ""), "{clusters: {}}", "{git: {files: [{path: rows.yaml}]}}", 1), false},
	} {
		r.commit(map[string]string{"appsets/hush.yaml": c.set, "rows.yaml": "["}, release.Owners{"hush-app": {"hush"}})
		for _, person := range []string{"admin", "pay"} {
			status := get[v1alpha1.FleetStatus](r, person, "/fleet?project=pay")
			if settled := status.Clusters[0].Settled && !status.Obscured; settled != c.settled {
				t.Errorf("%s: %s sees %+v", name, person, status)
			}
		}
	}
}
