// Package filetree reads the files of a commit or a directory, and never outside it.
package filetree

// Tree is the files of one commit, or of a working tree. It is safe for concurrent use.
//
// Paths are slash-separated and relative to the root, which is ".". Symbolic links are followed while they
// stay inside the tree. Only confirmed absence gives fs.ErrNotExist: a path or link that leads out, a link
// loop, a submodule, a Git LFS pointer and a file over the size limit are other errors, which name the path.
type Tree interface {
	// Commit is the full hash, or empty for files that are not a commit.
	Commit() string
	Stat(path string) (Entry, error)
	// ReadDir returns entries sorted by name.
	ReadDir(path string) ([]Entry, error)
	// ReadFile returns bytes that the caller must not change.
	ReadFile(path string) ([]byte, error)
}

// Entry describes a file or directory; for a link, its target.
type Entry struct {
	Name string
	// Dir is also true for a submodule, which fails when it is read.
	Dir        bool
	Executable bool
	// Link says that the entry is a symbolic link, so that a walk can guard against visiting a directory twice.
	Link bool
	// Err is set by ReadDir for a link that cannot be followed. It matters only to those who need the entry.
	Err error
	// ID is equal for equal content, at any commit, and so can key a cache. It is empty when the tree cannot
	// vouch for that: in a working tree, and for a directory with a link anywhere below it.
	ID string
}
