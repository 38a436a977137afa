package source

import (
	"os"
	"path/filepath"
	"regexp"
	"time"

	"github.com/hubward/hubward/internal/limit"
)

// UnusedCaches returns the paths in dir that were last modified too long ago. Only names that match own count, since an
// operator chose the directory and it may hold anything else. What cannot be read now is found by a later call.
func UnusedCaches(dir string, own *regexp.Regexp) (paths []string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && own.MatchString(entry.Name()) && time.Since(info.ModTime()) > limit.CacheUnusedTime {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	return paths
}
