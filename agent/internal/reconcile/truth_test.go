package reconcile

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/types"

	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/internal/resourceproxy"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

func (w *world) objectsOf(app string) (*v1alpha1.AppObjects, bool) {
	return w.Objects(w.t.Context(), resourceproxy.ObjectsQuery{App: app})
}

// waitRetained waits until the kinds of the objects that are listed as retained are these.
func (w *world) waitRetained(kinds ...string) {
	w.t.Helper()
	w.waitStatus(fmt.Sprint("the retained objects to be ", kinds), func(status *event.Status) bool {
		var listed []string
		for _, object := range status.Retained {
			listed = append(listed, object.Kind)
		}
		return fmt.Sprint(listed) == fmt.Sprint(kinds) && status.RetainedCount == len(kinds)
	})
}

func TestANamespaceOrDefinitionIsListedAsRetainedOnlyWhileNoAppUsesIt(t *testing.T) {
	w := newWorld(t)
	w.setMany("other")
	w.set("a", configMap("a", "1")+toyDefinition("Namespaced", "color"), into(w.ns+"-made"))
	w.converge()
	for range 2 {
		w.remove("a")
		w.converge()
		w.waitRetained("Namespace", "CustomResourceDefinition")
		w.set("a", object("$ns.test/v1", "Toy", "toy", "", ""), into(w.ns+"-made"))
		w.converge()
		w.waitRetained()
	}
}

func TestWhatIsWantedAgainOrDeletedByHandIsNotListedAsRetained(t *testing.T) {
	w := newWorld(t)
	w.set("a", configMap("a", "1")+configMap("dropped", "1"), noPrune)
	w.set("b", configMap("b", "1"), noPrune)
	w.set("c", configMap("c", "1"), noPrune)
	w.converge()
	w.set("a", configMap("a", "1"), noPrune)
	w.remove("b", "c")
	w.converge()
	w.waitRetained("ConfigMap", "ConfigMap", "ConfigMap")

	w.set("b", configMap("b", "2"), manual)
	w.hold("a")
	w.commit()
	w.waitRetained("ConfigMap", "ConfigMap")
	w.delete("cm/dropped")
	w.waitRetained("ConfigMap")

	w.stop()
	w.delete("cm/c")
	w.create("cm/c", "person", configMap("c", "mine"))
	w.start()
	w.commit()
	w.waitApp("b", v1alpha1.SyncManual)
	w.waitRetained()
}

func TestAPlanOutlastsItsCauseAndItsReasonDoesNot(t *testing.T) {
	w := newWorld(t)
	w.set("a", configMap("a", "1"), into(w.ns+"-made"))
	w.setMany("b", "c")
	w.converge()
	w.remove("a", "b", "c")
	w.next.Unlisted = true
	w.commit()
	w.waitPlan(3, "not in the cluster map")
	w.waitRetained()

	w.next.Unlisted = false
	w.set("a", configMap("a", "1"), into(w.ns+"-made"))
	w.setMany("b")
	w.commit()
	plan := w.waitPlan(1, "the cluster is back")
	if status := w.Status(); len(plan.Reasons) != 1 || len(status.Plans) != 1 || status.RetainedCount > 0 {
		t.Errorf("the plans are %+v, and retained are %+v", status.Plans, status.Retained)
	}
	w.get("cm/c")
}

func TestAnAppDoesNotSpeakOfAPlanThatHasEnded(t *testing.T) {
	w := newWorld(t)
	w.setMany("a", "other")
	w.converge()
	w.set("a", "")
	w.commit()
	plan := w.waitPlan(1, "renders none")
	w.hold("a")
	w.commit()
	w.waitStatus("no word of the plan", func(status *event.Status) bool { return !strings.Contains(fmt.Sprint(status), plan.ID) })

	w.next.Holds = nil
	w.set("a", "")
	w.commit()
	w.waitApp("a", v1alpha1.SyncWaiting, plan.ID)
}

func TestASecretIsComparedKeyByKey(t *testing.T) {
	w := newWorld(t)
	secret := func(more string) string {
		return object("v1", "Secret", "db", "", `data: {same: "c2Ft\nZQ==", empty: ""}, stringData: {edited: MARKER-1, erased: MARKER-2, `+more+"}")
	}
	requireComparison := func(wanted string) {
		t.Helper()
		objects, _ := w.Objects(t.Context(), resourceproxy.ObjectsQuery{App: "a", Secret: types.NamespacedName{Namespace: w.ns, Name: "db"}})
		if got := fmt.Sprint(*objects.Objects[0].Comparison); got != wanted || strings.Contains(fmt.Sprint(objects.Objects[0].Wanted), "MARKER") {
			t.Errorf("the comparison is %s, and should be %s: %v", got, wanted, objects.Objects[0].Wanted)
		}
	}
	w.set("a", secret("old: MARKER-3"), manual, noSelfHeal)
	w.requestSync("a")
	w.converge()
	requireComparison("{[] [] [] }")

	w.edit("secret/db", "{stringData: {edited: by-hand, theirs: by-hand}, data: {erased: null}}")
	w.set("a", secret("new: MARKER-4"), manual, noSelfHeal)
	w.commit()
	w.waitApp("a", v1alpha1.SyncManual)
	requireComparison("{[edited erased new] [] [old] }")
}
