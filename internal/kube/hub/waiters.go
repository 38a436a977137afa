package hub

import (
	"sync"

	"github.com/hubward/hubward/internal/ops/wake"
)

// Waiters wakes those who wait on a cached object, by its name. Unlike with OnChange, they may come and go.
type Waiters struct {
	mu     sync.Mutex
	byName map[string]map[wake.Signal]bool
}

// NewWaiters follows a cache.
func NewWaiters[T Object](cache *Cache[T]) *Waiters {
	waiters := &Waiters{byName: map[string]map[wake.Signal]bool{}}
	cache.OnChange(waiters.wake)
	return waiters
}

// Add returns a channel that gets a wake-up whenever the named object appears, changes or goes, until remove is called.
func (w *Waiters) Add(name string) (changed <-chan struct{}, remove func()) {
	signal := wake.NewSignal()
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.byName[name] == nil {
		w.byName[name] = map[wake.Signal]bool{}
	}
	w.byName[name][signal] = true
	return signal, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		delete(w.byName[name], signal)
		if len(w.byName[name]) == 0 {
			delete(w.byName, name)
		}
	}
}

func (w *Waiters) wake(name string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for signal := range w.byName[name] {
		signal.Raise()
	}
}
