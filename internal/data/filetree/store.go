package filetree

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"path"

	"github.com/hubward/hubward/internal/limit"
)

var (
	errSubmodule = errors.New("is a git submodule, which Hubward does not read; name that repo with repoURL instead")
	errLFS       = errors.New("is a Git LFS pointer, not the file's content, and enableLfs is not supported; commit the file itself")
	errIsDir     = errors.New("is a directory")
	errNotDir    = errors.New("is not a directory")
	// ErrTooLarge is what a Store returns, before reading it, for a file over the size limit.
	ErrTooLarge = fmt.Errorf("is larger than the limit of %d MiB for a file", limit.RepoFileBytes>>20)
)

// Kind is what a Node is.
type Kind uint8

// The kinds of thing that a commit can hold.
const (
	KindFile Kind = iota
	KindDir
	KindLink
	KindSubmodule
)

// Node is an entry as it is stored, before links are followed.
type Node struct {
	Name string
	// Key is the store's own way to find the node.
	Key        string
	Kind       Kind
	Executable bool
}

// Store holds files and knows nothing of paths, so that every kind of Tree is confined by the same code.
// It is safe for concurrent use.
type Store interface {
	// List returns a directory's nodes sorted by name, which the caller must not change.
	List(dir Node) ([]Node, error)
	// Read returns a file's content or a link's target.
	Read(node Node) ([]byte, error)
	// ID returns the Entry.ID of a file or directory.
	ID(node Node) string
}

// NewTree returns the tree below the directory that a store knows as rootKey.
func NewTree(store Store, rootKey, commit string) Tree {
	return &storedTree{store: store, commit: commit, root: &place{Node: Node{Name: ".", Key: rootKey, Kind: KindDir}}}
}

type storedTree struct {
	store  Store
	commit string
	root   *place
}

func (t *storedTree) Commit() string { return t.commit }

func (t *storedTree) Stat(name string) (Entry, error) {
	found, link, err := t.resolve(name)
	if err != nil {
		return Entry{}, pathError(name, err)
	}
	return t.describe(path.Base(path.Clean(name)), found.Node, link), nil
}

func (t *storedTree) ReadDir(name string) ([]Entry, error) {
	dir, _, err := t.resolve(name)
	if err != nil {
		return nil, pathError(name, err)
	}
	switch dir.Kind {
	case KindSubmodule:
		return nil, pathError(name, errSubmodule)
	case KindFile, KindLink:
		return nil, pathError(name, errNotDir)
	case KindDir:
	}
	nodes, err := t.list(dir)
	if err != nil {
		return nil, pathError(name, err)
	}
	entries := make([]Entry, len(nodes))
	for i, node := range nodes {
		if node.Kind != KindLink {
			entries[i] = t.describe(node.Name, node, false)
		} else if target, err := t.follow(dir, node, new(int)); err != nil {
			entries[i] = Entry{Name: node.Name, Link: true, Err: pathError(path.Join(name, node.Name), err)}
		} else {
			entries[i] = t.describe(node.Name, target.Node, true)
		}
	}
	return entries, nil
}

func (t *storedTree) ReadFile(name string) ([]byte, error) {
	file, _, err := t.resolve(name)
	if err != nil {
		return nil, pathError(name, err)
	}
	switch file.Kind {
	case KindSubmodule:
		return nil, pathError(name, errSubmodule)
	case KindDir:
		return nil, pathError(name, errIsDir)
	case KindFile, KindLink:
	}
	content, err := t.store.Read(file.Node)
	if err != nil {
		return nil, pathError(name, unconfirmed(err))
	}
	if isLFSPointer(content) {
		return nil, pathError(name, errLFS)
	}
	return content, nil
}

// RealPath returns the path of what name leads to once links are followed. For a tree from another package,
// that is what its own method RealPath says, or else name itself.
func RealPath(tree Tree, name string) (string, error) {
	if own, ok := tree.(interface {
		RealPath(name string) (string, error)
	}); ok {
		return own.RealPath(name)
	}
	stored, ok := tree.(*storedTree)
	if !ok {
		return name, nil
	}
	found, _, err := stored.resolve(name)
	if err != nil {
		return "", pathError(name, err)
	}
	return found.path(), nil
}

// Unsupported reports whether err is about what a path holds (a submodule, a Git LFS pointer or a file over
// the limit), rather than a failure to read it.
func Unsupported(err error) bool {
	return errors.Is(err, errSubmodule) || errors.Is(err, errLFS) || errors.Is(err, ErrTooLarge)
}

func (t *storedTree) describe(name string, node Node, link bool) Entry {
	entry := Entry{Name: name, Dir: node.Kind != KindFile, Executable: node.Executable, Link: link}
	if node.Kind != KindSubmodule {
		entry.ID = t.store.ID(node)
	}
	return entry
}

func isLFSPointer(content []byte) bool {
	const pointerBytes = 1024 // from the Git LFS specification
	return len(content) < pointerBytes &&
		bytes.HasPrefix(content, []byte("version https://git-lfs.github.com/spec/")) &&
		bytes.Contains(content, []byte("\noid sha256:"))
}

func pathError(name string, err error) error { return fmt.Errorf("%s: %w", name, err) }

// unconfirmed keeps a store's failure, such as a pack file that has gone, from passing for absence.
func unconfirmed(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return errors.New("cannot be read: " + err.Error())
	}
	return err
}
