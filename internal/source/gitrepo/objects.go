package gitrepo

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/storage/filesystem"

	"github.com/hubward/hubward/internal/data/filetree"
	"github.com/hubward/hubward/internal/limit"
)

const (
	deltaCacheBytes = 2 << 20
	// streamAboveBytes makes go-git tell a large object's size without loading it.
	streamAboveBytes = 1 << 20
	openPacks        = 8
)

// objects is the object database in a git directory. It takes turns at go-git's storage, which is not safe
// for concurrent use.
type objects struct {
	// locate returns the git directory.
	locate func() (string, error)
	// private says that git does not write here, so an object that is missing has not just been moved.
	private bool
	// failed says that an object of a commit could not be read.
	failed atomic.Bool

	mu      sync.Mutex
	storage *filesystem.Storage
}

func openStorage(gitDir string) *filesystem.Storage {
	return filesystem.NewStorageWithOptions(osfs.New(gitDir), cache.NewObjectLRU(deltaCacheBytes), filesystem.Options{
		MaxOpenDescriptors:   openPacks,
		LargeObjectThreshold: streamAboveBytes,
		AlternatesFS:         osfs.New(filepath.VolumeName(gitDir) + string(filepath.Separator)),
	})
}

// with runs use, and again on a fresh storage if it fails: go-git lists the packs only once, and git gc
// replaces them under it.
func (o *objects) with(use func(*filesystem.Storage) error) (err error) {
	const attempts = 3
	o.mu.Lock()
	defer o.mu.Unlock()
	for range attempts {
		if o.storage == nil {
			gitDir, err := o.locate()
			if err != nil {
				return err
			}
			o.storage = openStorage(gitDir)
		}
		if err = use(o.storage); err == nil || errors.Is(err, filetree.ErrTooLarge) || o.private && errors.Is(err, plumbing.ErrObjectNotFound) {
			return err
		}
		o.closeLocked()
	}
	return err
}

// close frees the open files until the next use.
func (o *objects) close() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.closeLocked()
}

func (o *objects) closeLocked() {
	if o.storage != nil {
		_ = o.storage.Close() // The files were only read.
		o.storage = nil
	}
}

// commit returns the commit that hash names, through any annotated tags.
func (o *objects) commit(hash plumbing.Hash) (commit *object.Commit, err error) {
	err = o.with(func(storage *filesystem.Storage) error {
		found, err := object.GetObject(storage, hash)
		for err == nil {
			switch typed := found.(type) {
			case *object.Commit:
				commit = typed
				return nil
			case *object.Tag:
				found, err = typed.Object()
			default:
				return fmt.Errorf("%s is a %s, not a commit", hash, found.Type())
			}
		}
		return err
	})
	return commit, err
}

func (o *objects) tree(hash plumbing.Hash) (tree *object.Tree, err error) {
	err = o.with(func(storage *filesystem.Storage) error {
		tree, err = object.GetTree(storage, hash)
		return err
	})
	return tree, err
}

func (o *objects) blob(hash plumbing.Hash) (content []byte, err error) {
	err = o.with(func(storage *filesystem.Storage) error {
		encoded, err := storage.EncodedObject(plumbing.BlobObject, hash)
		if err != nil {
			return err
		}
		if encoded.Size() > limit.RepoFileBytes {
			return filetree.ErrTooLarge
		}
		reader, err := encoded.Reader()
		if err != nil {
			return err
		}
		defer reader.Close()
		content = make([]byte, encoded.Size())
		if _, err := io.ReadFull(reader, content); err != nil {
			return err
		}
		if plumbing.ComputeHash(plumbing.BlobObject, content) != hash {
			return errors.New("its content does not match its hash")
		}
		return nil
	})
	return content, err
}

// expand returns the commit whose hash starts with prefix.
func (o *objects) expand(prefix string) (plumbing.Hash, error) {
	var matches []plumbing.Hash
	err := o.with(func(storage *filesystem.Storage) error {
		padded := plumbing.NewHash(prefix)
		candidates, err := storage.HashesWithPrefix(padded[:len(prefix)/2])
		matches = nil
		seen := map[plumbing.Hash]bool{}
		for _, hash := range candidates {
			if _, err := storage.EncodedObject(plumbing.CommitObject, hash); err == nil && !seen[hash] && hash.String()[:len(prefix)] == prefix {
				matches, seen[hash] = append(matches, hash), true
			}
		}
		return err
	})
	switch {
	case err != nil:
		return plumbing.ZeroHash, err
	case len(matches) == 0:
		return plumbing.ZeroHash, noRevision(prefix)
	case len(matches) > 1:
		return plumbing.ZeroHash, fmt.Errorf("several commits start with %s; write the whole hash", prefix)
	}
	return matches[0], nil
}
