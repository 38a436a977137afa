package preview

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/hubward/hubward/cmd/internal/kubeschema"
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
	// Schemas counts the objects and hooks that were checked against their schemas in full, and Unchecked the others.
	Schemas   int
	Unchecked []Unchecked
	Problems  []v1alpha1.Problem
}

// summary is what is kept of a render, since a fleet's objects would not fit in memory.
type summary struct {
	claims        []claim
	clusterScoped []schema.GroupKind
	problems      []v1alpha1.Problem
	// sealed are the files that had placeholders.
	sealed     []string
	inspection inspection
}

type claim struct {
	key     manifest.Key
	content digest.Digest
}

// Validate renders every selected app, those that are alike only once. It checks the objects against their schemas,
// and finds those that two apps of a cluster define differently.
func Validate(ctx context.Context, fleet *evaluate.Result, options Options) (Validation, error) {
	checks := &schemas{checker: kubeschema.New(options.Cluster.KubeVersion, options.Cluster.APIVersions)}
	// With Helm's own list, a chart would choose APIs that no agent's cluster has.
	options.Cluster.APIVersions, options.locate = checks.checker.APIs(), true
	apps := options.In(fleet)
	summaries := make([]summary, len(apps))
	var alike memo.Cache[digest.Digest, summary]
	var chance render.Chance
	err := options.ForEach(ctx, len(apps), func(i int) {
		todo, err := newJob(fleet, apps[i].App)
		if err == nil {
			summaries[i], err = alike.Get(todo.key, func() (summary, error) {
				result, err := todo.render(ctx, options, &chance)
				if err != nil {
					return summary{}, err
				}
				return summarize(todo, result, checks)
			})
		}
		if err != nil {
			summaries[i].problems = problemsOf(nil, err)
		}
	})
	if err != nil {
		return Validation{}, err
	}
	findings, err := checks.judge(ctx, fleet, apps, summaries)
	if err != nil {
		return Validation{}, err
	}

	validation, unchecked := Validation{Apps: len(apps)}, tally{}
	var found report
	var sealed []string
	start := 0
	for i, app := range apps {
		sealed = append(sealed, summaries[i].sealed...)
		validation.Objects += len(summaries[i].claims)
		found.add(fleet, app, summaries[i].problems...)
		validation.Schemas += summaries[i].inspection.sound
		for _, one := range findings[i] {
			if found.add(fleet, app, one.problems...); one.unchecked.Reason == "" {
				validation.Schemas++
			} else {
				unchecked[one.unchecked]++
			}
		}
		if app.Unrooted {
			found.add(fleet, app, summaries[i].unreadDocuments()...)
		}
		if end := i + 1; end == len(apps) || apps[end].Cluster != app.Cluster {
			findConflicts(&found, fleet, apps[start:end], summaries[start:end])
			validation.Clusters++
			start = end
		}
	}
	validation.Unchecked = unchecked.list()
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

func summarize(todo job, result *render.Result, checks *schemas) (summary, error) {
	summed := summary{clusterScoped: clusterScopedKinds(result.Objects), sealed: sealedNames(result)}
	summed.problems = append(problemsOf(result, nil), appsecrets.FindPlain(todo.spec, todo.bundles)...)
	summed.inspection = inspection{standIns: standInsOf(todo.spec, result), secrets: result.Secrets}
	for i, object := range result.Objects {
		claimed, err := checks.inspect(&summed.inspection, object, result.Places[i])
		if err != nil {
			return summary{}, err
		}
		summed.claims = append(summed.claims, claimed)
	}
	for i, hook := range result.Hooks {
		if _, err := checks.inspect(&summed.inspection, hook.Object, result.HookPlaces[i]); err != nil {
			return summary{}, err
		}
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
