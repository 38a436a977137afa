package gitrepo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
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
	refs, err := c.Refs(ctx)
	if err != nil {
		return nil, err
	}
	if strings.Contains(revision, "@{") || strings.Contains(revision, ":") {
		return nil, fmt.Errorf("the revision %q is in a form that Hubward does not read; pass it through `git rev-parse`", revision)
	}
	name, steps := revision, ""
	if at := strings.IndexAny(revision, "~^"); at > 0 {
		name, steps = revision[:at], revision[at:]
	}
	if name == "@" {
		name = head
	}
	hash, err := refs.resolve(name, c.objects, c.objects.expand, remotesPrefix+name, remotesPrefix+name+"/"+head)
	if err != nil {
		return nil, err
	}
	if steps != "" {
		if hash, err = c.step(hash, steps); errors.Is(err, io.EOF) || errors.Is(err, plumbing.ErrObjectNotFound) {
			return nil, fmt.Errorf("%w: the history here does not go back so far", noRevision(revision))
		} else if err != nil {
			return nil, fmt.Errorf("the revision %q: %w", revision, err)
		}
	}
	return c.Tree(ctx, nil, hash.String())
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
