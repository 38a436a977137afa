// Package memo remembers results from one round of work to the next.
package memo

import (
	"errors"
	"sync"
)

var errPanicked = errors.New("internal error: the computation panicked")

// Cache computes each key's value once. The zero value is ready, and safe for concurrent use.
type Cache[K comparable, V any] struct {
	mu      sync.Mutex
	entries map[K]*entry[V]
}

type entry[V any] struct {
	once  sync.Once
	value V
	err   error
	used  bool
}

// Get returns what compute returned for the key. Those who ask at the same time wait for one call.
func (c *Cache[K, V]) Get(key K, compute func() (V, error)) (V, error) {
	c.mu.Lock()
	found := c.entries[key]
	if found == nil {
		if c.entries == nil {
			c.entries = map[K]*entry[V]{}
		}
		found = new(entry[V])
		c.entries[key] = found
	}
	found.used = true
	c.mu.Unlock()

	found.once.Do(func() {
		found.err = errPanicked // So that nobody takes the zero value for an answer.
		found.value, found.err = compute()
	})
	return found.value, found.err
}

// Forget drops a key, so that a passing failure is not remembered.
func (c *Cache[K, V]) Forget(key K) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.entries, key)
}

// Sweep drops what nobody has asked for since the last sweep.
func (c *Cache[K, V]) Sweep() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for key, found := range c.entries {
		if !found.used {
			delete(c.entries, key)
		}
		found.used = false
	}
}
