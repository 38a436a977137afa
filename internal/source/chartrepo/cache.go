package chartrepo

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"time"

	"github.com/natefinch/atomic"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/source"
)

// cacheName matches what the cache writes, and so may prune. A write that was cut off leaves a name that ends in digits.
var cacheName = regexp.MustCompile(`^([0-9a-f]{64}\.(tgz|index)\d*|incoming-\d+)$`)

// cache is a directory that may be lost or damaged at any time, which costs only a download.
type cache struct{ dir string }

func (c cache) get(wanted string) ([]byte, bool) {
	parsed, err := digest.Parse(wanted)
	if err != nil {
		return nil, false
	}
	file := filepath.Join(c.dir, parsed.String()+".tgz")
	archive, err := os.ReadFile(file)
	if err != nil || digest.Of(archive) != parsed {
		return nil, false
	}
	_ = os.Chtimes(file, time.Time{}, time.Now())
	return archive, true
}

func (c cache) put(digest string, archive []byte) {
	_ = c.write(digest+".tgz", bytes.NewReader(archive))
}

// write replaces a file whole, or not at all.
func (c cache) write(name string, content io.Reader) error {
	if err := os.MkdirAll(c.dir, 0o700); err != nil {
		return err
	}
	c.removeUnused()
	return atomic.WriteFile(filepath.Join(c.dir, name), content)
}

func (c cache) removeUnused() {
	for _, file := range source.UnusedCaches(c.dir, cacheName) {
		_ = os.Remove(file)
	}
}
