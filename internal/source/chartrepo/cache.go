package chartrepo

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"time"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/source"
)

// cacheName matches what the cache writes, and so may prune.
var cacheName = regexp.MustCompile(`^([0-9a-f]{64}\.(tgz|index)|incoming-\d+)$`)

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
	file, err := os.CreateTemp(c.dir, "incoming-")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = io.Copy(file, content)
	if err = errors.Join(err, file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), filepath.Join(c.dir, name))
}

func (c cache) removeUnused() {
	for _, file := range source.UnusedCaches(c.dir, cacheName) {
		_ = os.Remove(file)
	}
}
