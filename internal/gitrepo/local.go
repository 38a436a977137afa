package gitrepo

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/hubward/hubward/internal/source"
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

func (l *local) rest() { l.objects.close() }

func (l *local) Refs(context.Context) (*Refs, error) {
	dirs, err := findGitDirs(l.dir)
	if err != nil {
		return nil, err
	}
	return dirs.readRefs()
}

func (l *local) Tree(_ context.Context, refs *Refs, revision string) (source.Tree, error) {
	if l.objects.failed.Swap(false) {
		l.opened.clear()
	}
	return l.Cached(refs, revision)
}

func (l *local) Cached(refs *Refs, revision string) (source.Tree, error) {
	hash, err := refs.find(revision)
	if err != nil && shortHash.MatchString(revision) {
		hash, err = l.objects.expand(revision)
	}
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
	tree := source.NewTree(l.store, root, commit.Hash.String())
	l.opened.put(hash, tree)
	return tree, nil
}

func (l *local) descend(key string) (string, error) {
	for segment := range strings.SplitSeq(l.below, "/") {
		nodes, err := l.store.List(source.Node{Key: key})
		if err != nil {
			return "", err
		}
		key = ""
		for _, node := range nodes {
			if node.Name == segment && node.Kind == source.KindDir {
				key = node.Key
			}
		}
		if key == "" {
			return "", fmt.Errorf("there is no directory %s in it", l.below)
		}
	}
	return key, nil
}

// gitDirs are where a repo keeps its HEAD, and all else. They differ in a linked worktree.
type gitDirs struct{ own, common string }

func findGitDirs(dir string) (gitDirs, error) {
	own, isCheckout := source.GitDir(dir)
	if !isCheckout {
		own = dir
	}
	dirs := gitDirs{own: own, common: own}
	if content, err := os.ReadFile(filepath.Join(own, "commondir")); err == nil {
		if dirs.common = strings.TrimSpace(string(content)); !filepath.IsAbs(dirs.common) {
			dirs.common = filepath.Join(own, dirs.common)
		}
	}
	for _, needed := range []string{filepath.Join(own, head), filepath.Join(dirs.common, "objects")} {
		if _, err := os.Stat(needed); errors.Is(err, fs.ErrNotExist) {
			return dirs, errors.New("there is no git repo at this path")
		} else if err != nil {
			return dirs, err
		}
	}
	if _, err := os.Stat(filepath.Join(dirs.common, "reftable")); err == nil {
		return dirs, errors.New("its refs are in the reftable format; convert them with `git refs migrate --ref-format=files`")
	}
	return dirs, nil
}

// readRefs reads the files itself, as go-git takes the lock file of a ref that is being updated for a ref.
// Loose refs go first: git writes packed-refs before it removes them, so none is missed during a gc.
func (d gitDirs) readRefs() (*Refs, error) {
	targets := map[string]string{}
	top := filepath.Join(d.common, "refs")
	err := filepath.WalkDir(top, func(file string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && !strings.HasSuffix(file, ".lock") && !strings.HasPrefix(entry.Name(), ".") {
			var content []byte
			if content, err = os.ReadFile(file); err == nil {
				targets["refs"+filepath.ToSlash(file[len(top):])] = strings.TrimSpace(string(content))
			}
		}
		if errors.Is(err, fs.ErrNotExist) && file != top {
			return nil
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	packed, err := os.ReadFile(filepath.Join(d.common, "packed-refs"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for line := range strings.Lines(string(packed)) {
		if hash, name, found := strings.Cut(strings.TrimSpace(line), " "); found && hash != "#" && targets[name] == "" {
			targets[name] = hash
		}
	}
	// HEAD goes last, to prove that what was missing above was not missing because the repo had been moved.
	content, err := os.ReadFile(filepath.Join(d.own, head))
	if err != nil {
		return nil, err
	}
	targets[head] = strings.TrimSpace(string(content))
	return resolveTargets(targets)
}

func resolveTargets(targets map[string]string) (*Refs, error) {
	const symbolic = "ref: "
	refs := &Refs{hashes: make(map[string]plumbing.Hash, len(targets))}
	if branch, found := strings.CutPrefix(targets[head], symbolic+branchPrefix); found {
		refs.Default = branch
	}
	for name, target := range targets {
		if other, found := strings.CutPrefix(target, symbolic); found {
			if target = targets[other]; target == "" || strings.HasPrefix(target, symbolic) {
				continue
			}
		}
		if !IsCommit(target) {
			return nil, fmt.Errorf("%s does not hold a SHA-1 hash", name)
		}
		refs.hashes[name] = plumbing.NewHash(target)
	}
	return refs, nil
}
