package reconcile

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/hubward/hubward/agent/internal/plan"
	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/testkit/wait"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

const (
	preInstall = "helm.sh/hook: pre-install"
	preDelete  = "helm.sh/hook: pre-delete"
	early      = `helm.sh/hook-weight: "-1"`
	late       = `helm.sh/hook-weight: "1"`
	typo       = `{{ fail "typo" }}`
)

// migrating is a chart whose hooks have the same names in every app.
func migrating(app string) string {
	return configMap(app, "1") + configMap("script", app, preInstall, early) + job("migrate", app+":1", preInstall)
}

// queue has app z run a chart's Job migrate, and app a wait for it. It returns a check that z's hooks are untouched.
func (w *world) queue(chart string) (requireSame func()) {
	w.t.Helper()
	w.chart("z", chart)
	w.commit()
	w.waitApp("z", v1alpha1.SyncWaiting, "/migrate", "started")
	requireSame = w.pin("job/migrate", "cm/script")
	w.chart("a", migrating("a"))
	w.commit()
	w.waitApp("a", v1alpha1.SyncWaiting, "waiting for app z")
	return requireSame
}

// waitTurn waits until one of some apps runs the Job migrate with its own script, and returns that app.
func (w *world) waitTurn(apps ...string) string {
	w.t.Helper()
	at := -1
	w.waitStatus(fmt.Sprint("the turn of one of ", apps), func(status *event.Status) bool {
		at = slices.IndexFunc(apps, func(app string) bool { return hasAll(appOf(status, app).Message, []string{"/migrate: Job", "started"}) })
		return at >= 0
	})
	w.requireField("cm/script", "data.value", apps[at])
	w.requireImage("job/migrate", apps[at]+":1")
	return apps[at]
}

func TestAppsWithAHookOfOneNameTakeTurnsAPhaseAtATime(t *testing.T) {
	w := newWorld(t)
	requireSame := w.queue(migrating("z") + job("verify", "z:1", preInstall, late))
	w.chart("b", migrating("b"))
	for _, happen := range []func(){func() {}, w.restart, func() { w.completeJob("migrate"); w.waitThere("job/verify") }, func() { w.hold("z") }} {
		happen()
		w.commit()
		w.waitApp("a", v1alpha1.SyncWaiting, "waiting for app z")
		w.waitApp("b", v1alpha1.SyncWaiting, "waiting for app z")
		requireSame()
	}

	w.completeJob("verify")
	for waiting := []string{"a", "b"}; len(waiting) > 0; {
		next := w.waitTurn(waiting...)
		w.completeJob("migrate")
		w.waitApp(next, v1alpha1.SyncApplied)
		waiting = slices.DeleteFunc(waiting, func(app string) bool { return app == next })
	}
	w.get("cm/z")
}

func TestARefusedHookHoldsNoOtherAppUp(t *testing.T) {
	w := newWorld(t)
	w.setMany("other")
	w.chart("leaving", configMap("leaving", "1")+configMap("script", "leaving", preDelete))
	w.converge()
	w.wire.refuse("PATCH /apis/batch/v1/namespaces/" + w.ns + "/jobs/migrate")
	w.chart("broken", migrating("broken"))
	w.commit()
	w.waitApp("broken", v1alpha1.SyncFailed, "/migrate")

	w.remove("leaving")
	w.chart("good", configMap("good", "1")+configMap("script", "good", preInstall))
	w.commit()
	w.waitApp("good", v1alpha1.SyncApplied)
	w.waitStatus("app leaving to be gone", func(status *event.Status) bool { return appOf(status, "leaving").Name == "" })

	w.wire.refuse()
	w.requestSync("broken")
	w.commit()
	w.waitTurn("broken")
}

func TestAnAppThatStopsRenderingKeepsItsRunningJob(t *testing.T) {
	w := newWorld(t)
	requireSame := w.queue(migrating("z"))
	w.chart("z", typo)
	w.chart("b", migrating("b"))
	w.commit()
	w.waitApp("z", v1alpha1.SyncFailed, "typo")
	w.waitApp("b", v1alpha1.SyncWaiting, "waiting for app z")
	w.chart("z", migrating("z"))
	w.commit()
	w.waitTurn("z")
	requireSame()
	w.completeJob("migrate")
	w.waitApp("z", v1alpha1.SyncApplied)
	w.waitTurn("a", "b")
}

func TestAPhaseThatHasStoppedYieldsWhenItsJobEndsAndGoesOnFromThere(t *testing.T) {
	w := newWorld(t)
	chart := migrating("z") + job("verify", "z:1", preInstall, late)
	w.queue(chart)
	w.chart("z", typo)
	w.commit()
	w.waitApp("z", v1alpha1.SyncFailed, "typo")
	w.completeJob("migrate")
	w.waitTurn("a")
	requireSame := w.pin("job/migrate")

	w.chart("z", chart)
	w.commit()
	w.waitApp("z", v1alpha1.SyncWaiting, "waiting for app a")
	w.completeJob("migrate")
	w.waitApp("z", v1alpha1.SyncWaiting, "/verify", "started")
	w.requireField("cm/script", "data.value", "z")
	w.completeJob("verify")
	w.converge()
	requireSame()
}

func TestAPhaseThatHasStoppedKeepsItsFailure(t *testing.T) {
	for name, end := range map[string]func(*world){
		"failed":    func(w *world) { w.failJob("migrate") },
		"timed-out": func(w *world) { w.backdate("z", 2*limit.HookTime) },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.queue(migrating("z"))
			w.chart("z", typo)
			w.commit()
			w.waitApp("z", v1alpha1.SyncFailed, "typo")
			end(w)
			w.waitTurn("a")
			requireSame := w.pin("job/migrate", "cm/script")
			w.chart("z", migrating("z"))
			w.commit()
			w.waitApp("z", v1alpha1.SyncFailed, "/migrate failed")
			requireSame()
		})
	}
}

func TestATurnEndsWithItsAppOrItsContent(t *testing.T) {
	for name, change := range map[string]func(*world){
		"removed":    func(w *world) { w.remove("z") },
		"superseded": func(w *world) { w.setMany("z") },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.setMany("other", "another")
			w.converge()
			w.queue(migrating("z"))
			change(w)
			w.commit()
			w.waitTurn("a")
			w.completeJob("migrate")
			w.converge()
		})
	}
}

func TestAnAppThatIsRemovedWhileItWaitsLeavesTheRunningJob(t *testing.T) {
	w := newWorld(t)
	requireSame := w.queue(migrating("z"))
	w.remove("a")
	w.commit()
	w.waitStatus("app a to be gone", func(status *event.Status) bool { return len(status.Apps) == 1 })
	requireSame()
	w.completeJob("migrate")
	w.converge()
}

func TestAJobThatWasCreatedJustBeforeAKillHasTheTurn(t *testing.T) {
	w := newWorld(t)
	w.chart("z", migrating("z"))
	// Each agent gets one step further than the last, so one dies with the Job made and the answer lost.
	for steps := 1; w.find("job/migrate") == nil; steps++ {
		w.restart()
		w.wire.dieAfter(steps)
		w.commit()
		wait.For(t, "the agent to die or the Job to run", func() error {
			if !w.wire.isCut() && w.find("job/migrate") == nil {
				return errors.New("neither has happened")
			}
			return nil
		})
		w.kill()
	}
	requireSame := w.pin("job/migrate", "cm/script")
	w.chart("z", typo)
	w.chart("a", migrating("a"))
	w.start()
	w.commit()
	w.waitApp("a", v1alpha1.SyncWaiting, "waiting for app z")
	requireSame()
}

func TestARemovalThatComesToWaitForItsDependentYieldsToIt(t *testing.T) {
	w := newWorld(t)
	w.set("other", toyDefinition("Namespaced", "a"))
	w.converge()
	w.chart("operator", configMap("operator", "1")+job("cleanup", "operator:1", preDelete))
	w.chart("db", configMap("database", "1")+toy("v1", "a: x")+job("cleanup", "db:1", preDelete), after("operator"))
	w.converge()
	w.create("pvc/", "operator", volumeClaim("data", "1Gi", "ownerReferences: [{apiVersion: $ns.test/v1, kind: Toy, name: toy, uid: "+string(w.get("toy/toy").GetUID())+"}]"))
	w.remove("operator", "db")
	w.commit()
	w.waitApp("operator", v1alpha1.SyncRemoving, "started")
	w.approve(w.waitPlan(1, "owns PersistentVolumeClaim"))
	w.commit()
	w.waitApp("db", v1alpha1.SyncRemoving, "waiting for app operator")
	w.requireImage("job/cleanup", "operator:1")

	w.completeJob("cleanup")
	w.waitApp("db", v1alpha1.SyncRemoving, "started")
	w.requireImage("job/cleanup", "db:1")
	w.get("cm/operator")
	w.completeJob("cleanup")
	w.converge()
	w.requireAbsent("cm/operator", "cm/database", "job/cleanup")
}

func TestARemovalThatComesToWaitForTheGuardYields(t *testing.T) {
	w := newWorld(t)
	w.setMany("other")
	w.chart("z", configMap("z", "1")+job("migrate", "z:1", preDelete))
	w.converge()
	w.remove("z")
	w.commit()
	w.waitApp("z", v1alpha1.SyncRemoving, "started")
	w.hold("other")
	w.chart("a", migrating("a"))
	w.commit()
	w.waitApp("z", v1alpha1.SyncRemoving, "deletion held")
	w.waitApp("a", v1alpha1.SyncWaiting, "waiting for app z")
	w.failJob("migrate")
	w.waitTurn("a")

	w.next.Holds = nil
	w.setMany("other")
	w.commit()
	w.waitPlan(1, "pre-delete hook", "failed")
	w.get("cm/z")
}

func TestARemovedAppLeavesAnotherAppsDeleteHookRunning(t *testing.T) {
	for name, chart := range map[string]string{"refused": withSpec(job("migrate", "a:1", preInstall), "parallelism: -1"), "unused": job("migrate", "a:1", "helm.sh/hook: pre-upgrade")} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.setMany("other", "another")
			w.chart("z", configMap("z", "1")+job("migrate", "z:1", preDelete))
			w.converge()
			w.chart("a", configMap("a", "1")+chart)
			w.commit()
			w.waitStatus("app a to be tried", func(status *event.Status) bool {
				return appOf(status, "a").Sync == v1alpha1.SyncFailed || w.isConverged(status)
			})
			w.remove("z")
			w.commit()
			w.waitApp("z", v1alpha1.SyncRemoving, "started")
			requireSame := w.pin("job/migrate")
			w.remove("a")
			w.commit()
			w.waitStatus("app a to wait or be gone", func(status *event.Status) bool {
				return appOf(status, "a").Name == "" || strings.Contains(appOf(status, "a").Message, "waiting for app z")
			})
			requireSame()
			w.completeJob("migrate")
			w.converge()
			w.requireAbsent("job/migrate", "cm/a", "cm/z")
		})
	}
}

func TestAPostDeleteHookThatWaitsForItsTurnOutlastsAFailedRound(t *testing.T) {
	w := newWorld(t)
	w.setMany("other", "another")
	w.chart("a", configMap("a", "1")+job("migrate", "a:1", "helm.sh/hook: post-delete"))
	w.converge()
	w.chart("z", migrating("z"))
	w.commit()
	w.waitTurn("z")
	w.remove("a")
	w.commit()
	w.waitApp("a", v1alpha1.SyncRemoving, "waiting for app z")
	w.requireAbsent("cm/a")

	w.wire.refuse("PUT /api/v1/namespaces/" + w.agentNS + "/secrets")
	w.remove("other")
	w.commit()
	w.waitApp("other", v1alpha1.SyncRemoving, "could not prune")
	w.wire.refuse()
	w.waitDeleted("cm/other")
	w.completeJob("migrate")
	w.waitApp("a", v1alpha1.SyncRemoving, "post-delete hook", "started")
	w.requireImage("job/migrate", "a:1")
}

func TestAppsWhoseHooksCannotBeMadeDoNotKeepReplacingEachOthers(t *testing.T) {
	for name, hook := range map[string]string{"pre-delete": "argocd.argoproj.io/hook: PreDelete", "sync-fail": "argocd.argoproj.io/hook: SyncFail"} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.setMany("other")
			w.create("job/", "person", job("task", "theirs:1"))
			hooks := configMap("script", "1", hook, `argocd.argoproj.io/sync-wave: "-1"`) + job("task", "ours:1", hook)
			for _, app := range []string{"a", "b"} {
				w.set(app, configMap(app, "1")+hooks)
			}
			w.converge()
			if name == "pre-delete" {
				w.remove("a", "b")
			} else {
				w.set("a", deployment("a", "-1", "web:1")+hooks)
				w.set("b", deployment("b", "-1", "web:1")+hooks)
			}
			// An app that fails only after several attempts is the measure of how many the others may make.
			w.wire.refuse("PATCH /api/v1/namespaces/" + w.ns + "/configmaps/measure")
			w.setMany("measure")
			w.commit()
			w.waitApp("measure", v1alpha1.SyncFailed)
			if replaced := len(matching(w.wire.take(), "DELETE", "/script")); replaced > 4*plan.QuietFailures {
				t.Errorf("the script was replaced %d times", replaced)
			}
			w.delete("job/task")
			w.waitThere("job/task")
		})
	}
}
