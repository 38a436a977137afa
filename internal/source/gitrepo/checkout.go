package gitrepo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/storage/filesystem"

	"github.com/hubward/hubward/internal/data/filetree"
)

const (
	remotesPrefix = "refs/remotes/"
	originPrefix  = remotesPrefix + "origin/"
	fetchHead     = "FETCH_HEAD"
	mergeHead     = "MERGE_HEAD"
)

// Checkout is a person's or a pipeline's own copy of a repo. It may be opened at a subdirectory, which is
// then the root of its trees, and the branches of its origin count as its own.
type Checkout struct{ *local }

// OpenCheckout returns the checkout that holds dir, or the bare repo at dir.
func (p *Pool) OpenCheckout(dir string) Checkout {
	if real, err := filepath.EvalSymlinks(dir); err == nil {
		dir = real
	}
	if _, err := findGitDirs(dir); err != nil {
		if top, below, found := filetree.FindCheckout(dir); found {
			return Checkout{newLocal(top, below, p.memory)}
		}
	}
	return Checkout{newLocal(dir, ".", p.memory)}
}

// IsBare reports whether the repo has no working tree.
func (c Checkout) IsBare() bool {
	dirs, err := findGitDirs(c.dir)
	return err == nil && dirs.own == c.dir
}

// Refs implements Repo.
func (c Checkout) Refs(ctx context.Context) (*Refs, error) {
	refs, err := c.local.Refs(ctx)
	if err != nil {
		return nil, err
	}
	for ref, hash := range maps.Clone(refs.hashes) {
		if name, found := strings.CutPrefix(ref, originPrefix); found && name != head && refs.hashes[branchPrefix+name].IsZero() {
			refs.hashes[branchPrefix+name] = hash
		}
	}
	return refs, nil
}

// Resolve returns the tree of anything that git would take for a commit, such as HEAD~1 or origin/main.
func (c Checkout) Resolve(ctx context.Context, revision string) (filetree.Tree, error) {
	commit, err := c.Commit(ctx, revision)
	if err != nil {
		return nil, err
	}
	return c.Tree(ctx, nil, commit)
}

// Commit returns the hash of the commit that Resolve would read.
func (c Checkout) Commit(ctx context.Context, revision string) (string, error) {
	refs, err := c.Refs(ctx)
	if err != nil {
		return "", err
	}
	if strings.Contains(revision, "@{") || strings.Contains(revision, ":") {
		return "", fmt.Errorf("the revision %q is in a form that Hubward does not read; pass it through `git rev-parse`", revision)
	}
	name, steps := splitSteps(revision)
	if name == fetchHead {
		fetched, err := c.listedIn(fetchHead)
		if err != nil || len(fetched) == 0 {
			return "", cmp.Or(err, noRevision(name))
		}
		name = fetched[0]
	}
	hash, err := refs.resolve(name, c.objects, c.objects.expand, remotesPrefix+name, remotesPrefix+name+"/"+head)
	if err != nil {
		return "", err
	}
	if steps != "" {
		if hash, err = c.step(hash, steps); errors.Is(err, io.EOF) || errors.Is(err, plumbing.ErrObjectNotFound) {
			return "", fmt.Errorf("%w: the history here does not go back so far", noRevision(revision))
		} else if err != nil {
			return "", fmt.Errorf("the revision %q: %w", revision, err)
		}
	}
	commit, err := c.objects.commit(hash)
	if errors.Is(err, plumbing.ErrObjectNotFound) {
		return "", noRevision(revision)
	} else if err != nil {
		return "", fmt.Errorf("reading commit %s: %w", hash, err)
	}
	return commit.Hash.String(), nil
}

// splitSteps parts a revision's name from what leads on to an ancestor.
func splitSteps(revision string) (name, steps string) {
	name = revision
	if at := strings.IndexAny(revision, "~^"); at > 0 {
		name, steps = revision[:at], revision[at:]
	}
	if name == "@" {
		name = head
	}
	return name, steps
}

// Branch returns the branch that a revision is on by its name, as main for origin/main~2. A tag or a hash gives none.
func (c Checkout) Branch(ctx context.Context, revision string) (string, error) {
	refs, err := c.Refs(ctx)
	if err != nil {
		return "", err
	}
	name, _ := splitSteps(revision)
	for _, ref := range []string{name, branchPrefix + name, remotesPrefix + name, remotesPrefix + name + "/" + head} {
		if ref = cmp.Or(refs.links[ref], ref); refs.hashes[ref].IsZero() {
			continue
		}
		if branch, found := strings.CutPrefix(ref, branchPrefix); found {
			return branch, nil
		}
		if remote, found := strings.CutPrefix(ref, remotesPrefix); found {
			_, branch, _ := strings.Cut(remote, "/")
			return branch, nil
		}
	}
	return "", nil
}

// Merging returns the commits of a merge that is in the working tree, and has yet to be committed.
func (c Checkout) Merging() ([]string, error) { return c.listedIn(mergeHead) }

// listedIn returns the hashes that start the lines of a file beside HEAD, which may be absent.
func (c Checkout) listedIn(file string) (hashes []string, err error) {
	dirs, err := findGitDirs(c.dir)
	if err != nil {
		return nil, err
	}
	content, err := os.ReadFile(filepath.Join(dirs.own, file))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for line := range strings.Lines(string(content)) {
		if fields := strings.Fields(line); len(fields) > 0 && IsCommit(fields[0]) {
			hashes = append(hashes, fields[0])
		}
	}
	return hashes, nil
}

func (c Checkout) step(from plumbing.Hash, steps string) (hash plumbing.Hash, err error) {
	err = c.objects.with(func(storage *filesystem.Storage) error {
		resolved, err := (&git.Repository{Storer: storage}).ResolveRevision(plumbing.Revision(from.String() + steps))
		if err == nil {
			hash = *resolved
		}
		return err
	})
	return hash, err
}

// Origin returns the URL that the checkout was cloned from, if there is one and this is its top directory.
func (c Checkout) Origin() (url string) {
	// A checkout whose config cannot be read is one with no origin.
	_ = c.objects.with(func(storage *filesystem.Storage) error {
		config, err := storage.Config()
		if err == nil && c.below == "." && config.Remotes["origin"] != nil && len(config.Remotes["origin"].URLs) > 0 {
			url = config.Remotes["origin"].URLs[0]
		}
		return nil
	})
	return url
}
