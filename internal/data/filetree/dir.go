package filetree

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"sync"

	"github.com/go-git/go-git/v5/plumbing/format/gitignore"

	"github.com/hubward/hubward/internal/limit"
)

// Dir returns a working tree as `git add --all` would commit it: without .git, ignored files and empty
// directories, and with a nested checkout as a submodule. Each directory is listed once, at first use.
func Dir(dir string) (Tree, error) {
	root, err := filepath.Abs(dir)
	if err == nil {
		root, err = filepath.EvalSymlinks(root)
	}
	if err != nil {
		return nil, fmt.Errorf("the directory %s: %w", dir, withoutPath(err))
	}
	if info, err := os.Stat(root); err != nil || !info.IsDir() {
		return nil, fmt.Errorf("%s %w", dir, errNotDir)
	}
	store := &diskStore{root: root, checkout: readCheckout(root), scans: map[string]*scan{}, lists: map[string][]Node{}}
	return NewTree(store, ".", ""), nil
}

// diskStore keys a node by its path.
type diskStore struct {
	root     string
	checkout checkout

	mu    sync.Mutex
	scans map[string]*scan
	lists map[string][]Node
}

// scan is a directory's nodes, empty directories among them, and the ignore rules in force there.
type scan struct {
	nodes   []Node
	rules   []gitignore.Pattern
	ignored bool
	err     error
}

func (s *diskStore) ID(Node) string { return "" }

func (s *diskStore) List(dir Node) ([]Node, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if nodes, known := s.lists[dir.Key]; known {
		return nodes, nil
	}
	found := s.scan(dir.Key)
	if found.err != nil {
		return nil, found.err
	}
	s.lists[dir.Key] = slices.DeleteFunc(slices.Clone(found.nodes), func(node Node) bool { return !s.holdsContent(node) })
	return s.lists[dir.Key], nil
}

func (s *diskStore) Read(node Node) ([]byte, error) {
	name := s.locate(node.Key)
	if node.Kind == KindLink {
		target, err := os.Readlink(name)
		return []byte(filepath.ToSlash(target)), withoutPath(err)
	}
	info, err := os.Lstat(name)
	switch {
	case err != nil:
		return nil, withoutPath(err)
	case !info.Mode().IsRegular():
		return nil, errors.New("changed while it was being read")
	case info.Size() > limit.RepoFileBytes:
		return nil, ErrTooLarge
	}
	content, err := os.ReadFile(name)
	return content, withoutPath(err)
}

func (s *diskStore) locate(name string) string {
	return filepath.Join(s.root, filepath.FromSlash(name))
}

// holdsContent is also true of a directory that cannot be read, which must not pass for absent.
func (s *diskStore) holdsContent(node Node) bool {
	if node.Kind != KindDir {
		return true
	}
	found := s.scan(node.Key)
	return found.err != nil || slices.ContainsFunc(found.nodes, s.holdsContent)
}

func (s *diskStore) scan(dir string) *scan {
	if found, known := s.scans[dir]; known {
		return found
	}
	found := &scan{rules: s.checkout.rules}
	if dir != "." {
		parent := s.scan(path.Dir(dir))
		found.rules = parent.rules
		found.ignored = parent.ignored || s.checkout.ignores(parent.rules, dir, true)
	}
	s.scans[dir] = found

	entries, err := os.ReadDir(s.locate(dir))
	if err != nil {
		found.err = withoutPath(err)
		return found
	}
	found.rules = slices.Concat(found.rules, readRules(s.locate(dir+"/.gitignore"), s.checkout.segments(dir)))
	for _, entry := range entries {
		name := path.Join(dir, entry.Name())
		ignored := found.ignored || s.checkout.ignores(found.rules, name, entry.IsDir())
		if entry.Name() == ".git" || ignored && !s.checkout.tracks(name) {
			continue
		}
		if node, ok := s.node(name, entry); ok {
			found.nodes = append(found.nodes, node)
		}
	}
	return found
}

// node is false for what git cannot hold, such as a socket.
func (s *diskStore) node(name string, entry fs.DirEntry) (Node, bool) {
	node := Node{Name: entry.Name(), Key: name}
	switch {
	case entry.IsDir():
		node.Kind = KindDir
		if s.checkout.isSubmodule(name, s.locate(name)) {
			node.Kind = KindSubmodule
		}
	case entry.Type()&fs.ModeSymlink != 0:
		node.Kind = KindLink
	case entry.Type().IsRegular():
		info, err := entry.Info()
		node.Executable = err == nil && info.Mode()&0o100 != 0
	default:
		return node, false
	}
	return node, true
}

// withoutPath drops the absolute path from an error, as the caller names the relative one.
func withoutPath(err error) error {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return failure.Err
	}
	return err
}
