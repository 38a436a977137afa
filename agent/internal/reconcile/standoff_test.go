package reconcile

import (
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

const argoManager = "argocd-controller"

func trackedConfigMap(name, value string) string {
	return configMap(name, value, "argocd.argoproj.io/tracking-id: 'shop:/ConfigMap:$ns/"+name+"'")
}

func labelledConfigMap(name, labels string) string {
	return object("v1", "ConfigMap", name, "labels: {"+labels+"}", `data: {value: "1"}`)
}

// pinVersions returns a check that the objects have not been written since.
func (w *world) pinVersions(paths ...string) (requireUnwritten func()) {
	versions := func() (all string) {
		for _, path := range paths {
			all += fmt.Sprintln(path, w.get(path).GetResourceVersion())
		}
		return all
	}
	before := versions()
	return func() {
		w.t.Helper()
		if now := versions(); now != before {
			w.t.Fatalf("the versions were\n%sand are\n%s", before, now)
		}
	}
}

func TestTheAgentStopsWhenArgoCDWritesAnObjectAgain(t *testing.T) {
	for name, writes := range map[string]func(*world){
		"server-side": func(w *world) { w.applyAs("cm/one", argoManager, trackedConfigMap("one", "1")) },
		"with a custom label": func(w *world) {
			w.applyAs("cm/one", argoManager, labelledConfigMap("one", "tier: web, example.test/app: shop"))
		},
		"only its tracking": func(w *world) {
			w.edit("cm/one", "metadata: {annotations: {argocd.argoproj.io/tracking-id: 'shop:/ConfigMap:$ns/one'}}")
		},
		// That takes the agent's label off, so that no watch sees it.
		"by replacing it": func(w *world) {
			client, _ := w.at("cm/one")
			replacement := w.get("cm/one")
			replacement.SetLabels(map[string]string{"app.kubernetes.io/instance": "shop"})
			_, err := client.Update(w.t.Context(), replacement, metav1.UpdateOptions{FieldManager: "argocd-application-controller"})
			must(w.t, err)
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.set("a", labelledConfigMap("one", "tier: web")+configMap("two", "1"))
			w.set("stays", configMap("stays", "1"))
			w.converge()
			requireSame := w.pin("cm/one", "cm/two")
			for _, value := range []string{"2", "1"} {
				w.set("a", labelledConfigMap("one", "tier: web")+configMap("two", "1"))
				w.converge()
				writes(w)
				requireUnwritten := w.pinVersions("cm/one", "cm/two")
				w.waitApp("a", v1alpha1.SyncHeld, "Application shop has written ConfigMap "+w.ns+"/one", "hubward sync a", v1alpha1.HeldForArgoCD)
				w.restart()
				w.set("a", labelledConfigMap("one", "tier: web")+configMap("two", "3"))
				w.set("stays", configMap("stays", value))
				w.commit()
				w.waitField("cm/stays", "data.value", value)
				w.waitApp("a", v1alpha1.SyncHeld)
				requireUnwritten()

				w.requestSync("a")
				w.commit()
				w.waitField("cm/two", "data.value", "3")
				w.converge()
				if live := fmt.Sprint(w.get("cm/one").Object); strings.Contains(live, "argocd") || strings.Contains(live, ":shop") {
					t.Fatalf("Argo CD's marks have stayed: %s", live)
				}
			}
			writes(w)
			w.waitApp("a", v1alpha1.SyncHeld)
			w.remove("a")
			w.converge()
			requireSame()
		})
	}
}

func TestWhatArgoCDWroteWhileTheAgentWasAwayStopsANewRelease(t *testing.T) {
	w := newWorld(t)
	w.set("a", labelledConfigMap("one", "tier: web")+deployment("web", "1", "web:1"))
	w.converge()
	w.kill()
	w.applyAs("cm/one", argoManager, trackedConfigMap("one", "1"))
	w.set("a", labelledConfigMap("one", "tier: web")+deployment("web", "1", "web:2")+configMap("migrate", "1", preSync))
	w.start()
	w.commit()
	w.waitApp("a", v1alpha1.SyncHeld, "Application shop")
	w.requireImage("deploy/web", "web:1")
	w.requireAbsent("cm/migrate")
}

func TestARenameIsNoWayAroundAStandoff(t *testing.T) {
	w := newWorld(t)
	w.set("a", labelledConfigMap("one", "tier: web"))
	w.converge()
	w.applyAs("cm/one", argoManager, trackedConfigMap("one", "1"))
	requireUnwritten := w.pinVersions("cm/one")
	w.waitApp("a", v1alpha1.SyncHeld)
	w.remove("a")
	w.set("b", labelledConfigMap("one", "tier: web"))
	w.commit()
	w.waitApp("b", v1alpha1.SyncHeld, "Application shop")
	requireUnwritten()
}

func TestATakeoverKeepsTheLabelsThatPodsAndSelectorsNeed(t *testing.T) {
	w := newWorld(t)
	const legacy, instance = "applications.argoproj.io/app-name", "app.kubernetes.io/instance"
	web := deployment("web", "1", "web:1")
	w.applyAs("deploy/web", argoManager, strings.NewReplacer("annotations: {}", "labels: {"+legacy+": shop}", "{labels: {app: web}}", "{labels: {app: web, "+legacy+": shop}}").Replace(web))
	w.create("cm/", argoManager, labelledConfigMap("selected", instance+": watched"))
	w.create("cm/", argoManager, labelledConfigMap("own", instance+": shop"))
	w.create("cm/", argoManager, labelledConfigMap("plain", instance+": shop"))
	w.create("cm/", "restorer", trackedConfigMap("restored", "1"))
	spec := func() string { return fmt.Sprint(w.get("deploy/web").Object["spec"]) }
	before := spec()

	monitor := strings.Replace(w.custom("monitoring.example.test", "Monitor", "web"), "spec: {}", "spec: {selector: {matchLabels: {"+instance+": watched}}}", 1)
	w.set("a", web+monitor+configMap("selected", "1")+labelledConfigMap("own", instance+": release")+configMap("plain", "1")+configMap("restored", "1"))
	w.converge()
	if after := spec(); after != before {
		t.Errorf("the Deployment was\n%s\nand is\n%s", before, after)
	}
	for path, wanted := range map[string]string{"cm/selected": "watched", "cm/own": "release", "cm/plain": "", "deploy/web": ""} {
		if labels := w.get(path).GetLabels(); labels[instance]+labels[legacy] != wanted {
			t.Errorf("%s has the labels %v", path, labels)
		}
	}
	if annotations := w.get("cm/restored").GetAnnotations(); len(annotations) > 0 {
		t.Errorf("Argo CD would still prune by %v", annotations)
	}
}

func TestWhatArgoCDStillTracksByItsOwnLabelIsNotMadeAgainForEver(t *testing.T) {
	w := newWorld(t)
	charted := labelledConfigMap("charted", "app.kubernetes.io/instance: shop")
	w.create("cm/", argoManager, charted)
	w.create("cm/", argoManager, trackedConfigMap("annotated", "1"))
	w.set("a", charted+configMap("annotated", "1"))
	w.converge()
	for _, path := range []string{"cm/annotated", "cm/annotated", "cm/annotated", "cm/charted", "cm/charted"} {
		w.delete(path)
		w.waitThere(path)
	}
	w.delete("cm/charted")
	w.waitApp("a", v1alpha1.SyncHeld, "/charted keeps being deleted", "Application shop")
	w.requireAbsent("cm/charted")
	w.requestSync("a")
	w.commit()
	w.waitThere("cm/charted")
}
