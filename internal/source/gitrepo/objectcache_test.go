package gitrepo

import (
	"testing"

	"github.com/go-git/go-git/v5/plumbing"
)

func TestTheLeastRecentlyUsedMakesRoom(t *testing.T) {
	const size = 1000
	hash := func(content string) plumbing.Hash { return plumbing.ComputeHash(plumbing.BlobObject, []byte(content)) }
	cache := newObjectCache[int](2 * (size + overheadBytes))
	cache.put(hash("used"), 1, size)
	cache.put(hash("unused"), 2, size)
	cache.put(hash("unused"), 2, size)
	cache.get(hash("used"))
	cache.put(hash("new"), 3, size)
	for key, want := range map[string]int{"used": 1, "unused": 0, "new": 3} {
		if got, _ := cache.get(hash(key)); got != want {
			t.Errorf("%s is %d, want %d", key, got, want)
		}
	}
	cache.put(hash("huge"), 4, 10*size)
	if _, found := cache.get(hash("huge")); found {
		t.Error("a value over the whole budget was kept")
	}
}
