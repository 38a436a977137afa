package gitrepo

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/storage/filesystem"

	"github.com/hubward/hubward/internal/limit"
)

const (
	// mostPacks bounds the disk, and the indexes that each lookup searches.
	mostPacks = 64
	// smallPackBytes is the size up to which parsing a pack again costs less than reading every index again.
	smallPackBytes = 64 << 10
)

// packs is the cache of one remote repo on disk. One goroutine at a time may change it.
type packs struct {
	dir     string
	objects *objects
	// files are the packs that were there when last seen.
	files []packFile
	// complete holds the trees whose every object is there.
	complete map[plumbing.Hash]bool
}

// packFile is a pack and its index, whose paths are this with an extension.
type packFile struct {
	path string
	size int64
}

func newPacks(dir string) *packs {
	locate := func() (string, error) { return dir, nil }
	return &packs{dir: dir, complete: map[plumbing.Hash]bool{}, objects: &objects{locate: locate, private: true}}
}

func (p *packs) packDir() string { return filepath.Join(p.dir, "objects", "pack") }

func (p *packs) list() []packFile {
	entries, _ := os.ReadDir(p.packDir()) // A directory that cannot be read has no packs to offer.
	var files []packFile
	for _, entry := range entries {
		name, isPack := strings.CutSuffix(entry.Name(), ".pack")
		if info, err := entry.Info(); err == nil && isPack {
			files = append(files, packFile{filepath.Join(p.packDir(), name), info.Size()})
		}
	}
	return files
}

func (p *packs) needsRepack() bool { return len(p.files) > mostPacks }

func (p *packs) damaged() bool {
	before := p.files
	p.files = p.list()
	lost := slices.ContainsFunc(before, func(file packFile) bool { return !slices.Contains(p.files, file) })
	return p.objects.failed.Swap(false) || lost
}

func (p *packs) wipe() error {
	err := os.RemoveAll(p.dir)
	p.objects.close()
	p.files = nil
	clear(p.complete)
	return err
}

// add stores a pack, which appears whole or not at all. Reads go on meanwhile.
func (p *packs) add(pack io.Reader) error {
	if err := os.MkdirAll(p.packDir(), 0o700); err != nil {
		return err
	}
	// What a crash leaves of it is pruned like a repo that is not used.
	staging, err := os.MkdirTemp(filepath.Dir(p.dir), filepath.Base(p.dir)+stagingInfix)
	if err != nil {
		return err
	}
	defer os.RemoveAll(staging)
	writer, err := openStorage(staging).PackfileWriter()
	if err != nil {
		return err
	}
	size, err := io.Copy(writer, io.LimitReader(pack, limit.RepoFetchBytes))
	if size == limit.RepoFetchBytes {
		err = fmt.Errorf("the fetch is larger than the limit of %d MiB", limit.RepoFetchBytes>>20)
	}
	if closeErr := writer.Close(); err == nil {
		err = closeErr
	}
	if err != nil {
		return err
	}
	for _, staged := range newPacks(staging).list() {
		file := packFile{filepath.Join(p.packDir(), filepath.Base(staged.path)), staged.size}
		for _, extension := range []string{".idx", ".pack"} {
			if err := os.Rename(staged.path+extension, file.path+extension); err != nil {
				return err
			}
		}
		if file.size > smallPackBytes || p.register(file) != nil {
			p.objects.close()
		}
	}
	// One that was lost meanwhile stays on the list, for damaged to miss.
	p.files = append(p.files, slices.DeleteFunc(p.list(), func(file packFile) bool { return slices.Contains(p.files, file) })...)
	return nil
}

// register makes the open storage know of a new pack. go-git learns of one only by writing it, and then keeps
// the files that are already there.
func (p *packs) register(file packFile) error {
	content, err := os.ReadFile(file.path + ".pack")
	if err != nil {
		return err
	}
	return p.objects.with(func(storage *filesystem.Storage) error {
		writer, err := storage.PackfileWriter()
		if err != nil {
			return err
		}
		_, err = writer.Write(content)
		return errors.Join(err, writer.Close())
	})
}

// verify fails with plumbing.ErrObjectNotFound unless a commit and all its files are there.
func (p *packs) verify(hash plumbing.Hash) error {
	commit, err := p.objects.commit(hash)
	if err != nil {
		return err
	}
	return p.objects.with(func(storage *filesystem.Storage) error {
		return walkObjects(storage, commit.TreeHash, 0, p.complete, storage.HasEncodedObject)
	})
}

// walkObjects visits the blobs below a tree, and adds the trees to done, skipping those that are there.
func walkObjects(storage *filesystem.Storage, hash plumbing.Hash, depth int, done map[plumbing.Hash]bool, visit func(plumbing.Hash) error) error {
	if done[hash] || depth > limit.RepoDepth {
		return nil
	}
	tree, err := object.GetTree(storage, hash)
	if err != nil {
		return err
	}
	for _, entry := range tree.Entries {
		if entry.Mode == filemode.Dir {
			err = walkObjects(storage, entry.Hash, depth+1, done, visit)
		} else if entry.Mode != filemode.Submodule {
			err = visit(entry.Hash)
		}
		if err != nil {
			return err
		}
	}
	done[hash] = true
	return nil
}

// compact replaces all packs by one with just the given commits.
func (p *packs) compact(commits []plumbing.Hash) error {
	storage := openStorage(p.dir)
	defer storage.Close()
	keep := map[plumbing.Hash]bool{}
	for _, hash := range commits {
		commit, err := p.objects.commit(hash)
		if err != nil {
			return err
		}
		keep[hash], keep[commit.Hash] = true, true
		err = walkObjects(storage, commit.TreeHash, 0, keep, func(blob plumbing.Hash) error {
			keep[blob] = true
			return nil
		})
		if err != nil {
			return err
		}
	}

	old := p.files
	reader, writer := io.Pipe()
	written := make(chan plumbing.Hash)
	go func() {
		name, err := packfile.NewEncoder(writer, storage, false).Encode(slices.Collect(maps.Keys(keep)), 0)
		writer.CloseWithError(err)
		written <- name
	}()
	err := p.add(reader)
	reader.CloseWithError(err)
	name := <-written
	if err != nil {
		return err
	}
	for _, file := range old {
		if !strings.HasSuffix(file.path, name.String()) {
			err = errors.Join(err, os.Remove(file.path+".pack"), os.Remove(file.path+".idx"))
		}
	}
	p.objects.close()
	p.files = p.list()
	clear(p.complete)
	return err
}
