package shell

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"
	"testing/fstest"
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

var directory = &fstest.MapFile{Mode: fs.ModeDir | 0o755}

// files is a file system in memory. The working directory is always the root.
type files struct {
	mu sync.Mutex
	// entries are replaced and never changed, so what was read needs no lock.
	entries fstest.MapFS
	used    int
}

func newFiles(hostname string) *files {
	return &files{entries: fstest.MapFS{".": directory, "etc": directory, "tmp": directory, "etc/hostname": regular([]byte(hostname + "\n"))}}
}

func regular(content []byte) *fstest.MapFile { return &fstest.MapFile{Mode: 0o644, Data: content} }

// clean returns a path in the form of package fs.
func clean(name string) string { return cmp.Or(path.Join("/", name)[1:], ".") }

func (f *files) get(name string) *fstest.MapFile {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.entries[clean(name)]
}

func (f *files) stat(name string) (fs.FileInfo, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.entries.Stat(clean(name))
}

func (f *files) list(name string) ([]fs.DirEntry, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.entries.ReadDir(clean(name))
}

func (f *files) read(name string) (io.Reader, error) {
	switch entry := f.get(name); entry {
	case nil:
		return nil, errNoFile
	case directory:
		return nil, errDirectory
	default:
		// Hiding WriteTo keeps a large file from leaving in one frame.
		return struct{ io.Reader }{bytes.NewReader(entry.Data)}, nil
	}
}

// open returns a writer that appends to a file, which it creates, and empties unless told to keep it.
func (f *files) open(name string, keep bool) (io.Writer, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	name = clean(name)
	switch entry := f.entries[name]; {
	case entry == directory:
		return nil, errDirectory
	case f.entries[path.Dir(name)] != directory:
		return nil, errNoFile
	case entry == nil:
		f.entries[name] = regular(nil)
	case !keep:
		f.used -= len(entry.Data)
		f.entries[name] = regular(nil)
	}
	return fileWriter{files: f, name: name}, nil
}

type fileWriter struct {
	files *files
	name  string
}

func (w fileWriter) Write(p []byte) (int, error) {
	w.files.mu.Lock()
	defer w.files.mu.Unlock()
	entry := w.files.entries[w.name]
	switch {
	case entry == nil || entry == directory:
		return 0, errNoFile
	case w.files.used+len(p) > diskBytes:
		return 0, errDiskFull
	}
	w.files.used += len(p)
	w.files.entries[w.name] = regular(append(entry.Data, p...))
	return len(p), nil
}

func (f *files) makeDirectories(name string) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	missing := fstest.MapFS{}
	for name = clean(name); f.entries[name] != directory; name = path.Dir(name) {
		if f.entries[name] != nil {
			return errExists
		}
		missing[name] = directory
	}
	maps.Copy(f.entries, missing)
	return nil
}

// tree returns a copy of the entries at and below a path, and their names in order.
func (f *files) tree(name string) (fstest.MapFS, []string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	tree := maps.Clone(f.entries)
	maps.DeleteFunc(tree, func(other string, _ *fstest.MapFile) bool { return !within(other, clean(name)) })
	return tree, slices.Sorted(maps.Keys(tree))
}

func (f *files) remove(name string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for other, entry := range f.entries {
		if other != "." && within(other, clean(name)) {
			f.used -= len(entry.Data)
			delete(f.entries, other)
		}
	}
}

func within(name, top string) bool { return top == "." || strings.HasPrefix(name+"/", top+"/") }
