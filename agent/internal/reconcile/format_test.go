package reconcile

import (
	"os"
	"testing"

	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/hubward/hubward/agent/internal/hooks"
	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// firstFormatWorld has the namespaces that testdata/state-v1.yaml was written in.
func firstFormatWorld(t *testing.T) *world {
	t.Parallel()
	w := emptyWorld(t)
	w.ns, w.agentNS = "first-format", "first-format-agent"
	for _, name := range []string{w.ns, w.agentNS} {
		w.applyAs("ns/"+name, "admin", object("v1", "Namespace", name, "", ""))
	}
	return w
}

func TestStateOfTheFirstFormatStillOpens(t *testing.T) {
	w := firstFormatWorld(t)
	fixture, err := os.ReadFile("testdata/state-v1.yaml")
	must(t, err)
	w.create("secret/"+w.agentNS+"/", "agent", string(fixture))
	defer w.delete("secret/" + w.agentNS + "/hubward-agent-state-0")

	_, stored, err := state.Open(t.Context(), corev1client.NewForConfigOrDie(w.cluster).Secrets(w.agentNS), state.NewNotes(w.admin, w.agentNS))
	must(t, err)
	if stored.Hub != "hub" || stored.Sequence != 2 || len(stored.Retained) != 1 || stored.Retained[0].Name != "data" {
		t.Errorf("the hub is %q at %d, and retained are %v", stored.Hub, stored.Sequence, stored.Retained)
	}
	guarded := stored.Apps["guarded"]
	if entry := guarded.Inventory.Sorted()[0]; guarded.Departure.Guard == "" || entry.UID == "" || entry.Leaving == nil {
		t.Errorf("the removal is %+v, of %+v", guarded.Departure, entry)
	}
	applied := stored.Apps["applied"]
	if entry := applied.Inventory.Sorted()[0]; !applied.Applied.Prune || entry.Prune != state.PruneNever {
		t.Errorf("the policy is %+v, for %+v", applied.Applied.Policy, entry)
	}

	// With no principal, the agent repairs one app and finishes the other, whose hook it knows to have started.
	w.create("job/", "hubward", job("migrate", "task:1", hooks.Annotation+": "+stored.Apps["pending"].Pending.Run.ID+"/pre-install"))
	defer w.delete("job/migrate")
	w.completeJob("migrate")
	requireSame := w.pin("job/migrate")
	w.start()
	defer w.kill()
	w.waitApp("guarded", v1alpha1.SyncRemoving)
	w.waitApp("pending", v1alpha1.SyncApplied)
	w.waitField("cm/applied", "data.value", "1")
	w.requireField("cm/pending", "data.value", "1")
	w.requireAbsent("cm/guarded")
	w.waitHistory("applied", "Healthy; .")
	w.waitHistory("pending", "Healthy; .")
	requireSame()
}
