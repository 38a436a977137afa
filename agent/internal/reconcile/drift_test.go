package reconcile

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/hubward/hubward/agent/internal/model"
	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/internal/render/appspec"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

func TestDriftIsRepairedWithoutThePrincipalAcrossARestart(t *testing.T) {
	w := newWorld(t)
	w.set("a", configMap("edited", "1")+configMap("deleted", "1")+configMap("unlabelled", "1")+deployment("web", "2", "web:1")+
		object("v1", "Secret", "plain", "", "stringData: {password: one}"))
	w.converge()
	w.blobs.Clear()
	drift := func() {
		w.edit("cm/edited", "data: {value: null}")
		w.delete("cm/deleted")
		w.edit("cm/unlabelled", "{metadata: {labels: null}, data: {value: other}}")
		w.edit("deploy/web", "spec: {replicas: 7}", "scale")
		w.edit("secret/plain", "stringData: {password: two}")
	}
	waitRepaired := func() {
		for _, name := range []string{"edited", "deleted", "unlabelled"} {
			w.waitField("cm/"+name, "data.value", "1")
		}
		w.waitField("deploy/web", "spec.replicas", "2")
		w.waitField("secret/plain", "data.password", "b25l")
	}
	drift()
	waitRepaired()
	w.kill()
	drift()
	w.start()
	waitRepaired()
}

func TestWhatOthersAddIsNotDrift(t *testing.T) {
	w := newWorld(t)
	w.set("a", configMap("a", "1")+deployment("web", "1", "web:1"))
	w.converge()
	w.wire.take()
	w.edit("cm/a", "{metadata: {annotations: {theirs: x}}, data: {theirs: x}}")
	w.edit("deploy/web", "spec: {template: {metadata: {annotations: {restartedAt: now}}}}")
	w.makeAvailable("web")
	w.waitApp("a", v1alpha1.SyncApplied, "Healthy")
	w.converge()
	if writes := w.wire.takeWrites(); len(writes) > 0 {
		t.Errorf("wrote %q", writes)
	}
}

func TestWithoutSelfHealDriftIsReportedUntilUndoneOrSynced(t *testing.T) {
	w := newWorld(t)
	w.set("a", configMap("a", "1"), noSelfHeal)
	w.converge()
	for _, value := range []string{"2", "3"} {
		w.edit("cm/a", "data: {value: '"+value+"'}")
		w.waitApp("a", v1alpha1.SyncDrifted, "ConfigMap "+w.ns+"/a", "by editor")
		if objects, _ := w.objectsOf("a"); !objects.Objects[0].Drifted || objects.Objects[0].Resource != "configmaps" {
			t.Errorf("objects: %+v", objects)
		}
		w.requireField("cm/a", "data.value", value)
		w.edit("cm/a", "data: {value: '1'}")
		w.waitApp("a", v1alpha1.SyncApplied)
	}

	w.delete("cm/a")
	w.waitApp("a", v1alpha1.SyncDrifted, "missing")
	w.requestSync("a")
	w.converge()
	w.requireField("cm/a", "data.value", "1")
}

func TestIgnoredFieldsKeepTheirLiveValues(t *testing.T) {
	w := newWorld(t)
	ignore := func(s *appspec.Spec) {
		s.App.Spec.IgnoreDifferences = []v1alpha1.IgnoreDifference{{Kind: "ConfigMap", JSONPointers: []string{"/data/tuned"}}}
	}
	manifest := func(value string) string {
		return object("v1", "ConfigMap", "a", "", "data: {tuned: git, value: '"+value+"'}")
	}
	w.set("a", manifest("1"), ignore)
	w.converge()
	w.requireField("cm/a", "data.tuned", "git")

	w.edit("cm/a", "data: {tuned: live}")
	w.edit("cm/a", "data: {value: drifted}")
	w.waitField("cm/a", "data.value", "1")
	w.set("a", manifest("2"), ignore)
	w.converge()
	w.requireField("cm/a", "data", "map[tuned:live value:2]")
}

func TestReplicasAreLeftToAnAutoscaler(t *testing.T) {
	w := newWorld(t)
	apps := func(image, handedOver string) {
		w.set("a", deployment("own", "2", image)+autoscaler("own")+deployment("foreign", "2", image)+handedOver)
		w.converge()
	}
	w.create("hpa/", "admin", autoscaler("foreign"))
	apps("web:1", deployment("handed", "5", "web:1"))
	w.edit("deploy/own", "spec: {replicas: 6}", "scale")
	w.edit("deploy/foreign", "spec: {replicas: 6}", "scale")

	apps("web:2", deployment("handed", "", "web:2")+autoscaler("handed"))
	for name, replicas := range map[string]string{"own": "6", "foreign": "6", "handed": "5"} {
		w.requireField("deploy/"+name, "spec.replicas", replicas)
		if spec := w.field("deploy/"+name, "spec"); !strings.Contains(spec, "web:2") {
			t.Errorf("%s was not upgraded: %s", name, spec)
		}
	}

	w.set("a", deployment("own", "2", "web:2"))
	w.converge()
	w.requireField("deploy/own", "spec.replicas", "2")
}

func TestRepairsBackOffFromAControllerThatFightsBack(t *testing.T) {
	w := newWorld(t)
	w.set("a", configMap("a", "1"))
	w.converge()
	// The fight goes on until the agent says that it has slowed down, which a hot loop never would.
	for slowed := false; !slowed; {
		w.edit("cm/a", "data: {value: theirs}")
		w.waitStatus("a repair or a pause", func(status *event.Status) bool {
			slowed = hasAll(appOf(status, "a").Message, []string{"keeps being changed", "by editor"})
			return slowed || w.field("cm/a", "data.value") == "1"
		})
		if repairs := len(matching(strings.Split(w.logText(), "\n"), "Repaired")); repairs > 20*model.FreeRounds {
			t.Fatalf("%d repairs, and no sign of backing off", repairs)
		}
	}
	w.waitField("cm/a", "data.value", "1")
}

func TestAFlappingAppDoesNotHideAQuietFailure(t *testing.T) {
	w := newWorld(t)
	w.set("flapping", deployment("web", "1", "web:1"))
	w.converge()
	w.chart("quiet", `{{ fail "once" }}`)
	w.commit()
	// Nobody reads Changed meanwhile, as if the hub were slow.
	for i := range 30 {
		w.edit("deploy/web", fmt.Sprintf("status: {replicas: %d}", i%2), "status")
	}
	w.makeAvailable("web")
	w.waitApp("flapping", v1alpha1.SyncApplied, "Healthy")
	w.waitApp("quiet", v1alpha1.SyncFailed, "once")
	if pending := len(w.Changed()); pending != 1 {
		t.Errorf("%d wake-ups are queued, want one for them all", pending)
	}
}

func expiringJob(image string) string {
	return withSpec(job("task", image), "ttlSecondsAfterFinished: 0")
}

func TestAJobThatExpiresRunsOnceForEachManifest(t *testing.T) {
	w := newWorld(t)
	apply := func(image, value string) {
		w.set("a", expiringJob(image)+configMap("later", value, `hubward.io/order: "1"`))
		w.commit()
	}
	requireDone := func(value string) {
		t.Helper()
		w.requestSync("a")
		w.converge()
		w.waitApp("a", v1alpha1.SyncApplied, "Healthy")
		w.requireField("cm/later", "data.value", value)
		w.requireAbsent("job/task")
	}
	apply("task:1", "1")
	w.waitApp("a", v1alpha1.SyncWaiting, "/task")
	// Deleted before it has finished, it has drifted like any other object.
	w.delete("job/task")
	w.completeJob("task")
	w.converge()
	w.delete("job/task")
	apply("task:1", "2")
	requireDone("2")
	w.restart()
	requireDone("2")

	apply("task:2", "3")
	w.waitApp("a", v1alpha1.SyncWaiting, "/task")
	w.stop()
	w.completeJob("task")
	w.delete("job/task")
	w.start()
	w.commit()
	w.waitApp("a", v1alpha1.SyncFailed, "/task", "whether it succeeded is unknown")
	w.requireAbsent("job/task")
	w.requireField("cm/later", "data.value", "2")
	w.requestSync("a")
	w.commit()
	w.completeJob("task")
	w.converge()
	w.delete("job/task")
	requireDone("3")
}

func TestASyncLeavesAFailedJobToTheContentThatItBrings(t *testing.T) {
	for name, image := range map[string]string{"mended": "task:2", "unchanged": "task:1"} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.set("a", expiringJob("task:1"), manual)
			w.requestSync("a")
			w.converge()
			w.failJob("task")
			w.waitApp("a", v1alpha1.SyncApplied, "Degraded")
			w.delete("job/task")
			w.waitExpired("a")
			w.set("a", expiringJob(image)+job("backup", "task:1", "helm.sh/hook: pre-upgrade"), manual)
			w.commit()
			w.waitApp("a", v1alpha1.SyncManual, "Degraded")

			w.requestSync("a")
			for _, restart := range []func(){func() {}, w.restart} {
				restart()
				w.commit()
				w.waitApp("a", v1alpha1.SyncWaiting, "/backup", "started")
			}
			w.requireAbsent("job/task")
			w.completeJob("backup")
			w.converge()
			w.requireImage("job/task", image)
		})
	}
}

func TestASyncOfAHeldAppRunsItsFailedJobAgain(t *testing.T) {
	for name, later := range map[string]string{"applied": "", "pending": configMap("later", "1", `hubward.io/order: "1"`)} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.set("a", expiringJob("task:1")+later)
			w.commit()
			w.failJob("task")
			w.waitStatus("the failure", func(status *event.Status) bool {
				return appOf(status, "a").Health == v1alpha1.HealthDegraded || appOf(status, "a").Sync == v1alpha1.SyncFailed
			})
			w.delete("job/task")
			w.waitExpired("a")
			w.hold("a")
			w.requestSync("a")
			w.commit()
			w.waitThere("job/task")
		})
	}
}

// waitExpired waits until the agent has noted that an app's Job is gone, which no status shows.
func (w *world) waitExpired(name string) {
	w.t.Helper()
	w.waitStatus("the Job to count as expired", func(*event.Status) (expired bool) {
		w.controller.Load().withModel(func(cluster *model.Cluster) {
			expired = slices.ContainsFunc(cluster.Apps[name].Inventory.Sorted(), func(entry *state.Entry) bool { return entry.Expired })
		})
		return expired
	})
}

func TestAnExpiredJobThatFailedStaysDegradedUntilASync(t *testing.T) {
	w := newWorld(t)
	w.set("a", expiringJob("task:1"))
	w.converge()
	w.failJob("task")
	w.waitApp("a", v1alpha1.SyncApplied, "Degraded")
	w.stop()
	w.delete("job/task")
	w.start()
	w.commit()
	w.waitApp("a", v1alpha1.SyncApplied, "Degraded", "/task")
	w.requireAbsent("job/task")

	w.requestSync("a")
	w.commit()
	w.completeJob("task")
	w.waitApp("a", v1alpha1.SyncApplied, "Healthy")
}
