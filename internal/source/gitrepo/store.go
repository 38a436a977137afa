package gitrepo

import (
	"errors"
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/hubward/hubward/internal/data/filetree"
	"github.com/hubward/hubward/internal/limit"
)

// memory caches objects by hash, so that a new commit costs only what it changed.
type memory struct {
	blobs    *objectCache[[]byte]
	listings *objectCache[*listing]
}

type listing struct {
	nodes []filetree.Node
	// links says whether there is a symbolic link anywhere below; it is nil until someone has asked.
	links atomic.Pointer[bool]
}

// store is a filetree.Store whose keys are hashes.
type store struct {
	objects *objects
	memory  *memory
}

var kinds = map[filemode.FileMode]filetree.Kind{
	filemode.Dir: filetree.KindDir, filemode.Symlink: filetree.KindLink, filemode.Submodule: filetree.KindSubmodule,
}

func (s store) List(dir filetree.Node) ([]filetree.Node, error) {
	found, err := s.listing(dir.Key)
	if err != nil {
		return nil, err
	}
	return found.nodes, nil
}

func (s store) listing(key string) (*listing, error) {
	const nodeBytes = 100
	hash := plumbing.NewHash(key)
	if found, ok := s.memory.listings.get(hash); ok {
		return found, nil
	}
	tree, err := s.objects.tree(hash)
	if err != nil {
		return nil, s.failure(key, err)
	}
	found, size := &listing{nodes: make([]filetree.Node, len(tree.Entries))}, 0
	for i, entry := range tree.Entries {
		if entry.Name == "." || entry.Name == ".." || strings.Contains(entry.Name, "/") {
			return nil, fmt.Errorf("has an entry named %q, which git forbids", entry.Name)
		}
		found.nodes[i] = filetree.Node{
			Name: entry.Name, Key: entry.Hash.String(), Kind: kinds[entry.Mode], Executable: entry.Mode == filemode.Executable,
		}
		size += nodeBytes + len(entry.Name)
	}
	filetree.SortNodes(found.nodes)
	s.memory.listings.put(hash, found, size)
	return found, nil
}

func (s store) Read(node filetree.Node) ([]byte, error) {
	hash := plumbing.NewHash(node.Key)
	if content, ok := s.memory.blobs.get(hash); ok {
		return content, nil
	}
	content, err := s.objects.blob(hash)
	if err != nil {
		return nil, s.failure(node.Key, err)
	}
	// One large file must not push out all the small ones.
	if len(content) <= blobCacheBytes/8 {
		s.memory.blobs.put(hash, content, len(content))
	}
	return content, nil
}

func (s store) failure(key string, err error) error {
	if errors.Is(err, filetree.ErrTooLarge) {
		return err
	}
	s.objects.failed.Store(true)
	return fmt.Errorf("reading git object %s: %w", key, err)
}

func (s store) ID(node filetree.Node) string {
	if node.Kind == filetree.KindDir && s.mayHoldLinks(node.Key, 0) {
		return ""
	}
	return node.Key
}

func (s store) mayHoldLinks(key string, depth int) bool {
	dir, err := s.listing(key)
	if err != nil || depth > limit.RepoDepth {
		return true
	}
	if known := dir.links.Load(); known != nil {
		return *known
	}
	links := false
	for _, node := range dir.nodes {
		links = links || node.Kind == filetree.KindLink || node.Kind == filetree.KindDir && s.mayHoldLinks(node.Key, depth+1)
	}
	dir.links.Store(&links)
	return links
}
