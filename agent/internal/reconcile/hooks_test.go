package reconcile

import (
	"strings"
	"testing"
	"time"

	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

func TestAHookReplacesNeitherAnOrdinaryObjectNorAKeptOne(t *testing.T) {
	w := newWorld(t)
	const always = `helm.sh/hook: "pre-install,pre-upgrade"`
	w.setMany("other")
	w.chart("a", configMap("main", "1")+configMap("turned", "1")+job("task", "task:1")+configMap("kept", "1", always, "helm.sh/resource-policy: keep"))
	w.converge()
	requireSame := w.pin("cm/turned", "cm/kept")
	w.chart("a", configMap("main", "1")+configMap("turned", "2", always)+job("task", "task:2", always)+configMap("kept", "2", always, "helm.sh/resource-policy: keep"))
	w.commit()
	w.waitApp("a", v1alpha1.SyncWaiting, "/task", "started")
	w.completeJob("task")
	w.converge()
	requireSame()
	w.requireField("cm/turned", "data.value", "2")
	w.requireField("cm/kept", "data.value", "2")

	w.remove("a")
	w.converge()
	w.requireAbsent("cm/turned", "job/task")
	w.get("cm/kept")
}

func TestARefusedHookDoesNotShowTheAppsSecrets(t *testing.T) {
	w := newWorld(t)
	const hook, marker = "helm.sh/hook: pre-install", "open sesame"
	w.chart("a", object("v1", "Secret", "early", annotated([]string{hook}), "stringData: {password: "+marker+"}")+
		object("v1", "ConfigMap", "copy", annotated([]string{hook, `helm.sh/hook-weight: "1"`})+", labels: {password: "+marker+"}", ""))
	w.commit()
	if text := w.waitApp("a", v1alpha1.SyncFailed, "/copy", "Invalid value").Message + w.logText(); strings.Contains(text, marker) {
		t.Errorf("the password shows: %s", text)
	}
}

func TestALongWaitForAHookIsLoggedOnceByName(t *testing.T) {
	w := newWorld(t)
	w.chart("a", configMap("main", "1")+job("migrate", "task:1", "helm.sh/hook: pre-install"))
	w.commit()
	w.waitApp("a", v1alpha1.SyncWaiting, "pre-install hook Job "+w.ns+"/migrate", "started")

	s := w.session.Load()
	s.mu.Lock()
	steps := s.apps["a"].Pending.Run.Steps
	for id, step := range steps {
		step.Since = time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)
		steps[id] = step
	}
	s.mu.Unlock()
	s.wakeAll()
	w.waitApp("a", v1alpha1.SyncWaiting, "started 2020-01-01T00:00:00Z")
	w.restart()
	w.commit()
	w.waitApp("a", v1alpha1.SyncWaiting, "started 2020-01-01T00:00:00Z")
	if log := w.logText(); strings.Count(log, "taking long") != 1 || !strings.Contains(log, "/migrate") {
		t.Errorf("the log is:\n%s", log)
	}
}

func TestArgoWavesAndHooksKeepTheirOrder(t *testing.T) {
	w := newWorld(t)
	const wave, hook, policy = "argocd.argoproj.io/sync-wave: ", "argocd.argoproj.io/hook: ", "argocd.argoproj.io/hook-delete-policy: "
	w.set("a", deployment("early", "1", "web:1", wave+`"-1"`)+deployment("late", "1", "web:1")+
		job("second", "task:1", hook+"PreSync", wave+`"2"`)+job("first", "task:1", hook+"PreSync", wave+`"1"`, policy+"HookSucceeded")+
		job("smoke", "task:1", hook+"PostSync", policy+"HookFailed")+configMap("skipped", "1", hook+"Skip"))
	w.commit()
	w.waitApp("a", v1alpha1.SyncWaiting, "/first")
	w.requireAbsent("job/second", "deploy/early")
	w.completeJob("first")
	w.completeJob("second")
	w.waitApp("a", v1alpha1.SyncWaiting, "/early to be healthy")
	w.requireAbsent("job/first", "deploy/late")
	w.get("job/second")
	w.makeAvailable("early")
	w.waitApp("a", v1alpha1.SyncWaiting, "/late to be healthy")
	w.requireAbsent("job/smoke")
	w.makeAvailable("late")
	w.failJob("smoke")
	w.waitApp("a", v1alpha1.SyncFailed, "/smoke failed")
	w.requireAbsent("job/smoke", "cm/skipped")
}

func TestArgoSyncOptionsKeepAndRecreate(t *testing.T) {
	w := newWorld(t)
	const options = "argocd.argoproj.io/sync-options: "
	w.setMany("other")
	w.set("a", configMap("kept", "1", options+`"Validate=false,Delete=false"`)+job("forced", "task:1", options+`"Force=true,Replace=true"`))
	w.converge()
	requireSame, before := w.pin("cm/kept"), w.get("job/forced").GetUID()
	w.set("a", configMap("kept", "1", options+`"Validate=false,Delete=false"`)+job("forced", "task:2", options+`"Force=true,Replace=true"`))
	w.converge()
	if w.get("job/forced").GetUID() == before {
		t.Error("the Job was not recreated")
	}
	w.remove("a")
	w.converge()
	w.requireAbsent("job/forced")
	requireSame()
}
