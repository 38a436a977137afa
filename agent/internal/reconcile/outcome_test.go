package reconcile

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hubward/hubward/agent/internal/model"
	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

func expiringHook(phase string) string {
	return withSpec(job("task", "task:1", "helm.sh/hook: "+phase), "ttlSecondsAfterFinished: 0")
}

// expire deletes a Job as the controller for times to live does, and then lets it go as the garbage collector would.
func (w *world) expire(name string) {
	w.t.Helper()
	client, _ := w.at("job/")
	must(w.t, client.Delete(w.t.Context(), name, metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationForeground)}))
	w.edit("job/"+name, "metadata: {finalizers: null}")
}

// failUnseen has a Job fail and expire while the agent is down.
func (w *world) failUnseen(name string) {
	w.stop()
	w.failJob(name)
	w.expire(name)
	w.start()
	w.commit()
}

func TestAHookWhoseEndWasNotSeenHasFailed(t *testing.T) {
	w := newWorld(t)
	w.chart("a", configMap("a", "1")+expiringHook("pre-install"))
	w.commit()
	w.waitApp("a", v1alpha1.SyncWaiting, "started")
	w.failUnseen("task")
	w.waitApp("a", v1alpha1.SyncFailed, model.Unseen)
	w.requireAbsent("cm/a", "job/task")

	w.requestSync("a")
	w.commit()
	w.completeJob("task")
	w.expire("task")
	w.converge()
	w.requireAbsent("job/task")
}

func TestABackupWhoseEndWasNotSeenLeavesTheDeletionToAPerson(t *testing.T) {
	w := newWorld(t)
	w.setMany("other")
	w.chart("a", configMap("a", "1")+expiringHook("pre-delete"))
	w.converge()
	w.remove("a")
	w.commit()
	w.waitApp("a", v1alpha1.SyncRemoving, "started")
	w.failUnseen("task")
	w.waitPlan(1, model.Unseen)
	w.get("cm/a")
}

func TestAHookThatGoesAsItFailsIsSeenToFail(t *testing.T) {
	w := newWorld(t)
	w.chart("a", configMap("a", "1")+expiringHook("pre-install"))
	w.commit()
	w.failJob("task")
	w.expire("task")
	if app := w.waitApp("a", v1alpha1.SyncFailed, "/task failed"); hasAll(app.Message, []string{model.Unseen}) {
		t.Errorf("the failure was missed: %s", app.Message)
	}
	w.requireAbsent("cm/a", "job/task")
}

func TestAJobWhoseEndWasNotSeenIsNeitherHealthyNorRunAgain(t *testing.T) {
	w := newWorld(t)
	w.set("a", expiringJob("task:1"))
	w.converge()
	w.failUnseen("task")
	w.waitApp("a", v1alpha1.SyncApplied, "Degraded", model.Unseen)
	w.requireAbsent("job/task")
}

func TestAJobThatWasSeenToSucceedStaysHealthyAndGone(t *testing.T) {
	for name, manifest := range map[string]string{"its own TTL": expiringJob("task:1"), "one that it was given": job("task", "task:1")} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.set("a", manifest)
			w.converge()
			w.edit("job/task", "spec: {ttlSecondsAfterFinished: 0}")
			w.completeJob("task")
			w.waitApp("a", v1alpha1.SyncApplied, "Healthy")
			w.stop()
			w.expire("task")
			w.start()
			w.commit()
			w.waitExpired("a")
			w.requestSync("a")
			w.commit()
			w.waitStatus("the sync", func(status *event.Status) bool { return appOf(status, "a").SyncToken != 0 })
			w.waitApp("a", v1alpha1.SyncApplied, "Healthy")
			w.requireAbsent("job/task")
		})
	}
}
