package plan

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/hubward/hubward/agent/internal/model"
	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/internal/render"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

var (
	appNames    = []string{"a", "b", "c", "d"}
	objectNames = []string{"ConfigMap/x/1", "ConfigMap/x/2", "Service/x/3", "ConfigMap/pay/4", "StatefulSet/pay/5", "Secret/pay/6"}
)

// history is a world with a repo that changes at random. Steps of several passes interleave with commits, drift and kills.
type history struct {
	*world
	// owner and content are what the repo says of each object, and hooked which apps have hooks.
	owner, content map[string]string
	hooked         map[string]bool
	// unknown is what the app that is held or does not render might want, if there is one.
	unknown   func(manifest.Key) bool
	approving bool
	ran       map[string]bool
}

func newHistory(t *rapid.T) *history {
	h := &history{world: newWorld(t), owner: map[string]string{}, content: map[string]string{}, hooked: map[string]bool{}, ran: map[string]bool{}}
	h.check = h.checkStep
	for _, name := range appNames {
		h.hooked[name] = rapid.Bool().Draw(t, "hooked")
	}
	for range objectNames {
		h.mutate(t)
	}
	h.publish("", false, nil)
	h.mend()
	return h
}

func (h *history) mutate(t *rapid.T) {
	name, to := rapid.SampledFrom(objectNames).Draw(t, "object"), rapid.SampledFrom(appNames).Draw(t, "app")
	switch from := h.owner[name]; rapid.IntRange(0, 4).Draw(t, "change") {
	case 4:
		delete(h.owner, name)
	case 3:
		for other, owner := range h.owner {
			if owner == from {
				h.owner[other] = to
			}
		}
	default:
		h.owner[name], h.content[name] = to, fmt.Sprint(rapid.IntRange(0, 2).Draw(t, "content"))
	}
}

// publish commits the repo, with one app held or else broken.
func (h *history) publish(troubled string, held bool, permit *v1alpha1.Permit) {
	objects := map[string][]string{}
	for _, name := range slices.Sorted(maps.Keys(h.owner)) {
		objects[h.owner[name]] = append(objects[h.owner[name]], name+"="+h.content[name])
	}
	clear(h.apps)
	for name, own := range objects {
		if h.apps[name] = app(own...); h.hooked[name] {
			h.apps[name] = h.apps[name].hook("ConfigMap/x/script", render.PreInstall, render.PreUpgrade).
				hook("Job/x/migrate", render.PreInstall, render.PreUpgrade).hook("Job/x/backup-"+name, render.PreDelete)
		}
	}
	// The permit is honest: it covers all that the app has.
	if slices.ContainsFunc(h.apps[troubled].Objects, func(o state.Object) bool { return o.Namespace != "pay" }) || h.hooked[troubled] {
		permit = nil
	}
	h.snapshot.Holds, h.snapshot.Approvals, h.unknown = nil, nil, nil
	if troubled != "" {
		h.unknown = func(key manifest.Key) bool { return permit == nil || key.Namespace == "pay" }
		if h.apps[troubled] = (spec{Broken: true, Permit: permit, Policy: app().Policy}); held {
			delete(h.apps, troubled)
			h.snapshot.Holds = []event.Hold{{App: troubled, Permit: permit}}
		}
	}
	h.commit()
}

func (h *history) isWanted(key manifest.Key) bool {
	return slices.ContainsFunc(objectNames, func(name string) bool { return h.owner[name] != "" && object(name).Key() == key })
}

func (h *history) checkStep(step *Step) {
	if h.checkSuspensions(step); step.Action != Delete && step.Action != RunHook {
		return
	}
	key := step.Object.Key()
	_, uid := step.Clearance.Object()
	switch entry := step.App.Inventory[key]; {
	case step.Action == RunHook && key.Kind == "Job" && h.ran[step.Mark+key.Name]:
		h.t.Fatalf("%s runs twice in %s", key, step.Mark)
	case step.Action == RunHook:
		h.ran[step.Mark+key.Name] = true
	case h.isWanted(key):
		h.t.Fatalf("%s is deleted while it is wanted", key)
	case h.owners[uid] && !h.approving:
		h.t.Fatalf("%s is deleted with its volume, unasked", key)
	case step.Prunes && h.cluster.Snapshot == nil:
		h.t.Fatalf("%s is pruned before the principal has spoken", key)
	case step.Prunes && h.unknown != nil && h.unknown(key) && !entry.Hook:
		h.t.Fatalf("%s is pruned while some app might want it", key)
	}
}

// checkSuspensions requires that a write is neither a suspended app's, nor changes what such an app has applied.
func (h *history) checkSuspensions(step *Step) {
	if !step.writes() {
		return
	}
	there := h.read(step.Object.Key())
	for _, order := range h.cluster.Orders() {
		if order.App == "" || order.App == step.App.Name {
			h.t.Fatalf("suspended app %s would %s %s", step.App.Name, step.Action, step.Object.Ref)
		}
		if a := h.cluster.Apps[order.App]; a != nil && a.Inventory[step.Object.Key()] != nil && there.Exists {
			if a.Inventory[step.Object.Key()].UID == there.UID && (step.Action != Apply || there.Fingerprint != fingerprint(step.Object)) {
				h.t.Fatalf("app %s would %s %s of suspended app %s", step.App.Name, step.Action, step.Object.Ref, a.Name)
			}
		}
	}
}

// checkRecord requires that a kill now would lose track of nothing.
func (h *history) checkRecord(*rapid.T) {
	apps := slices.Collect(maps.Values(h.stored().Apps))
	for key, reading := range h.objects {
		if !slices.ContainsFunc(apps, func(app *state.App) bool {
			entry := app.Inventory[key]
			return entry != nil && (entry.UID == "" || entry.UID == reading.UID)
		}) {
			h.t.Fatalf("%s exists as %s, and no stored inventory has it", key, reading.UID)
		}
	}
}

// checkPurity requires that planning changes nothing, and so gives the same again.
func (h *history) checkPurity(run *running) {
	if run == nil || len(run.stages) == 0 || len(run.steps) > 0 {
		return
	}
	describe := func() string {
		text := fmt.Append(nil, h.cluster.Epoch, h.issued, h.woken)
		for _, name := range slices.Sorted(maps.Keys(h.cluster.Apps)) {
			text = append(text, h.encode(h.cluster.Apps[name].App)...)
		}
		return string(text)
	}
	plan := func() (text string) {
		for _, step := range run.stages[0].plan(run.in) {
			text += fmt.Sprintln(step.Action, step.Reason)
		}
		return text
	}
	if before, first := describe(), plan(); plan() != first || describe() != before {
		h.t.Fatalf("planning has changed something; it gave\n%s", first)
	}
}

func (h *history) work(t *rapid.T) {
	for range rapid.IntRange(1, 60).Draw(t, "steps") {
		if keys := h.ready(); len(keys) > 0 {
			key := rapid.SampledFrom(keys).Draw(t, "key")
			h.checkPurity(h.passes[key])
			h.advance(key)
			h.checkRecord(t)
		}
	}
}

func (h *history) endJobs() {
	for key := range h.objects {
		if key.Kind == "Job" {
			h.edit(key, healthy)
		}
	}
}

// mend ends all trouble and approves what asks for it. The cluster must then be exactly the repo.
func (h *history) mend() {
	h.approving = true
	resume(h.world)
	h.publish("", false, nil)
	for range 3 * len(appNames) {
		h.settle()
		h.endJobs()
		h.approveAll()
		h.commit()
		later(time.Minute)(h.world)
	}
	h.settle()
	h.approving = false
	for name := range h.owner {
		if wanted := object(name + "=" + h.content[name]); h.read(wanted.Key()).Fingerprint != fingerprint(&wanted) {
			h.t.Fatalf("%s is not as wanted; the apps say %q", name, h.said())
		}
	}
	for key, reading := range h.objects {
		if !h.isWanted(key) && (!reading.IsHook || !slices.ContainsFunc(appNames, func(name string) bool { return h.apps[name].Hooks != nil })) {
			h.t.Fatalf("%s is left behind; the apps say %q", key, h.said())
		}
	}
	if len(h.cluster.Apps) != len(h.apps) {
		h.t.Fatalf("the agent has %d apps, want %d; they say %q", len(h.cluster.Apps), len(h.apps), h.said())
	}
}

func TestNothingWantedHeldOrUnknownIsDeletedAndNoKillLosesAnything(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		h := newHistory(t)
		anObject := func(t *rapid.T) manifest.Key { return object(rapid.SampledFrom(objectNames).Draw(t, "object")).Key() }
		commit := func(t *rapid.T) {
			h.mutate(t)
			troubled := rapid.SampledFrom(append([]string{"", "", "", "new"}, appNames...)).Draw(t, "troubled")
			h.publish(troubled, rapid.Bool().Draw(t, "held"), rapid.SampledFrom([]*v1alpha1.Permit{nil, {Namespaces: []string{"pay"}}}).Draw(t, "permit"))
			h.work(t)
		}
		t.Repeat(map[string]func(*rapid.T){
			"":       h.checkRecord,
			"commit": commit,
			"work":   h.work,
			"write":  func(*rapid.T) { h.flush() },
			"kill": func(t *rapid.T) {
				if h.restart(); rapid.Bool().Draw(t, "connects") {
					h.commit()
				}
			},
			"drift":  func(t *rapid.T) { h.edit(anObject(t), drifted) },
			"delete": func(t *rapid.T) { h.edit(anObject(t), nil) },
			"volume": func(t *rapid.T) {
				// A claim that appears between the look for it and the delete cannot be known.
				if h.passes[model.Pruner] == nil {
					h.owners[h.read(anObject(t)).UID] = true
				}
			},
			"suspend": func(t *rapid.T) {
				suspend(rapid.SampledFrom(append([]string{""}, appNames...)).Draw(t, "suspended"))(h.world)
			},
			"resume": func(*rapid.T) { resume(h.world) },
			"jobs":   func(*rapid.T) { h.endJobs() },
			"time":   func(*rapid.T) { later(time.Second)(h.world) },
		})
		h.mend()
	})
}

func TestAManualAppsObjectsNeverChangeUnasked(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := newWorld(t)
		own := []string{"ConfigMap/x/1", "Service/x/2"}
		w.apps["a"], w.apps["stays"] = app(own...).with(manual), app("ConfigMap/x/stays")
		for range 2 {
			w.approveAll()
			w.commit()
			w.settle()
		}
		w.snapshot.Approvals = nil
		w.check = func(step *Step) {
			if step.Action == Delete || step.Action == Apply {
				if at := slices.IndexFunc(own, func(name string) bool { return object(name).Key() == step.Object.Key() }); at >= 0 && (step.Action == Delete || step.Object.Hash != object(own[at]).Hash) {
					t.Fatalf("app %s would %s %s", step.App.Name, step.Action, own[at])
				}
			}
		}
		content := rapid.Custom(func(t *rapid.T) spec {
			return app(rapid.SampledFrom(own).Draw(t, "object") + rapid.SampledFrom([]string{"", "=2"}).Draw(t, "content"))
		})
		commit := func(change func(*rapid.T)) func(*rapid.T) {
			return func(t *rapid.T) {
				change(t)
				w.commit()
			}
		}
		t.Repeat(map[string]func(*rapid.T){
			"change":  commit(func(t *rapid.T) { w.apps["a"] = content.Draw(t, "a").with(manual) }),
			"another": commit(func(t *rapid.T) { w.apps["b"] = content.Draw(t, "b") }),
			"remove":  commit(func(t *rapid.T) { delete(w.apps, rapid.SampledFrom([]string{"a", "b"}).Draw(t, "app")) }),
			"kill":    commit(func(*rapid.T) { w.restart() }),
			"settle":  func(*rapid.T) { w.settle() },
			"step": func(t *rapid.T) {
				w.advance(rapid.SampledFrom(append(w.ready(), model.Pruner)).Draw(t, "key"))
			},
		})
		w.settle()
	})
}
