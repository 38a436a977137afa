package inputs

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/hubward/hubward/internal/data/filetree"
	"github.com/hubward/hubward/internal/kube/mask"
	"github.com/hubward/hubward/internal/source"
	"github.com/hubward/hubward/internal/source/chartrepo"
	"github.com/hubward/hubward/internal/source/forge"
	"github.com/hubward/hubward/internal/source/gitrepo"
	"github.com/hubward/hubward/internal/source/plugin"
	"github.com/hubward/hubward/internal/source/repoaccess"
	"github.com/hubward/hubward/internal/source/webfile"
)

// outsiders is a project that no Secret can name. It keeps their view of the control repo apart from the principal's.
const outsiders = " "

// clients reach the outside, and wait for it.
type clients struct {
	control repoaccess.Location
	keyring func() repoaccess.Keyring
	repos   *gitrepo.Pool
	charts  *chartrepo.Fetcher
	files   *webfile.Fetcher
	objects plugin.Objects
	plugins *plugin.Client
	exec    execRunner
	lister  forge.Lister
	// forgeObjects are those that a generator may name for its forge.
	forgeObjects plugin.Objects
	// origin is where an offline command's checkout was cloned from.
	origin repoaccess.Location
	// signatures is nil unless the control repo's commits must be signed.
	signatures *signatures
}

func newClients(control repoaccess.Location, cacheDir string, keyring func() repoaccess.Keyring, objects plugin.Objects, exec execRunner) *clients {
	return &clients{
		control: control.AsControl(), keyring: keyring, objects: objects, forgeObjects: objects, exec: exec, plugins: plugin.NewClient(objects),
		repos:  gitrepo.NewPool(filepath.Join(cacheDir, "git"), keyring),
		charts: chartrepo.NewFetcher(filepath.Join(cacheDir, "charts"), keyring),
		files:  webfile.NewFetcher(filepath.Join(cacheDir, "files"), keyring, control),
	}
}

// locate reads a URL from a document. Those who write to a control repo on a server have no claim on this
// machine's disk.
func (c *clients) locate(ctx context.Context, url string) (repoaccess.Location, error) {
	if url == "" {
		return c.control, nil
	}
	onDisk, base := c.control.Scheme == repoaccess.File, string(filepath.Separator)
	if onDisk {
		base = c.control.String()
	}
	location, err := repoaccess.ParseGit(url, base)
	location = location.In(source.ProjectOf(ctx))
	switch {
	case err != nil:
		return location, err
	case location.Key() == c.control.Key():
		if owners := c.keyring().Owners(c.control); len(owners) > 0 && !slices.Contains(owners, location.Project()) {
			return location.In(cmp.Or(location.Project(), outsiders)), nil
		}
		return c.control, nil
	case location.Scheme == repoaccess.File && !onDisk && c.keyring().For(location).Secret == "":
		return location, fmt.Errorf("the repoURL %s is a path on the principal's disk, which needs a repository Secret whose url is a prefix of it",
			mask.URL(url))
	}
	return location, nil
}

// askRepo answers a question about a repo, given the outcome of listing its refs.
func askRepo(ctx context.Context, location repoaccess.Location, repo gitrepo.Repo, refs *gitrepo.Refs, listErr error, q key) answer {
	switch {
	case listErr != nil && q.kind == kindRepo && gitrepo.IsCommit(q.revision):
		if tree, err := repo.Cached(nil, q.revision); err == nil {
			return answer{tree: tree}
		}
		fallthrough
	case listErr != nil:
		return answer{err: repoError(location, listErr)}
	case q.kind == kindBranches:
		return answer{branches: refs.Branches()}
	}
	return treeAnswer(location, refs, q.revision)(repo.Tree(ctx, refs, q.revision))
}

func treeAnswer(location repoaccess.Location, refs *gitrepo.Refs, revision string) func(filetree.Tree, error) answer {
	return func(tree filetree.Tree, err error) answer {
		if err != nil {
			return answer{err: repoError(location, err)}
		}
		_, tag, _ := refs.Choose(revision) // The tree has come of the same choice.
		return answer{tree: tree, tag: tag}
	}
}

func repoError(location repoaccess.Location, err error) error {
	return fmt.Errorf("repo %s: %w", location, err)
}
