package filetree

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/hubward/hubward/internal/limit"
)

var (
	errOutside = errors.New("leads outside the repo")
	errLoop    = errors.New("is a loop of symbolic links")
	errTooDeep = fmt.Errorf("is nested deeper than the limit of %d directories", limit.RepoDepth)
)

// place is a node and the real directories above it.
type place struct {
	Node
	parent *place
	depth  int
}

func (p *place) path() string {
	if p.parent == nil {
		return "."
	}
	return path.Join(p.parent.path(), p.Name)
}

// resolve finds what a path leads to, and says whether its last segment is a link.
func (t *storedTree) resolve(name string) (*place, bool, error) {
	name = path.Clean(name)
	return t.walk(t.root, name, new(int))
}

func (t *storedTree) walk(at *place, name string, links *int) (found *place, link bool, err error) {
	if path.IsAbs(name) {
		return nil, false, errOutside
	}
	for segment := range strings.SplitSeq(name, "/") {
		if segment == "" || segment == "." {
			continue
		}
		if at, link, err = t.step(at, segment, links); err != nil {
			return nil, false, err
		}
	}
	return at, link, nil
}

func (t *storedTree) step(dir *place, segment string, links *int) (found *place, link bool, err error) {
	switch {
	case dir.Kind == KindSubmodule:
		return nil, false, fmt.Errorf("%s %w", dir.path(), errSubmodule)
	case dir.Kind != KindDir:
		return nil, false, fs.ErrNotExist
	case segment == ".." && dir.parent == nil:
		return nil, false, errOutside
	case segment == "..":
		return dir.parent, false, nil
	}
	nodes, err := t.list(dir)
	if err != nil {
		return nil, false, err
	}
	i, exists := slices.BinarySearchFunc(nodes, segment, func(node Node, name string) int {
		return strings.Compare(node.Name, name)
	})
	if !exists {
		return nil, false, fs.ErrNotExist
	}
	if nodes[i].Kind == KindLink {
		found, err = t.follow(dir, nodes[i], links)
		return found, true, err
	}
	return &place{Node: nodes[i], parent: dir, depth: dir.depth + 1}, false, nil
}

// follow never tells a link's target, which may be a path on someone's machine.
func (t *storedTree) follow(dir *place, link Node, links *int) (*place, error) {
	if *links++; *links > limit.LinksInPath {
		return nil, errLoop
	}
	target, err := t.store.Read(link)
	if err != nil {
		return nil, unconfirmed(err)
	}
	found, _, err := t.walk(dir, string(target), links)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		// Someone meant there to be content here, so this must not read as absence.
		return nil, fmt.Errorf("the symbolic link %s leads to nothing", path.Join(dir.path(), link.Name))
	case err == errOutside: //nolint:errorlint // Only the innermost link is named.
		return nil, fmt.Errorf("the symbolic link %s %w", path.Join(dir.path(), link.Name), err)
	}
	return found, err
}

func (t *storedTree) list(dir *place) ([]Node, error) {
	if dir.depth > limit.RepoDepth {
		return nil, errTooDeep
	}
	nodes, err := t.store.List(dir.Node)
	return nodes, unconfirmed(err)
}

// SortNodes puts nodes in the order that Store.List promises.
func SortNodes(nodes []Node) {
	slices.SortFunc(nodes, func(a, b Node) int { return strings.Compare(a.Name, b.Name) })
}
