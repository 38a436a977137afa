package reconcile

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

var eightApps = []string{"a", "b", "c", "d", "e", "f", "g", "h"}

func TestHeldAppsAreKeptAndRepaired(t *testing.T) {
	w := newWorld(t)
	w.setMany("a", "b")
	w.converge()
	requireSame := w.pin("cm/a")
	w.remove("a")
	for i, hold := range []event.Hold{{App: "a"}, {AppSet: "set"}, {}} {
		hold.Reason = fmt.Sprint("cause ", i)
		w.next.Holds = []event.Hold{hold}
		w.set("b", configMap("b", hold.Reason), after("a"))
		w.commit()
		w.waitApp("a", v1alpha1.SyncHeld, hold.Reason)
		w.waitApp("b", v1alpha1.SyncApplied)
		w.edit("cm/a", "data: {value: drifted}")
		w.waitField("cm/a", "data.value", "1")
		requireSame()
	}
	w.next.Holds = nil
	w.converge()
	w.requireAbsent("cm/a")
}

func TestAMassRemovalWaitsForApprovalOfThatExactPlan(t *testing.T) {
	w := newWorld(t)
	w.setMany(eightApps...)
	w.converge()
	w.remove(eightApps[:5]...)
	w.commit()
	five := w.waitPlan(5, "5 of the cluster's 8 apps")
	w.waitApp("a", v1alpha1.SyncRemoving, five.ID)

	// Neither more apps, nor fewer removals, nor a restart gets the rest through.
	w.setMany("a", "i", "j", "k", "l", "m")
	w.commit()
	four := w.waitPlan(4, "part of a larger one")
	w.waitApp("m", v1alpha1.SyncApplied)
	w.restart()
	w.approve(five)
	w.commit()
	if again := w.waitPlan(4); again.ID != four.ID {
		t.Errorf("the plan is %s after a restart, and was %s", again.ID, four.ID)
	}
	w.get("cm/b")

	w.approve(four)
	w.converge()
	w.requireAbsent("cm/b", "cm/c", "cm/d", "cm/e")
	w.get("cm/a")
}

func TestRemovalsBehindAHoldStillCount(t *testing.T) {
	w := newWorld(t)
	w.setMany(eightApps...)
	w.converge()
	w.remove("a", "b", "c")
	w.next.Holds = []event.Hold{{App: "new", Reason: "no such key"}}
	w.commit()
	w.waitPlan(3, "app new is held", "no such key")
	w.remove("d", "e")
	w.next.Holds = nil
	w.commit()
	w.waitPlan(5, "5 of the cluster's 8 apps")
	w.get("cm/a")
}

func TestTheLastAppGoesOnlyWithApprovalWhichCannotBeUsedTwice(t *testing.T) {
	w := newWorld(t)
	w.setMany("a")
	w.converge()
	w.remove("a")
	w.commit()
	first := w.waitPlan(1, "every app")
	w.setMany("a")
	w.converge()

	w.remove("a")
	w.approve(first)
	w.commit()
	w.waitApp("a", v1alpha1.SyncRemoving, "deletion held")
	w.get("cm/a")
	w.approve(w.waitPlan(1, "every app"))
	w.converge()
	w.requireAbsent("cm/a")
}

func TestAnAppThatWasNeverAppliedDoesNotCountAsLost(t *testing.T) {
	w := newWorld(t)
	w.setMany("a", "stays")
	w.chart("broken", `{{ fail "broken" }}`)
	w.commit()
	w.waitApp("a", v1alpha1.SyncApplied)
	w.waitApp("stays", v1alpha1.SyncApplied)
	w.remove("a", "broken")
	w.converge()
	w.requireAbsent("cm/a")
}

func TestAnUnlistedClusterSaysSoAndDeletesNothing(t *testing.T) {
	w := newWorld(t)
	w.set("a", configMap("a", "1"), ephemeral)
	w.converge()
	w.remove("a")
	w.next.Unlisted = true
	w.commit()
	w.waitPlan(1, "not in the cluster map")
	if text := w.Status().Message + w.logText(); strings.Count(text, "cluster is not in the cluster map of the control repo") != 2 {
		t.Errorf("want it said in both status and log: %s", text)
	}
	w.next.Unlisted = false
	w.commit()
	w.waitPlan(1, "the cluster is back")
	w.get("cm/a")
}

func TestAFleetWideGuardOutlastsTheSnapshotThatRaisedIt(t *testing.T) {
	w := newWorld(t)
	w.setMany("a", "b")
	w.converge()
	w.remove("a")
	w.next.GuardedSets = []string{"set"}
	w.commit()
	w.waitPlan(1, "across the fleet")
	w.next.GuardedSets = nil
	w.set("b", configMap("b", "2"))
	w.commit()
	w.waitApp("b", v1alpha1.SyncApplied)
	w.get("cm/a")
	w.approve(w.waitPlan(1, "part of a larger one"))
	w.converge()
	w.requireAbsent("cm/a")
}

func TestAnAppThatRendersNothingWaitsUnlessAllowed(t *testing.T) {
	w := newWorld(t)
	w.setMany("guarded", "allowed")
	w.converge()
	w.chart("guarded", "")
	w.chart("allowed", "", allowEmpty)
	w.commit()
	w.waitApp("guarded", v1alpha1.SyncWaiting, "renders no objects")
	w.waitDeleted("cm/allowed")

	w.remove("guarded")
	w.commit()
	w.waitApp("guarded", v1alpha1.SyncRemoving, "deletion held")
	w.get("cm/guarded")
	w.approve(w.waitPlan(1, "lost all of its manifests"))
	w.converge()
	w.requireAbsent("cm/guarded")
}

func TestAnObjectThatOwnsAVolumeWaits(t *testing.T) {
	w := newWorld(t)
	w.set("a", configMap("stays", "1")+configMap("database", "1")+configMap("plain", "1"))
	w.converge()
	ownedBy := func(name string) string {
		return fmt.Sprintf("ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: %s, uid: %s}]", name, w.get("cm/"+name).GetUID())
	}
	w.create("cm/", "operator", object("v1", "ConfigMap", "between", ownedBy("database"), ""))
	w.create("pvc/", "operator", volumeClaim("data", "1Gi", ownedBy("between")))

	w.set("a", configMap("stays", "1"))
	w.converge()
	w.requireAbsent("cm/plain")
	w.get("cm/database")
	w.approve(w.waitPlan(1, "owns PersistentVolumeClaim "+w.ns+"/data"))
	w.commit()
	w.waitDeleted("cm/database")
}

func TestAnAppThatRendersObjectsAgainNeedsNoApproval(t *testing.T) {
	w := newWorld(t)
	w.set("a", configMap("back", "1")+configMap("dropped", "1"))
	w.converge()
	requireSame := w.pin("cm/back")
	w.chart("a", "")
	w.commit()
	w.waitPlan(2, "renders none")
	w.set("a", configMap("back", "1"))
	w.converge()
	w.requireAbsent("cm/dropped")
	requireSame()
}

func TestAnAppThatOnlyFailedDoesNotHideTheLossOfEveryApp(t *testing.T) {
	w := newWorld(t)
	w.setMany("a")
	w.set("invalid", configMap("Not_A_Name", "1"))
	w.commit()
	w.waitApp("a", v1alpha1.SyncApplied)
	w.waitApp("invalid", v1alpha1.SyncFailed)
	w.remove("a", "invalid")
	w.setMany("new")
	w.commit()
	w.waitPlan(1, "every app")
	w.get("cm/a")
}

func TestAppsThatLeaveTheirObjectsBehindCountAsGoing(t *testing.T) {
	w := newWorld(t)
	w.setMany(eightApps...)
	w.set("a", volumeClaim("data", "1Gi", ""))
	w.converge()
	w.remove(eightApps[:5]...)
	w.commit()
	w.waitPlan(4, "5 of the cluster's 8 apps")
	w.get("cm/b")
}

func TestAppsThatWereRenamedDoNotCountAsGoing(t *testing.T) {
	w := newWorld(t)
	w.setMany(eightApps...)
	w.converge()
	for _, name := range eightApps[:5] {
		w.remove(name)
		w.set("new-"+name, configMap(name, "1"))
	}
	w.remove("h")
	w.converge()
	w.requireAbsent("cm/h")
}

func TestAWaitForAHoldDoesNotAskForApproval(t *testing.T) {
	w := newWorld(t)
	w.setMany("a", "b")
	w.converge()
	w.remove("a")
	w.next.Holds = []event.Hold{{App: "new", Reason: "no such key"}}
	w.commit()
	w.waitApp("a", v1alpha1.SyncRemoving, "deletion held", "until no app that might want these objects is held")
	w.next.Holds = nil
	w.converge()
	if log := w.logText(); strings.Contains(log, "hubward approve") || !strings.Contains(log, "app new is held") {
		t.Errorf("the log is:\n%s", log)
	}
}

func TestARuleToKeepCountsBeforeItIsApplied(t *testing.T) {
	w := newWorld(t)
	w.setMany("policy", "annotation", "stays")
	w.converge()
	requireSame := w.pin("cm/policy", "cm/annotation")
	w.chart("policy", `{{ fail "broken" }}`, noPrune)
	w.set("annotation", configMap("annotation", "1", `hubward.io/prune: "false"`), after("policy"))
	w.commit()
	w.waitApp("policy", v1alpha1.SyncFailed, "broken")
	w.waitApp("annotation", v1alpha1.SyncWaiting, "app policy")
	w.remove("policy", "annotation")
	if status := w.converge(); status.RetainedCount != 2 {
		t.Errorf("retained: %v", status.Retained)
	}
	requireSame()
}

func TestAnObjectThatTwoGroupsServeIsNotPrunedUnderItsOldName(t *testing.T) {
	w := newWorld(t)
	const shared = `eventTime: "2025-01-01T00:00:00.000000Z", reportingInstance: one, action: Test, reason: Test, type: Normal, `
	w.set("a", object("v1", "Event", "note", "", shared+"reportingComponent: test, involvedObject: {namespace: $ns}"))
	w.converge()
	w.set("a", object("events.k8s.io/v1", "Event", "note", "", shared+"reportingController: test, regarding: {namespace: $ns}"))
	w.converge()
	if deleted := matching(w.wire.take(), "DELETE"); len(deleted) > 0 {
		t.Errorf("deleted: %q", deleted)
	}
}
