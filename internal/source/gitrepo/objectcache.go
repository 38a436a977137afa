package gitrepo

import (
	"sync"

	"github.com/go-git/go-git/v5/plumbing"
	"k8s.io/utils/lru"
)

// overheadBytes is about what the cache itself spends on an entry.
const overheadBytes = 200

// objectCache gives the library's LRU, which counts entries, a budget of bytes. It is safe for concurrent use.
type objectCache[V any] struct {
	entries *lru.Cache
	// mu is held for whatever may evict.
	mu   sync.Mutex
	free int
}

type sized[V any] struct {
	value V
	bytes int
}

func newObjectCache[V any](budgetBytes int) *objectCache[V] {
	c := &objectCache[V]{free: budgetBytes}
	c.entries = lru.NewWithEvictionFunc(0, func(_ lru.Key, evicted any) { c.free += evicted.(sized[V]).bytes })
	return c
}

func (c *objectCache[V]) get(hash plumbing.Hash) (V, bool) {
	stored, found := c.entries.Get(hash)
	entry, _ := stored.(sized[V])
	return entry.value, found
}

func (c *objectCache[V]) put(hash plumbing.Hash, value V, bytes int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	bytes += overheadBytes
	c.entries.Remove(hash)
	c.entries.Add(hash, sized[V]{value, bytes})
	for c.free -= bytes; c.free < 0; {
		c.entries.RemoveOldest()
	}
}
