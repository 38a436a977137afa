package evaluate

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/hubward/hubward/internal/evaluate/controlrepo"
	"github.com/hubward/hubward/internal/source"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// asProjectOf lets a set's generators use the repository Secrets of the project that its template names outright.
func asProjectOf(ctx context.Context, set *controlrepo.AppSet) context.Context {
	return source.WithProject(ctx, cmp.Or(ownerOf(set), set.Node.Get("spec", "template", "spec", "project").Text(), defaultProject))
}

// sharing drops a project that has no Secrets of its own, so that all such share what is packed.
func (f *fileFinder) sharing(ctx context.Context) context.Context {
	if slices.Contains(f.inputs.Scopes().Projects, source.ProjectOf(ctx)) {
		return ctx
	}
	return source.WithProject(ctx, "")
}

// checkControlScope keeps the control repo's files from other projects' apps, if they were fetched with one project's Secret.
func (f *fileFinder) checkControlScope(project string, sources []v1alpha1.Source) error {
	owners := f.inputs.Scopes().Control
	if len(owners) == 0 || slices.Contains(owners, project) {
		return nil
	}
	for _, one := range sources {
		if url, _ := f.inputs.canonical(one.RepoURL, ""); url == "" {
			return fmt.Errorf("the control repo's Secret is only for project %s, and this app is in %s: remove the key project from that Secret",
				strings.Join(owners, " and "), project)
		}
	}
	return nil
}
