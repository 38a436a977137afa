package pluginserver

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"sync"
)

// keptTrees covers the commit under evaluation and those whose runs are still being cancelled.
const keptTrees = 3

// treeStore keeps the archives of the latest commits on disk.
type treeStore struct {
	dir string

	mu          sync.Mutex
	newestFirst []storedTree
}

type storedTree struct{ commit, file string }

func (s *treeStore) put(commit string, archive io.Reader) error {
	// Something may have cleaned the temporary directory.
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(s.dir, "")
	if err != nil {
		return err
	}
	_, err = io.Copy(file, archive)
	if err = errors.Join(err, file.Close()); err != nil {
		return errors.Join(err, os.Remove(file.Name()))
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.newestFirst = slices.Insert(s.newestFirst, 0, storedTree{commit, file.Name()})
	if len(s.newestFirst) > keptTrees {
		_ = os.Remove(s.newestFirst[keptTrees].file) // At worst it goes with the directory.
		s.newestFirst = s.newestFirst[:keptTrees]
	}
	return nil
}

func (s *treeStore) open(commit string) (*os.File, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, tree := range s.newestFirst {
		if tree.commit == commit {
			return os.Open(tree.file)
		}
	}
	return nil, fs.ErrNotExist
}
