package inputs

import (
	"crypto/rand"
	"os"
	"path/filepath"
)

// chooseCacheDir falls back on a temporary directory, which is made at first use and removed by release.
func chooseCacheDir(configured string) (dir string, release func()) {
	if configured != "" {
		return configured, func() {}
	}
	dir = filepath.Join(os.TempDir(), "hubward-cache-"+rand.Text())
	return dir, func() { _ = os.RemoveAll(dir) }
}
