package reconcile

import (
	"fmt"
	"testing"

	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

func (w *world) giveVolume(path string) {
	w.t.Helper()
	owner := w.get(path)
	w.create("pvc/", "operator", volumeClaim("data", "1Gi", fmt.Sprintf("ownerReferences: [{apiVersion: %s, kind: %s, name: %s, uid: %s}]",
		owner.GetAPIVersion(), owner.GetKind(), owner.GetName(), owner.GetUID())))
}

func TestAHookOrARecreationThatWouldTakeAVolumeWaitsForApproval(t *testing.T) {
	for name, database := range map[string]func(version string) string{
		"hook": func(version string) string { return configMap("db", version, everyRelease) },
		"recreate": func(version string) string {
			return withImmutable(configMap("db", version, `hubward.io/recreate: "true"`))
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.chart("a", configMap("a", "1")+database("1"))
			w.converge()
			w.giveVolume("cm/db")
			requireSame := w.pin("cm/db")

			w.chart("a", configMap("a", "1")+database("2"))
			w.commit()
			plan := w.waitPlan(1, "owns PersistentVolumeClaim "+w.ns+"/data")
			w.restart()
			w.commit()
			w.waitApp("a", v1alpha1.SyncWaiting, plan.ID)
			requireSame()

			w.approve(plan)
			if status := w.converge(); len(status.Plans) > 0 {
				t.Errorf("plans are left: %+v", status.Plans)
			}
			w.requireField("cm/db", "data.value", "2")
		})
	}
}

// No controller runs here, so no claim ever names the StatefulSet as its owner: as in the moment after it is made.
func TestAHookThatIsSetToDeleteItsClaimsWaitsBeforeItOwnsThem(t *testing.T) {
	w := newWorld(t)
	w.chart("a", configMap("a", "1")+`---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db, annotations: {helm.sh/hook: post-install, helm.sh/hook-delete-policy: hook-succeeded}}
spec:
  selector: {matchLabels: {app: db}}
  persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete}
  template: {metadata: {labels: {app: db}}, spec: {containers: [{name: db, image: db}]}}
  volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]
`)
	w.commit()
	w.waitThere("statefulset/db")
	w.edit("statefulset/db", "status: {observedGeneration: 1, replicas: 1, updatedReplicas: 1, readyReplicas: 1}", "status")
	w.approve(w.waitPlan(1, "is set to delete its PersistentVolumeClaims"))
	if status := w.converge(); len(status.Plans) > 0 {
		t.Errorf("plans are left: %+v", status.Plans)
	}
}

func withImmutable(configMap string) string {
	return configMap[:len(configMap)-2] + ", immutable: true}\n"
}

func TestTheRemovalOfAManualAppWaitsForApprovalOrSync(t *testing.T) {
	w := newWorld(t)
	w.setMany("approved", "synced", "stays")
	w.converge()
	for _, name := range []string{"approved", "synced"} {
		w.set(name, configMap(name, "1"), manual)
	}
	w.converge()
	w.setMany("synced")
	w.converge()
	requireSame := w.pin("cm/approved", "cm/synced")

	w.remove("approved", "synced")
	w.commit()
	plan := w.waitPlan(1, "app approved is manual")
	w.restart()
	w.commit()
	w.waitApp("approved", v1alpha1.SyncRemoving, plan.ID)
	w.waitPlan(1, "app synced is manual")
	requireSame()

	w.approve(plan)
	w.requestSync("synced")
	w.converge()
	w.requireAbsent("cm/approved", "cm/synced")
}

func TestARenameOfAManualAppWaitsForApproval(t *testing.T) {
	w := newWorld(t)
	w.set("old", configMap("a", "1"), manual)
	w.requestSync("old")
	w.converge()
	requireSame := w.pin("cm/a")

	w.remove("old")
	w.set("new", configMap("a", "2")+configMap("hook", "1", everyRelease))
	w.commit()
	plan := w.waitPlan(1, "app old is manual", "leaves 1 to other apps")
	if plan.Objects[0].Action != v1alpha1.PlanMove {
		t.Errorf("the object that stays is listed as %+v", plan.Objects[0])
	}
	w.waitApp("new", v1alpha1.SyncWaiting, "removal of manual app old")
	w.requireField("cm/a", "data.value", "1")
	w.requireAbsent("cm/hook")

	w.approve(plan)
	w.converge()
	w.requireField("cm/a", "data.value", "2")
	requireSame()
}
