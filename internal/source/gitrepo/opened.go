package gitrepo

import (
	"sync"
	"time"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/hubward/hubward/internal/data/filetree"
)

// opened holds the trees that a repo has handed out, by the hash that was asked for.
type opened struct {
	mu    sync.Mutex
	trees map[plumbing.Hash]cachedTree
}

type cachedTree struct {
	filetree.Tree
	used time.Time
}

func (o *opened) get(hash plumbing.Hash) (filetree.Tree, bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	tree, found := o.trees[hash]
	if found {
		o.trees[hash] = cachedTree{tree.Tree, time.Now()}
	}
	return tree.Tree, found
}

func (o *opened) put(hash plumbing.Hash, tree filetree.Tree) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.trees == nil {
		o.trees = map[plumbing.Hash]cachedTree{}
	}
	for old, tree := range o.trees {
		if time.Since(tree.used) > keepUnused {
			delete(o.trees, old)
		}
	}
	o.trees[hash] = cachedTree{tree, time.Now()}
}

// hashes returns each tree's hash and when it was last asked for.
func (o *opened) hashes() map[plumbing.Hash]time.Time {
	o.mu.Lock()
	defer o.mu.Unlock()
	used := make(map[plumbing.Hash]time.Time, len(o.trees))
	for hash, tree := range o.trees {
		used[hash] = tree.used
	}
	return used
}

func (o *opened) clear() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.trees = nil
}
