package plan

import (
	"slices"
	"strings"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/hubward/hubward/agent/internal/model"
	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/render"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// order replaces the cluster's orders.
func (w *world) order(orders ...event.Order) {
	w.cluster.Obey(&event.Orders{Serial: w.queuedOrders.Serial + 1, Orders: orders}, nil, w.now)
}

// suspendFor adds a suspension of an app or, for "", of the cluster. One for no time has no end.
func suspendFor(name string, lasts time.Duration) func(*world) {
	return func(w *world) {
		order := v1alpha1.Order{ID: "of-" + name, Kind: v1alpha1.OrderSuspension, App: name, At: metav1.NewTime(w.now)}
		if lasts > 0 {
			order.Until = new(metav1.NewTime(w.now.Add(lasts)))
		}
		w.order(append(slices.Clone(w.cluster.Orders()), event.Order{Order: order})...)
	}
}

func suspend(name string) func(*world) { return suspendFor(name, 0) }
func resume(w *world)                  { w.order() }
func committed(w *world)               { w.commit() }

// expect settles, and requires the beginnings of the steps that change the cluster.
func (w *world) expect(when string, want ...string) {
	w.t.Helper()
	if steps := w.settle(); !slices.EqualFunc(steps, want, strings.HasPrefix) {
		w.t.Fatalf("%s the agent does %q, want %q; the apps say %q", when, steps, want, w.said())
	}
}

func worldWith(t *testing.T, a spec) *world {
	w := newWorld(t)
	w.apps["a"], w.apps["stays"] = a, app("ConfigMap/other/stays")
	w.commit()
	w.settle()
	return w
}

func TestNothingIsWrittenUnderASuspension(t *testing.T) {
	const one = "ConfigMap/x/one"
	base := app(one, "ConfigMap/x/two").hook("Job/x/backup", render.PreDelete)
	ordered := app("Deployment/x/db", "ConfigMap/x/last").with(func(s *spec) { s.Objects[1].Order = 1 })
	for _, whole := range []bool{false, true} {
		stop := func(name string) func(*world) {
			if whole {
				name = ""
			}
			return suspend(name)
		}
		play(t, base, map[string][]move{
			"drift is shown": {
				{do: both(stop("a"), edit(one, drifted)), says: "x/one was changed, and the app is suspended"},
				{do: both(restart, edit(one, nil)), says: "x/one is missing, and the app is suspended"}, {do: resume, steps: []string{"apply one"}},
			},
			"only the newest content is applied": {
				{do: both(stop("a"), set("a", app(one+"=2", "ConfigMap/x/passing"))), says: "new content waits"},
				{do: set("a", app(one+"=3"))}, {do: restart}, {do: resume, steps: []string{"apply one", "delete two"}},
			},
			"a new app": {
				{do: both(stop("b"), set("b", app("ConfigMap/new/b").hook("Secret/new/hook", render.PreInstall).with(func(s *spec) {
					s.Policy.Namespace, s.Policy.CreateNamespace = "new", true
				})))},
				{do: resume, steps: []string{"create namespace", "run hook", "apply b"}},
			},
			"the middle of a release": {
				{do: set("b", ordered), steps: []string{"apply db"}}, {do: both(stop("b"), edit("Deployment/x/db", healthy))}, {do: resume, steps: []string{"apply last"}},
			},
			"a removal": {
				{do: both(stop("a"), remove("a")), says: "nothing is deleted"}, {do: restart}, {do: resume, steps: []string{"run hook backup"}},
				{do: both(stop("a"), edit("Job/x/backup", healthy))}, {do: resume, steps: []string{"delete", "delete", "delete"}},
			},
			"a removal that is taken back": {{do: both(stop("a"), remove("a"))}, {do: set("a", base)}, {do: resume}},
			"an approved deletion": {
				{do: both(ownsVolume("ConfigMap/x/two"), set("a", app(one))), asks: "owns"}, {do: both(stop("a"), approve)}, {do: resume, steps: []string{"delete two"}},
			},
			"an approved release": {
				{do: set("b", app("ConfigMap/x/b").with(manual)), asks: "manual"}, {do: both(stop("b"), approve)}, {do: resume, steps: []string{"apply b"}},
			},
			"a sync": {{do: both(stop("a"), edit(one, drifted), sync("a"))}, {do: resume, steps: []string{"apply one"}}},
		})
	}
}

func TestOtherAppsGoOnAndLeaveASuspendedOneAlone(t *testing.T) {
	const one, definition = "ConfigMap/x/one", "CustomResourceDefinition//toys.toys.test"
	const share = "app a needs it too and is suspended"
	holders := app("Namespace//x", definition).with(func(s *spec) { s.Objects[0].Prune, s.Objects[1].Prune = state.PruneAlways, state.PruneAlways })
	play(t, app(one, "Toy/x/toy"), map[string][]move{
		"they apply and prune": {
			{do: both(suspend("a"), set("a", app(one+"=2")), set("stays", app("ConfigMap/other/next"))), steps: []string{"apply next", "delete stays"}},
		},
		"a rename waits": {
			{do: both(suspend("a"), remove("a"), set("b", app(one+"=2", "Toy/x/toy").hook("Secret/x/first", render.PreInstall))), says: share},
			{do: restart}, {do: resume, steps: []string{"run hook first", "apply one", "apply toy"}},
		},
		"so does a move": {
			{do: both(suspend("a"), set("a", app("Toy/x/toy")), set("b", app(one+"=2"))), says: share}, {do: resume, steps: []string{"apply one"}},
		},
		"what they share is not repaired or pruned": {
			{do: both(suspend("a"), set("b", app(one))), steps: []string{"apply one"}},
			{do: edit(one, drifted), says: share}, {do: both(remove("a"), remove("b"))},
		},
		"its namespace and its definitions stay": {
			{do: set("b", holders), steps: []string{"apply", "apply"}}, {do: both(suspend("a"), remove("a"), remove("b")), says: "is held"},
			{do: resume, steps: []string{"delete", "delete", "delete", "delete"}},
		},
		"its hooks are not replaced": {
			{do: set("a", app(one, "Toy/x/toy").hook("Secret/x/hook", render.PreUpgrade)), steps: []string{"run hook"}},
			{do: both(suspend("a"), set("b", app("ConfigMap/x/b").hook("Secret/x/hook", render.PreInstall))), says: share},
			{do: resume, steps: []string{"delete hook", "run hook", "apply b"}},
		},
	})
}

func TestAHotFixIsLeftForTheContentThatChangesIt(t *testing.T) {
	const one = "ConfigMap/x/one"
	base, fixed := app(one, "ConfigMap/x/two"), app(one+"=2", "ConfigMap/x/two")
	hotFix, mend := move{do: both(suspend("a"), edit(one, drifted))}, []string{"apply one: its manifest has changed"}
	play(t, base, map[string][]move{
		"that is still rendering": {hotFix, {do: both(set("a", fixed), committed, resume), steps: mend}},
		"that has hooks to run first, while other drift is undone": {
			hotFix, {do: both(edit("ConfigMap/x/two", drifted), set("a", fixed.hook("Job/x/migrate", render.PreUpgrade)))},
			{do: resume, steps: []string{"run hook", "apply two"}}, {do: restart, says: "left for the app's newer content"},
			{do: edit("Job/x/migrate", healthy), steps: mend},
			{do: edit(one, drifted), steps: []string{"apply one: it has drifted"}},
		},
		"that waits for a person": {
			hotFix, {do: set("a", fixed.with(manual)), asks: "manual"}, {do: resume, asks: "manual"}, {do: restart, asks: "manual"}, {do: approve, steps: mend},
		},
		"but not for content that does not render": {hotFix, {do: set("a", fixed.with(broken))}, {do: resume, steps: []string{"apply one: it has drifted"}}},
		"and for good without selfHeal": {
			{do: set("a", base.with(func(s *spec) { s.Policy.SelfHeal = false }))}, hotFix, {do: resume, says: "selfHeal is off"},
		},
	})

	for name, early := range map[string]func(*world){
		"after a restart":  both(restart, resume),
		"in a new session": func(w *world) { w.cluster.Obey(&event.Orders{Serial: 9}, w.cluster.Snapshot, w.now) },
		"from a replica that lags": func(w *world) {
			w.cluster.Obey(&event.Orders{Serial: 9, Sequence: w.snapshot.Sequence + 1}, nil, w.now)
		},
	} {
		t.Run("a resume ahead of its snapshot "+name, func(t *testing.T) {
			for _, comes := range []bool{true, false} {
				w := worldWith(t, base)
				hotFix.do(w)
				w.settle()
				early(w)
				w.expect("ahead of the snapshot")
				if comes {
					both(set("a", fixed), committed)(w)
					w.expect("with the snapshot", mend...)
				} else {
					w.now = w.cluster.OrdersDue()
					w.cluster.Wake(model.Pruner)
					w.expect("without one", "apply one: it has drifted")
				}
			}
		})
	}
}

func TestARollbackThatGetsStuckUnderASuspensionRepairsNothing(t *testing.T) {
	const config = "ConfigMap/ns/config"
	n := newNight(t)
	n.release("v1", app(shopsWorkload+"=v1", config).hook("Job/ns/undo", render.PreRollback), healthy)
	n.release("bad", app(shopsWorkload+"=bad", config), failed)
	n.order(v1alpha1.OrderSuspension, nil)
	if n.rollBack(); n.at("Job/ns/undo") == nil {
		t.Fatal("the rollback has not begun")
	}
	edit(config, drifted)(n.world)
	n.expect("after an edit by hand")
}

func TestAHookThatTwoAppsHandOverAtOnceStaysOnRecord(t *testing.T) {
	const script = "ConfigMap/x/script"
	hooked := func(name string) spec { return app("ConfigMap/x/"+name).hook(script, render.PreInstall) }
	w := worldWith(t, hooked("a"))
	for _, change := range []func(*world){
		set("b", hooked("b")), both(suspend("c"), set("c", hooked("c")), remove("a"), remove("b")),
	} {
		both(change, committed)(w)
		w.settle()
	}
	if entry := w.cluster.Apps["c"].Inventory[object(script).Key()]; entry == nil || entry.UID != "" && entry.UID != w.at(script).UID {
		t.Errorf("the object is %s, and on record as %+v", w.at(script).UID, entry)
	}
}

func TestASuspensionEndsAtItsTimeWithTheHubAway(t *testing.T) {
	w := worldWith(t, app("ConfigMap/x/one"))
	both(suspendFor("a", time.Hour), suspendFor("", 2*time.Hour), edit("ConfigMap/x/one", drifted), set("a", app("ConfigMap/x/one=2")), committed)(w)
	w.expect("at first")
	for range 2 {
		both(restart, later(59*time.Minute))(w)
		w.expect("before its time")
	}
	later(2 * time.Minute)(w)
	if w.expect("at its time", "apply one: its manifest has changed"); len(w.cluster.Obeyed().Orders) > 0 {
		t.Errorf("the agent still reports %+v", w.cluster.Obeyed())
	}
}

func TestAnOrderIsReportedOnceItIsStoredAndNoWriteIsInFlight(t *testing.T) {
	w := worldWith(t, app("ConfigMap/x/one", "ConfigMap/x/two"))
	both(edit("ConfigMap/x/one", drifted), edit("ConfigMap/x/two", drifted))(w)
	pass := NewPass(w.cluster, "a")
	steps := pass.Next(w.now)
	for ; !steps[0].writes(); steps = pass.Next(w.now) {
		pass.Record(&steps[0], w.do(&steps[0]), w.now)
	}
	if len(steps) != 2 || !pass.Begin(&steps[0]) {
		t.Fatalf("the repairs are %+v", steps)
	}
	both(suspend("a"), suspend("stays"))(w)
	if pass.Begin(&steps[1]) || len(w.cluster.Obeyed().Orders) > 0 {
		t.Fatalf("a planned write goes ahead, or the agent reports %+v unstored", w.cluster.Obeyed())
	}
	if w.flush(); w.cluster.Obeys("of-a") || !w.cluster.Obeys("of-stays") {
		t.Fatalf("with a write in flight the agent reports %+v", w.cluster.Obeyed())
	}
	if pass.Record(&steps[0], w.do(&steps[0]), w.now); !w.cluster.Obeys("of-a") {
		t.Fatal("the order is never obeyed")
	}
	w.restart()
	if w.cluster.Obey(&event.Orders{Serial: 1}, nil, w.now); len(w.cluster.Obeyed().Orders) != 2 {
		t.Fatalf("an older set has left %+v", w.cluster.Obeyed())
	}
}

func TestTimeoutsStandStillUnderASuspension(t *testing.T) {
	says := func(w *world) string { return w.failure("a") + w.said() }
	for name, c := range map[string]struct {
		setUp     func(*world)
		suspended string
		// after is how many minutes it then takes to fail, with ten gone before.
		after   int
		failure string
	}{
		"progress":     {set("a", app("Deployment/x/db")), "a", 5, "no progress"},
		"a hook":       {set("a", app("ConfigMap/x/a").hook("Job/x/migrate", render.PreInstall)), "a", int(limit.HookTime.Minutes()) - 9, "has not ended"},
		"a dependency": {both(set("a", app("ConfigMap/x/a").with(dependsOn("b"))), set("b", app("Deployment/x/db"))), "b", 15, "no progress"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			both(c.setUp, committed)(w)
			w.settle()
			w.pass(10)
			suspend(c.suspended)(w)
			w.pass(50)
			both(restart, committed)(w)
			w.pass(50)
			both(resume, later(0))(w)
			w.settle()
			if w.pass(c.after - 1); strings.Contains(says(w), c.failure) {
				t.Fatalf("it fails early: %s", says(w))
			}
			if w.pass(1); !strings.Contains(says(w), c.failure) {
				t.Fatalf("it does not fail in time: %s", says(w))
			}
		})
	}
}

func TestAnObjectThatIsDeletedToMakeWayIsNeverMadeFromTheOldContent(t *testing.T) {
	const old = "ConfigMap/x/one"
	for turns := 0; ; turns++ {
		w := worldWith(t, app(old))
		key := object(old).Key()
		w.refusals[key] = apierrors.NewInvalid(schema.GroupKind{}, "one", field.ErrorList{field.Invalid(field.NewPath("data"), 1, "field is immutable")})
		both(set("a", app(old+"=2")), committed)(w)
		for range turns {
			if !slices.Contains(w.ready(), "a") {
				return
			}
			w.advance("a")
		}
		delete(w.refusals, key)
		w.edit(key, nil)
		w.expect("once it is deleted", "apply one: its manifest has changed")
	}
}
