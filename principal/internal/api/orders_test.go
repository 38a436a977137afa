package api

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/internal/identity/access"
	"github.com/hubward/hubward/internal/identity/auth"
	"github.com/hubward/hubward/internal/kube/secretstore"
	"github.com/hubward/hubward/internal/testkit/authtest"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
	"github.com/hubward/hubward/principal/internal/fleet"
	"github.com/hubward/hubward/principal/internal/history"
	"github.com/hubward/hubward/principal/internal/orders"
	"github.com/hubward/hubward/principal/internal/wanted"
)

// newOrdersRig also knows grants such as "clusters/suspend=east". The token of a person with "only-east" reaches just that cluster.
func newOrdersRig(t *testing.T) *rig {
	r := newTeamsRig(t)
	client := r.server.Hub
	caches, store := client.NewCaches(), secretstore.New(client.Kube.CoreV1().Secrets(client.Namespace), "test")
	authtest.Must(t, caches.Secrets.Start(t.Context()))
	r.server.Roster.Orders = orders.NewKeeper(t.Context(), orders.Config{Store: store, Secrets: caches.Secrets, Clusters: &r.server.Roster.Changes, Log: r.server.Log})
	r.server.History = history.New(history.Config{Hub: client, Caches: caches, State: store, Feed: r.server.Feed, Log: r.server.Log})
	byProject, bearer := r.server.Authorize, r.server.Sessions.Bearer
	r.server.Sessions.Bearer = func(request *http.Request) (auth.Person, error) {
		person, err := bearer(request)
		if name, limited := strings.CutSuffix(person.Name, " only-east"); limited {
			person.Name, person.Only = name, []string{"east"}
		}
		return person, err
	}
	r.server.Authorize = func(ctx context.Context, person auth.Person, asked access.Permission) error {
		if person.Only != nil && !person.Reaches(asked.Name) {
			person.Name = ""
		}
		if slices.Contains(strings.Fields(person.Name), asked.Resource+"/"+asked.Subresource+"="+asked.Name) {
			return nil
		}
		return byProject(ctx, person, asked)
	}
	return r
}

func (r *rig) order(person, route, body string) (answer v1alpha1.OrderAnswer) {
	r.Helper()
	if got := r.call(person, "POST "+route, body); got.Code != http.StatusOK || json.Unmarshal(got.Body.Bytes(), &answer) != nil {
		r.Fatalf("%s %s as %s gave %d: %s", route, body, person, got.Code, got.Body)
	}
	return answer
}

func (r *rig) refuses(person, route, body string, code int, phrase string) {
	r.Helper()
	if got := r.call(person, "POST "+route, body); got.Code != code || !strings.Contains(got.Body.String(), phrase) {
		r.Errorf("%s %s as %s gave %d: %s", route, body, person, got.Code, got.Body)
	}
}

func (r *rig) hasOrders(person, want string) {
	r.Helper()
	var got []string
	for _, order := range get[v1alpha1.OrderList](r, person, "/orders").Orders {
		got = append(got, fmt.Sprint(order.App, order.Clusters))
	}
	if strings.Join(got, " ") != want {
		r.Errorf("%s sees the orders %v, want %s", person, got, want)
	}
}

func TestASlipIsAnErrorAndNoOrder(t *testing.T) {
	r := newOrdersRig(t)
	for body, c := range map[string]struct {
		code   int
		phrase string
	}{
		`{"app": "ledger"}`:                                    {400, "exactly one"},
		`{"all": true, "clusters": ["east"]}`:                  {400, "exactly one"},
		`{"selector": " "}`:                                    {400, "blank"},
		`{"selector": "env in"}`:                               {400, "selector"},
		`{"clusters": ["["]}`:                                  {400, "glob"},
		`{"all": true, "app": "led*"}`:                         {400, "one app"},
		`{"all": true, "for": "-1h"}`:                          {400, "cannot last"},
		`{"all": true, "to": "abc"}`:                           {400, "only a rollback"},
		`{"clusters": ["east", "eats"]}`:                       {404, `did you mean \"east`},
		`{"clusters": ["east", "north-*"]}`:                    {404, "north-*"},
		`{"selector": "env=prd"}`:                              {404, "no cluster matches"},
		`{"all": true, "app": "legder"}`:                       {404, `did you mean \"ledger`},
		`{"clusters": ["east", "hush-west"], "app": "ledger"}`: {404, "hush-west has no app"},
		`{"all": true, "state": "earlier"}`:                    {409, "look again"},
	} {
		r.refuses("admin", "/suspend", body, c.code, c.phrase)
	}
	r.refuses("admin", "/resume", `{"order": "absent"}`, 404, "no order")
	r.refuses("admin", "/resume", `{"all": true}`, 409, "not suspended")
	r.order("admin", "/suspend", `{"all": true, "dryRun": true}`)
	r.hasOrders("admin", "")
}

func TestEachActionTakesItsOwnPermission(t *testing.T) {
	r := newOrdersRig(t)
	const ledger, east = `{"app": "ledger", "clusters": ["east"], "dryRun": true}`, `{"clusters": ["east"], "dryRun": true}`
	for person, want := range map[string]string{
		"pay": "403 403", "east": "403 403", "hush+": "403 403", "projects/resume=pay": "403 403", "clusters/suspend=hush-west": "403 403",
		"pay+": "200 403", "projects/suspend=pay": "200 403", "clusters/suspend=east": "200 200", "admin only-east": "200 200",
	} {
		if got := fmt.Sprint(r.call(person, "POST /suspend", ledger).Code, r.call(person, "POST /suspend", east).Code); got != want {
			t.Errorf("%s got %s for the app and the cluster, want %s", person, got, want)
		}
	}
	r.refuses("admin only-east", "/suspend", `{"clusters": ["hush-west"]}`, 403, "not allowed")
	for person, standing := range map[string]bool{"admin": true, "admin only-east": false, "clusters/suspend=east": false} {
		if order := r.order(person, "/suspend", `{"all": true, "dryRun": true}`).Orders[0]; order.All != standing || (order.ClusterCount == 2) != standing {
			t.Errorf("%s would make %+v", person, order)
		}
	}
	if denied := get[v1alpha1.AppDetails](r, "pay+", "/clusters/east/apps/ledger").Denied; !slices.Equal(denied, []string{"force"}) {
		t.Errorf("one who operates the project is denied %v", denied)
	}

	r.order("admin", "/suspend", `{"app": "ledger", "all": true}`)
	r.refuses("admin", "/clusters/east/sync", `{"apps": ["ledger"]}`, 409, "resume it first")
	r.refuses("projects/suspend=pay", "/resume", `{"app": "ledger", "all": true}`, 403, "not allowed")
	r.refuses("projects/suspend=pay", "/suspend", `{"app": "ledger", "all": true, "for": "1s"}`, 409, "may not resume")
	r.order("projects/resume=pay", "/resume", `{"app": "ledger", "all": true}`)
	r.hasOrders("admin", "")
}

func TestATeamLearnsNothingOfOtherProjectsFromOrders(t *testing.T) {
	r := newOrdersRig(t)
	foreign := r.order("admin", "/suspend", `{"app": "hush-app", "all": true, "reason": "hush"}`).Orders[0].ID
	r.order("admin", "/suspend", `{"selector": "zone notin (hush)", "reason": "maintenance"}`)
	if own := r.order("pay+", "/suspend", `{"app": "ledger", "all": true}`); strings.Contains(fmt.Sprint(own), "hush") {
		t.Errorf("the answer is %+v", own)
	}
	r.seesNothingOfHush("pay")
	r.hasOrders("pay", "ledger[east] [east]")
	if seen := get[v1alpha1.OrderList](r, "pay+", "/orders").Orders; seen[0].ReadOnly || !seen[1].ReadOnly {
		t.Errorf("the team is offered %+v", seen)
	}
	for _, pair := range [][3]string{
		{`{"app": "NAME", "all": true}`, "hush-app", "absent"},
		{`{"app": "NAME", "clusters": ["east"]}`, "hush-app", "absent"},
		{`{"app": "ledger", "clusters": ["NAME"]}`, "hush-west", "absent"},
		{`{"app": "ledger", "clusters": ["east", "NAME*"]}`, "hush-west", "absent"},
		{`{"order": "NAME"}`, foreign, "absent"},
	} {
		ask := func(name string) string {
			answer := r.call("pay+", "POST /resume", strings.Replace(pair[0], "NAME", name, 1))
			return fmt.Sprint(answer.Code, strings.ReplaceAll(answer.Body.String(), name, "NAME"))
		}
		if hidden, absent := ask(pair[1]), ask(pair[2]); hidden != absent || strings.HasPrefix(hidden, "200") {
			t.Errorf("%s tells them apart: %s and %s", pair[0], hidden, absent)
		}
	}
}

func TestAResumeEndsWhatItNamesAndSaysWhatStays(t *testing.T) {
	r := newOrdersRig(t)
	r.server.Roster.Set(fleet.Local, r.server.Roster.Get("east").Lost(r.server.Roster.Started))
	r.order("admin", "/suspend", `{"all": true}`)
	r.order("admin", "/suspend", `{"app": "ledger", "selector": "env=prod", "reason": "one\nline\u001b[2J"}`)
	if said := fmt.Sprint(r.order("admin", "/resume", `{"clusters": ["east"], "dryRun": true}`).Effects); !strings.Contains(said, "app ledger stays suspended by admin (one line\uFFFD[2J)") {
		t.Errorf("resuming the cluster says %s", said)
	}
	const body = `{"app": "ledger", "selector": "env = prod", `
	shown := r.order("admin", "/resume", body+`"dryRun": true}`)
	if effect := shown.Effects[0]; effect.Unknown == "" || !strings.Contains(fmt.Sprint(effect.Notes), "the cluster is suspended") {
		t.Errorf("resuming the app says %+v", effect)
	}

	r.commit(map[string]string{"src/a.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: b}}", "clusters.yaml": "east: {env: dev}\nhush-west: {}\n"}, nil)
	r.hasOrders("admin", "ledger[east] [east hush-west]")
	r.refuses("admin", "/resume", body+`"state": "`+shown.State+`"}`, 409, "look again")
	r.order("admin", "/resume", body+`"state": "`+r.order("admin", "/resume", body+`"dryRun": true}`).State+`"}`)
	r.order("admin", "/resume", `{"clusters": ["hush-*"]}`)
	r.hasOrders("admin", "[east]")
	r.refuses("admin", "/resume", `{"app": "ledger", "clusters": ["east"]}`, 409, "until the cluster itself is resumed")
}

func TestAnOldAgentIsRefusedByNameAndAnEmptyHubGoesByReports(t *testing.T) {
	r := newOrdersRig(t)
	r.server.Roster.Set(fleet.Local, &fleet.Report{Cluster: "hush-west", Connected: true, Hello: event.Hello{Protocol: event.PreviousProtocol}})
	r.refuses("admin", "/suspend", `{"clusters": ["hush-west"]}`, 409, "hush-west: upgrade the agent")
	if answer := r.order("admin", "/suspend", `{"all": true}`); answer.Effects[0].Refusal == "" || !slices.Equal(answer.Orders[0].Unconfirmed, []string{"east"}) {
		t.Errorf("got %+v", answer)
	}

	r.report(func(status *event.Status) { status.Hub = "known" })
	r.server.Feed.Publish(new(wanted.State))
	r.refuses("admin", "/suspend", `{"app": "legder", "all": true}`, 404, "ledger")
	r.refuses("hush+", "/suspend", `{"app": "ledger", "all": true}`, 403, "not allowed")
	r.order("pay+", "/suspend", `{"app": "ledger", "all": true}`)
	r.hasOrders("admin", "ledger[east] [east]")
}
