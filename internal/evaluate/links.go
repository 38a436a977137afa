package evaluate

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/hubward/hubward/internal/data/filetree"
	"github.com/hubward/hubward/internal/render/bundle"
	"github.com/hubward/hubward/internal/source"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

var _ bundle.RepoNamer = (*controlInputs)(nil)

// RepoName implements bundle.RepoNamer.
func (c *controlInputs) RepoName(url string) string {
	url, _ = c.canonical(url, "")
	return repoIdentity(url)
}

func (c *controlInputs) LinkedRepo(ctx context.Context, url, revision string) (filetree.Tree, error) {
	if c.RepoName(url) != "" {
		tree, err := c.Inputs.LinkedRepo(ctx, url, revision)
		return c.guard(url, tree, err)
	}
	if owners := c.Scopes().Control; len(owners) > 0 && !slices.Contains(owners, source.ProjectOf(ctx)) {
		return nil, fmt.Errorf("the control repo's Secret is only for project %s", strings.Join(owners, " and "))
	}
	return c.Repo(ctx, url, revision)
}

// hideLinkCredentials makes the URLs among a source's settings fit for a spec. It changes no list in place, as those are shared.
func hideLinkCredentials(one *v1alpha1.Source) {
	hidden := func(name string) string {
		if strings.Contains(name, "://") {
			return bundle.ShownURL(name)
		}
		return name
	}
	if helm := one.Helm; helm != nil {
		helm.ValueFiles, helm.FileParameters = slices.Clone(helm.ValueFiles), slices.Clone(helm.FileParameters)
		for i, name := range helm.ValueFiles {
			helm.ValueFiles[i] = hidden(name)
		}
		for i, parameter := range helm.FileParameters {
			helm.FileParameters[i].Path = hidden(parameter.Path)
		}
	}
	if one.Kustomize == nil {
		return
	}
	// The query stays, as the agent finds these in the bundles by their URLs.
	options := *one.Kustomize
	options.Components, options.Patches = slices.Clone(options.Components), slices.Clone(options.Patches)
	for i, name := range options.Components {
		options.Components[i] = bundle.WithoutUser(name)
	}
	for i, patch := range options.Patches {
		options.Patches[i].Path = bundle.WithoutUser(patch.Path)
	}
	one.Kustomize = &options
}
