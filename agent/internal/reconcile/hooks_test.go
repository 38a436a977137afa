package reconcile

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hubward/hubward/agent/internal/model"
	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/internal/limit"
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

// backdate has the hooks that an app is waiting for start that long ago.
func (w *world) backdate(name string, age time.Duration) (since string) {
	started := time.Now().Add(-age).UTC()
	w.controller.Load().withModel(func(cluster *model.Cluster) {
		a := cluster.Apps[name]
		var run *state.Run
		if a.Departure != nil {
			run = a.Departure.Run
		} else {
			run = a.Pending.Run
		}
		for id, step := range run.Steps {
			step.Since = started
			run.Steps[id] = step
		}
		cluster.WakeAll()
	})
	return started.Format(time.RFC3339)
}

func TestAHookThatNeverEndsFailsAndIsLeftRunning(t *testing.T) {
	w := newWorld(t)
	hook := func(name string) string {
		return job(name, "task:1", "helm.sh/hook: pre-install", "helm.sh/hook-delete-policy: hook-failed")
	}
	w.setMany("other")
	w.chart("stuck", configMap("stuck", "1")+hook("stuck"))
	w.chart("slow", configMap("slow", "1")+withSpec(hook("slow"), "activeDeadlineSeconds: 86400"))
	w.chart("leaving", configMap("leaving", "1")+job("leaving", "task:1", "helm.sh/hook: pre-delete"))
	w.commit()
	w.waitApp("leaving", v1alpha1.SyncApplied)
	w.waitApp("other", v1alpha1.SyncApplied)
	w.remove("leaving")
	w.commit()
	w.waitApp("stuck", v1alpha1.SyncWaiting, "pre-install hook Job "+w.ns+"/stuck", "started")
	w.waitApp("slow", v1alpha1.SyncWaiting, "started")
	w.waitApp("leaving", v1alpha1.SyncRemoving, "started")
	requireSame := w.pin("job/stuck", "job/leaving", "cm/leaving")

	w.waitApp("slow", v1alpha1.SyncWaiting, w.backdate("slow", 2*limit.HookTime))
	w.backdate("stuck", 2*limit.HookTime)
	w.waitApp("stuck", v1alpha1.SyncFailed, "/stuck", "limit of 1h")
	w.backdate("leaving", 2*limit.HookTime)
	w.waitPlan(2, "pre-delete hook", "limit of 1h")
	requireSame()
	w.requireAbsent("cm/stuck")
}

func TestAHookThatTimesOutKeepsTheHooksBeforeIt(t *testing.T) {
	w := newWorld(t)
	w.chart("a", configMap("a", "1")+configMap("script", "1", preInstall, early, "helm.sh/hook-delete-policy: hook-succeeded")+job("slow", "task:1", preInstall))
	w.commit()
	w.waitApp("a", v1alpha1.SyncWaiting, "started")
	requireSame := w.pin("job/slow", "cm/script")
	w.backdate("a", 2*limit.HookTime)
	w.waitApp("a", v1alpha1.SyncFailed, "limit of 1h")
	requireSame()
	w.restart()
	w.commit()
	w.waitApp("a", v1alpha1.SyncFailed, "limit of 1h")
	requireSame()
}

func TestAPostDeleteHookThatTimesOutGoesWithItsApp(t *testing.T) {
	w := newWorld(t)
	w.setMany("other")
	w.chart("a", configMap("a", "1")+job("farewell", "task:1", "helm.sh/hook: post-delete"))
	w.converge()
	w.remove("a")
	w.commit()
	w.waitApp("a", v1alpha1.SyncRemoving, "started")
	w.backdate("a", 2*limit.HookTime)
	w.converge()
	w.requireAbsent("job/farewell")
}

func TestSharingSettingsDoesNotSkipDeleteHooksButSharingAWorkloadDoes(t *testing.T) {
	w := newWorld(t)
	settings, workload := configMap("settings", "1"), deployment("web", "1", "web:1")
	farewell := func(name string) string {
		return configMap(name, "1") + configMap("farewell-"+name, "1", "helm.sh/hook: pre-delete")
	}
	w.set("sharer", settings+farewell("sharer"))
	w.set("old-name", workload+farewell("old-name"))
	w.set("stays", settings+workload)
	w.converge()
	requireSame := w.pin("cm/settings", "deploy/web")
	w.remove("sharer", "old-name")
	w.commit()
	w.approve(w.waitPlan(1, "app old-name would go without its pre-delete hooks"))
	w.converge()
	requireSame()
	if ran := matching(w.wire.take(), "PATCH", "/farewell-"); len(ran) != 1 || !strings.HasSuffix(ran[0], "sharer") {
		t.Errorf("the delete hooks that ran: %q", ran)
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
	w.requireAbsent("deploy/late")
	w.pin("job/first", "job/second")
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

func TestASyncFailHookThatIsRefusedOrFailsShowsBesideTheFailure(t *testing.T) {
	w := newWorld(t)
	const hook = "argocd.argoproj.io/hook: SyncFail"
	w.set("refused", configMap("Invalid_One", "1")+configMap("Invalid_Alert", "1", hook))
	w.set("failed", configMap("Invalid_Two", "1")+job("notify", "a:1", hook))
	w.commit()
	w.waitApp("refused", v1alpha1.SyncFailed, "/Invalid_One", "sync-fail hook ConfigMap "+w.ns+"/Invalid_Alert")
	w.failJob("notify")
	w.waitApp("failed", v1alpha1.SyncFailed, "/Invalid_Two", "sync-fail hook Job "+w.ns+"/notify failed")

	w.set("refused", configMap("one", "1"))
	w.set("failed", configMap("two", "1"))
	status := w.converge()
	if warnings := slices.Concat(appOf(status, "refused").Warnings, appOf(status, "failed").Warnings); len(warnings) > 0 {
		t.Errorf("the mended apps warn of %q", warnings)
	}
}

func TestASyncLeavesARunningHookAfterASyncFailHookHasFailed(t *testing.T) {
	w := newWorld(t)
	const hook = "argocd.argoproj.io/hook: "
	w.create("job/", "person", job("migrate", "theirs:1"))
	w.set("a", configMap("a", "1")+job("migrate", "a:1", hook+"PreSync")+job("notify", "a:1", hook+"SyncFail", "argocd.argoproj.io/hook-delete-policy: HookFailed"))
	w.commit()
	w.failJob("notify")
	w.waitDeleted("job/notify")
	w.delete("job/migrate")
	w.waitApp("a", v1alpha1.SyncWaiting, "/migrate", "started")
	requireSame := w.pin("job/migrate")

	w.requestSync("a")
	w.commit()
	w.waitStatus("the sync", func(status *event.Status) bool {
		return appOf(status, "a").SyncToken != 0 && appOf(status, "a").Sync == v1alpha1.SyncWaiting
	})
	requireSame()
	w.completeJob("migrate")
	w.converge()
}
