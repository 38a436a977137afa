package reconcile

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/internal/testkit/wait"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

func TestAKillAtAnyStepLosesTrackOfNothing(t *testing.T) {
	w := newWorld(t)
	for step, survived := 1, false; !survived; step++ {
		w.set("a", configMap("stays", "1")+configMap("old", "1"))
		w.converge()
		w.requireAbsent("cm/new-1", "cm/new-2")
		requireSame := w.pin("cm/stays")

		w.wire.dieAfter(step)
		w.set("a", configMap("stays", "2")+configMap("new-1", "1")+configMap("new-2", "1"))
		w.commit()
		w.waitStatus("the kill", func(status *event.Status) bool {
			survived = w.isConverged(status)
			return survived || w.wire.isCut()
		})
		w.restart()
		requireSame()
	}
	w.converge()
	w.requireAbsent("cm/old")
}

// The objects wait behind one that is not healthy, so all is rendered and stored, and the API server is spared
// 20,000 writes. BenchmarkAppOf20000Objects makes them.
func TestTheInventoryOfAHugeAppIsShardedAndComesBackWhole(t *testing.T) {
	w := newWorld(t)
	w.set("huge", deployment("gate", "1", "gate:1", `hubward.io/order: "-1"`)+manyConfigMaps(20_000))
	w.commit()
	w.waitApp("huge", v1alpha1.SyncWaiting, "/gate")
	if secrets := matching(w.wire.take(), "POST", "/secrets"); len(secrets) < 2 {
		t.Errorf("the state is in %d Secrets, want shards", len(secrets))
	}

	w.restart()
	wait.For(t, "the app to be read back", func() error {
		if objects, known := w.objectsOf("huge"); !known || len(objects.Objects) != 20_001 {
			return errors.New("it is not there in full")
		}
		return nil
	})
}

func manyConfigMaps(count int) string {
	var manifests strings.Builder
	for i := range count {
		manifests.WriteString(configMap(fmt.Sprint("object-", i), digest.Of([]byte{byte(i), byte(i >> 8)}).String()))
	}
	return manifests.String()
}

func TestTwoPodsOfOneAgentLeaveItsStateWhole(t *testing.T) {
	w := newWorld(t)
	w.set("a", configMap("changed", "1")+configMap("dropped", "1"))
	w.converge()
	old := w.agent
	// One pod knows the other's apply by its time, which the API server keeps in whole seconds.
	applied := time.Now().Unix()
	wait.For(t, "the next second", func() error {
		if time.Now().Unix() == applied {
			return errors.New("it is the same")
		}
		return nil
	})

	// The old pod has lost its stream to the new one, and goes on with what it knew.
	w.start()
	w.set("a", configMap("changed", "2")+configMap("added", "1"))
	w.converge()
	wait.For(t, "the old pod to learn of the new state", func() error {
		if status := old.Status(); status == nil || !w.apps["a"].Is(appOf(status, "a").Applied) {
			return fmt.Errorf("its status is %+v", status)
		}
		return nil
	})
	old.stop()
	w.requireField("cm/changed", "data.value", "2")
	w.requireAbsent("cm/dropped")

	w.restart()
	w.set("a", configMap("changed", "3"))
	w.converge()
	w.requireAbsent("cm/added")
}

func TestDamagedStateStopsTheAgentAndSaysSo(t *testing.T) {
	w := newWorld(t)
	w.setMany("a")
	w.converge()
	w.kill()
	stateSecret := "secret/" + w.agentNS + "/hubward-agent-state-0"
	w.edit(stateSecret, "stringData: {content: rubbish}")
	w.start()
	w.commit()
	wait.For(t, "the damage to be reported", func() error {
		if status := w.Status(); status == nil || !strings.Contains(status.Message, "hubward-agent-state-0 is damaged") {
			return fmt.Errorf("the status is %+v", status)
		}
		return nil
	})
	requireSame := w.pin("cm/a")
	w.delete(stateSecret)
	w.converge()
	requireSame()
}

func TestAnAgentNarrowedToNamespacesStillWatches(t *testing.T) {
	t.Parallel()
	w := emptyWorld(t)
	for _, namespace := range []string{w.ns, w.agentNS} {
		w.create("role/"+namespace+"/", "admin", object("rbac.authorization.k8s.io/v1", "Role", "all", "", `rules: [{apiGroups: ["*"], resources: ["*"], verbs: ["*"]}]`))
		w.create("binding/"+namespace+"/", "admin", object("rbac.authorization.k8s.io/v1", "RoleBinding", "all", "",
			"roleRef: {kind: Role, name: all}, subjects: [{kind: User, name: $ns}]"))
	}
	w.cluster.Impersonate.UserName = w.ns
	w.start()
	w.set("inside", configMap("a", "1")+configMap("dropped", "1"))
	w.converge()
	w.edit("cm/a", "data: {value: drifted}")
	w.waitField("cm/a", "data.value", "1")

	w.restart()
	w.set("inside", configMap("a", "1"))
	w.set("outside", configMap(w.ns, "1"), into("default"))
	w.commit()
	w.waitApp("outside", v1alpha1.SyncFailed, "forbidden")
	w.waitApp("inside", v1alpha1.SyncApplied, "Healthy")
	w.requireAbsent("cm/dropped")
	w.remove("outside")
	w.converge()
}
