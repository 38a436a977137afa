package reconcile

import (
	"fmt"
	"testing"

	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/internal/render/appspec"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

func TestAnObjectThatMovesBetweenAppsIsNotRecreated(t *testing.T) {
	w := newWorld(t)
	place := func(holder, value string) {
		for _, name := range []string{"a", "b"} {
			if w.setMany(name); name == holder {
				w.set(name, configMap(name, "1")+configMap("moving", value))
			}
		}
	}
	place("a", "1")
	w.converge()
	requireSame := w.pin("cm/moving")
	for i, holder := range []string{"b", "a"} {
		place(holder, fmt.Sprint("move ", i))
		w.converge()
		requireSame()
		w.requireField("cm/moving", "data.value", fmt.Sprint("move ", i))
	}

	w.setMany("a")
	w.chart("b", `{{ fail "broken" }}`)
	w.commit()
	w.waitPlan(1, "app b does not render")
	place("b", "2")
	if status := w.converge(); len(status.Plans) > 0 {
		t.Errorf("plans are left: %+v", status.Plans)
	}
	requireSame()
}

func TestRenamingEveryAppDeletesNothingAndNeedsNoApproval(t *testing.T) {
	w := newWorld(t)
	names := []string{"a", "b", "c", "d", "e", "f"}
	w.setMany(names...)
	w.converge()
	w.remove(names...)
	for _, name := range names {
		w.set("renamed-"+name, configMap(name, "2"))
	}
	w.converge()
	if deletes := matching(w.wire.take(), "DELETE"); len(deletes) > 0 {
		t.Errorf("sent %q", deletes)
	}
}

func TestIdenticalClaimsShareAndDifferingOnesConflict(t *testing.T) {
	w := newWorld(t)
	w.set("z", configMap("shared", "1")+configMap("contested", "z"))
	w.converge()
	requireSame := w.pin("cm/shared", "cm/contested")
	w.set("a", configMap("shared", "1")+configMap("contested", "a")+configMap("own", "1"))
	for _, restart := range []func(){func() {}, w.restart} {
		restart()
		w.commit()
		w.waitApp("a", v1alpha1.SyncFailed, "conflict", "app z", "/contested")
		w.waitApp("z", v1alpha1.SyncApplied, "conflict", "app a", "/contested")
		w.requireField("cm/contested", "data.value", "z")
		w.get("cm/own")
	}

	w.remove("z")
	w.converge()
	w.requireField("cm/contested", "data.value", "a")
	requireSame()
}

func TestOnlyTheVeryObjectThatWasAppliedIsPruned(t *testing.T) {
	w := newWorld(t)
	w.set("a", configMap("stays", "1")+configMap("replaced", "1")+configMap("vanished", "1")+configMap("pinned", "1"))
	w.converge()
	w.kill()
	copied := "labels: {hubward.io/agent: " + w.agentNS + "}"
	w.delete("cm/replaced")
	w.delete("cm/vanished")
	w.edit("cm/pinned", `metadata: {annotations: {hubward.io/prune: "false"}}`)
	w.create("cm/", "operator", object("v1", "ConfigMap", "lookalike", copied, ""))
	w.create("cm/", "operator", object("v1", "ConfigMap", "replaced", copied, ""))
	requireSame := w.pin("cm/lookalike", "cm/replaced", "cm/pinned")

	w.set("a", configMap("stays", "1"))
	w.start()
	w.converge()
	requireSame()
	w.requireAbsent("cm/vanished")
}

func TestDataIsRetainedHoweverItLeaves(t *testing.T) {
	for _, way := range []string{"manifests", "app", "cluster"} {
		t.Run(way, func(t *testing.T) {
			w := newWorld(t)
			w.setMany("other")
			w.set("a", object("v1", "Namespace", "$ns-x", "", "")+toyDefinition("Namespaced", "color")+volumeClaim("data", "1Gi", "")+
				configMap("kept", "1", "helm.sh/resource-policy: keep")+configMap("marked", "1", `hubward.io/prune: "false"`)+
				object("v1", "ConfigMap", "settings", "namespace: "+w.agentNS, "")+
				configMap("plain", "1")+volumeClaim("scratch", "1Gi", `annotations: {hubward.io/prune: "true"}`))
			w.converge()
			requireSame := w.pin("ns/$ns-x", "crd/toys.$ns.test", "pvc/data", "cm/kept", "cm/marked", "cm/"+w.agentNS+"/settings")

			switch w.remove("a"); way {
			case "manifests":
				w.setMany("a")
			case "cluster":
				w.remove("other")
				w.commit()
				w.approve(w.waitPlan(3, "every app"))
			}
			w.commit()
			w.waitDeleted("cm/plain")
			w.waitDeleted("pvc/scratch")
			sixRetained := func(status *event.Status) bool { return status.RetainedCount == 6 && len(status.Retained) == 6 }
			w.waitStatus("six retained objects", sixRetained)
			requireSame()

			w.delete("cm/kept")
			w.waitStatus("the list to follow the cluster", func(status *event.Status) bool { return status.RetainedCount == 5 })
		})
	}
}

func TestPolicyCanKeepARemovedAppsObjects(t *testing.T) {
	w := newWorld(t)
	keepOnRemoval := func(s *appspec.Spec) { s.KeepOnRemoval = true }
	w.setMany("other")
	w.set("never", configMap("n1", "1")+configMap("n2", "1"), noPrune)
	w.set("living", configMap("l1", "1")+configMap("l2", "1"), keepOnRemoval)
	w.converge()
	requireSame := w.pin("cm/n1", "cm/n2", "cm/l1")
	w.set("never", configMap("n1", "1"), noPrune)
	w.set("living", configMap("l1", "1"), keepOnRemoval)
	w.converge()
	w.requireAbsent("cm/l2")

	w.remove("never", "living")
	w.converge()
	w.stop()
	w.start()
	if status := w.converge(); status.RetainedCount != 3 {
		t.Errorf("retained: %+v", status.Retained)
	}
	requireSame()
}

func TestAControllerOutlastsTheCustomResourcesThatNeedIt(t *testing.T) {
	w := newWorld(t)
	w.setMany("other")
	w.set("operator", toyDefinition("Namespaced", "color")+configMap("controller", "1"))
	w.set("user", object("$ns.test/v1", "Toy", "toy", "finalizers: [$ns.test/cleanup]", "")+configMap("credentials", "1"), after("operator"))
	w.converge()
	w.remove("operator", "user")
	w.commit()
	w.waitApp("user", v1alpha1.SyncRemoving, "finalizers")
	w.waitApp("operator", v1alpha1.SyncRemoving, "app user")
	w.get("cm/controller")
	w.get("cm/credentials")
	w.edit("toy/toy", "metadata: {finalizers: null}")
	w.converge()
	w.requireAbsent("cm/controller", "cm/credentials")
}

func TestARefusedDeleteIsNotForgotten(t *testing.T) {
	w := newWorld(t)
	w.set("a", configMap("stays", "1")+configMap("refused", "1")+configMap("goes", "1"))
	w.converge()
	w.wire.refuse(w.expand("DELETE /api/v1/namespaces/$ns/configmaps/refused"))
	w.set("a", configMap("stays", "1"))
	w.commit()
	w.waitApp("a", v1alpha1.SyncFailed, "could not delete", "/refused")
	w.requireAbsent("cm/goes")
	w.restart()
	w.converge()
	w.requireAbsent("cm/refused")
}

func TestAnEphemeralAppDoesNotTakeANamespaceThatAnotherMade(t *testing.T) {
	w := newWorld(t)
	w.setMany("other")
	w.set("maker", configMap("maker", "1"), into(w.ns+"-made"))
	w.converge()
	w.set("guest", configMap("guest", "1"), ephemeral, into(w.ns+"-made"))
	w.converge()
	for _, name := range []string{"maker", "guest"} {
		w.remove(name)
		w.converge()
	}
	w.get("ns/$ns-made")
	w.waitStatus("the namespace to be listed", func(status *event.Status) bool { return status.RetainedCount == 1 })
}

func TestAnEphemeralAppTakesAlongItsVolumesAndNamespace(t *testing.T) {
	w := newWorld(t)
	for _, name := range []string{"a", "b", "c", "d", "e"} {
		w.set(name, configMap(name, "1")+volumeClaim(name, "1Gi", ""), ephemeral, into(w.ns+"-made"))
	}
	w.set("guest", configMap("guest", "1"), ephemeral)
	w.converge()
	w.set("late", configMap("late", "1"), ephemeral, into(w.ns+"-made"))
	w.converge()

	w.remove("a", "b", "c", "d", "e", "guest", "late")
	w.next.Holds, w.next.GuardedSets = []event.Hold{{App: "late", Reason: "broken"}}, []string{"set"}
	w.commit()
	for _, name := range []string{"a", "b", "c", "d", "e"} {
		w.waitDeleted("pvc/$ns-made/" + name)
		w.edit("pvc/$ns-made/"+name, "metadata: {finalizers: null}")
	}
	w.waitStatus("all but the held app to go", func(status *event.Status) bool { return len(status.Apps) == 1 })
	w.get("ns/$ns-made")
	w.get("ns/$ns")

	w.next.Holds = nil
	w.commit()
	w.waitDeleted("ns/$ns-made")
}

func TestAnEphemeralNamespaceWaitsForAHeldAppThatWasNeverRead(t *testing.T) {
	w := newWorld(t)
	w.setMany("known")
	w.set("a", configMap("a", "1"), ephemeral, into(w.ns+"-made"))
	w.converge()
	w.remove("a")
	for _, hold := range []event.Hold{{App: "new", Reason: "one app"}, {AppSet: "another", Reason: "a whole set"}} {
		w.next.Holds = []event.Hold{hold}
		w.commit()
		w.waitPlan(1, hold.Reason)
		w.waitDeleted("cm/$ns-made/a")
		w.get("ns/$ns-made")
	}

	// This app is known to target another namespace.
	w.remove("known")
	w.next.Holds = []event.Hold{{App: "known"}}
	w.commit()
	w.waitDeleted("ns/$ns-made")
}
