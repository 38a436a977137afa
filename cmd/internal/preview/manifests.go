package preview

import (
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/hubward/hubward/internal/evaluate"
	"github.com/hubward/hubward/internal/render"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// Manifests are what one app renders: its objects, then its hooks.
type Manifests struct {
	App     string
	Objects []*unstructured.Unstructured

	sealed []string
}

// Render renders the selected apps of one cluster. An app that fails gives a problem and no objects.
func Render(ctx context.Context, fleet *evaluate.Result, options Options) ([]Manifests, []v1alpha1.Problem, error) {
	apps := options.In(fleet)
	rendered := make([]Manifests, len(apps))
	problems := make([][]v1alpha1.Problem, len(apps))
	err := options.ForEach(ctx, len(apps), func(i int) {
		var result *render.Result
		todo, err := newJob(fleet, apps[i].App)
		if err == nil {
			result, err = todo.render(ctx, options, nil)
		}
		if problems[i] = problemsOf(result, err); err == nil {
			rendered[i] = Manifests{apps[i].Name, withHooks(result), sealedNames(result)}
		}
	})
	if err != nil {
		return nil, nil, err
	}
	var found report
	var sealed []string
	clusterScoped := map[schema.GroupKind]bool{}
	for i, app := range apps {
		found.add(fleet, app, problems[i]...)
		sealed = append(sealed, rendered[i].sealed...)
		for _, kind := range clusterScopedKinds(rendered[i].Objects) {
			clusterScoped[kind] = true
		}
	}
	// An agent would learn from its cluster the scope of a kind that another app defines.
	for _, app := range rendered {
		for _, object := range app.Objects {
			if clusterScoped[object.GroupVersionKind().GroupKind()] {
				object.SetNamespace("")
			}
		}
	}
	return rendered, append(found.problems(), placeholderWarning(sealed)...), nil
}

func clusterScopedKinds(objects []*unstructured.Unstructured) []schema.GroupKind {
	var kinds []schema.GroupKind
	for _, object := range objects {
		if kind, namespaced, ok := render.DefinedKind(object); ok && !namespaced {
			kinds = append(kinds, kind)
		}
	}
	return kinds
}
