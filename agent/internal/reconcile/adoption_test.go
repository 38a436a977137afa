package reconcile

import (
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

const notMade = "was not made by Hubward"

func secret(name, data string) string {
	return object("v1", "Secret", name, "", "stringData: {"+data+"}")
}

// loseState restarts the agent without its Secrets.
func (w *world) loseState() {
	w.kill()
	client, _ := w.at("secret/" + w.agentNS + "/" + state.StoreName)
	must(w.t, client.DeleteCollection(w.t.Context(), metav1.DeleteOptions{}, metav1.ListOptions{}))
	w.start()
}

func TestWhatAPersonMadeIsDeletedOnlyWithApproval(t *testing.T) {
	named := configMap("a", "1") + secret("db", "user: app") + configMap("made", "1")
	revert := func(w *world) { w.setMany("a") }
	for name, story := range map[string]func(*world){
		"revert":  revert,
		"removal": func(w *world) { w.remove("a") },
		"ephemeral": func(w *world) {
			w.set("a", named, ephemeral)
			w.converge()
			w.remove("a")
		},
		"restart": func(w *world) { w.restart(); revert(w) },
		"lost state": func(w *world) {
			w.loseState()
			w.converge()
			revert(w)
		},
		"rename": func(w *world) {
			w.remove("a")
			w.set("b", named)
			w.converge()
			w.remove("b")
		},
		"label removed, then state lost": func(w *world) {
			w.edit("secret/db", "metadata: {labels: null}")
			w.waitField("secret/db", "metadata.labels", "map[hubward.io/agent:"+w.agentNS+"]")
			w.loseState()
			w.converge()
			revert(w)
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.create("secret/", "kubectl-client-side-apply", secret("db", "password: x"))
			requireSame := w.pin("secret/db")
			w.setMany("other")
			w.set("a", named)
			w.converge()
			story(w)
			w.commit()
			w.waitDeleted("cm/made")
			plan := w.waitPlan(1, "Secret "+w.ns+"/db "+notMade)
			requireSame()
			w.requireField("secret/db", "data.password", "eA==")
			w.approve(plan)
			w.commit()
			w.waitDeleted("secret/db")
		})
	}
}

func TestAnAdoptedObjectIsKnownAfterAKillAtAnyStep(t *testing.T) {
	w := newWorld(t)
	for step, survived := 1, false; !survived; step++ {
		theirs, ours := fmt.Sprint("theirs-", step), fmt.Sprint("ours-", step)
		w.setMany("a")
		w.converge()
		w.create("cm/", "kubectl-create", configMap(theirs, "1"))
		requireSame := w.pin("cm/" + theirs)

		w.wire.dieAfter(step)
		w.set("a", configMap("a", "1")+configMap(theirs, "2")+configMap(ours, "1"))
		w.commit()
		w.waitStatus("the kill", func(status *event.Status) bool {
			survived = w.isConverged(status)
			return survived || w.wire.isCut()
		})
		w.restart()
		w.set("a", configMap("a", theirs))
		w.converge()
		requireSame()
		w.requireAbsent("cm/" + ours)

		w.edit("cm/"+theirs, `metadata: {annotations: {hubward.io/prune: "false"}}`)
		w.waitStatus("the plan to end", func(status *event.Status) bool { return len(status.Plans) == 0 })
		requireSame()
	}
}

func TestWhatSomeoneMadeAgainIsAdopted(t *testing.T) {
	w := newWorld(t)
	w.set("a", configMap("a", "1")+configMap("bare", "1")+configMap("copied", "1"))
	w.converge()
	w.kill()
	w.delete("cm/bare")
	w.delete("cm/copied")
	w.create("cm/", "person", configMap("bare", "2"))
	w.create("cm/", "person", object("v1", "ConfigMap", "copied", "labels: {hubward.io/agent: "+w.agentNS+"}", ""))
	w.set("a", configMap("a", "1")+configMap("bare", "2")+configMap("copied", "2"))
	w.start()
	w.converge()

	// What the agent then has to make itself is its own again.
	w.delete("cm/bare")
	w.waitThere("cm/bare")
	w.setMany("a")
	w.commit()
	w.waitDeleted("cm/bare")
	w.waitPlan(1, "/copied "+notMade)
}

func TestWhatHelmArgoOrKubernetesMadeNeedsNoApproval(t *testing.T) {
	w := newWorld(t)
	const release, tracked = "meta.helm.sh/release-name: old", "argocd.argoproj.io/tracking-id: 'old:/ConfigMap:$ns/argo'"
	w.create("cm/", "helm", configMap("helm", "0", release))
	w.create("cm/", "argocd-controller", configMap("argo", "0", tracked))
	w.create("cm/", "argocd-controller", object("v1", "ConfigMap", "labelled", "labels: {app.kubernetes.io/instance: old}", ""))
	account := object("v1", "ServiceAccount", "default", "", "")
	w.create("sa/", "kube-controller-manager", account)
	w.create("cm/", "kubectl-create", configMap("helm-copy", "0", release))
	w.create("cm/", "kubectl-create", configMap("argo-copy", "0", tracked))
	manifests := []string{account}
	for _, name := range []string{"a", "helm", "argo", "labelled", "helm-copy", "argo-copy"} {
		manifests = append(manifests, configMap(name, "1"))
	}
	w.set("a", strings.Join(manifests, ""))
	w.converge()
	w.setMany("a")
	w.converge()
	w.requireAbsent("cm/helm", "cm/argo", "cm/labelled", "sa/default")
	w.waitPlan(2, "/helm-copy "+notMade, "/argo-copy "+notMade)
}

func TestANewOrMovedObjectCostsOneRequest(t *testing.T) {
	w := newWorld(t)
	for _, name := range []string{"old", "new"} {
		w.remove("old")
		w.set(name, configMap("settings", name))
		w.converge()
		if requests := matching(w.wire.take(), "/configmaps/settings"); len(requests) != 1 {
			t.Errorf("app %s took %q", name, requests)
		}
	}
}

func TestRecreationAndHooksDoNotReplaceWhatAPersonMadeUnasked(t *testing.T) {
	const hook = `helm.sh/hook: "pre-install,pre-upgrade"`
	for name, c := range map[string]struct {
		path, theirs string
		releases     []string
	}{
		"recreation":       {"job/it", job("it", "theirs:1"), []string{job("it", "ours:1", `hubward.io/recreate: "true"`)}},
		"later recreation": {"job/it", job("it", "theirs:1"), []string{job("it", "theirs:1"), job("it", "ours:1", `hubward.io/recreate: "true"`)}},
		"hook":             {"cm/it", configMap("it", "theirs", hook), []string{configMap("it", "1", hook)}},
		"later hook":       {"cm/it", configMap("it", "theirs"), []string{configMap("it", "1"), configMap("it", "2", hook), configMap("it", "3", hook)}},
		"delete policy": {
			"cm/it", configMap("it", "theirs"), []string{configMap("it", "1"), configMap("it", "2", hook, "helm.sh/hook-delete-policy: hook-succeeded")},
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			uid := w.create(c.path, "person", c.theirs).GetUID()
			requireSame := w.pin(c.path)
			for i, release := range c.releases {
				if w.chart("a", configMap("a", "1")+release); i < len(c.releases)-1 {
					w.converge()
				}
			}
			w.commit()
			plan := w.waitPlan(1, notMade)
			requireSame()
			w.approve(plan)
			w.converge()
			if now := w.find(c.path); now != nil && now.GetUID() == uid {
				t.Error("the approval had no effect")
			}
		})
	}
}

func TestARefusedManifestLeavesAPersonsObjectUntouched(t *testing.T) {
	w := newWorld(t)
	before := w.create("job/", "person", job("task", "theirs:1"))
	w.set("a", job("task", "ours:1"))
	w.commit()
	w.waitApp("a", v1alpha1.SyncFailed, "immutable")
	w.requireField("job/task", "metadata.resourceVersion", before.GetResourceVersion())
	w.setMany("a")
	if status := w.converge(); len(status.Plans) > 0 {
		t.Errorf("the plans are %+v", status.Plans)
	}
	w.get("job/task")
}
