package evaluate

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/evaluate/controlrepo"
	"github.com/hubward/hubward/internal/render/bundle"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// converted is what is kept of an app whose document was written for another tool.
type converted struct {
	wave int
	// stepped is what the app last came to beside the apps of other steps, if it has had to.
	stepped *stepped
	// warnings have no position yet, since the document may move while the app is reused.
	warnings []error
	// consulted is what the app learnt from the files of its sources.
	consulted []*consultation
	standing  func() bool
}

// findConverted settles the sources of such an app, and finds their files.
func (f *fileFinder) findConverted(ctx context.Context, app *v1alpha1.App, made *rendering, rules bundle.Rules) (*converted, *appFiles, error) {
	c := &converted{wave: made.Wave}
	settled, err := made.Settle(func(one v1alpha1.Source) controlrepo.SourceFiles {
		asked := newConsultation(f, one, rules)
		// A source that is not fetched is noted too, for an evaluation that would fetch it.
		if c.consulted = append(c.consulted, asked); !asked.reachable {
			return nil
		}
		return consulting{ctx, f, asked}
	})
	if err != nil {
		return nil, nil, err
	}
	made.overrides, rules.Overridden = settled.Overrides, len(settled.Overrides) > 0
	c.warnings = slices.Concat(made.Warnings, settled.Warnings)
	c.standing = settled.Stands
	if settled.Sources != nil {
		if app.Spec.Source != nil {
			app.Spec.Source = &settled.Sources[0]
		} else {
			app.Spec.Sources = settled.Sources
		}
		if err := checkApp(app); err != nil {
			return nil, nil, err
		}
	}
	foldTagPrefixes(&app.Spec, true)
	sources := app.Spec.AllSources()
	files, err := f.find(ctx, sources, rules)
	if !f.localOnly || !errors.Is(err, fs.ErrNotExist) {
		return c, files, err
	}
	// Where apps are only listed, one whose files are absent is listed too, as its own tool would.
	c.warnings = append(c.warnings, err)
	revisions := make([]string, len(sources))
	for i, one := range sources {
		revisions[i] = one.TargetRevision
	}
	return c, f.describe(sources, revisions, nil), nil
}

// stands reports whether all that the app was made from, besides its row and the files that it is sent, is the same.
func (c *converted) stands(ctx context.Context, finder *fileFinder) bool {
	return c == nil || (c.standing == nil || c.standing()) &&
		!slices.ContainsFunc(c.consulted, func(asked *consultation) bool { return !asked.stands(ctx, finder) })
}

func (c *converted) warningsAt(node *document.Node) []v1alpha1.Problem {
	problems := make([]v1alpha1.Problem, len(c.warnings))
	for i, warning := range c.warnings {
		problems[i] = node.Blame(warning)
		problems[i].Severity = v1alpha1.SeverityWarning
	}
	return problems
}
