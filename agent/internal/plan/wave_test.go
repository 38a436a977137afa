package plan

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"pgregory.net/rapid"

	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/render"
)

var (
	preSync  = []render.Phase{render.PreInstall, render.PreUpgrade}
	inSync   = []render.Phase{render.Sync}
	postSync = []render.Phase{render.PostInstall, render.PostUpgrade}
	onFail   = []render.Phase{render.SyncFail}
)

// inWave adds objects of one order.
func (s spec) inWave(wave int, texts ...string) spec {
	for _, text := range texts {
		s.Objects = append(slices.Clip(s.Objects), object(text))
		s.Objects[len(s.Objects)-1].Order = wave
	}
	return s
}

// argo adds a hook as Argo CD runs it. One with delete policies lacks BeforeHookCreation.
func (s spec) argo(phases []render.Phase, wave int, text string, policies ...render.DeletePolicy) spec {
	s.Hooks = append(slices.Clip(s.Hooks), state.Hook{
		Object: object(text), Weight: wave, Phases: phases, DeletePolicies: policies,
		Manner: render.Manner{Argo: true, AfterHealthy: slices.Equal(phases, postSync), InPlace: len(policies) > 0},
	})
	slices.SortStableFunc(s.Hooks, state.HookOrder)
	return s
}

func refuse(text string, err error) func(*world) {
	return func(w *world) { w.refusals[object(text).Key()] = err }
}

func TestASyncHookRunsInItsWave(t *testing.T) {
	const db, migrate, web = "Deployment/x/db", "Job/x/migrate", "ConfigMap/x/web"
	next := app(db).inWave(2, web+"=2").argo(inSync, 1, migrate).argo(onFail, 0, "ConfigMap/x/alert")
	begun := []move{
		{do: set("a", next), steps: []string{"apply db"}, says: "x/db to be healthy"},
		{do: edit(db, healthy), steps: []string{"run hook migrate"}, says: "waiting for sync hook Job x/migrate"},
	}
	then := func(moves ...move) []move { return slices.Concat(begun, moves) }
	stopped := move{do: edit(migrate, failed), steps: []string{"run hook alert"}, says: "it crashed; hubward sync"}
	play(t, app(web), map[string][]move{
		"between the objects, and once":   then(move{do: restart}, move{do: edit(migrate, healthy), steps: []string{"apply web"}}, move{do: restart}),
		"it may stop what came before it": then(move{do: both(edit(db, failed), restart), says: "sync hook"}, move{do: edit(migrate, healthy), steps: []string{"apply web"}}),
		"a failure stops the later waves until a sync": then(
			stopped, move{do: both(restart, later(time.Minute)), says: "it crashed"},
			move{do: sync("a"), steps: []string{"delete migrate", "run hook migrate"}},
			move{do: edit(migrate, healthy), steps: []string{"apply web"}},
		),
		"a repair neither runs a hook nor jumps one": then(stopped, move{
			do: both(edit(web, nil), later(time.Minute), func(w *world) {
				w.check = func(step *Step) {
					if step.Action == Apply && step.Object.Hash != object(web).Hash {
						w.t.Fatalf("the repair applies %s", step.Object.Manifest)
					}
				}
			}),
			steps: []string{"apply web: it has drifted"}, says: "it crashed",
		}),
		"a wave goes by kind, and is healthy before the next": {
			{
				do: set("a", app("ExternalSecret/x/late", db, "ServiceAccount/x/account").inWave(1, web+"=2").
					argo(inSync, 0, migrate).argo(inSync, 0, "ConfigMap/x/script").argo(inSync, 0, "Job/x/seed")),
				steps: []string{"apply account", "run hook script", "apply db", "run hook migrate", "run hook seed", "apply late"},
			},
			{do: both(edit(migrate, healthy), edit("Job/x/seed", healthy), edit(db, healthy)), says: "x/late to be healthy"},
			{do: edit("ExternalSecret/x/late", healthy), steps: []string{"apply web"}},
		},
		"hooks of several waves, around PreSync's and PostSync's": {{
			do: set("a", app(web+"=2").argo(inSync, -1, "Secret/x/first").argo(inSync, 1, "Secret/x/second").argo(inSync, 2, "Secret/x/third").
				argo(preSync, 5, "Secret/x/pre").argo(postSync, -5, "Secret/x/post")),
			steps: []string{"run hook pre", "run hook first", "apply web", "run hook second", "run hook third", "run hook post"},
		}},
		"it does not start without what it may read": {
			{do: both(refuse(web, apierrors.NewBadRequest("no")), set("a", app(web+"=2").argo(inSync, 0, migrate))), says: "x/web: no"},
			{do: both(refuse(web, nil), later(time.Minute)), steps: []string{"apply web", "run hook migrate"}},
		},
	})
}

func TestArgosDeletePoliciesGoByTheWholeSync(t *testing.T) {
	const account, early, smoke = "ServiceAccount/x/account", "Job/x/early", "Job/x/smoke"
	with := func(content string, policies ...render.DeletePolicy) spec {
		return app("ConfigMap/x/a="+content).argo(preSync, 0, account, policies...).argo(preSync, 0, early, policies...).argo(postSync, 0, smoke, policies...)
	}
	begun := func(s spec, moves ...move) []move {
		return append([]move{
			{do: set("a", s), steps: []string{"run hook account", "run hook early"}},
			{do: edit(early, healthy), steps: []string{"apply a", "run hook smoke"}},
		}, moves...)
	}
	all := []string{"delete smoke", "delete early", "delete account"}
	play(t, app("ConfigMap/x/a"), map[string][]move{
		"HookSucceeded waits for the last hook": begun(with("2", render.HookSucceeded), move{do: restart}, move{do: edit(smoke, healthy), steps: all}),
		"and deletes nothing of a failed sync, which a sync runs from its start": begun(with("2", render.HookSucceeded),
			move{do: edit(smoke, failed), says: "it crashed"},
			move{do: sync("a"), steps: []string{"run hook account", "delete early", "run hook early"}},
			move{do: edit(early, healthy), steps: []string{"delete smoke", "run hook smoke"}},
			move{do: edit(smoke, healthy), steps: all},
		),
		"HookFailed takes those that succeeded too": begun(with("2", render.HookFailed),
			move{do: edit(smoke, failed), steps: all, says: "it crashed"}, move{do: both(restart, later(time.Minute)), says: "it crashed"},
			move{do: sync("a"), steps: []string{"run hook account", "run hook early"}},
		),
		"but none while one may still run": begun(with("2", render.HookFailed), move{do: later(2 * limit.HookTime), says: "within the limit"}),
		"and only tasks while the release may yet go on": {
			{do: both(refuse("ConfigMap/x/a", apierrors.NewBadRequest("no")), set("a", with("2", render.HookFailed))), steps: []string{"run hook account", "run hook early"}},
			{do: edit(early, healthy), steps: []string{"delete early"}},
			{do: both(refuse("ConfigMap/x/a", nil), later(time.Minute)), steps: []string{"apply a", "run hook smoke"}},
		},
		"without BeforeHookCreation nothing is replaced": begun(with("2", render.HookFailed), move{do: edit(smoke, healthy)},
			move{do: set("a", with("3", render.HookFailed)), steps: []string{"run hook account", "run hook early", "apply a", "run hook smoke"}},
		),
		"which is the default": begun(with("2"), move{do: edit(smoke, healthy)},
			move{do: set("a", with("3")), steps: []string{"delete account", "run hook account", "delete early", "run hook early"}},
		),
		"a SyncFail hook goes with HookFailed at its end, and with HookSucceeded after the next good sync": {
			{
				do:    set("a", app("ConfigMap/x/a=2").argo(preSync, 0, early).argo(onFail, 0, "Secret/x/one", render.HookFailed).argo(onFail, 0, "Secret/x/two", render.HookSucceeded)),
				steps: []string{"run hook early"},
			},
			{do: edit(early, failed), steps: []string{"run hook one", "run hook two", "delete one"}},
			{do: sync("a"), steps: []string{"delete early", "run hook early"}},
			{do: edit(early, healthy), steps: []string{"apply a", "delete two"}},
		},
	})
}

func drawWaves(t *rapid.T) (s spec, waves map[state.Ref]int, isHook map[state.Ref]bool) {
	s, waves, isHook = app("ConfigMap/x/a"), map[state.Ref]int{}, map[state.Ref]bool{}
	for i := range rapid.IntRange(1, 7).Draw(t, "count") {
		text, wave := fmt.Sprintf("%s/x/%d", rapid.SampledFrom([]string{"Job", "Deployment", "ExternalSecret"}).Draw(t, "kind"), i), rapid.IntRange(-1, 2).Draw(t, "wave")
		ref := object(text).Ref
		if waves[ref], isHook[ref] = wave, rapid.Bool().Draw(t, "hook"); isHook[ref] {
			s = s.argo(inSync, wave, text, render.HookSucceeded)
		} else {
			s = s.inWave(wave, text)
		}
	}
	return s, waves, isHook
}

func TestWavesKeepTheirOrderAndRunEachHookOnceThroughAnyKills(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := newWorld(t)
		s, waves, isHook := drawWaves(t)
		refs := slices.SortedFunc(maps.Keys(waves), state.Ref.Compare)
		made, ended := map[state.Ref]int{}, map[state.Ref]bool{}
		w.check = func(step *Step) {
			writes := step.Action == Apply || step.Action == RunHook
			if at := slices.IndexFunc(refs, func(ref state.Ref) bool {
				return !ended[ref] && (writes && waves[ref] < waves[step.Object.Ref] || step.Action == Delete && isHook[ref])
			}); at >= 0 {
				t.Fatalf("%s %s comes before the end of %s", step.Action, step.Object.Ref, refs[at])
			}
			if step.Action == RunHook {
				made[step.Object.Ref]++
			}
		}
		end := func(ref state.Ref) {
			if w.objects[ref.Key()] != nil {
				ended[ref] = true
				w.edit(ref.Key(), healthy)
			}
		}
		w.apps["a"] = s
		w.commit()
		t.Repeat(map[string]func(*rapid.T){
			"work": w.workAWhile,
			"kill": func(*rapid.T) { w.restart(); w.commit() },
			"end":  func(t *rapid.T) { end(rapid.SampledFrom(refs).Draw(t, "object")) },
		})
		for range refs {
			w.settle()
			for _, ref := range refs {
				end(ref)
			}
		}
		w.settle()
		for _, ref := range refs {
			if exists := w.objects[ref.Key()] != nil; isHook[ref] == exists || isHook[ref] && made[ref] != 1 {
				t.Fatalf("%s was made %d times, and exists is %t; the app says %q", ref, made[ref], exists, w.said())
			}
		}
	})
}
