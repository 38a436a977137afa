package plan

import (
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hubward/hubward/agent/internal/argocd"
	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/internal/kube/apply"
	"github.com/hubward/hubward/internal/render"
)

func takenBack(r *Reading) {
	drifted(r)
	r.Argo = &apply.ArgoMarks{Application: "shop", ByID: true}
}

// application gives the cluster one that manages ConfigMaps, or none.
func application(configMaps ...string) func(*world) {
	return func(w *world) {
		var resources []any
		for _, name := range configMaps {
			resources = append(resources, map[string]any{"kind": "ConfigMap", "namespace": "ns", "name": name})
		}
		if w.argo = argocd.NewApplications(); resources != nil {
			w.argo.Add(&unstructured.Unstructured{Object: map[string]any{
				"metadata": map[string]any{"namespace": "argocd", "name": "shop"},
				"spec":     map[string]any{"destination": map[string]any{"name": "in-cluster"}},
				"status":   map[string]any{"resources": resources},
			}})
		}
		later(recheckAfter)(w)
	}
}

func TestAnAppThatArgoCDWritesIsLeftToItUntilASync(t *testing.T) {
	const one, two, says = "ConfigMap/ns/one", "ConfigMap/ns/two", "Application shop has written ConfigMap ns/one"
	taken := move{do: edit(one, takenBack), says: says}
	play(t, app(one, two).hook("ConfigMap/ns/goodbye", render.PreDelete), map[string][]move{
		"nothing is repaired":  {taken, {do: edit(two, nil), says: says}, {do: restart, says: says}, {do: sync("a"), steps: []string{"apply one", "apply two"}}},
		"nothing is applied":   {taken, {do: set("a", app(one+"=2").hook("ConfigMap/ns/migrate", render.PreUpgrade)), says: says}},
		"its marks go":         {taken, {do: edit(one, func(r *Reading) { r.Argo = nil })}, {do: restart, says: says}},
		"a sync takes the new": {taken, {do: set("a", app(one+"=2"))}, {do: sync("a"), steps: []string{"apply one: its manifest has changed", "delete two"}}},
		"it comes back again":  {taken, {do: sync("a"), steps: []string{"apply one", "apply two"}}, taken},
		"a sync of a typo":     {taken, {do: both(set("a", app(one).with(broken)), sync("a"))}},
		"it is removed":        {taken, {do: remove("a")}, {do: restart}},
		"removed while away":   {{do: func(w *world) { takenBack(w.at(one)); delete(w.apps, "a"); w.restart() }}},
		"others still prune":   {taken, {do: set("a", app(one+"=2"))}, {do: set("stays", app("ConfigMap/other/new")), steps: []string{"apply new", "delete stays"}}},
	})
}

func TestAnAppWaitsForItsApplicationToLeaveTheCluster(t *testing.T) {
	const one, two, says = "ConfigMap/ns/one", "ConfigMap/ns/two", "Application argocd/shop still manages ConfigMap ns/"
	fresh := app("ConfigMap/ns/first", "ConfigMap/ns/theirs").hook("ConfigMap/ns/migrate", render.PreInstall)
	all := []string{"run hook migrate", "apply first", "apply theirs"}
	held := move{do: both(application("theirs"), set("b", fresh)), says: says + "theirs"}
	taken := move{do: both(application("one"), edit(one, takenBack)), says: says + "one"}
	play(t, app(one, two), map[string][]move{
		"before the first hook":  {held, {do: sync("b"), says: says}, {do: restart, says: says}, {do: application(), steps: all}},
		"it gives the object up": {held, {do: set("b", app("ConfigMap/ns/first")), steps: []string{"apply first"}}},
		"it is removed":          {held, {do: remove("b")}, {do: application()}},
		"it comes back":          {taken, {do: application(), steps: []string{"apply one", "apply two"}}},
		"it deletes an object":   {{do: both(application("one"), edit(one, nil)), says: says}},
		"it gets a dropped one":  {{do: both(application("two"), set("a", app(one)))}},
		"it gets a removed app":  {{do: both(application("two"), remove("a"))}},
		"old content is not put back": {
			taken,
			{do: both(remove("a"), hold(event.Hold{App: "a"}))},
			{do: application()},
			{do: both(hold(), set("a", app(one+"=2", two).with(manual))), asks: "is manual"},
			{do: approve, steps: []string{"apply one: its manifest has changed", "apply two"}},
		},
	})
}
