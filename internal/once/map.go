// Package once computes a value once for each key.
package once

import "sync"

// Map remembers a value or an error for each key. The zero value is ready, and it is safe for concurrent use.
type Map[K comparable, V any] struct {
	mutex   sync.Mutex
	entries map[K]*entry[V]
}

type entry[V any] struct {
	once  sync.Once
	value V
	err   error
}

// Get returns what compute gave for the key. Only the first caller runs it, and the others wait.
func (m *Map[K, V]) Get(key K, compute func() (V, error)) (V, error) {
	m.mutex.Lock()
	found := m.entries[key]
	if found == nil {
		if m.entries == nil {
			m.entries = map[K]*entry[V]{}
		}
		found = new(entry[V])
		m.entries[key] = found
	}
	m.mutex.Unlock()
	found.once.Do(func() { found.value, found.err = compute() })
	return found.value, found.err
}
