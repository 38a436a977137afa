package plan

import (
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/internal/render"
)

// doubt has the app's AppSet, which has no name, come with doubts.
func doubt(doubts ...string) func(*world) {
	return func(w *world) { w.doubts, w.snapshot.Doubts = doubts, map[string][]string{"": doubts} }
}

func TestDoubts(t *testing.T) {
	whole, less := app("ConfigMap/x/a", "ConfigMap/x/extra"), app("ConfigMap/x/a")
	slip := move{do: both(doubt("blank"), set("a", less)), asks: "slip: blank"}
	ordered := func(s *spec) { s.Objects[0].Order = -1 }
	play(t, whole, map[string][]move{
		"a new one waits, also once it has ended": {slip, {do: both(restart, doubt()), asks: "slip"}, {do: approve, steps: []string{"delete extra"}}},
		"an old one does not":                     {{do: doubt("blank")}, {do: set("a", less), steps: []string{"delete extra"}}},
		"one that was mended is new again":        {{do: doubt("blank")}, {do: doubt()}, slip},
		"one that a gate hides is not": {
			{do: doubt("blank")}, {do: func(w *world) { w.doubts = nil }}, {do: both(doubt("blank"), set("a", less)), steps: []string{"delete extra"}},
		},
		"it stays with its content through a hold": {
			{do: both(doubt("blank"), set("a", app("Deployment/x/db", "ConfigMap/x/a").with(ordered))), steps: []string{"apply db"}},
			{do: both(restart, doubt(), remove("a"), hold(event.Hold{App: "a"}), edit("Deployment/x/db", healthy))},
			{do: both(hold(), set("a", app("Deployment/x/db", "ConfigMap/x/a").with(ordered))), asks: "slip"},
		},
		"one that turns pruning on waits": {{do: set("a", less.with(func(s *spec) { s.Policy.Prune = false }))}, slip},
		"so does a recreation": {{
			do: both(doubt("blank"), set("a", app("ConfigMap/x/a=2", "ConfigMap/x/extra").with(func(s *spec) { s.Objects[0].Recreate = true })), func(w *world) {
				w.refusals[object("ConfigMap/x/a").Key()] = apierrors.NewInvalid(schema.GroupKind{}, "a", field.ErrorList{field.Invalid(field.NewPath("data"), 1, "field is immutable")})
			}),
			asks: "slip",
		}},
	})
}

func TestSkippedBackups(t *testing.T) {
	const skipped = "without its pre-delete hooks"
	takeOver := set("b", app("Deployment/x/web"))
	play(t, app("Deployment/x/web", "ConfigMap/x/data").hook("Job/x/backup", render.PreDelete), map[string][]move{
		"a whole rename needs no approval": {{do: both(remove("a"), set("b", app("Deployment/x/web", "ConfigMap/x/data"))), steps: []string{"apply data", "apply web"}}},
		"a part waits":                     {{do: both(remove("a"), takeOver), steps: []string{"apply web"}, asks: skipped}, {do: approve, steps: []string{"delete data"}}},
		"also while the backup runs":       {{do: remove("a"), steps: []string{"run hook backup"}}, {do: takeOver, steps: []string{"apply web"}, asks: skipped}},
		"and after another approval": {
			{do: both(ownsVolume("ConfigMap/x/data"), remove("a")), asks: "owns"}, {do: approve, steps: []string{"run hook backup"}},
			{do: takeOver, steps: []string{"apply web"}, asks: skipped},
		},
		"another app's Job is no backup": {{do: set("b", app("Job/x/backup")), steps: []string{"apply backup"}}, {do: remove("a"), asks: "ordinary object of its name"}},
	})
}

func TestExclusiveApps(t *testing.T) {
	exclusive := func(s *spec) { s.Policy.Exclusive = true }
	const definition = "CustomResourceDefinition//toys.toys.test"
	play(t, app("ConfigMap/x/a", definition), map[string][]move{
		"a definition may be shared": {{do: set("b", app(definition).with(exclusive)), steps: []string{"apply toys"}}},
		"a held app has its objects": {{do: both(remove("a"), hold(event.Hold{App: "a"}), set("b", app("ConfigMap/x/a").with(exclusive))), says: "app a also has"}},
		"an object may move":         {{do: both(set("a", app(definition)), set("b", app("ConfigMap/x/a=2").with(exclusive))), steps: []string{"apply a"}}},
		"a later sharer stops the next release": {
			{do: set("b", app("ConfigMap/x/b").with(exclusive)), steps: []string{"apply b"}},
			{do: set("c", app("ConfigMap/x/b")), steps: []string{"apply b"}},
			{do: set("b", app("ConfigMap/x/b", "ConfigMap/x/more").with(exclusive)), says: "app c also has"},
			{do: remove("c"), steps: []string{"apply more"}},
		},
	})
}
