package gitrepo

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/source/repoaccess"
	"github.com/hubward/hubward/internal/testkit/gittest"
)

func TestOnlyTheCachesOfUnusedReposArePruned(t *testing.T) {
	t.Parallel()
	repo, cacheDir := gittest.New(t), t.TempDir()
	repo.Commit(files{"a": "1"})
	fetch := func() (*Pool, repoaccess.Location, string) {
		server := repo.ServeHTTPS(token)
		location, err := repoaccess.ParseGit(server.URL, "")
		must(t, err)
		pool := NewPool(cacheDir, gittest.Keyring(server.Secret))
		treeAt(t, pool.Open(location), "")
		return pool, location, pool.Open(location).(*remote).packs.dir
	}
	_, _, ofEarlierRun := fetch()
	_, _, recent := fetch()
	pool, location, inUse := fetch()
	crashed, foreign := inUse+stagingInfix+"1", filepath.Join(cacheDir, "notes")
	for _, dir := range []string{ofEarlierRun, inUse, crashed, foreign} {
		must(t, os.MkdirAll(dir, 0o700))
		must(t, os.Chtimes(dir, time.Time{}, time.Now().Add(-limit.CacheUnusedTime-time.Minute)))
	}
	pool.repos[filepath.Base(inUse)].used = time.Now().Add(-2 * useResolution)

	pool.Open(location)
	for dir, want := range map[string]bool{ofEarlierRun: false, crashed: false, inUse: true, recent: true, foreign: true} {
		if _, err := os.Stat(dir); (err == nil) != want {
			t.Errorf("%s: got %v; should it stay? %t", dir, err, want)
		}
	}
}
