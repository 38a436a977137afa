package source

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"time"

	"github.com/natefinch/atomic"

	"github.com/hubward/hubward/internal/data/digest"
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

// Cache keeps files by digest, in a directory that may be lost or damaged at any time, which costs only a download.
type Cache struct {
	Dir string
	// Suffix follows a digest in a file's name.
	Suffix string
	// Own matches what the cache writes, and so may prune. A write that was cut off leaves a name that ends in digits.
	Own *regexp.Regexp
}

// Get returns the file with a digest, if it is there and whole.
func (c Cache) Get(wanted string) ([]byte, bool) {
	parsed, err := digest.Parse(wanted)
	if err != nil {
		return nil, false
	}
	file := filepath.Join(c.Dir, parsed.String()+c.Suffix)
	data, err := os.ReadFile(file)
	if err != nil || digest.Of(data) != parsed {
		return nil, false
	}
	_ = os.Chtimes(file, time.Time{}, time.Now())
	return data, true
}

// Put keeps a file if it can.
func (c Cache) Put(digest string, data []byte) { _ = c.Write(digest+c.Suffix, bytes.NewReader(data)) }

// Write replaces a file whole, or not at all, and removes those that have long been unused.
func (c Cache) Write(name string, content io.Reader) error {
	if err := os.MkdirAll(c.Dir, 0o700); err != nil {
		return err
	}
	for _, file := range UnusedCaches(c.Dir, c.Own) {
		_ = os.Remove(file)
	}
	return atomic.WriteFile(filepath.Join(c.Dir, name), content)
}
