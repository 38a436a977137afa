package evaluate

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/data/filetree"
	"github.com/hubward/hubward/internal/evaluate/controlrepo"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// converted is what is kept of an app whose document was written for another tool.
type converted struct {
	sources []v1alpha1.Source
	wave    int
	// stepped is what the app last came to beside the apps of other steps, if it has had to.
	stepped *stepped
	// warnings have no position yet, since the document may move while the app is reused.
	warnings []error
	checker  func(*v1alpha1.Source, filetree.Tree) error
	standing func() bool
}

func newConverted(spec *v1alpha1.AppSpec, finished controlrepo.Finished) *converted {
	c := &converted{wave: finished.Wave, warnings: finished.Warnings, checker: finished.Check, standing: finished.Stands}
	for _, one := range spec.AllSources() {
		one.Helm = nil // The values would be a second copy of the largest part of every app.
		c.sources = append(c.sources, one)
	}
	return c
}

func (c *converted) stands() bool { return c == nil || c.standing == nil || c.standing() }

func (c *converted) warningsAt(node *document.Node) []v1alpha1.Problem {
	problems := make([]v1alpha1.Problem, len(c.warnings))
	for i, warning := range c.warnings {
		problems[i] = node.Blame(warning)
		problems[i].Severity = v1alpha1.SeverityWarning
	}
	return problems
}

// admit has the last word on the search for an app's files. Where apps are only listed, one whose files are absent
// is listed too, as its own tool would.
func (c *converted) admit(ctx context.Context, finder *fileFinder, files *appFiles, err error) (*appFiles, error) {
	if err == nil {
		return files, c.check(ctx, finder)
	} else if !finder.localOnly || !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	c.warnings = append(c.warnings, err)
	revisions := make([]string, len(c.sources))
	for i, one := range c.sources {
		revisions[i] = one.TargetRevision
	}
	return finder.describe(slices.Clone(c.sources), revisions, nil), nil
}

func (c *converted) check(ctx context.Context, finder *fileFinder) error {
	if c == nil || c.checker == nil {
		return nil
	}
	for i := range c.sources {
		one := &c.sources[i]
		if url, revision := finder.inputs.canonical(one.RepoURL, one.TargetRevision); one.Path == "" || finder.localOnly && url+revision != "" {
			continue
		}
		repo, err := finder.inputs.Repo(ctx, one.RepoURL, one.TargetRevision)
		if err != nil {
			return err
		}
		if err := c.checker(one, repo); err != nil {
			return err
		}
	}
	return nil
}
