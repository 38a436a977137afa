package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/hubward/hubward/internal/testkit/devtool"
	"github.com/hubward/hubward/internal/testkit/localfleet"
	"github.com/hubward/hubward/internal/testkit/wait"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// apiUser is one person's way to one replica's JSON API.
type apiUser struct {
	*visitor
	header http.Header
}

func (f *fleet) apiUser(kubeconfig string, replica *localfleet.Principal) apiUser {
	f.t.Helper()
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	must(f.t, err)
	user := apiUser{f.visitor(), http.Header{"Authorization": {"Bearer " + config.BearerToken}}}
	user.address = replica.Address
	return user
}

func (u apiUser) post(route, body string) reply {
	u.f.t.Helper()
	return u.ask(http.MethodPost, v1alpha1.APIPath+route, u.header, body)
}

// waitSays waits until an answer has all the phrases, and returns it.
func (u apiUser) waitSays(route string, phrases ...string) (body string) {
	u.f.t.Helper()
	wait.For(u.f.t, route, func() error {
		body = u.ask(http.MethodGet, v1alpha1.APIPath+route, u.header, "").body
		return contains(body, phrases...)
	})
	return body
}

// waitOrders waits until the orders are exactly these, and confirmed.
func (u apiUser) waitOrders(want string) {
	u.f.t.Helper()
	wait.For(u.f.t, "the orders", func() error {
		var list v1alpha1.OrderList
		err := json.Unmarshal([]byte(u.ask(http.MethodGet, v1alpha1.APIPath+"/orders", u.header, "").body), &list)
		var got []string
		for _, order := range list.Orders {
			got = append(got, fmt.Sprint(order.App, order.Clusters, strings.Repeat("?", order.UnconfirmedCount)))
		}
		if err == nil && strings.Join(got, " ") != want {
			return fmt.Errorf("they are %v, want %s", got, want)
		}
		return err
	})
}

func (f *fleet) editByHand(cluster, name, value string) {
	f.t.Helper()
	object := f.configMap(cluster, name)
	object.Data["value"] = value
	_, err := f.client(cluster).CoreV1().ConfigMaps(f.ns).Update(f.ctx(), object, metav1.UpdateOptions{})
	must(f.t, err)
}

func TestOrdersOutlastGitTheirReplicaAndTheirRecord(t *testing.T) {
	t.Parallel()
	repo := wavedApp("1", wave("canary", ""), wave("prod", "")).with(files{"clusters.yaml": "east: {wave: canary}\nwest: {wave: prod}\n"})
	repo["appsets/web.yaml"] += "      project: payments\n"
	f := newFleet(t, setup{Clusters: []string{"east", "west"}, Replicas: 2, Files: repo})
	f.onHub("apply", "-f", filepath.Join(devtool.Root, "docs", "roles", "team.yaml")).ok()
	payer := f.apiUser((&twoTeams{fleet: f}).member("payer", "payments-operator"), f.Principals[0])
	first, second := f.apiUser(f.kubeconfig(), f.Principals[0]), f.apiUser(f.kubeconfig(), f.Principals[1])
	f.waitValue("west", "web", "1")
	f.waitRollout(v1alpha1.RolloutComplete, "")

	t.Log("a team suspends its app through one replica, and the other shows it, its drift and the wave that waits")
	payer.post("/suspend", `{"clusters": ["east"]}`).is(http.StatusForbidden, "clusters/suspend")
	payer.post("/suspend", `{"app": "web", "clusters": ["east"], "reason": "hot fix"}`).is(http.StatusOK)
	second.waitSays("/clusters/east/apps/web", `"state":"Suspended"`, "suspended by payer (hot fix)")
	f.hubward("sync", "web", "--cluster", "east").exits(1, "resume it first")
	f.hubward("sync", "--project", "payments").exits(0, "west will sync web", "Left out", "web on east")
	f.editByHand("east", "web", "by hand")
	second.waitSays("/clusters/east/apps/web", `"state":"Suspended"`, `"sync":"Drifted"`)
	f.commit(configMapApp("web", "2"))
	second.waitSays("/rollouts", `"wave":"canary"`, "suspended by payer (hot fix)")
	f.waitStatus("east", "count the suspension", func(status v1alpha1.ClusterStatus) bool { return status.Apps.Suspended == 1 })
	f.waitMetric(f.Principals[1].Server, `hubward_apps_ordered{kind="Suspension"}`, 1)

	t.Log("a cluster that comes to match a selector is covered")
	first.post("/suspend", `{"selector": "tier=1"}`).is(http.StatusNotFound, "no cluster matches")
	first.post("/suspend", `{"selector": "wave=canary"}`).is(http.StatusOK)
	f.commit(files{"clusters.yaml": "east: {wave: prod}\nwest: {wave: canary}\n"})
	second.waitOrders("[east west] web[east]")
	second.post("/resume", `{"clusters": ["east"]}`).is(http.StatusOK, "app web stays suspended")
	first.waitOrders("[west] web[east]")

	t.Log("the hub comes back with no git, no cache and no orders")
	untouched := f.waitValue("west", "web", "1")
	for _, replica := range f.Principals {
		must(t, replica.Stop())
		must(t, os.RemoveAll(replica.CacheDir))
	}
	restoreRepo := f.hideRepo()
	f.onHub("delete", "secret", "hubward-principal-orders").ok()
	f.startPrincipals()
	first.waitOrders("[west] web[east]")
	second.waitOrders("[west] web[east]")
	payer.post("/suspend", `{"app": "web", "clusters": ["west"], "for": "1s"}`).is(http.StatusOK)
	second.waitOrders("[west] web[east]")
	restoreRepo()
	f.commit(files{"clusters.yaml": "east: {wave: canary}\nwest: {wave: prod}\n"})
	first.waitSays("/clusters/east", f.repo.Head())
	second.waitSays("/clusters/east", f.repo.Head())
	f.requireUntouched("west", untouched)

	t.Log("a resume shows what it will undo to those who may read it, and is refused if that has changed")
	const resume = `{"app": "web", "clusters": ["east"], %s}`
	foresee := func(user apiUser, phrases ...string) (answer v1alpha1.OrderAnswer) {
		wait.For(t, "the dry run", func() error {
			body := user.post("/resume", fmt.Sprintf(resume, `"dryRun": true`)).body
			answer = v1alpha1.OrderAnswer{}
			return errors.Join(contains(body, phrases...), json.Unmarshal([]byte(body), &answer))
		})
		return answer
	}
	shown := foresee(second, "value: by hand", `value: \"2\"`)
	if change := foresee(payer, "clusters/proxy").Effects[0].Changes[0]; change.Diff != "" || change.Object.Name != "web" {
		t.Errorf("one who may not use the proxy is shown %+v", change)
	}
	f.editByHand("east", "web", "again")
	first.post("/resume", fmt.Sprintf(resume, `"state": "`+shown.State+`"`)).is(http.StatusConflict, "look again")
	payer.post("/resume", fmt.Sprintf(resume, `"state": "`+foresee(second, "value: again").State+`"`)).is(http.StatusOK)
	f.waitValue("east", "web", "2")
	second.post("/resume", `{"all": true}`).is(http.StatusOK)
	f.waitValue("west", "web", "2")
	first.waitOrders("")
}
