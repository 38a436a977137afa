package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/render"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// A move is something that happens, and what is planned in answer.
type move struct {
	do func(*world)
	// steps are the beginnings of those that change the cluster, in order.
	steps []string
	// asks is part of the reasons of the only plan that then waits, and says is part of what some app waits for.
	asks, says string
}

func set(name string, s spec) func(*world) { return func(w *world) { w.apps[name] = s } }
func remove(name string) func(*world)      { return func(w *world) { delete(w.apps, name) } }
func approve(w *world)                     { w.approveAll() }
func restart(w *world)                     { w.restart() }

func edit(text string, change func(*Reading)) func(*world) {
	return func(w *world) { w.edit(object(text).Key(), change) }
}

func sync(name string) func(*world) {
	return func(w *world) {
		w.snapshot.Syncs = []v1alpha1.SyncRequest{{App: name, Token: int64(w.snapshot.Sequence)}}
	}
}

func hold(holds ...event.Hold) func(*world) { return func(w *world) { w.snapshot.Holds = holds } }

func ownsVolume(text string) func(*world) { return func(w *world) { w.owners[w.at(text).UID] = true } }

func both(changes ...func(*world)) func(*world) {
	return func(w *world) {
		for _, change := range changes {
			change(w)
		}
	}
}

func later(by time.Duration) func(*world) {
	return func(w *world) { w.now = w.now.Add(by); w.cluster.WakeAll() }
}

// play starts each story on a cluster that has app a, once it has been approved, and another that stays.
func play(t *testing.T, a spec, stories map[string][]move) {
	for name, moves := range stories {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.apps["a"], w.apps["stays"] = a, app("ConfigMap/other/stays")
			for range 2 {
				w.approveAll()
				w.commit()
				w.settle()
			}
			for i, move := range moves {
				move.do(w)
				w.commit()
				steps := w.settle()
				if !slices.EqualFunc(steps, move.steps, strings.HasPrefix) {
					t.Fatalf("move %d gives %q, want %q", i, steps, move.steps)
				}
				plans := w.plans()
				if len(plans) != min(len(move.asks), 1) || len(plans) == 1 && !strings.Contains(strings.Join(plans[0].Reasons, "\n"), move.asks) {
					t.Fatalf("move %d asks for %+v, want %q", i, plans, move.asks)
				}
				if said := w.said(); !strings.Contains(said, move.says) {
					t.Fatalf("after move %d the apps say %q, want %q", i, said, move.says)
				}
			}
		})
	}
}

func (w *world) said() string {
	var text strings.Builder
	for _, a := range w.cluster.Apps {
		if fmt.Fprint(&text, a.StandoffMessage(), a.Drifted, a.Removal.Note, a.Removal.Failure); a.Progress != nil {
			text.WriteString(cmp.Or(a.Progress.Failure, a.Progress.Waiting))
		}
	}
	return text.String()
}

func TestConvergingAndRepair(t *testing.T) {
	base := app("ConfigMap/x/one", "ConfigMap/x/two")
	play(t, base, map[string][]move{
		"nothing is done while nothing changes": {{do: both()}, {do: restart}},
		"only what has changed is applied, and what is dropped goes last": {{
			do:    set("a", app("ConfigMap/x/one=2", "Service/x/three")),
			steps: []string{"apply one: its manifest has changed", "apply three: it is new to the app", "delete two: its app no longer has it"},
		}},
		"a later order waits for health": {
			{do: set("b", app("Deployment/x/db", "ConfigMap/x/last").with(func(s *spec) { s.Objects[1].Order = 1 })), steps: []string{"apply db"}, says: "x/db to be healthy"},
			{do: edit("Deployment/x/db", failed), says: "is degraded"},
			{do: edit("Deployment/x/db", healthy), steps: []string{"apply last"}},
		},
		"a dependent waits for health": {
			{do: both(set("b", app("Deployment/x/db")), set("c", app("ConfigMap/x/c").with(func(s *spec) { s.Policy.DependsOn = []string{"b"} }))), steps: []string{"apply db"}, says: "app b"},
			{do: edit("Deployment/x/db", healthy), steps: []string{"apply c"}},
		},
		"the destination is created first": {{
			do:    set("b", app("ConfigMap/new/b").with(func(s *spec) { s.Policy.Namespace, s.Policy.CreateNamespace = "new", true })),
			steps: []string{"create namespace new", "apply b"},
		}},
		"the app that had an object keeps it": {{do: set("b", app("ConfigMap/x/one=2", "ConfigMap/x/b")), steps: []string{"apply b"}, says: "conflict: app a"}},
		"drift is repaired, also in a held app": {
			{do: edit("ConfigMap/x/one", drifted), steps: []string{"apply one: it has drifted"}},
			{do: both(remove("a"), hold(event.Hold{App: "a"}), edit("ConfigMap/x/two", nil)), steps: []string{"apply two: it has drifted"}},
		},
		"without selfHeal drift waits for a sync": {
			{do: set("a", base.with(func(s *spec) { s.Policy.SelfHeal = false }))},
			{do: edit("ConfigMap/x/one", drifted), says: "selfHeal is off"},
			{do: sync("a"), steps: []string{"apply one"}},
		},
	})
}

func TestRecreation(t *testing.T) {
	recreated := func(text string) spec { return app(text).with(func(s *spec) { s.Objects[0].Recreate = true }) }
	immutable := func(w *world) {
		w.refusals[object("StatefulSet/x/db").Key()] = apierrors.NewInvalid(schema.GroupKind{}, "db", field.ErrorList{field.Invalid(field.NewPath("spec"), 1, "field is immutable")})
	}
	play(t, recreated("StatefulSet/x/db"), map[string][]move{
		"takes an annotation": {{do: both(immutable, set("a", app("StatefulSet/x/db=2"))), says: v1alpha1.AnnotationRecreate}},
		"deletes and applies": {{do: both(immutable, set("a", recreated("StatefulSet/x/db=2"))), steps: []string{"delete db: an immutable field", "apply db"}}},
		"waits if a volume would go": {
			{do: both(immutable, ownsVolume("StatefulSet/x/db"), set("a", recreated("StatefulSet/x/db=2"))), asks: "owns PersistentVolumeClaim"},
			{do: both(approve, restart), steps: []string{"delete db", "apply db"}},
		},
		"waits in a repair too": {
			{do: both(immutable, ownsVolume("StatefulSet/x/db"), edit("StatefulSet/x/db", drifted)), asks: "owns PersistentVolumeClaim"},
			{do: approve, steps: []string{"delete db", "apply db"}},
		},
	})
}

func TestHooks(t *testing.T) {
	migrating := func(config string) spec {
		return app(config).hook("Job/x/migrate", render.PreInstall, render.PreUpgrade).hook("ConfigMap/x/done", render.PostUpgrade)
	}
	begun := move{do: set("a", migrating("ConfigMap/x/a=2")), steps: []string{"run hook migrate"}, says: "waiting for pre-upgrade hook"}
	database := func(config string) spec { return app(config).hook("StatefulSet/x/db", render.PreUpgrade) }
	play(t, app("ConfigMap/x/a"), map[string][]move{
		"run once, around the objects": {begun, {do: restart}, {do: edit("Job/x/migrate", healthy), steps: []string{"apply a", "run hook done"}}},
		"a failure stops the app until a sync": {
			begun, {do: edit("Job/x/migrate", failed), says: "it crashed"}, {do: later(time.Minute), says: "it crashed"},
			{do: sync("a"), steps: []string{"delete migrate: a pre-upgrade hook takes its place", "run hook migrate"}},
		},
		"time runs out": {begun, {do: later(2 * limit.HookTime), says: "has not ended within the limit"}},
		"apps take turns": {
			begun, {do: set("b", migrating("ConfigMap/x/b")), says: "waiting for app a"},
			{do: set("a", app().with(broken)), says: "waiting for app a"},
			{do: edit("Job/x/migrate", healthy), steps: []string{"delete migrate", "run hook migrate"}},
		},
		"one that owns a volume is replaced only with approval, each time": {
			{do: set("a", database("ConfigMap/x/a")), steps: []string{"run hook db"}},
			{do: both(ownsVolume("StatefulSet/x/db"), set("a", database("ConfigMap/x/a=2"))), asks: "owns PersistentVolumeClaim"},
			{do: both(restart, later(2*limit.HookTime)), asks: "owns PersistentVolumeClaim"},
			{do: approve, steps: []string{"delete db", "run hook db", "apply a"}},
			{do: both(ownsVolume("StatefulSet/x/db"), set("a", database("ConfigMap/x/a=3"))), asks: "owns PersistentVolumeClaim"},
		},
		"so is a delete policy": {
			{
				do:    set("a", app("ConfigMap/x/a").hook("Job/x/task", render.PreUpgrade).with(func(s *spec) { s.Hooks[0].DeletePolicies = []render.DeletePolicy{render.HookSucceeded} })),
				steps: []string{"run hook task"},
			},
			{do: both(ownsVolume("Job/x/task"), edit("Job/x/task", healthy)), asks: "hook-succeeded"},
			{do: approve, steps: []string{"delete task"}},
		},
	})
	begun = move{do: remove("a"), steps: []string{"run hook backup"}}
	play(t, app("ConfigMap/x/a").hook("Job/x/backup", render.PreDelete).hook("Secret/x/bye", render.PostDelete), map[string][]move{
		"run around a removal":            {begun, {do: edit("Job/x/backup", healthy), steps: []string{"delete a", "run hook bye", "delete backup", "delete bye"}}},
		"a failed backup takes a person":  {begun, {do: edit("Job/x/backup", failed), asks: "it crashed"}, {do: approve, steps: []string{"delete backup", "delete a"}}},
		"none runs for an app that moves": {{do: both(remove("a"), set("b", app("ConfigMap/x/a"))), steps: []string{"apply a"}}},
	})
}

func TestPruning(t *testing.T) {
	pay := &v1alpha1.Permit{Namespaces: []string{"pay-*"}}
	drop := set("a", app("ConfigMap/x/kept"))
	play(t, app("ConfigMap/x/kept", "ConfigMap/x/out", "ConfigMap/pay-1/in", "PersistentVolumeClaim/x/data"), map[string][]move{
		"a claim is retained": {{do: remove("a"), steps: []string{"delete in: its app has been removed", "delete kept", "delete out"}}},
		"an owner of a volume waits": {
			{do: both(ownsVolume("ConfigMap/x/out"), drop), steps: []string{"delete in"}, asks: "owns PersistentVolumeClaim"},
			{do: approve, steps: []string{"delete out"}},
		},
		"a hold without a permit keeps all": {{do: both(hold(event.Hold{AppSet: "new"}), drop), asks: "AppSet new is held"}, {do: hold(), steps: []string{"delete in", "delete out"}}},
		"a hold keeps what it permits":      {{do: both(hold(event.Hold{App: "new", Permit: pay}), drop), steps: []string{"delete out"}, asks: "app new is held"}},
		"so does an app that does not render": {
			{do: both(set("b", app().with(broken).with(func(s *spec) { s.Permit = pay })), drop), steps: []string{"delete out"}, asks: "app b does not render"},
		},
		"an empty render waits":             {{do: set("a", app()), asks: "renders none"}},
		"what another has made again stays": {{do: both(drop, edit("ConfigMap/x/out", func(r *Reading) { r.UID, r.Written = "theirs", false }), edit("ConfigMap/pay-1/in", nil))}},
	})
	prunable := func(s *spec) { s.Objects[0].Prune = state.PruneAlways }
	play(t, app("CustomResourceDefinition//toys.toys.test", "Toy/x/toy").with(prunable), map[string][]move{
		"a definition waits with its objects": {{do: both(ownsVolume("Toy/x/toy"), remove("a")), asks: "owns"}, {do: approve, steps: []string{"delete toy", "delete toys"}}},
	})
}

func TestManualApps(t *testing.T) {
	base := app("ConfigMap/x/a")
	gone := []string{"delete a"}
	rename := func(s spec) func(*world) { return both(remove("a"), set("b", s)) }
	play(t, base.with(manual), map[string][]move{
		"a change waits":                     {{do: set("a", app("ConfigMap/x/a=2").with(manual)), asks: "changes 1 of its objects"}, {do: approve, steps: []string{"apply a"}}},
		"a removal waits, through a restart": {{do: remove("a"), asks: "deletes 1 of its objects"}, {do: restart, asks: "is manual"}, {do: approve, steps: gone}},
		"a sync lets it go":                  {{do: remove("a"), asks: "is manual"}, {do: sync("a"), steps: gone}},
		"an earlier sync does not":           {{do: both(sync("a"), remove("a")), asks: "is manual"}, {do: restart, asks: "is manual"}},
		"a sync does not lift the guard":     {{do: both(ownsVolume("ConfigMap/x/a"), remove("a")), asks: "is manual"}, {do: sync("a"), asks: "owns"}},
		"one approval covers the guard too":  {{do: both(ownsVolume("ConfigMap/x/a"), remove("a")), asks: "owns"}, {do: approve, steps: gone}},
		"an approval serves once": {
			{do: remove("a"), asks: "is manual"}, {do: both(approve, set("a", base.with(manual)))}, {do: remove("a"), asks: "is manual"},
		},
		"a rename waits, hooks and all": {
			{do: rename(app("ConfigMap/x/a=2", "ConfigMap/x/more").hook("Secret/x/hook", render.PreInstall)), asks: "leaves 1 to other apps", says: "removal of manual app a"},
			{do: restart, asks: "is manual"},
			{do: approve, steps: []string{"run hook hook", "apply a", "apply more"}},
		},
		"so does one that changes nothing": {{do: rename(base), asks: "is manual"}, {do: approve, steps: []string{"apply a"}}},
		"and one in two commits": {
			{do: set("b", base), steps: []string{"apply a"}}, {do: remove("a"), asks: "is manual"},
			{do: set("b", app("ConfigMap/x/a=2")), asks: "is manual"}, {do: approve, steps: []string{"apply a"}},
		},
		"turning it off applies the content, and the removal still waits": {
			{do: set("a", app("ConfigMap/x/a=2")), steps: []string{"apply a"}}, {do: restart}, {do: remove("a"), asks: "is manual"},
		},
		"until a sync":     {{do: set("a", base)}, {do: sync("a")}, {do: remove("a"), steps: gone}},
		"or later content": {{do: set("a", base)}, {do: set("a", app("ConfigMap/x/a=2")), steps: []string{"apply a"}}, {do: remove("a"), steps: gone}},
	})
}
