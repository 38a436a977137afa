package reconcile

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/internal/render/appspec"
	"github.com/hubward/hubward/internal/resourceproxy"
	"github.com/hubward/hubward/internal/testkit/wait"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

func (w *world) askRollback(query resourceproxy.RollbackQuery) *resourceproxy.RollbackReply {
	w.t.Helper()
	query.App = "a"
	reply, err := w.Rollback(w.t.Context(), query)
	must(w.t, err)
	return reply
}

// pinTo replaces the orders with a pin of app a, and returns its ID.
func (w *world) pinTo(revision *v1alpha1.Revision) string {
	w.t.Helper()
	var pin event.Pin
	must(w.t, pin.Content.UnmarshalText([]byte(revision.ID)))
	must(w.t, pin.Digest.UnmarshalText([]byte(revision.Digest)))
	serial := uint64(time.Now().UnixNano())
	order := v1alpha1.Order{ID: fmt.Sprint(serial), Kind: v1alpha1.OrderPin, App: "a"}
	w.Obey(&event.Orders{Serial: serial, Orders: []event.Order{{Order: order, Pin: &pin}}}, false)
	return order.ID
}

// waitPinned needs no snapshot.
func (w *world) waitPinned(pin string, sync v1alpha1.SyncState, phrases ...string) (app v1alpha1.AppStatus) {
	w.t.Helper()
	wait.For(w.t, fmt.Sprintf("the pinned app to be %s with %q", sync, phrases), func() error {
		if status := w.Status(); status != nil {
			app = appOf(status, "a")
		}
		if app.Pin != pin || app.Sync != sync || !hasAll(app.Message, phrases) || sync == v1alpha1.SyncApplied && app.Applied != app.Received {
			return fmt.Errorf("it is %+v", app)
		}
		return nil
	})
	return app
}

func (w *world) rollBack() string {
	w.t.Helper()
	reply := w.askRollback(resourceproxy.RollbackQuery{WithoutChanges: true})
	if reply.Refusal != "" {
		w.t.Fatal(reply.Refusal)
	}
	pin := w.pinTo(reply.To)
	w.waitPinned(pin, v1alpha1.SyncApplied)
	return pin
}

// takeBlobs has the principal serve nothing that it has now, and returns that.
func (w *world) takeBlobs() (blobs [][]byte) {
	w.blobs.Range(func(_, blob any) bool { blobs = append(blobs, blob.([]byte)); return true })
	w.blobs.Clear()
	return blobs
}

func (w *world) giveBlobs(blobs [][]byte) {
	for _, blob := range blobs {
		w.blobs.Store(digest.Of(blob), blob)
	}
}

func (w *world) shelved() (names []string) {
	secrets, _ := w.at("secret/" + w.agentNS + "/")
	list, err := secrets.List(w.t.Context(), metav1.ListOptions{LabelSelector: "hubward.io/store=" + state.ShelfName})
	must(w.t, err)
	for _, secret := range list.Items {
		names = append(names, secret.GetName()+"@"+secret.GetResourceVersion())
	}
	return names
}

func summary(changes []v1alpha1.ObjectChange) (lines []string) {
	for _, change := range changes {
		lines = append(lines, string(change.Action)+" "+change.Object.Name)
	}
	return lines
}

// versionedChart has a hook for each moment that says which version it is of, and at which revision that was rendered.
func versionedChart(version string) chartFiles {
	text := version + " {{ .Release.Revision }}"
	objects := []string{configMap("{{ .Release.Name }}-main", text)}
	for _, phase := range []string{"pre-upgrade", "post-upgrade", "pre-rollback", "post-rollback"} {
		objects = append(objects, configMap("{{ .Release.Name }}-"+phase, text, "helm.sh/hook: "+phase))
	}
	return plainChart(strings.ReplaceAll(strings.ReplaceAll(strings.Join(objects, ""), "name: {{", `name: "{{`), ", annotations", `", annotations`))
}

func TestARollbackRunsTheHooksThatHelmsDoes(t *testing.T) {
	w := newWorld(t)
	for _, version := range []string{"v1", "v2"} {
		w.helmDeploy("helm", versionedChart(version))
		w.setFiles("a", versionedChart(version))
		w.converge()
	}
	w.requireAbsent("cm/a-pre-rollback", "cm/a-post-rollback")
	_, err := w.helm("rollback", "helm")
	must(t, err)
	w.takeBlobs()
	w.wire.take()
	w.rollBack()
	for _, name := range []string{"main", "pre-upgrade", "post-upgrade", "pre-rollback", "post-rollback"} {
		w.requireField("cm/a-"+name, "data.value", w.field("cm/helm-"+name, "data.value"))
	}
	var order []string
	for _, write := range matching(w.wire.takeWrites(), "/configmaps/") {
		order = append(order, write[strings.LastIndex(write, "/")+1:])
	}
	if want := []string{"a-pre-rollback", "a-main", "a-post-rollback"}; !slices.Equal(order, want) {
		t.Errorf("the rollback wrote %q, want %q", order, want)
	}

	// The rollback has counted as a revision.
	w.helmDeploy("helm", versionedChart("v3"))
	w.setFiles("a", versionedChart("v3"))
	w.commit()
	w.resume()
	w.converge()
	w.requireField("cm/a-pre-upgrade", "data.value", w.field("cm/helm-pre-upgrade", "data.value"))
}

func TestARollbackNeedsNeitherThePrincipalNorASnapshot(t *testing.T) {
	w := newWorld(t)
	content := func(value, more string) string {
		return configMap("main", value) + generatedSecret("db", randomPassword+", typed: sesame-"+value) + more
	}
	w.setMany("other")
	w.chart("a", content("good", configMap("old", "1")+job("undo", "undo:1", "helm.sh/hook: pre-rollback")))
	w.converge()
	w.chart("a", content("good", configMap("old", "1")+job("undo", "undo:1", "helm.sh/hook: pre-rollback")), inProject)
	if w.converge(); len(w.shelved()) > 0 {
		t.Fatalf("an install and a new policy have kept %q", w.shelved())
	}
	password := w.field("secret/db", "data.password")
	w.chart("a", content("bad", configMap("new", "1")+generatedSecret("cache", randomPassword)))
	w.converge()
	kept, cachePassword := w.shelved(), w.field("secret/cache", "data.password")

	w.takeBlobs()
	w.restart()
	wait.For(t, "the agent to start", func() error { _, err := w.Rollback(t.Context(), resourceproxy.RollbackQuery{}); return err })
	reply := w.askRollback(resourceproxy.RollbackQuery{})
	want := []string{"Update main", "Create old", "Update db", "Delete new", "Delete cache", "RunHook undo"}
	if got := summary(reply.Changes); !slices.Equal(got, want) || !reply.To.Kept || reply.From.Digest != w.apps["a"].String() {
		t.Fatalf("the dry run has %q, want %q: %+v", got, want, reply)
	}
	if text := fmt.Sprint(reply); !hasAll(text, []string{"-  value: bad", "+  value: good", "typed: '*** (after)'"}) ||
		strings.Contains(text, password) || strings.Contains(text, cachePassword) || strings.Contains(text, "c2VzYW1l") {
		t.Fatalf("the dry run shows %s", text)
	}

	pin := w.pinTo(reply.To)
	w.waitPinned(pin, v1alpha1.SyncWaiting, "pre-rollback hook", "started")
	w.failJob("undo")
	w.waitPinned(pin, v1alpha1.SyncFailed, "hubward rollback --to "+reply.To.ID[:12])
	w.requireField("cm/main", "data.value", "bad")
	pin = w.pinTo(reply.To)
	w.waitPinned(pin, v1alpha1.SyncWaiting, "pre-rollback hook", "started")
	w.restart()
	w.completeJob("undo")
	w.waitPinned(pin, v1alpha1.SyncApplied)
	w.requireAbsent("cm/new", "secret/cache")
	w.requireField("secret/db", "data.password", password)
	w.edit("cm/main", "data: {value: edited}")
	w.waitField("cm/main", "data.value", "good")
	if !slices.Equal(w.shelved(), kept) || len(kept) != 1 {
		t.Errorf("the rollback has changed what is kept from %q to %q", kept, w.shelved())
	}

	w.chart("a", content("mended", generatedSecret("cache", randomPassword)))
	mend := w.snapshot()
	mend.Apps[0].Ends = []string{pin}
	w.Deliver(mend)
	w.waitStatus("the mend", w.isConverged)
	w.requireField("secret/cache", "data.password", cachePassword)

	w.remove("a")
	w.converge()
	wait.For(t, "what was kept to go with the app", func() error {
		if kept := w.shelved(); len(kept) > 0 {
			return fmt.Errorf("%q is there", kept)
		}
		return nil
	})
}

func TestARollbackOfAHalfAppliedReleasePrunesWhatThatMade(t *testing.T) {
	w := newWorld(t)
	w.set("a", configMap("main", "good"))
	w.converge()
	w.set("a", configMap("main", "bad")+configMap("half", "1")+deployment("refused", "-1", "web:1"))
	w.commit()
	w.waitApp("a", v1alpha1.SyncFailed, "refused")
	w.requireField("cm/main", "data.value", "bad")
	w.takeBlobs()
	w.hold("a")
	w.commit()
	w.rollBack()
	w.requireField("cm/main", "data.value", "good")
	w.requireAbsent("cm/half")
}

func TestContentThatIsNotKeptIsRenderedWithThePresentPasswordsAndTerms(t *testing.T) {
	w := newWorld(t)
	elsewhere := w.agentNS + "-not"
	content := func(value string) string {
		return configMap("main", value) + generatedSecret("db", randomPassword) + configMap("back", value, "helm.sh/hook: post-rollback")
	}
	w.chart("a", content("v1"))
	w.converge()
	first := w.askRollback(resourceproxy.RollbackQuery{}).From
	w.chart("a", content("v2"))
	w.converge()
	w.requestSync("a")
	w.next.Syncs[0].Regenerate = true
	w.commit()
	w.waitStatus("the sync", func(status *event.Status) bool { return w.isConverged(status) && appOf(status, "a").SyncToken > 0 })
	password := w.field("secret/db", "data.password")

	blobs := w.takeBlobs()
	if reply := w.askRollback(resourceproxy.RollbackQuery{}); !reply.Lacks || reply.To.Kept || reply.To.ID != first.ID {
		t.Fatalf("with a password that was replaced, the answer is %+v", reply)
	}
	if got := summary(w.askRollback(resourceproxy.RollbackQuery{Blobs: blobs}).Changes); !slices.Equal(got, []string{"Update main", "RunHook back"}) {
		t.Fatalf("the dry run has %q", got)
	}
	w.giveBlobs(blobs)
	w.chart("a", content("v2"), permit(elsewhere))
	w.commit()
	w.waitApp("a", v1alpha1.SyncFailed, "not permitted")
	if reply := w.askRollback(resourceproxy.RollbackQuery{Blobs: blobs}); !strings.Contains(reply.Refusal, "not permitted") {
		t.Fatalf("the answer is %+v", reply)
	}
	pin := w.pinTo(first)
	w.waitPinned(pin, v1alpha1.SyncFailed, "not permitted")
	w.requireField("cm/main", "data.value", "v2")

	w.chart("a", content("v2"), noSelfHeal, inProject)
	w.commit()
	if app := w.waitPinned(pin, v1alpha1.SyncApplied); app.Project != "retail" || app.Received != first.Digest {
		t.Errorf("the status is %+v", app)
	}
	w.requireField("cm/back", "data.value", "v1")
	w.requireField("secret/db", "data.password", password)
	w.edit("cm/main", "data: {value: edited}")
	w.waitPinned(pin, v1alpha1.SyncDrifted, "selfHeal is off")

	// A revert brings the pinned content's own spec, whose policy then counts again.
	requireSame := w.pin("cm/back")
	w.chart("a", content("v1"))
	w.commit()
	w.resume()
	w.waitField("cm/main", "data.value", "v1")
	w.converge()
	requireSame()
}

func TestKeptContentIsRefusedByThePresentPermit(t *testing.T) {
	w := newWorld(t)
	w.set("a", configMap("main", "1")+object("v1", "Service", "web", "", "spec: {ports: [{port: 80}]}"))
	w.converge()
	w.set("a", configMap("main", "2"), permit(w.ns), func(s *appspec.Spec) { s.Permit.NamespacedKinds.Deny = []v1alpha1.KindPattern{{Kind: "Service"}} })
	w.converge()
	reply := w.askRollback(resourceproxy.RollbackQuery{})
	if !hasAll(reply.Refusal, []string{"Service", "/web", "not permitted"}) {
		t.Fatalf("the answer is %+v", reply)
	}
	w.takeBlobs()
	w.restart()
	w.waitPinned(w.pinTo(reply.To), v1alpha1.SyncFailed, "/web", "not permitted")
	w.requireAbsent("svc/web")
}

func TestTheDryRunOfASensitiveAppHasNoDiffs(t *testing.T) {
	w := newWorld(t)
	w.create("cm/settings", "admin", configMap("settings", "open-sesame"))
	w.chart("a", wordChart, valuesFrom(fromSettings))
	w.converge()
	w.chart("a", configMap("a", "plain"))
	w.converge()
	w.edit("cm/settings", "data: {value: changed}")
	reply := w.askRollback(resourceproxy.RollbackQuery{})
	if len(reply.Changes) != 1 || reply.Changes[0].Withheld == "" || strings.Contains(fmt.Sprint(reply), "sesame") {
		t.Fatalf("the answer is %+v", reply)
	}
	w.takeBlobs()
	pin := w.rollBack()
	w.restart()
	w.waitPinned(pin, v1alpha1.SyncApplied)
	w.requireField("cm/a", "data.value", "open-sesame")
}

func TestAnAbortIsARollbackAndARevertAnUpgrade(t *testing.T) {
	w := newWorld(t)
	release := func(version string) {
		w.setFiles("a", versionedChart(version))
		w.converge()
	}
	release("v1")
	release("v2")
	release("v1")
	w.requireField("cm/a-pre-upgrade", "data.value", "v1 3")
	w.requireAbsent("cm/a-pre-rollback")

	completed := w.apps["a"]
	release("v3")
	w.takeBlobs()
	w.apps["a"] = completed
	abort := w.snapshot()
	abort.Apps[0].Recalled = true
	w.Deliver(abort)
	w.waitStatus("the cluster to be back", w.isConverged)
	w.requireField("cm/a-pre-upgrade", "data.value", "v3 4")
	w.requireField("cm/a-post-rollback", "data.value", "v1 3")
	if reply := w.askRollback(resourceproxy.RollbackQuery{WithoutChanges: true}); reply.To == nil || reply.To.Kept {
		t.Errorf("a rollback would go to %+v, want v2", reply.To)
	}
}

func TestAReleaseGoesAheadWhenTheOneBeforeCannotBeStored(t *testing.T) {
	w := newWorld(t)
	w.set("a", configMap("main", "good"))
	w.converge()
	w.wire.refuse("POST /api/v1/namespaces/" + w.agentNS + "/secrets")
	w.set("a", configMap("main", "bad"))
	if w.converge(); len(w.shelved()) > 0 || !strings.Contains(w.logText(), "kept for a rollback") {
		t.Fatalf("%q is stored, or the log says nothing", w.shelved())
	}
	w.takeBlobs()
	w.rollBack()
	w.requireField("cm/main", "data.value", "good")
}
