package reconcile

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"k8s.io/client-go/transport"

	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/internal/render/appspec"
	"github.com/hubward/hubward/internal/testkit/testcluster"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

func (w *world) as(name string) option {
	return func(s *appspec.Spec) { s.ServiceAccount = &v1alpha1.ServiceAccount{Namespace: w.ns, Name: name} }
}

func (w *world) userOf(account string) string { return "system:serviceaccount:" + w.ns + ":" + account }

// accountWith returns a service account, and a Role with the rules that is bound to it.
func accountWith(name, rules string) []string {
	const rbac = "rbac.authorization.k8s.io/v1"
	return []string{
		object("v1", "ServiceAccount", name, "", ""), object(rbac, "Role", name, "", "rules: ["+rules+"]"),
		object(rbac, "RoleBinding", name, "", "roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: "+name+"}, subjects: [{kind: ServiceAccount, namespace: $ns, name: "+name+"}]"),
	}
}

func (w *world) addAccount(name, rules string) {
	for i, manifest := range accountWith(name, rules) {
		w.create([]string{"sa/", "role/", "binding/"}[i], "admin", manifest)
	}
}

const configMapsOnly = `{apiGroups: [""], resources: [configmaps], verbs: [get, create, patch, delete]}`

// recordWriters has later agents note who each write to the apps' namespace is sent as, and returns those since it was last called.
func (w *world) recordWriters() (take func() map[string]bool) {
	var mu sync.Mutex
	writers := map[string]bool{}
	w.cluster.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(request *http.Request) (*http.Response, error) {
			if request.Method != http.MethodGet && strings.Contains(request.URL.Path, "/"+w.ns+"/") {
				mu.Lock()
				writers[request.Header.Get(transport.ImpersonateUserHeader)] = true
				mu.Unlock()
			}
			return next.RoundTrip(request)
		})
	})
	return func() (taken map[string]bool) {
		mu.Lock()
		defer mu.Unlock()
		taken, writers = writers, map[string]bool{}
		return taken
	}
}

func TestAnAppsWholeLifeIsLedAsItsAccount(t *testing.T) {
	t.Parallel()
	w := emptyWorld(t)
	writers := w.recordWriters()
	requireOnly := func(account string) {
		t.Helper()
		if got := writers(); len(got) != 1 || !got[w.userOf(account)] {
			t.Fatalf("the writes were sent as %v, want %s alone", got, account)
		}
	}
	w.addAccount("first", configMapsOnly)
	w.addAccount("second", configMapsOnly)
	w.create("cm/settings", "admin", configMap("settings", "one"))
	w.create("cm/a", "kubectl-client-side-apply", configMap("a", "adopted"))
	chart := func(account, fixed, more string) {
		w.chart("a", wordChart+more+configMap("farewell", "1", "helm.sh/hook: post-delete")+
			object("v1", "ConfigMap", "fixed", `annotations: {hubward.io/recreate: "true"}`, "immutable: true, data: {value: "+fixed+"}"), valuesFrom(fromSettings), w.as(account))
	}
	w.start()
	chart("first", "one", configMap("dropped", "1"))
	w.converge()
	chart("first", "two", "")
	w.converge()
	w.requireAbsent("cm/dropped")
	w.requireField("cm/fixed", "data.value", "two")
	w.edit("cm/settings", "data: {value: two}")
	w.waitField("cm/a", "data.value", "two")
	w.converge()
	requireOnly("first")

	chart("second", "two", "")
	w.converge()
	if got := writers(); len(got) > 0 {
		t.Fatalf("a change of account alone led to writes as %v", got)
	}

	// With the hub away, and then for an app that it no longer names.
	w.restart()
	w.delete("cm/a")
	w.waitField("cm/a", "data.value", "two")
	w.remove("a")
	w.commit()
	w.approve(w.waitPlan(3, "would lose every app"))
	w.converge()
	w.requireAbsent("cm/a", "cm/fixed")
	requireOnly("second")
}

func TestWhatAnAccountIsForbiddenFailsAndNamesIt(t *testing.T) {
	w := newWorld(t)
	absent, team := testcluster.UniqueName(t), w.as("team")
	w.addAccount("team", configMapsOnly)
	w.create("secret/db", "admin", object("v1", "Secret", "db", "", "stringData: {values.yaml: 'a: b'}"))
	w.set("apply", object("v1", "ServiceAccount", "made", "", ""), team)
	w.set("hook", configMap("hooked", "1")+job("task", "task:1", "argocd.argoproj.io/hook: PreSync"), team)
	w.set("namespace", configMap("a", "1"), team, into(absent))
	w.chart("lookup", `{{ $_ := lookup "v1" "Secret" "$ns" "db" }}`+"\n"+configMap("lookup", "1"), team)
	w.chart("values", configMap("values", "1"), team, valuesFrom(v1alpha1.ValuesReference{Kind: v1alpha1.ValuesSecret, Name: "db", Optional: true}))
	// The errors of these two are withheld, but for their gist.
	sensitive := valuesFrom(v1alpha1.ValuesReference{Kind: v1alpha1.ValuesConfigMap, Name: "absent", Optional: true})
	w.chart("sensitive-lookup", `{{ $_ := lookup "v1" "Secret" "$ns" "db" }}`, team, sensitive)
	w.chart("sensitive", object("v1", "Service", "made", "", ""), team, sensitive)
	w.commit()
	for name := range w.apps {
		w.waitStatus("app "+name+" to be refused", func(status *event.Status) bool {
			return hasAll(appOf(status, name).Message, []string{"orbidden", w.userOf("team")})
		})
	}
	w.waitApp("values", v1alpha1.SyncFailed, "valuesFrom")
	w.requireAbsent("sa/made", "job/task", "cm/hooked", "ns/"+absent, "cm/lookup", "cm/values")

	// Nothing of them was made, so nothing keeps them.
	w.remove("apply", "hook", "namespace", "sensitive", "sensitive-lookup")
	w.commit()
	w.waitStatus("the refused apps to go", func(status *event.Status) bool { return len(status.Apps) == 2 })
}

func TestAnAccountCountsOnlyWhileItExists(t *testing.T) {
	w := newWorld(t)
	missing := fmt.Sprintf("service account %s/team, which the app's project acts as, does not exist", w.ns)
	w.chart("a", configMap("a", "1"), w.as("team"), valuesFrom(v1alpha1.ValuesReference{Kind: v1alpha1.ValuesConfigMap, Name: "absent", Optional: true}))
	w.commit()
	w.waitStatus("the account to be missed", func(status *event.Status) bool { return strings.Contains(appOf(status, "a").Message, missing) })
	w.set("platform", strings.Join(accountWith("team", configMapsOnly), ""), noSelfHeal)
	w.converge()

	// Its RoleBinding stays, and the API server would honour that.
	w.delete("sa/team")
	w.restart()
	w.remove("a")
	w.commit()
	w.waitApp("a", v1alpha1.SyncRemoving, "could not delete", missing)
	w.delete("cm/a")
	w.waitStatus("the app to go with its objects", func(status *event.Status) bool { return len(status.Apps) == 1 })
}

func TestANewAccountCountsBeforeItsContentDoes(t *testing.T) {
	w := newWorld(t)
	w.addAccount("idle", "")
	w.set("a", configMap("a", "1"))
	w.converge()
	good := w.apps["a"]
	w.set("a", "broken: [", w.as("idle"))
	w.commit()
	w.waitApp("a", v1alpha1.SyncFailed, "objects.yaml")
	w.stop()
	w.start()
	w.delete("cm/a")
	w.waitStatusBefore("a", v1alpha1.SyncDrifted, w.userOf("idle"))

	w.apps["a"] = good
	w.converge()
	w.waitThere("cm/a")
}

func TestAnAccountThatCannotSeeAutoscalersDoesNotFightThem(t *testing.T) {
	w := newWorld(t)
	w.addAccount("team", `{apiGroups: [apps], resources: [deployments], verbs: [get, create, patch]}`)
	w.set("a", deployment("web", "2", "web:1"), w.as("team"))
	w.converge()
	w.create("hpa/web", "admin", autoscaler("web"))
	w.edit("deploy/web", "spec: {replicas: 6}")
	w.set("a", deployment("web", "2", "web:2"), w.as("team"))
	w.converge()
	w.requireField("deploy/web", "spec.replicas", "6")
}
