package reconcile

import (
	"testing"

	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

const blank = "values.yaml is now blank"

// doubt has later snapshots carry doubts about the one AppSet.
func (w *world) doubt(doubts ...string) {
	w.doubts, w.next.Doubts = doubts, map[string][]string{"set": doubts}
}

func TestWhatGoesWithANewDoubtWaitsUntilApprovedOrWantedAgain(t *testing.T) {
	whole := configMap("a", "1") + configMap("extra", "1")
	for name, c := range map[string]struct {
		drop    func(*world)
		objects int
	}{"pruned": {func(w *world) { w.setMany("a") }, 1}, "removed": {func(w *world) { w.remove("a") }, 2}} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.setMany("other")
			w.set("a", whole)
			w.converge()
			requireSame := w.pin("cm/extra")
			slip := func() v1alpha1.Plan {
				w.doubt(blank)
				c.drop(w)
				w.commit()
				return w.waitPlan(c.objects, blank)
			}
			slip()
			w.restart()
			w.doubt()
			w.commit()
			w.waitPlan(c.objects, "looked like a slip at the time")
			w.set("a", whole)
			w.converge()
			w.waitStatus("no plan", func(status *event.Status) bool { return len(status.Plans) == 0 })
			requireSame()

			w.approve(slip())
			w.commit()
			w.waitDeleted("cm/extra")
		})
	}
}

func TestADoubtThatWasThereBeforeNeedsNoApproval(t *testing.T) {
	w := newWorld(t)
	w.setMany("other", "b")
	w.set("a", configMap("a", "1")+configMap("extra", "1"))
	w.converge()
	w.doubt(blank)
	w.converge()
	w.stop()
	w.start()
	w.setMany("a")
	w.remove("b")
	w.converge()
	w.requireAbsent("cm/extra", "cm/b")
}

func TestASyncOfAManualAppDoesNotSettleADoubt(t *testing.T) {
	w := newWorld(t)
	w.set("a", configMap("a", "1")+configMap("extra", "1"), manual)
	w.requestSync("a")
	w.converge()
	w.doubt(blank)
	w.set("a", configMap("a", "1"), manual)
	w.commit()
	w.waitApp("a", v1alpha1.SyncManual)
	w.restart()
	w.requestSync("a")
	w.commit()
	w.waitPlan(1, blank)
	w.get("cm/extra")
}

func TestRemovalsWaitWhileTheHubCountsAndThenGoUnasked(t *testing.T) {
	w := newWorld(t)
	w.setMany("other", "a")
	w.set("preview", configMap("preview", "1"), ephemeral)
	w.set("b", configMap("b", "1")+configMap("extra", "1"))
	w.converge()
	w.next.Uncounted = true
	w.remove("a", "preview")
	w.setMany("b")
	for _, restart := range []func(){func() {}, w.restart} {
		restart()
		w.commit()
		w.waitDeleted("cm/preview")
		w.waitDeleted("cm/extra")
		w.waitApp("a", v1alpha1.SyncRemoving, "counted")
		w.get("cm/a")
	}
	w.next.Uncounted = false
	w.converge()
	w.requireAbsent("cm/a")
}
