package webfile

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"time"

	"github.com/natefinch/atomic"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/source"
)

// blobName matches what the cache writes, and so may prune. A write that was cut off leaves a name that ends in digits.
var blobName = regexp.MustCompile(`^[0-9a-f]{64}\.blob\d*$`)

// cache keeps files by digest, in a directory that may be lost or damaged at any time.
type cache struct{ dir string }

// get returns the file with a digest, if it is there and whole.
func (c cache) get(wanted string) ([]byte, bool) {
	parsed, err := digest.Parse(wanted)
	if err != nil {
		return nil, false
	}
	file := filepath.Join(c.dir, parsed.String()+".blob")
	data, err := os.ReadFile(file)
	if err != nil || digest.Of(data) != parsed {
		return nil, false
	}
	_ = os.Chtimes(file, time.Time{}, time.Now())
	return data, true
}

// put keeps a file if it can, and removes those that have long been unused.
func (c cache) put(digest string, data []byte) {
	for _, file := range source.UnusedCaches(c.dir, blobName) {
		_ = os.Remove(file)
	}
	if os.MkdirAll(c.dir, 0o700) == nil {
		_ = atomic.WriteFile(filepath.Join(c.dir, digest+".blob"), bytes.NewReader(data))
	}
}
