package gitrepo

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/hubward/hubward/internal/data/filetree"
)

// gitDirs are where a repo keeps its HEAD, and all else. They differ in a linked worktree.
type gitDirs struct{ own, common string }

func findGitDirs(dir string) (gitDirs, error) {
	own, isCheckout := filetree.GitDir(dir)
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
	if d.isSHA256() {
		return nil, errSHA256
	}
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
	refs := &Refs{hashes: make(map[string]plumbing.Hash, len(targets)), links: map[string]string{}}
	if branch, found := strings.CutPrefix(targets[head], symbolic+branchPrefix); found {
		refs.Default = branch
	}
	for name, target := range targets {
		if other, found := strings.CutPrefix(target, symbolic); found {
			if target = targets[other]; target == "" || strings.HasPrefix(target, symbolic) {
				continue
			}
			refs.links[name] = other
		}
		if !IsCommit(target) {
			return nil, fmt.Errorf("%s does not hold a SHA-1 hash", name)
		}
		refs.hashes[name] = plumbing.NewHash(target)
	}
	return refs, nil
}
