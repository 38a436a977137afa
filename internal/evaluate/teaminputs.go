package evaluate

import (
	"context"
	"fmt"
	"slices"

	"github.com/hubward/hubward/internal/data/filetree"
	"github.com/hubward/hubward/internal/evaluate/controlrepo"
	"github.com/hubward/hubward/internal/evaluate/generator"
	"github.com/hubward/hubward/internal/evaluate/layer"
	"github.com/hubward/hubward/internal/evaluate/tenancy"
	"github.com/hubward/hubward/internal/kube/mask"
	"github.com/hubward/hubward/internal/source"
)

// teamInputs are what the generators of a team's documents may ask.
type teamInputs struct {
	// controlInputs have the team's fence.
	*controlInputs
	project *tenancy.Project
	home    tenancy.Home
	// whole is the control tree without the fence.
	whole filetree.Tree
}

func (t teamInputs) check(url string) error {
	if err := t.project.CheckRepo([]string{url}); err != nil {
		return fmt.Errorf("repo %q: %w", mask.URL(url), err)
	}
	return nil
}

func (t teamInputs) Repo(ctx context.Context, url, revision string) (filetree.Tree, error) {
	url, revision = t.home.Resolve(url, revision)
	if err := t.check(url); err != nil {
		return nil, err
	}
	return t.controlInputs.Repo(ctx, url, revision)
}

func (t teamInputs) Branches(ctx context.Context, url string) ([]source.Branch, error) {
	url, _ = t.home.Resolve(url, "")
	if err := t.check(url); err != nil {
		return nil, err
	}
	return t.controlInputs.Branches(ctx, url)
}

func (t teamInputs) checkPlugin(name string) error {
	if !slices.Contains(t.project.Team.Plugins, name) {
		return fmt.Errorf("plugin %s is not among the plugins of the %s", name, t.project)
	}
	return nil
}

func (t teamInputs) Plugin(ctx context.Context, call source.PluginCall) ([]byte, error) {
	if err := t.checkPlugin(call.ConfigMap); err != nil {
		return nil, err
	}
	return t.controlInputs.Plugin(ctx, call)
}

// Exec runs in the control tree wherever the document is: a command that ran among a team's files could be made to run them.
func (t teamInputs) Exec(ctx context.Context, _ filetree.Tree, call source.ExecCall) ([]byte, error) {
	if err := t.checkPlugin(call.Name); err != nil {
		return nil, err
	}
	return t.controlInputs.Exec(ctx, t.whole, call)
}

type homeKey struct {
	project *tenancy.Project
	home    tenancy.Home
}

// within returns the round as a set sees it: for a team's, with only that team's clusters, repos, files and plugins.
func (r *round) within(ctx context.Context, set *controlrepo.AppSet) *round {
	if set.Team == nil || set.Team.Err != nil {
		return r
	}
	its, _ := r.files.homes.Get(homeKey{set.Team, set.Home}, func() (*round, error) {
		inputs := teamInputs{r.files.of(set.Team.Name).inputs, set.Team, set.Home, r.files.inputs.control}
		tree, err := inputs.Repo(source.WithProject(ctx, set.Team.Name), "", "")
		if err != nil {
			// A parent's child has no repo of its own, and no layers to read there.
			tree = inputs.control
		}
		its := *r
		its.env = &generator.Env{
			Inputs: inputs, Documents: r.env.Documents, Clusters: set.Team.Team.Clusters,
			Scripts: r.env.Scripts, Name: fmt.Sprintf("%q %q", set.Team.Name, set.Home),
		}
		its.layers = &layer.Reader{Tree: tree, Documents: r.env.Documents}
		return &its, nil
	})
	return its
}

// of returns the finder for the apps of a project, which for a Project reads the control repo through its fence.
func (f *fileFinder) of(project string) *fileFinder {
	at := -1
	if f.layout != nil {
		at = slices.IndexFunc(f.layout.Teams, func(p *tenancy.Project) bool { return p.Name == project })
	}
	unwanted := len(f.wanted) > 0 && !slices.Contains(f.wanted, project)
	if at < 0 && !unwanted {
		return f
	}
	its, _ := f.teams.Get(project, func() (*fileFinder, error) {
		its := &fileFinder{inputs: f.inputs, localOnly: f.localOnly || unwanted, bundleStore: f.bundleStore}
		if at >= 0 {
			its.inputs = f.inputs.behind(f.layout.Fence(f.layout.Teams[at]))
		}
		packedFrom := its.inputs
		if its.localOnly {
			packedFrom = its.inputs.withoutFetching()
		}
		its.packer = f.packer.Through(packedFrom)
		its.packer.WithValueFiles(f.teamValues[project])
		return its, nil
	})
	return its
}

// behind returns inputs in which every revision of the control repo has a fence.
func (c *controlInputs) behind(fence *tenancy.Fence) *controlInputs {
	fenced := *c
	fenced.fence, fenced.unfenced, fenced.control = fence, c.control, fence.Around(c.control)
	return &fenced
}

// guard puts the fence around the control repo, even where that has come by a URL that hubward.yaml does not know.
func (c *controlInputs) guard(url string, tree filetree.Tree, err error) (filetree.Tree, error) {
	switch {
	case c.fence == nil || err != nil:
		return tree, err
	case tree == c.unfenced:
		return c.control, nil
	case url == "", tree.Commit() != "" && tree.Commit() == c.control.Commit():
		return c.fence.Around(tree), nil
	}
	return tree, nil
}
