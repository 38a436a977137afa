package signers

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"github.com/hubward/hubward/internal/limit"
)

// RereadAfter is how long a File trusts its last read.
const RereadAfter = 500 * time.Millisecond

// File is an allowed-signers file that may change. It goes by content, which also sees a mounted ConfigMap's links swapped.
type File struct {
	path string

	mu      sync.Mutex
	readAt  time.Time
	content []byte
	list    *List
	err     error
}

// Open fails unless the file is good now.
func Open(path string) (*File, error) {
	file := &File{path: path}
	if _, err := file.Current(); err != nil {
		return nil, err
	}
	return file, nil
}

// Current returns the list, which is the same value until the file changes, or what is wrong with the file now.
func (f *File) Current() (*List, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if time.Since(f.readAt) >= RereadAfter {
		content, err := f.read()
		if err != nil {
			f.list, f.err = nil, err
		} else if f.list == nil || !bytes.Equal(content, f.content) {
			f.list, f.err = Parse(f.path, content)
		}
		f.content, f.readAt = content, time.Now()
	}
	if f.err != nil {
		return nil, fmt.Errorf("the allowed signers cannot be read: %w", f.err)
	}
	return f.list, nil
}

func (f *File) read() ([]byte, error) {
	file, err := os.Open(f.path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, limit.AllowedSignersBytes+1))
	if len(content) > limit.AllowedSignersBytes {
		return nil, fmt.Errorf("%s is larger than the limit of %d MiB", f.path, limit.AllowedSignersBytes>>20)
	}
	return content, err
}
