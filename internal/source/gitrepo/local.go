package gitrepo

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/hubward/hubward/internal/data/filetree"
)

// local is a checkout, a linked worktree or a bare repo, read in place.
type local struct {
	dir string
	// below is the directory of each commit that counts as its root.
	below   string
	objects *objects
	store   store
	opened  opened
}

func newLocal(dir, below string, memory *memory) *local {
	objects := &objects{locate: func() (string, error) {
		dirs, err := findGitDirs(dir)
		return dirs.common, err
	}}
	return &local{dir: dir, below: below, objects: objects, store: store{objects, memory}}
}

func (l *local) closeFiles() { l.objects.close() }

func (l *local) Refs(context.Context) (*Refs, error) {
	dirs, err := findGitDirs(l.dir)
	if err != nil {
		return nil, err
	}
	return dirs.readRefs()
}

func (l *local) Tree(_ context.Context, refs *Refs, revision string) (filetree.Tree, error) {
	if l.objects.failed.Swap(false) {
		l.opened.clear()
	}
	return l.Cached(refs, revision)
}

func (l *local) Cached(refs *Refs, revision string) (filetree.Tree, error) {
	hash, err := refs.resolve(revision, l.objects, l.objects.expand)
	if err != nil {
		return nil, err
	}
	if tree, found := l.opened.get(hash); found {
		return tree, nil
	}
	commit, err := l.objects.commit(hash)
	if errors.Is(err, plumbing.ErrObjectNotFound) && IsCommit(revision) {
		return nil, noRevision(revision)
	} else if err != nil {
		return nil, fmt.Errorf("reading commit %s: %w", hash, err)
	}
	root := commit.TreeHash.String()
	if l.below != "." {
		if root, err = l.descend(root); err != nil {
			return nil, fmt.Errorf("commit %s: %w", commit.Hash, err)
		}
	}
	tree := filetree.NewTree(l.store, root, commit.Hash.String())
	l.opened.put(hash, tree)
	return tree, nil
}

func (l *local) descend(key string) (string, error) {
	for segment := range strings.SplitSeq(l.below, "/") {
		nodes, err := l.store.List(filetree.Node{Key: key})
		if err != nil {
			return "", err
		}
		key = ""
		for _, node := range nodes {
			if node.Name == segment && node.Kind == filetree.KindDir {
				key = node.Key
			}
		}
		if key == "" {
			return "", fmt.Errorf("there is no directory %s in it", l.below)
		}
	}
	return key, nil
}
