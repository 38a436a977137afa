package preview

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/hubward/hubward/internal/evaluate"
	"github.com/hubward/hubward/internal/kube/mask"
	"github.com/hubward/hubward/internal/render"
	"github.com/hubward/hubward/internal/render/appspec"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// specChange is how an app's spec differs, apart from what it renders.
type specChange struct {
	policy []FieldChange
	// newInputs says that the files or values differ, and places how their repos, revisions and paths do.
	newInputs bool
	places    []FieldChange
}

// compareSpecs takes two specs that differ. A new app, which has none before, is compared with the defaults.
func compareSpecs(before, after *appspec.Spec, secrets func() *mask.Secrets) (change specChange, err error) {
	if before == nil {
		plain := appspec.Spec{App: after.App, AppSet: after.AppSet}
		plain.App.Spec = evaluate.DefaultSpec()
		plain.App.Spec.Destination = after.App.Spec.Destination
		change.policy, err = CompareFields(policyOf(plain), policyOf(*after), secrets)
		return change, err
	}
	if change.policy, err = CompareFields(policyOf(*before), policyOf(*after), secrets); err != nil {
		return change, err
	}
	change.newInputs = len(change.policy) == 0 ||
		!reflect.DeepEqual(before.Sources, after.Sources) || !reflect.DeepEqual(before.App.Spec.AllSources(), after.App.Spec.AllSources())
	if older, newer := placesOf(before), placesOf(after); !reflect.DeepEqual(older, newer) {
		change.places, err = CompareFields(older, newer, secrets)
	}
	return change, err
}

// policyOf is all of a spec but its sources.
func policyOf(spec appspec.Spec) appspec.Spec {
	spec.Sources, spec.App.Spec.Source, spec.App.Spec.Sources = nil, nil, nil
	if spec.ReadsDocuments = false; spec.Offered != "" {
		spec.Offered = "by a manual parent" // The digest changes with all else.
	}
	return spec
}

func placesOf(spec *appspec.Spec) map[string]v1alpha1.Source {
	places := map[string]v1alpha1.Source{}
	for i, one := range spec.App.Spec.AllSources() {
		field := "source"
		if spec.App.Spec.Source == nil {
			field = fmt.Sprint("sources.", i)
		}
		places[field] = v1alpha1.Source{RepoURL: one.RepoURL, TargetRevision: one.TargetRevision, Path: one.Path, Chart: one.Chart}
	}
	return places
}

// staysOnRemoval reports whether the objects of an app outlast it.
func staysOnRemoval(spec *appspec.Spec) bool {
	return spec.KeepOnRemoval || !*cmp.Or(spec.App.Spec.SyncPolicy.Prune, new(true))
}

// hooksNote names the hooks that run in some phases, which a diff of objects shows only if they have changed themselves.
func hooksNote(hooks []render.Hook, phases ...render.Phase) string {
	var names []string
	for _, phase := range phases {
		for _, hook := range hooks {
			if slices.Contains(hook.Phases, phase) {
				names = append(names, fmt.Sprintf("%s %s (%s)", hook.Object.GetKind(), cmp.Or(hook.Object.GetName(), hook.Object.GetGenerateName()), phase))
			}
		}
	}
	if len(names) == 0 {
		return ""
	}
	return "Hooks that run: " + strings.Join(names, ", ") + "."
}
