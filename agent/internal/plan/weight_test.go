package plan

import (
	"bytes"
	"fmt"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/render"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// weighed adds hooks of one weight before the objects, which are to be deleted once they have succeeded.
func (s spec) weighed(weight int, texts ...string) spec {
	for _, text := range texts {
		s.Hooks = append(slices.Clip(s.Hooks), state.Hook{
			Object: object(text), Weight: weight, Phases: []render.Phase{render.PreInstall, render.PreUpgrade},
			DeletePolicies: []render.DeletePolicy{render.HookSucceeded},
		})
	}
	slices.SortStableFunc(s.Hooks, state.HookOrder)
	return s
}

func argos(s *spec) {
	for i := range s.Hooks {
		s.Hooks[i].Manifest = bytes.Replace(s.Hooks[i].Manifest, []byte(`"name"`), []byte(`"annotations":{"argocd.argoproj.io/hook":"PreSync"},"name"`), 1)
	}
}

// storeHooks replaces the hooks of app a's pending release, as though they had been there from its start.
func storeHooks(hooks []state.Hook) func(*world) {
	return func(w *world) {
		a := w.cluster.Apps["a"]
		a.Pending.Hooks = hooks
		a.Save()
		w.flush()
	}
}

func TestHooksOfOneWeight(t *testing.T) {
	const one, two, secret, flow = "Job/x/one", "Job/x/two", "ExternalSecret/x/secret", "Workflow/x/flow"
	next := app("ConfigMap/x/a=2")
	wave := move{do: set("a", next.weighed(0, one, two).with(argos)), steps: []string{"run hook one", "run hook two"}, says: "1 more of its weight"}
	play(t, app("ConfigMap/x/a"), map[string][]move{
		"what a Job may need is made first": {
			{do: set("a", next.weighed(0, one, secret, "Deployment/x/web", "ConfigMap/x/z")), steps: []string{"run hook z", "run hook web", "run hook secret", "run hook one"}},
		},
		"also for a Job that release 1 has started without it": {
			{do: set("a", next.weighed(0, one)), steps: []string{"run hook one"}},
			{do: both(storeHooks(next.weighed(0, one, secret, flow).Hooks), restart), steps: []string{"run hook secret"}},
			{do: edit(one, healthy), steps: []string{"run hook flow"}},
		},
		"Helm's tasks and webhooks go by name": {
			{do: set("a", next.weighed(0, one, two, flow, "ValidatingWebhookConfiguration//policy")), steps: []string{"run hook flow"}},
			{do: restart},
			{do: edit(flow, healthy), steps: []string{"run hook one"}},
			{do: edit(one, healthy), steps: []string{"run hook policy", "run hook two"}},
			{do: edit(two, healthy), steps: []string{"delete two", "delete policy", "delete one", "delete flow", "apply a"}},
		},
		"Argo CD's start together": {wave, {do: edit(two, healthy)}, {do: restart}, {do: edit(one, healthy), steps: []string{"apply a", "delete two", "delete one"}}},
		"a failure shows at once, and its siblings run to their end": {
			wave, {do: edit(two, failed), says: "x/two failed: it crashed; waiting for"}, {do: sync("a")},
			{do: edit(one, healthy), says: "it crashed; hubward sync"},
			{do: sync("a"), steps: []string{"delete one", "run hook one", "delete two", "run hook two"}},
		},
		"one that runs out of time keeps its siblings": {wave, {do: edit(two, healthy)}, {do: later(2 * limit.HookTime), says: "within the limit"}},
		"a failed Job does not wait for what it was to read": {
			{do: set("a", next.weighed(0, one, secret).with(argos)), steps: []string{"run hook secret", "run hook one"}},
			{do: edit(one, failed), says: "it crashed; hubward sync"},
		},
		"the next weight waits for health, through a bad moment": {
			{do: set("a", next.weighed(0, secret).weighed(1, one).with(argos)), steps: []string{"run hook secret"}},
			{do: both(edit(secret, failed), later(time.Minute)), says: "it crashed"},
			{do: later(time.Minute * 10), says: "it crashed"},
			{do: edit(secret, healthy), steps: []string{"run hook one"}},
		},
		"a sync makes anew one that stays degraded": {
			{do: set("a", next.weighed(0, secret).with(argos)), steps: []string{"run hook secret"}},
			{do: edit(secret, failed)}, {do: sync("a")}, {do: later(limit.HookPatience)},
			{do: sync("a"), steps: []string{"delete secret", "run hook secret"}},
		},
		"a chart goes on without one, and leaves it": {
			{do: set("a", next.weighed(0, secret)), steps: []string{"run hook secret"}},
			{do: both(restart, later(limit.HookPatience)), steps: []string{"apply a"}},
		},
		"unless it has succeeded by the end of the phase": {
			{do: set("a", next.weighed(0, secret).weighed(1, one)), steps: []string{"run hook secret"}},
			{do: later(limit.HookPatience), steps: []string{"run hook one"}},
			{do: both(edit(secret, healthy), edit(one, healthy)), steps: []string{"delete one", "delete secret", "apply a"}},
		},
		"one that is deleted while it is awaited is made again": {
			{do: set("a", next.weighed(0, secret)), steps: []string{"run hook secret"}},
			{do: edit(secret, nil), steps: []string{"run hook secret"}},
		},
		"it keeps the turn, and is followed while its app does not render": {
			{do: set("a", next.weighed(0, secret).with(argos)), steps: []string{"run hook secret"}},
			{do: both(set("a", app().with(broken)), set("b", app("ConfigMap/x/b").weighed(0, secret))), says: "waiting for app a"},
			{do: edit(secret, healthy), steps: []string{"delete secret", "run hook secret"}},
		},
	})
}

// hooksBefore returns the hooks that must have ended before a step.
func hooksBefore(step *Step, all []state.Hook, isArgos bool) []state.Hook {
	if step.Action == Apply || step.Action == Delete {
		return slices.Clone(all)
	} else if step.Action != RunHook {
		return nil
	}
	isTask := func(o *state.Object) bool { return o.Kind == "Job" || o.Kind == "Workflow" }
	own := all[slices.IndexFunc(all, func(hook state.Hook) bool { return hook.Name == step.Object.Name })]
	return slices.DeleteFunc(slices.Clone(all), func(hook state.Hook) bool {
		queues := !isArgos && isTask(step.Object) && isTask(&hook.Object) && hook.Name < step.Object.Name
		return hook.Weight > own.Weight || hook.Weight == own.Weight && !queues
	})
}

func TestEachHookRunsOnceAndAfterTheWeightsBeforeItThroughAnyKills(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w, s := newWorld(t), app("ConfigMap/x/a")
		for i, kind := range rapid.SliceOfN(rapid.SampledFrom([]string{"Job", "Workflow", "ExternalSecret", "Deployment"}), 1, 6).Draw(t, "kinds") {
			s = s.weighed(rapid.IntRange(0, 2).Draw(t, "weight"), fmt.Sprintf("%s/x/%d", kind, i))
		}
		isArgos := rapid.Bool().Draw(t, "argo")
		if isArgos {
			s = s.with(argos)
		}
		made, ended := map[string]int{}, map[string]bool{}
		w.check = func(step *Step) {
			if early := slices.DeleteFunc(hooksBefore(step, s.Hooks, isArgos), func(hook state.Hook) bool { return ended[hook.Name] }); len(early) > 0 {
				t.Fatalf("%s %s comes before the end of %s", step.Action, step.Object.Ref, early[0].Ref)
			}
			if step.Action == RunHook {
				made[step.Object.Name]++
			}
		}
		end := func(hook state.Hook) {
			if w.objects[hook.Key()] != nil {
				ended[hook.Name] = true
				w.edit(hook.Key(), healthy)
			}
		}
		w.apps["a"] = s
		w.commit()
		t.Repeat(map[string]func(*rapid.T){
			"work": w.workAWhile,
			"kill": func(*rapid.T) { w.restart(); w.commit() },
			"end":  func(t *rapid.T) { end(rapid.SampledFrom(s.Hooks).Draw(t, "hook")) },
		})
		for range s.Hooks {
			w.settle()
			for _, hook := range s.Hooks {
				end(hook)
			}
		}
		w.settle()
		if i := slices.IndexFunc(s.Hooks, func(hook state.Hook) bool { return made[hook.Name] != 1 || w.objects[hook.Key()] != nil }); i >= 0 {
			t.Fatalf("%s was made %d times, or is still there; the app says %q", s.Hooks[i].Ref, made[s.Hooks[i].Name], w.said())
		}
		if w.at("ConfigMap/x/a").Health != v1alpha1.HealthHealthy {
			t.Fatalf("the app says %q", w.said())
		}
	})
}

func (w *world) workAWhile(t *rapid.T) {
	for n := rapid.IntRange(1, 20).Draw(t, "steps"); n > 0 && len(w.ready()) > 0; n-- {
		w.advance(w.ready()[0])
	}
}
