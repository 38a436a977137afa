package lru

import "testing"

func TestTheLeastRecentlyUsedMakesRoom(t *testing.T) {
	const size = 1000
	cache := New[string, int](2 * (size + overheadBytes))
	cache.Put("used", 1, size)
	cache.Put("unused", 2, size)
	cache.Put("unused", 2, size)
	cache.Get("used")
	cache.Put("new", 3, size)
	for key, want := range map[string]int{"used": 1, "unused": 0, "new": 3} {
		if got, _ := cache.Get(key); got != want {
			t.Errorf("%s is %d, want %d", key, got, want)
		}
	}
	cache.Put("huge", 4, 10*size)
	if _, found := cache.Get("huge"); found {
		t.Error("a value over the whole budget was kept")
	}
}
