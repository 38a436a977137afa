package reconcile

import (
	"errors"
	"fmt"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hubward/hubward/agent/internal/model"
	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/internal/render/appspec"
	"github.com/hubward/hubward/internal/testkit/wait"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

func nodePort(name string, port int, annotations ...string) string {
	return object("v1", "Service", name, annotated(annotations), fmt.Sprintf("spec: {type: NodePort, ports: [{port: 80, nodePort: %d}]}", port))
}

func TestARenamedObjectTakesWhatTheOldOneHeld(t *testing.T) {
	w := newWorld(t)
	apps := func(name string) string {
		return nodePort(name, 30041) + nodePort(name+"-too", 30042) + configMap("a", name) +
			object("v1", "Service", name+"-fixed", "", "spec: {clusterIP: 10.96.0.41, ports: [{port: 80}]}")
	}
	w.set("a", apps("front"))
	w.converge()
	w.set("a", apps("edge"))
	w.converge()
	w.requireAbsent("svc/front", "svc/front-too", "svc/front-fixed")
	w.requireField("svc/edge-fixed", "spec.clusterIP", "10.96.0.41")
}

func TestAnOldObjectThatMayNotGoEarlyIsNamedAndNotMadeAgain(t *testing.T) {
	port := 30050
	for reason, arrange := range map[string]func(w *world, renamed string){
		"it is retained": func(w *world, renamed string) { w.set("a", renamed, noPrune) },
		"other objects have failed too": func(w *world, renamed string) {
			w.set("a", renamed+deployment("web", "-1", "web:1"))
		},
		"might want it": func(w *world, renamed string) {
			w.set("a", renamed)
			w.hold("other")
		},
	} {
		port++
		front, edge := nodePort("front", port), nodePort("edge", port)
		t.Run(reason, func(t *testing.T) {
			w := newWorld(t)
			w.set("a", front)
			w.converge()
			arrange(w, edge)
			w.commit()
			w.waitApp("a", v1alpha1.SyncFailed, "Service "+w.ns+"/front", "holds node port", reason)
			w.delete("svc/front")
			w.waitThere("svc/edge")
			w.requireAbsent("svc/front")
		})
	}
}

func TestAnAdoptedObjectMakesWayOnlyWithApproval(t *testing.T) {
	w := newWorld(t)
	w.create("svc/", "someone", nodePort("front", 30061))
	w.set("a", nodePort("front", 30061))
	w.converge()
	w.set("a", nodePort("edge", 30061))
	w.commit()
	w.approve(w.waitPlan(1, "/front", "needs its node port 30061", "not made by Hubward"))
	w.converge()
}

func TestWhatNewerContentDropsIsNeverMadeAgain(t *testing.T) {
	kept := configMap("kept", "1")
	for name, c := range map[string]struct {
		rest   string
		option option
		sync   v1alpha1.SyncState
	}{
		"failed":  {deployment("web", "-1", "web:1"), func(*appspec.Spec) {}, v1alpha1.SyncFailed},
		"waiting": {"", after("absent"), v1alpha1.SyncWaiting},
		"manual":  {"", manual, v1alpha1.SyncManual},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.set("a", kept+configMap("old", "1"))
			w.converge()
			w.set("a", kept+c.rest, c.option)
			w.commit()
			w.waitApp("a", c.sync)
			if c.sync != v1alpha1.SyncFailed {
				w.edit("cm/old", "data: {value: drifted}")
				w.waitField("cm/old", "data.value", "1")
			}
			w.delete("cm/old")
			restart := func() {
				w.stop()
				w.start()
			}
			held := func() {
				w.hold("a")
				w.requestSync("a")
				w.commit()
			}
			for _, then := range []func(){func() {}, restart, held} {
				then()
				w.delete("cm/kept")
				w.waitThere("cm/kept")
				w.waitLetGo("a")
				w.requireAbsent("cm/old")
			}

			w.next.Holds = nil
			w.set("a", kept+configMap("old", "1"))
			w.converge()
			w.waitThere("cm/old")
		})
	}
}

// waitLetGo waits until the agent has decided against a repair, which the state of an app with new content does not show.
func (w *world) waitLetGo(name string) {
	w.t.Helper()
	wait.For(w.t, "a repair to be passed over", func() (err error) {
		w.controller.Load().withModel(func(cluster *model.Cluster) {
			if drifted := cluster.Apps[name].Drifted; !hasAll(drifted, []string{"newer content no longer has it"}) {
				err = fmt.Errorf("the drift is %q", drifted)
			}
		})
		return err
	})
}

func TestAKeyOfStringDataThatIsIgnoredOrLeftEmptyKeepsItsValue(t *testing.T) {
	w := newWorld(t)
	commit := func(user string) {
		w.set("a", object("v1", "Secret", "login", "", "stringData: {token: placeholder, filled: '', user: "+user+"}"), func(s *appspec.Spec) {
			s.App.Spec.IgnoreDifferences = []v1alpha1.IgnoreDifference{{Kind: "Secret", JSONPointers: []string{"/stringData/token"}}}
		})
		w.converge()
	}
	commit("a")
	w.edit("secret/login", "stringData: {token: x, filled: x, user: x}")
	w.waitField("secret/login", "data.user", "YQ==")
	w.restart()
	w.requestSync("a")
	commit("b")
	w.requireField("secret/login", "data", "map[filled:eA== token:eA== user:Yg==]")
}

func TestIgnoringAllOfStringDataLeavesTheRestOfASecretToGit(t *testing.T) {
	w := newWorld(t)
	ignore := func(s *appspec.Spec) {
		s.App.Spec.IgnoreDifferences = []v1alpha1.IgnoreDifference{{JSONPointers: []string{"/stringData"}}}
	}
	secret := func(user string) string {
		return object("v1", "Secret", "login", "", "stringData: {token: placeholder}, data: {user: "+user+"}")
	}
	w.set("a", secret("YQ=="))
	w.converge()
	w.set("a", secret("YQ=="), ignore)
	w.converge()
	w.edit("secret/login", "stringData: {token: x, user: x}")
	w.waitField("secret/login", "data.user", "YQ==")
	w.set("a", secret("Yg=="), ignore)
	w.converge()
	w.requireField("secret/login", "data", "map[token:eA== user:Yg==]")
}

func TestADefaultClassMayBeRenamed(t *testing.T) {
	// No other test may run meanwhile, as its pods would get the class.
	w := emptyWorld(t)
	w.start()
	for _, name := range []string{"$ns-old", "$ns-new"} {
		w.set("a", object("scheduling.k8s.io/v1", "PriorityClass", name, "", "value: 1, globalDefault: true")+configMap("a", "1"))
		w.converge()
	}
	w.set("a", configMap("a", "1"))
	w.converge()
}

func TestAnOldObjectThatTakesUpAQuotaIsNamed(t *testing.T) {
	w := newWorld(t)
	w.set("a", configMap("old", "1"))
	w.converge()
	w.create("quota/", "admin", object("v1", "ResourceQuota", "few", "", "spec: {hard: {configmaps: 1}}"))
	w.edit("quota/few", "status: {hard: {configmaps: 1}, used: {configmaps: 1}}", "status")
	wait.For(t, "the quota to count", func() error {
		client, _ := w.at("cm/")
		trial := &unstructured.Unstructured{}
		must(t, trial.UnmarshalJSON(w.toJSON(configMap("trial", "1"))))
		if _, err := client.Create(t.Context(), trial, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}}); err == nil {
			return errors.New("one more is let in")
		}
		return nil
	})
	w.set("a", configMap("new", "1"))
	w.commit()
	w.waitStatus("the old object to be named", func(status *event.Status) bool {
		return hasAll(appOf(status, "a").Message, []string{"exceeded quota", w.ns + "/old, which the app no longer has"})
	})
}

func TestABindingAndAClassAreRecreated(t *testing.T) {
	w := newWorld(t)
	optIn := annotated([]string{`hubward.io/recreate: "true"`})
	for _, value := range []string{"1", "2"} {
		w.set("a", object("rbac.authorization.k8s.io/v1", "RoleBinding", "a", optIn, "subjects: [{kind: User, name: a}], roleRef: {kind: Role, name: role-"+value+"}")+
			object("scheduling.k8s.io/v1", "PriorityClass", "$ns", optIn, "value: "+value))
		w.converge()
	}
	w.requireField("binding/a", "roleRef.name", "role-2")
}
