package reconcile

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/internal/render"
	"github.com/hubward/hubward/internal/resourceproxy"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

const suspensionID = "night"

// suspend replaces the orders with one suspension, and waits until the agent obeys it.
func (w *world) suspend(app string, until *metav1.Time) {
	w.t.Helper()
	order := v1alpha1.Order{ID: suspensionID, Kind: v1alpha1.OrderSuspension, App: app, Until: until}
	serial := uint64(time.Now().UnixNano())
	w.Obey(&event.Orders{Serial: serial, Orders: []event.Order{{Order: order}}}, false)
	w.waitStatus("the suspension to be obeyed", func(status *event.Status) bool {
		return status.Orders != nil && status.Orders.Serial == serial && (len(status.Orders.Orders) == 1 || until != nil && time.Now().After(until.Time))
	})
}

func (w *world) resume() { w.Obey(&event.Orders{Serial: uint64(time.Now().UnixNano())}, false) }

// resumeWould returns, by app, the text of what a resume would do.
func (w *world) resumeWould(orders ...string) map[string]string {
	w.t.Helper()
	reply, err := w.ForeseeResume(w.t.Context(), resourceproxy.ResumeQuery{Orders: orders})
	must(w.t, err)
	texts := map[string]string{}
	for _, effect := range reply.Effects {
		lines := append(slices.Clone(effect.Notes), effect.Unknown)
		for _, change := range effect.Changes {
			lines = append(lines, fmt.Sprint(change.Action, " ", change.Object.Name), change.Diff)
		}
		texts[effect.App] = strings.Join(lines, "\n")
	}
	return texts
}

func TestAResumeSaysWhatItWouldDoAndDoesThat(t *testing.T) {
	w := newWorld(t)
	secret := object("v1", "Secret", "key", "", "stringData: {password: correct-horse}")
	w.setMany("quiet", "gone")
	w.set("healed", configMap("healed", "1")+secret)
	w.set("unhealed", configMap("unhealed", "1"), noSelfHeal)
	w.set("moving", configMap("moving", "1")+configMap("dropped", "1"))
	w.set("asking", configMap("asking", "1"))
	w.converge()
	w.suspend("", nil)

	for _, name := range []string{"healed", "unhealed", "asking"} {
		w.edit("cm/"+name, "{data: {value: by-hand}}")
	}
	w.edit("secret/key", "{stringData: {password: battery-staple}}")
	requireSame := w.pin("cm/healed", "cm/moving", "cm/dropped", "cm/gone", "secret/key")
	w.remove("gone")
	w.setMany("new")
	w.set("moving", configMap("moving", "2")+configMap("first", "1", "helm.sh/hook: pre-upgrade"))
	w.set("asking", configMap("asking", "by-hand"), manual)
	w.restart()
	w.commit()
	w.waitApp("healed", v1alpha1.SyncDrifted, "the app is suspended", "1 more objects", suspensionID)
	w.waitApp("unhealed", v1alpha1.SyncDrifted)
	w.waitApp("asking", v1alpha1.SyncManual, "was changed")
	w.waitApp("gone", v1alpha1.SyncRemoving, "the app is suspended")

	would := w.resumeWould(suspensionID)
	for app, phrases := range map[string][]string{
		"healed":   {"Update healed", "-  value: by-hand", "Update key"},
		"unhealed": {"selfHeal is off, so these stay"},
		"moving":   {"Update moving", "Delete dropped", "RunHook first"},
		"asking":   {"still waits for hubward sync", "until newer content is applied"},
		"gone":     {"no longer in git", "Delete gone"},
		"new":      {"Create new"},
	} {
		if !hasAll(would[app], phrases) {
			t.Errorf("of app %s it says %q, want %q", app, would[app], phrases)
		}
	}
	if len(would) != 6 || strings.Contains(would["unhealed"]+would["asking"], "Update") || strings.Contains(would["healed"], "battery") || len(w.resumeWould("another")) > 0 {
		t.Errorf("it says too much: %q", would)
	}
	requireSame()
	w.requireAbsent("cm/new", "cm/first")

	requireSame = w.pin("cm/unhealed", "cm/asking")
	w.resume()
	w.waitField("cm/healed", "data.value", "1")
	w.waitThere("cm/new")
	w.waitDeleted("cm/dropped")
	w.waitDeleted("cm/gone")
	w.waitApp("asking", v1alpha1.SyncManual, "left for the app's newer content")
	requireSame()
}

func TestAHotFixThatIsCommittedRestartsNoPod(t *testing.T) {
	t.Parallel()
	w, mayRender := emptyWorld(t), make(chan struct{}, 1)
	w.render = func(ctx context.Context, request render.Request) (*render.Result, error) {
		select {
		case <-mayRender:
			mayRender <- struct{}{}
		case <-ctx.Done():
		}
		return render.App(ctx, request)
	}
	mayRender <- struct{}{}
	w.start()
	w.set("web", deployment("web", "1", "web:bad"))
	w.converge()
	w.suspend("web", nil)
	w.edit("deploy/web", "{spec: {template: {spec: {containers: [{name: web, image: 'web:good'}]}}}}")
	w.waitApp("web", v1alpha1.SyncDrifted)
	generation := w.get("deploy/web").GetGeneration()

	<-mayRender
	w.set("web", deployment("web", "1", "web:good"))
	w.commit()
	w.resume()
	w.waitApp("web", v1alpha1.SyncPending, "waits for its newest content")
	mayRender <- struct{}{}
	w.converge()
	if now := w.get("deploy/web").GetGeneration(); now != generation {
		t.Errorf("the Deployment went from generation %d to %d", generation, now)
	}
}

func TestASuspensionEndsByItself(t *testing.T) {
	w := newWorld(t)
	w.setMany("web")
	w.converge()
	w.suspend("web", nil)
	w.edit("cm/web", "{data: {value: by-hand}}")
	w.waitApp("web", v1alpha1.SyncDrifted)
	w.suspend("web", &metav1.Time{Time: time.Now().Add(time.Second)})
	w.waitField("cm/web", "data.value", "1")
	w.waitStatus("no order to be left", func(status *event.Status) bool {
		return len(status.Orders.Orders) == 0 && appOf(status, "web").Suspension == ""
	})
}

func TestAResumeSaysWhatTheEndOfAPinWouldDo(t *testing.T) {
	w := newWorld(t)
	w.setMany("a", "stays")
	w.converge()
	w.set("a", configMap("a", "2")+configMap("extra", "1"))
	w.converge()
	pin := w.pinTo(w.askRollback(resourceproxy.RollbackQuery{}).To)
	w.waitPinned(pin, v1alpha1.SyncApplied)
	w.waitDeleted("cm/extra")
	requireSame := w.pin("cm/a")
	for _, c := range []struct {
		change  func()
		phrases []string
	}{
		{func() {}, []string{"Update a", `+  value: "2"`, "Create extra"}},
		{func() { w.set("a", configMap("a", "3"), manual) }, []string{"still waits for hubward sync"}},
		{func() { w.set("a", "{") }, []string{"does not render"}},
		{func() { w.hold("a") }, []string{"the hub holds the app"}},
		{func() { w.next.Holds = nil }, []string{"no longer in git", "Delete a"}},
	} {
		c.change()
		w.commit()
		if would := w.resumeWould(pin); !hasAll(would["a"], c.phrases) || len(would) != 1 {
			t.Errorf("it says %q, want %q", would, c.phrases)
		}
	}
	requireSame()
}
