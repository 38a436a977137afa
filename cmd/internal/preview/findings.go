package preview

import (
	"context"
	"slices"

	"github.com/hubward/hubward/cmd/internal/kubeschema"
	"github.com/hubward/hubward/internal/evaluate"
	"github.com/hubward/hubward/internal/kube/mask"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// finding is the verdict on one object, as people are told of it.
type finding struct {
	problems []v1alpha1.Problem
	// unchecked has no reason if the object was checked in full.
	unchecked Unchecked
}

// judge returns a finding for each open object of each app. A kind's definition is that of the object's own cluster,
// and else whichever in the fleet fits best.
func (s *schemas) judge(ctx context.Context, fleet *evaluate.Result, apps []Placed, summaries []summary) ([][]finding, error) {
	everywhere, byCluster := definitionsIn(summaries), map[string]definitions{}
	start := 0
	for i, app := range apps {
		if end := i + 1; end == len(apps) || apps[end].Cluster != app.Cluster {
			byCluster[app.Cluster], start = definitionsIn(summaries[start:end]), end
		}
	}
	findings := make([][]finding, len(apps))
	err := Options{}.ForEach(ctx, len(apps), func(i int) {
		app := summaries[i].inspection
		if len(app.open) == 0 {
			return
		}
		files := newSourceFiles(fleet, apps[i].App)
		for _, object := range app.open {
			candidates := byCluster[apps[i].Cluster][object.kind.GroupKind()]
			if candidates == nil {
				candidates = everywhere[object.kind.GroupKind()]
			}
			definition := s.kindest(object.specimen, candidates)
			found, _ := object.findings.Get(definition, func() (finding, error) {
				return app.word(object, s.verdict(object.specimen, definition), files), nil
			})
			findings[i] = append(findings[i], found)
		}
	})
	return findings, err
}

// word places the faults of an object, and leaves out those that its real values may not have.
func (app inspection) word(object *openObject, result kubeschema.Result, files *sourceFiles) finding {
	var secrets mask.Secrets
	secrets.Add(app.secrets...)
	found := finding{unchecked: Unchecked{APIVersion: secrets.Text(object.kind.GroupVersion().String()), Kind: secrets.Text(object.kind.Kind), Reason: result.Gap}}
	for _, fault := range result.Faults {
		if app.standIns.excuse(fault) {
			found.unchecked.Reason = GapUnknownValues
			continue
		}
		problem := v1alpha1.Problem{Severity: v1alpha1.SeverityError, Message: object.key.String() + ": "}
		if fault.Warning {
			problem.Severity = v1alpha1.SeverityWarning
		}
		problem.File, problem.Line = files.locate(object.key, object.place, fault)
		if len(fault.Path) > 0 {
			problem.Message += app.shown(fault.Path, files).String() + ": "
		}
		problem.Message = secrets.Text(problem.Message + fault.Text)
		found.problems = append(found.problems, problem)
	}
	return found
}

// shown hides the keys that a template may have made of a secret, which are those that no file of the app has.
func (app inspection) shown(path kubeschema.Path, files *sourceFiles) kubeschema.Path {
	if len(app.secrets) == 0 {
		return path
	}
	path = slices.Clone(path)
	for i, step := range path {
		if step.Free && !files.mention(step.Key) {
			path[i].Key = mask.Placeholder
		}
	}
	return path
}
