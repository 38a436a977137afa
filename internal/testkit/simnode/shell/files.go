package shell

import (
	"errors"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"
)

// diskBytes is the most that one container's files may hold, as they are kept in memory.
const diskBytes = 256 << 20

//nolint:staticcheck // The wording of the C library, which is what users of a shell know.
var (
	errNoFile    = errors.New("No such file or directory")
	errDirectory = errors.New("Is a directory")
	errExists    = errors.New("File exists")
	errDiskFull  = errors.New("No space left on device")
)

type file struct {
	directory bool
	content   []byte
}

// files is a file system in memory, by absolute path. The working directory is always the root.
type files struct {
	mu      sync.Mutex
	entries map[string]file
	used    int
}

func newFiles() *files {
	return &files{entries: map[string]file{"/": {directory: true}, "/etc": {directory: true}, "/tmp": {directory: true}}}
}

func absolute(name string) string { return path.Join("/", name) }

func (f *files) stat(name string) (file, bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	entry, found := f.entries[absolute(name)]
	return entry, found
}

func (f *files) read(name string) ([]byte, error) {
	entry, found := f.stat(name)
	switch {
	case !found:
		return nil, errNoFile
	case entry.directory:
		return nil, errDirectory
	}
	return entry.content, nil
}

// open returns a writer that appends to a file, which it creates, and empties unless told to keep it.
func (f *files) open(name string, keep bool) (*fileWriter, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	name = absolute(name)
	entry := f.entries[name]
	switch {
	case entry.directory:
		return nil, errDirectory
	case !f.entries[path.Dir(name)].directory:
		return nil, errNoFile
	case !keep:
		f.used -= len(entry.content)
		entry.content = nil
	}
	f.entries[name] = entry
	return &fileWriter{files: f, name: name}, nil
}

type fileWriter struct {
	files *files
	name  string
}

func (w *fileWriter) Write(p []byte) (int, error) {
	w.files.mu.Lock()
	defer w.files.mu.Unlock()
	entry, found := w.files.entries[w.name]
	switch {
	case !found:
		return 0, errNoFile
	case w.files.used+len(p) > diskBytes:
		return 0, errDiskFull
	}
	w.files.used += len(p)
	entry.content = append(entry.content, p...)
	w.files.entries[w.name] = entry
	return len(p), nil
}

func (f *files) makeDirectories(name string) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	var missing []string
	for name = absolute(name); !f.entries[name].directory; name = path.Dir(name) {
		if _, found := f.entries[name]; found {
			return errExists
		}
		missing = append(missing, name)
	}
	for _, name := range missing {
		f.entries[name] = file{directory: true}
	}
	return nil
}

// tree returns a path and all below it, sorted.
func (f *files) tree(name string) []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	name = absolute(name)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(f.entries)), func(other string) bool {
		return other != name && !strings.HasPrefix(other, strings.TrimSuffix(name, "/")+"/")
	})
}

func (f *files) remove(names []string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, name := range names {
		if name != "/" {
			f.used -= len(f.entries[name].content)
			delete(f.entries, name)
		}
	}
}
