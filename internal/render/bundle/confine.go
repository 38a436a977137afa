package bundle

import (
	"fmt"
	"path"

	"github.com/hubward/hubward/internal/data/filetree"
)

// A confined app has a permit, so whoever writes its files is not trusted with the rest of the repo. Its documents
// may name any file. Its files may name another kustomization or chart, and otherwise only what is in their own directory.

func outsideError(name, dir string) error {
	return fmt.Errorf("%q is not in or below %q, and an app with a permit reads only its own files", name, dir)
}

// readWithin is read, for a file that something in dir names or that a walk of dir finds.
func (b *builder) readWithin(dir, name string) ([]byte, error) {
	if !b.confined {
		return b.read(name)
	}
	realDir, err := b.realDir(dir)
	if err != nil {
		return nil, err
	}
	target, err := b.realPath(name)
	switch {
	case err != nil:
		return nil, err
	case within(realDir, target):
		return b.read(name)
	case within(dir, name):
		return nil, linkError(name, dir)
	}
	return nil, outsideError(name, dir)
}

func linkError(name, dir string) error {
	return fmt.Errorf("%q leads out of %q by a symbolic link, and an app with a permit reads only its own files", name, dir)
}

func (b *builder) realDir(dir string) (target string, err error) {
	if b.realDirs[dir] == "" {
		b.realDirs[dir], err = b.realPath(dir)
	}
	return b.realDirs[dir], err
}

func (b *builder) realPath(name string) (string, error) {
	if inputs, inWorker := b.tree.(parentsInputs); inWorker {
		return inputs.realPath(name)
	}
	return filetree.RealPath(b.tree, name)
}

// checkNamedDir refuses a source's path that a link has turned into another.
func checkNamedDir(tree filetree.Tree, dir string) error {
	target, err := filetree.RealPath(tree, dir)
	if err == nil && target != dir {
		return fmt.Errorf("%q passes through a symbolic link, and an app with a permit reads only its own files: write the path that it leads to", dir)
	}
	return err
}

// checkNamedFile refuses a file that a document names, if a link leads both from its directory and from the source's.
func checkNamedFile(realPath func(string) (string, error), sourceDir, name string) error {
	target, err := realPath(name)
	if err == nil && !within(path.Dir(name), target) && (sourceDir == "" || !within(sourceDir, target)) {
		return linkError(name, path.Dir(name))
	}
	return err
}
