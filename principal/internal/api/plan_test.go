package api

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/evaluate"
	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/internal/identity/access"
	"github.com/hubward/hubward/internal/identity/auth"
	"github.com/hubward/hubward/internal/kube/apistatus"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/render/appspec"
	"github.com/hubward/hubward/internal/resourceproxy"
	"github.com/hubward/hubward/internal/testkit/authtest"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
	"github.com/hubward/hubward/principal/internal/fleet"
	"github.com/hubward/hubward/principal/internal/liveplan"
)

// planRig is the teams' rig with Projects. A person's name lists their grants: projects, "*" for all of them, "viewer",
// and "plan" or "plan:CLUSTER".
type planRig struct {
	*rig
	result *evaluate.Result
	// asked is the last question to east, whose agent says of each app what it was told to.
	asked *resourceproxy.PlanQuery
	says  v1alpha1.AppPlan
}

func newPlanRig(t *testing.T) *planRig {
	r := &planRig{rig: newTeamsRig(t)}
	r.server.Authorize = func(_ context.Context, person auth.Person, asked access.Permission) error {
		has := func(grant string) bool { return slices.Contains(strings.Fields(person.Name), grant) }
		switch {
		case asked == named(planClusters, asked.Name) && (has("plan") || has("plan:"+asked.Name)):
		case asked == named(getProjects, asked.Name) && (has("*") || has(asked.Name)):
		case (asked == listClusters || asked == named(getClusters, asked.Name)) && has("viewer"):
		default:
			return apistatus.Errorf(http.StatusForbidden, "not allowed")
		}
		return nil
	}
	r.server.Planner = liveplan.New(liveplan.Config{Ask: func(_ context.Context, _ string, query resourceproxy.PlanQuery) (*resourceproxy.PlanReply, error) {
		r.asked = &query
		reply, names := new(resourceproxy.PlanReply), append(slices.Clone(query.Removed), "hush-unasked")
		for _, app := range query.Apps {
			names = append(names, app.Name)
		}
		for _, name := range names {
			reply.Apps = append(reply.Apps, v1alpha1.AppPlan{App: name, Refusals: slices.Clone(r.says.Refusals)})
		}
		return reply, nil
	}})
	r.result = r.commit(map[string]string{
		"clusters.yaml":       "east: {env: prod, password: hush-password}\nhush-west: {}\n",
		"appsets/ledger.yaml": "",
		"pay/src/a.yaml":      "{apiVersion: v1, kind: ConfigMap, metadata: {name: b}}",
		"pay/ledger.yaml":     strings.Replace(appSetOf("ledger", "pay", "", ", destination: {namespace: pay-1}"), "path: src", "path: pay/src", 1),
		"appsets/pay.yaml": `{apiVersion: hubward.io/v1alpha1, kind: Project, metadata: {name: pay}, spec: {documents: [{path: "pay/*.yaml"}],
			clusters: {matchLabels: {env: prod}}, permit: {namespaces: ["pay-*"]}, serviceAccount: {namespace: pay-1, name: deployer}}}`,
		"appsets/hush.yaml": appSetOf("hush-app", "default", "", ""),
	}, nil).Result
	if len(r.result.Problems) > 0 {
		t.Fatal(r.result.Problems)
	}
	r.report(func(*event.Status) {})
	return r
}

// ledger returns the entries for the team's app, as a caller has edited its spec.
func (r *planRig) ledger(edit func(*appspec.Spec)) []v1alpha1.PlanEntry {
	app := r.result.Clusters["east"].Apps[1]
	spec, err := appspec.Decode(app.Spec)
	authtest.Must(r.T, err)
	edit(spec)
	encoded, err := spec.Encode()
	authtest.Must(r.T, err)
	return []v1alpha1.PlanEntry{{Bundle: r.result.Bundles[app.Bundles[0]]}, {Cluster: spec.App.Spec.Destination.Name, App: spec.App.Metadata.Name, Spec: encoded}}
}

func asWritten(*appspec.Spec) {}

// streamRecorder has the deadlines that a stream needs.
type streamRecorder struct{ *httptest.ResponseRecorder }

func (streamRecorder) SetWriteDeadline(time.Time) error { return nil }

func (r *planRig) plan(person string, entries ...v1alpha1.PlanEntry) string {
	r.Helper()
	var body strings.Builder
	for _, entry := range entries {
		authtest.Must(r.T, json.NewEncoder(&body).Encode(entry))
	}
	request, answer := httptest.NewRequestWithContext(r.Context(), http.MethodPost, v1alpha1.APIPath+"/plan", strings.NewReader(body.String())), httptest.NewRecorder()
	request.Header.Set("Authorization", person)
	r.asked = nil
	if r.server.ServeHTTP(streamRecorder{answer}, request); answer.Code != http.StatusOK {
		r.Fatalf("%d: %s", answer.Code, answer.Body)
	}
	return strings.TrimSpace(answer.Body.String())
}

func (r *planRig) askedSpec() *appspec.Spec {
	r.Helper()
	at := slices.IndexFunc(r.asked.Blobs, func(blob []byte) bool { return digest.Of(blob) == r.asked.Apps[0].Digest })
	spec, err := appspec.Decode(r.asked.Blobs[at])
	authtest.Must(r.T, err)
	return spec
}

func TestAPlanTakesItsOwnGrantWithinThePersonsProjects(t *testing.T) {
	r := newPlanRig(t)
	for person, want := range map[string]string{
		"viewer *":           "403",
		"plan":               "403",
		"plan viewer":        "[] true east:hush-app,ledger hush-west:hush-app",
		"plan *":             "[] true east:hush-app,ledger hush-west:hush-app",
		"plan:east viewer":   "[] false east:hush-app,ledger",
		"plan pay":           "[pay] true east:ledger",
		"plan pay viewer":    "[pay] true east:ledger",
		"plan:hush-west pay": "[pay] false",
	} {
		answer := r.call(person, "GET /plan", "")
		got := fmt.Sprint(answer.Code)
		if answer.Code == http.StatusOK {
			base := get[v1alpha1.PlanBase](r.rig, person, "/plan")
			words := []string{fmt.Sprint(base.Projects, base.AnyCluster)}
			for _, cluster := range base.Clusters {
				var apps []string
				for _, app := range cluster.Apps {
					apps = append(apps, app.Name)
				}
				words = append(words, cluster.Name+":"+strings.Join(apps, ","))
			}
			got = strings.Join(words, " ")
		} else if code := r.call(person, "POST /plan", "").Code; code != answer.Code {
			t.Errorf("%s could upload: %d", person, code)
		}
		if got != want {
			t.Errorf("%s got %s, want %s", person, got, want)
		}
	}
	if answer := r.plan("plan:hush-west viewer", r.ledger(asWritten)...); r.asked != nil || !strings.Contains(answer, "clusters/plan") {
		t.Errorf("a cluster with no grant was planned: %s", answer)
	}
}

func TestATeamsSpecGetsItsProjectsRightsAndNoOthers(t *testing.T) {
	r := newPlanRig(t)
	if answer := r.plan("plan pay", r.ledger(asWritten)...); r.asked.Apps[0].Digest != r.result.Clusters["east"].Apps[1].Digest || strings.Contains(answer, "notes") {
		t.Errorf("a spec within its project was changed: %s", answer)
	}
	want := r.askedSpec()
	unbound := r.ledger(func(spec *appspec.Spec) { spec.Permit, spec.ServiceAccount, spec.Isolated = nil, nil, false })
	answer := r.plan("plan pay", append(unbound, v1alpha1.PlanEntry{Guard: &v1alpha1.DeletionGuard{Percent: 100}})...)
	if diff := cmp.Diff(want, r.askedSpec()); diff != "" || !strings.Contains(answer, "the hub gives its project now") || r.asked.Guard != nil || fmt.Sprint(r.asked.Projects) != "[pay]" {
		t.Errorf("%s\n%+v\n%s", diff, r.asked, answer)
	}
	if r.plan("plan *", unbound...); r.askedSpec().Permit != nil || r.asked.Projects != nil {
		t.Errorf("the platform's change of a Project was not planned as written: %+v", r.asked)
	}

	on := func(cluster string) func(*appspec.Spec) {
		return func(spec *appspec.Spec) { spec.App.Spec.Destination.Name = cluster }
	}
	const notYours = "none of your projects"
	for name, c := range map[string]struct {
		entries []v1alpha1.PlanEntry
		want    string
	}{
		"another's name":       {r.ledger(func(spec *appspec.Spec) { spec.App.Metadata.Name = "hush-app" }), notYours},
		"another project":      {r.ledger(func(spec *appspec.Spec) { spec.App.Spec.Project = "default" }), notYours},
		"another's cluster":    {r.ledger(on("hush-west")), notYours},
		"no such cluster":      {r.ledger(on("absent")), notYours},
		"removing another's":   {[]v1alpha1.PlanEntry{{Cluster: "east", App: "hush-app", Remove: true}}, notYours},
		"removing no such app": {[]v1alpha1.PlanEntry{{Cluster: "east", App: "absent", Remove: true}}, notYours},
		"another namespace":    {r.ledger(func(spec *appspec.Spec) { spec.App.Spec.Destination.Namespace = "shop" }), "is not permitted"},
		"a bundle by digest":   {r.ledger(asWritten)[1:], "lacks a bundle"},
		"a spec of another":    {[]v1alpha1.PlanEntry{{Cluster: "east", App: "ledger", Spec: r.result.Clusters["east"].Apps[0].Spec}}, "for another app"},
	} {
		if answer := r.plan("plan pay", c.entries...); r.asked != nil || !strings.Contains(answer, c.want) {
			t.Errorf("%s: %s", name, answer)
		}
	}

	r.says.Refusals = []v1alpha1.Finding{{Cause: v1alpha1.CauseClash, Message: "app hush-app has it, and hush-password"}}
	if answer := r.plan("plan pay", r.ledger(asWritten)...); strings.Contains(answer, "hush") || !strings.Contains(answer, "another project's app has it") {
		t.Errorf("the team was told: %s", answer)
	}
}

func TestAClusterThatCannotBeAskedIsNotChecked(t *testing.T) {
	r := newPlanRig(t)
	removal := v1alpha1.PlanEntry{Cluster: "hush-west", App: "hush-app", Remove: true}
	if answer := r.plan("plan *", removal, v1alpha1.PlanEntry{Cluster: "new", App: "a", Remove: true}); strings.Count(answer, "has not joined") != 2 {
		t.Errorf("clusters that have not joined: %s", answer)
	}
	// The change brings its own guard.
	if answer := r.plan("plan *", removal, v1alpha1.PlanEntry{Cluster: "east", App: "hush-app", Remove: true}, v1alpha1.PlanEntry{Guard: &v1alpha1.DeletionGuard{MinApps: 1}}); !strings.Contains(answer, `"guarded":["hush-app"]`) ||
		fmt.Sprint(r.asked.GuardedSets) != "[hush-app-set]" {
		t.Errorf("the guard: %s", answer)
	}
	r.server.Roster.Set(fleet.Local, &fleet.Report{Cluster: "east", Connected: true, Hello: event.Hello{Protocol: 1, AgentVersion: "v1.0.0"}})
	if answer := r.plan("plan *", r.ledger(asWritten)...); r.asked != nil || !strings.Contains(answer, "upgrade the agent: version v1.0.0") {
		t.Errorf("an agent of level 1: %s", answer)
	}
}

func TestABadUploadIsRefusedByItsLine(t *testing.T) {
	r := newPlanRig(t)
	const removal = `{"cluster": "east", "app": "a", "remove": true}` + "\n"
	for body, want := range map[string]string{
		removal + "{":                                 "line 2",
		`{"clusters": []}`:                            "unknown field",
		`{"cluster": "east", "app": "a"}`:             "either a spec or remove",
		removal + removal:                             "twice",
		strings.Repeat("\n", limit.LiveDiffEntries+1): "over the limit",
	} {
		if answer := r.call("plan *", "POST /plan", body); answer.Code/100 != 4 || !strings.Contains(answer.Body.String(), want) {
			t.Errorf("%.80q gave %d: %s", body, answer.Code, answer.Body)
		}
	}
}
