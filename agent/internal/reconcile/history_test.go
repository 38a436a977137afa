package reconcile

import (
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/resourceproxy"
	"github.com/hubward/hubward/internal/testkit/wait"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// from has the next snapshots say which commit brought app a.
func (w *world) from(commit string) {
	w.next.Origins = []event.Origin{{Apps: []string{"a"}, Commit: &v1alpha1.Commit{SHA: commit}, Change: w.next.Sequence + 1}}
}

// waitHistory waits until an app's revisions, the newest first, start as given.
func (w *world) waitHistory(app, want string) (reply *resourceproxy.HistoryReply) {
	w.t.Helper()
	wait.For(w.t, "the history to start with "+want, func() (err error) {
		if reply, err = w.History(w.t.Context(), resourceproxy.HistoryQuery{App: app}); err != nil {
			return err
		}
		var got strings.Builder
		for _, revision := range reply.Revisions {
			if revision.Commit != nil {
				got.WriteString(revision.Commit.SHA + " ")
			}
			got.WriteString(string(revision.Outcome) + "; ")
		}
		if !strings.HasPrefix(got.String()+".", want) {
			return fmt.Errorf("it is %s", &got)
		}
		return nil
	})
	return reply
}

// stopAndStart lets the agent write what it has queued, and no more.
func (w *world) stopAndStart() {
	w.stop()
	w.start()
}

func TestTheHistoryHasEachContentOnceAndOutlastsTheAgentAndTheApp(t *testing.T) {
	w := newWorld(t)
	w.from("broken")
	w.set("a", "{{")
	w.commit()
	w.waitHistory("a", "broken Failed; .")
	w.stopAndStart()

	w.from("one")
	w.set("a", configMap("web", "1"))
	w.converge()
	w.from("policy")
	w.set("a", configMap("web", "1"), manual)
	w.converge()
	w.from("unapproved")
	w.set("a", configMap("web", "2"), manual)
	w.commit()
	w.waitApp("a", v1alpha1.SyncManual)
	w.from("revert")
	w.set("a", configMap("web", "1"), manual)
	w.converge()
	w.waitHistory("a", "revert Healthy; ")
	w.stopAndStart()
	w.next.Origins = nil
	w.converge()
	reply := w.waitHistory("a", "revert Healthy; unapproved Superseded; one Healthy; broken Failed; .")
	if r := reply.Revisions; r[0].ID != r[2].ID || r[1].ID == "" || !r[0].Current || r[2].Current || r[3].Message == "" || r[3].At.IsZero() {
		t.Errorf("the revisions are %+v", r)
	}

	w.from("two")
	w.set("a", configMap("web", "2"))
	w.converge()
	w.rollBack()
	if back := w.waitHistory("a", "revert Healthy; two Healthy; ").Revisions[0]; !strings.HasPrefix(back.Cause, "rolled back") {
		t.Errorf("the rollback is %+v", back)
	}
	w.Obey(&event.Orders{Serial: 1 << 63}, false)
	w.converge()
	w.waitHistory("a", "two Healthy; revert Healthy; two Healthy; ")

	w.from("gone")
	w.remove("a")
	w.commit()
	w.approve(w.waitPlan(1))
	w.converge()
	w.stopAndStart()
	w.waitHistory("a", "gone Removed; two Healthy; ")
	for i := range limit.HistoryRevisions {
		w.from(fmt.Sprint(i))
		w.set("a", configMap("web", fmt.Sprint(i)))
		w.converge()
		if i == 0 {
			w.waitHistory("a", "0 Healthy; gone Removed; ")
		}
	}
	if kept := w.waitHistory("a", "19 Healthy; ").Revisions; len(kept) != limit.HistoryRevisions {
		t.Errorf("%d revisions are kept", len(kept))
	}
}

func TestAFightCostsNoWritesAndFlushesNoHandEdit(t *testing.T) {
	w := newWorld(t)
	var manifests strings.Builder
	for i := range limit.HistoryRepairs + 2 {
		manifests.WriteString(configMap(fmt.Sprint("c", i), "1"))
	}
	w.set("a", manifests.String())
	w.converge()
	editAs := func(manager string, index int) {
		objects, name := w.at(fmt.Sprint("cm/c", index))
		_, err := objects.Patch(t.Context(), name, types.MergePatchType, w.toJSON("data: {value: hunter2}"), metav1.PatchOptions{FieldManager: manager})
		must(t, err)
		w.waitField("cm/"+name, "data.value", "1")
	}
	fight := func() {
		for i := range limit.HistoryRepairs + 2 {
			editAs("controller", i)
		}
	}
	editAs("person", 0)
	fight()
	w.stopAndStart()
	stored := fmt.Sprint(w.waitHistory("a", "Healthy; .").Repairs)
	fight()
	w.stopAndStart()
	repairs := w.waitHistory("a", "Healthy; .").Repairs
	if fmt.Sprint(repairs) != stored {
		t.Errorf("the fight has changed what is stored from\n%s to\n%v", stored, repairs)
	}
	oldest := repairs[len(repairs)-1]
	if len(repairs) != limit.HistoryRepairs/2+1 || oldest.By != "person" || !strings.HasSuffix(oldest.Message, "c0: data.value") || strings.Contains(fmt.Sprint(repairs), "hunter2") {
		t.Errorf("the repairs are %+v", repairs)
	}
}
