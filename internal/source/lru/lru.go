// Package lru keeps the most recently used values within a budget of bytes.
package lru

import (
	"container/list"
	"sync"
)

// overheadBytes is about what the cache itself spends on an entry.
const overheadBytes = 160

// Cache is safe for concurrent use.
type Cache[K comparable, V any] struct {
	mu     sync.Mutex
	free   int
	items  map[K]*list.Element
	recent list.List
}

type item[K comparable, V any] struct {
	key   K
	value V
	bytes int
}

// New returns an empty cache.
func New[K comparable, V any](budgetBytes int) *Cache[K, V] {
	return &Cache[K, V]{free: budgetBytes, items: map[K]*list.Element{}}
}

// Get returns the value of a key, if it is still there.
func (c *Cache[K, V]) Get(key K) (value V, found bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	element, found := c.items[key]
	if !found {
		return value, false
	}
	c.recent.MoveToFront(element)
	return element.Value.(item[K, V]).value, true
}

// Put adds a value, and drops the least recently used to make room for it.
func (c *Cache[K, V]) Put(key K, value V, bytes int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if old, found := c.items[key]; found {
		c.remove(old)
	}
	bytes += overheadBytes
	c.items[key] = c.recent.PushFront(item[K, V]{key, value, bytes})
	for c.free -= bytes; c.free < 0; {
		c.remove(c.recent.Back())
	}
}

func (c *Cache[K, V]) remove(element *list.Element) {
	removed := c.recent.Remove(element).(item[K, V])
	delete(c.items, removed.key)
	c.free += removed.bytes
}
