package preview

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/data/memo"
	"github.com/hubward/hubward/internal/evaluate"
	"github.com/hubward/hubward/internal/evaluate/controlrepo"
	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/internal/render"
	"github.com/hubward/hubward/internal/render/appsecrets"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// Validation is the outcome of rendering a fleet.
type Validation struct {
	Apps     int
	Clusters int
	Objects  int
	Problems []v1alpha1.Problem
}

// summary is what is kept of a render, since a fleet's objects would not fit in memory.
type summary struct {
	claims        []claim
	clusterScoped []schema.GroupKind
	problems      []v1alpha1.Problem
	// sealed are the files that had placeholders.
	sealed []string
}

type claim struct {
	key     manifest.Key
	content digest.Digest
}

// Validate renders every selected app, those that are alike only once, and finds objects that two apps of a
// cluster define differently.
func Validate(ctx context.Context, fleet *evaluate.Result, options Options) (Validation, error) {
	apps := options.In(fleet)
	summaries := make([]summary, len(apps))
	var alike memo.Cache[digest.Digest, summary]
	var chance render.Chance
	err := options.ForEach(ctx, len(apps), func(i int) {
		todo, err := newJob(fleet, apps[i].App)
		if err == nil {
			summaries[i], err = alike.Get(todo.key, func() (summary, error) {
				summed, err := summarize(todo.render(ctx, options, &chance))
				if err == nil {
					summed.problems = append(summed.problems, appsecrets.FindPlain(todo.spec, todo.bundles)...)
				}
				return summed, err
			})
		}
		if err != nil {
			summaries[i].problems = problemsOf(nil, err)
		}
	})
	if err != nil {
		return Validation{}, err
	}

	validation := Validation{Apps: len(apps)}
	var found report
	var sealed []string
	start := 0
	for i, app := range apps {
		sealed = append(sealed, summaries[i].sealed...)
		validation.Objects += len(summaries[i].claims)
		found.add(fleet, app, summaries[i].problems...)
		if app.Unrooted {
			found.add(fleet, app, summaries[i].unreadDocuments()...)
		}
		if end := i + 1; end == len(apps) || apps[end].Cluster != app.Cluster {
			findConflicts(&found, fleet, apps[start:end], summaries[start:end])
			validation.Clusters++
			start = end
		}
	}
	validation.Problems = append(found.problems(), placeholderWarning(sealed)...)
	if len(fleet.Health) > 0 {
		validation.Problems = append(validation.Problems, controlrepo.MissedKinds(fleet.Health, fleet.HealthLines, kindsIn(summaries))...)
	}
	return validation, nil
}

// unreadDocuments refuses an app of apps whose children would not be deployed.
func (s summary) unreadDocuments() []v1alpha1.Problem {
	for _, claimed := range s.claims {
		if key := claimed.key; key.Group == render.DocumentGroup && slices.Contains(render.DocumentKinds, key.Kind) {
			return []v1alpha1.Problem{{Severity: v1alpha1.SeverityError, Message: fmt.Sprintf(
				"this is an app of apps, and nothing reads the documents that it renders, such as %s %s: name its file in spec.roots of %s, as `hubward import argocd --root` does",
				key.Kind, key.Name, controlrepo.ConfigFile)}}
		}
	}
	return nil
}

func kindsIn(summaries []summary) map[schema.GroupKind]bool {
	kinds := map[schema.GroupKind]bool{}
	for _, summed := range summaries {
		for _, claimed := range summed.claims {
			kinds[claimed.key.GroupKind()] = true
		}
	}
	return kinds
}

func summarize(result *render.Result, err error) (summary, error) {
	if err != nil {
		return summary{}, err
	}
	summed := summary{clusterScoped: clusterScopedKinds(result.Objects), problems: problemsOf(result, nil), sealed: sealedNames(result)}
	for _, object := range result.Objects {
		key := manifest.KeyOf(object)
		// The key has the namespace, which may yet turn out not to apply.
		object.SetNamespace("")
		encoded, err := json.Marshal(object.Object)
		if err != nil {
			return summary{}, fmt.Errorf("%s: %w", key, err)
		}
		summed.claims = append(summed.claims, claim{key: key, content: digest.Of(encoded)})
	}
	return summed, nil
}

// findConflicts looks at the apps of one cluster.
func findConflicts(found *report, fleet *evaluate.Result, apps []Placed, summaries []summary) {
	clusterScoped := map[schema.GroupKind]bool{}
	for _, summed := range summaries {
		for _, kind := range summed.clusterScoped {
			clusterScoped[kind] = true
		}
	}
	type owner struct {
		app, project string
		content      digest.Digest
	}
	isTeam := func(project string) bool {
		return fleet.Projects[project] != nil && fleet.Projects[project].Kind == v1alpha1.KindProject
	}
	owners := map[manifest.Key]owner{}
	for i, app := range apps {
		for _, claimed := range summaries[i].claims {
			key := claimed.key
			if clusterScoped[key.GroupKind()] {
				key.Namespace = ""
			}
			if first, taken := owners[key]; !taken {
				owners[key] = owner{app.Name, app.Project, claimed.content}
			} else if first.content != claimed.content {
				found.add(fleet, app, v1alpha1.Problem{
					Severity: v1alpha1.SeverityError,
					Message:  fmt.Sprintf("conflict: apps %s and %s both define %s, differently", first.app, app.Name, key),
				})
			} else if first.project != app.Project && (isTeam(first.project) || isTeam(app.Project)) {
				found.add(fleet, app, v1alpha1.Problem{
					Severity: v1alpha1.SeverityError,
					Message:  fmt.Sprintf("conflict: apps %s and %s both define %s, and a Project's apps share no object with another project's", first.app, app.Name, key),
				})
			}
		}
	}
}
