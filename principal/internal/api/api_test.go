package api

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/sirupsen/logrus/hooks/test"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hubward/hubward/internal/data/filetree"
	"github.com/hubward/hubward/internal/evaluate"
	"github.com/hubward/hubward/internal/evaluate/rollout"
	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/internal/identity/access"
	"github.com/hubward/hubward/internal/identity/auth"
	"github.com/hubward/hubward/internal/kube/apistatus"
	"github.com/hubward/hubward/internal/kube/hub"
	"github.com/hubward/hubward/internal/kube/secretstore"
	"github.com/hubward/hubward/internal/testkit/authtest"
	"github.com/hubward/hubward/internal/testkit/bundletest"
	"github.com/hubward/hubward/internal/testkit/testcluster"
	"github.com/hubward/hubward/internal/testkit/wait"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
	"github.com/hubward/hubward/principal/internal/fleet"
	"github.com/hubward/hubward/principal/internal/history"
	"github.com/hubward/hubward/principal/internal/release"
	"github.com/hubward/hubward/principal/internal/session"
	"github.com/hubward/hubward/principal/internal/wanted"
)

func TestMain(m *testing.M) { testcluster.Main(m) }

// rig serves the set "web" on east, which is healthy and has a plan, and on west, which has never connected.
// The person "admin" may do anything, and "east" may only get that cluster.
type rig struct {
	*testing.T
	server *Server
}

func evaluated(t *testing.T, files map[string]string) *evaluate.Result {
	t.Helper()
	control := filetree.Files(files)
	result, err := evaluate.New().Evaluate(t.Context(), control, bundletest.Control(control), evaluate.Options{})
	authtest.Must(t, err)
	return result
}

func newRig(t *testing.T) *rig {
	t.Helper()
	t.Parallel()
	client, err := hub.NewClient(testcluster.Config(t), testcluster.Namespace(t))
	authtest.Must(t, err)
	_, err = client.Clusters.Create(t.Context(), &v1alpha1.Cluster{ObjectMeta: metav1.ObjectMeta{Name: "east"}}, metav1.CreateOptions{})
	authtest.Must(t, err)
	caches := client.NewCaches()
	authtest.Must(t, caches.Start(t.Context()))

	result := evaluated(t, map[string]string{
		"clusters.yaml": "east: {}\nwest: {}\n",
		"web/web.yaml":  "{apiVersion: v1, kind: ConfigMap, metadata: {name: web}}",
		"appsets/web.yaml": `{apiVersion: hubward.io/v1alpha1, kind: AppSet, metadata: {name: web},
			spec: {generators: [{clusters: {}}], template: {metadata: {name: web}, spec: {source: {path: web}}}}}`,
	})
	state := &wanted.State{Release: release.New(), Result: result}
	state.Release.Pin(result, []byte("{}"))
	feed := wanted.NewFeed()
	feed.Publish(state)

	content := result.Clusters["east"].Apps[0].Digest.String()
	roster := &fleet.Roster{View: fleet.NewView(), Records: caches.Clusters}
	roster.Set(fleet.Local, &fleet.Report{
		Cluster: "east", Connected: true, Hello: event.Hello{Protocol: event.PreviousProtocol, AgentVersion: "v1.0.0"},
		Status: &event.Status{
			Apps:  []v1alpha1.AppStatus{{Name: "web", Received: content, Applied: content, Sync: v1alpha1.SyncApplied, Health: v1alpha1.HealthHealthy}},
			Plans: []v1alpha1.Plan{{ID: "waiting"}},
		},
	})
	log, _ := test.NewNullLogger()
	return &rig{t, NewServer(Config{
		Hub: client, Feed: feed, Roster: roster, Log: log,
		History: history.New(history.Config{
			Hub: client, Caches: caches, State: secretstore.New(client.Kube.CoreV1().Secrets(client.Namespace), "hubward-principal"), Feed: feed, Log: log,
		}),
		Sessions: &session.Keeper{Bearer: func(r *http.Request) (auth.Person, error) {
			if name := r.Header.Get("Authorization"); name != "" {
				return auth.Person{Name: name}, nil
			}
			return auth.Person{}, apistatus.Errorf(http.StatusUnauthorized, "who is there?")
		}},
		Authorize: func(_ context.Context, person auth.Person, asked access.Permission) error {
			if person.Name == "admin" || asked == (access.Permission{Verb: "get", Resource: "clusters", Name: person.Name}) {
				return nil
			}
			return apistatus.Errorf(http.StatusForbidden, "not allowed")
		},
	})}
}

func (r *rig) call(person, request, body string) *httptest.ResponseRecorder {
	method, path, _ := strings.Cut(request, " ")
	asked := httptest.NewRequestWithContext(r.Context(), method, v1alpha1.APIPath+path, strings.NewReader(body))
	asked.Header.Set("Authorization", person)
	answer := httptest.NewRecorder()
	r.server.ServeHTTP(answer, asked)
	return answer
}

func get[T any](r *rig, person, path string) (body T) {
	r.Helper()
	if answer := r.call(person, "GET "+path, ""); answer.Code != http.StatusOK || json.Unmarshal(answer.Body.Bytes(), &body) != nil {
		r.Fatalf("%s gave %d: %s", path, answer.Code, answer.Body)
	}
	return body
}

func TestEachRefusalHasItsCodeAndCause(t *testing.T) {
	r := newRig(t)
	for _, c := range []struct {
		person, request, body string
		code                  int
		phrase                string
	}{
		{"", "GET /fleet", "", 401, "who is there"},
		{"stranger", "GET /fleet", "", 403, "not allowed"},
		{"east", "GET /clusters/west", "", 403, "not allowed"},
		{"east", "GET /clusters/absent", "", 403, "not allowed"},
		{"east", "GET /clusters/east/apps/web/values", "", 403, "not allowed"},
		{"east", "POST /clusters/east/approve", `{"plan": "waiting"}`, 403, "not allowed"},
		{"east", "POST /rollouts/web/promote", "", 403, "not allowed"},
		{"admin", "GET /absent", "", 404, "the API has no"},
		{"admin", "GET /fleet?cluster=eats", "", 404, "east"},
		{"admin", "GET /fleet?app=[", "", 400, "pattern"},
		{"admin", "GET /clusters/east/apps/absent", "", 404, "has no app"},
		{"admin", "GET /clusters/east/object?version=v1&resource=secrets", "", 400, "name"},
		{"admin", "POST /clusters/east/approve", `{"plan": "earlier"}`, 409, "look again"},
		{"admin", "POST /clusters/east/approve", `{"plans": []}`, 400, "plans"},
		{"admin", "POST /clusters/east/sync", `{"apps": ["absent"]}`, 404, "has no app"},
		{"admin", "POST /rollouts/web/pause", "", 404, "with a rollout"},
	} {
		answer := r.call(c.person, c.request, c.body)
		var status metav1.Status
		if json.Unmarshal(answer.Body.Bytes(), &status) != nil || answer.Code != c.code || !strings.Contains(status.Message, c.phrase) {
			t.Errorf("%s as %q gave %d: %s", c.request, c.person, answer.Code, answer.Body)
		}
	}
}

func TestEveryViewGivesTheSameVerdictOnWhatAPersonMaySee(t *testing.T) {
	r := newRig(t)
	if all := get[v1alpha1.FleetGrid](r, "admin", "/grid"); fmt.Sprint(all.Rows) != "[h u]" || all.AppStates[v1alpha1.AppUnknown] != 1 {
		t.Errorf("the grid is %+v", all)
	}
	own := get[v1alpha1.FleetStatus](r, "east", "/fleet?apps=true").Clusters
	if len(own) != 1 || own[0].Apps[0].State != v1alpha1.AppHealthy || own[0].AgentVersion != "v1.0.0" || own[0].AgentProtocol != event.PreviousProtocol {
		t.Errorf("east sees %+v", own)
	}
	east, west := get[v1alpha1.AppDetails](r, "admin", "/clusters/east/apps/web"), get[v1alpha1.AppDetails](r, "admin", "/clusters/west/apps/web")
	if east.State != v1alpha1.AppHealthy || west.State != v1alpha1.AppUnknown || east.Wanted == west.Wanted || east.Content == "" || east.Content != west.Content {
		t.Errorf("east has %+v, and west %+v", east, west)
	}
}

func TestRequestsAreRecordedOnTheHubWithWhoMadeThem(t *testing.T) {
	r := newRig(t)
	for range 2 {
		r.call("admin", "POST /clusters/east/approve", `{"plan": "waiting"}`)
		r.call("admin", "POST /clusters/east/sync", `{"apps": ["web"]}`)
	}
	record, err := r.server.Hub.Clusters.Get(t.Context(), "east", metav1.GetOptions{})
	authtest.Must(t, err)
	if spec := record.Spec; len(spec.Approvals) != 1 || spec.Approvals[0].By != "admin" || len(spec.Syncs) != 1 || spec.Syncs[0].By != "admin" {
		t.Errorf("the hub has %+v", spec)
	}
}

func TestSteeringIsAnsweredOnceTheLeaderHasActedEvenAcrossARename(t *testing.T) {
	r := newRig(t)
	publish := func(name string, progress *rollout.Progress) {
		state := *r.server.Feed.Current()
		state.Rollouts = []*wanted.Rollout{{AppSet: name, Progress: progress, Waves: rollout.Waves(progress.Spec)}}
		r.server.Feed.Publish(&state)
	}
	progress := rollout.New()
	progress.Start(rollout.Content{}, time.Now())
	publish("web", progress.Clone())
	if stale := r.call("admin", "POST /rollouts/web/pause", `{"rollout": "earlier"}`); stale.Code != http.StatusConflict {
		t.Errorf("a request for an earlier rollout gave %d", stale.Code)
	}

	answered := make(chan *httptest.ResponseRecorder, 1)
	go func() { answered <- r.call("admin", "POST /rollouts/web/pause", "") }()
	wait.For(t, "the request", func() error {
		record, err := r.server.Hub.AppSetStates.Get(t.Context(), "web", metav1.GetOptions{})
		if err != nil || len(record.Spec.Requests) == 0 {
			return fmt.Errorf("the hub has none (%w)", err)
		}
		progress.Handle(record.Spec.Requests, nil, time.Now())
		return nil
	})
	progress.Rename("web", "site", time.Now())
	publish("site", progress)
	if answer := authtest.Receive(t, "the answer", answered).Body.String(); !strings.Contains(answer, `"appSet":"site"`) || !strings.Contains(answer, `"phase":"Paused"`) {
		t.Errorf("got %s", answer)
	}
}
