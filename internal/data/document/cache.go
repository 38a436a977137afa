package document

import (
	"errors"

	"github.com/hubward/hubward/internal/data/filetree"
	"github.com/hubward/hubward/internal/data/memo"
	"github.com/hubward/hubward/internal/data/sops"
	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// File is a parsed file.
type File struct {
	Documents []*Node
	// Hash is of the file's bytes.
	Hash values.Hash
	// Blank is as in IsBlank, and Unended as in IsUnended.
	Blank, Unended bool

	encrypted bool
}

// Cache parses each content once, and returns the same *File for it. The zero value is ready, and safe for concurrent use.
type Cache struct {
	files memo.Cache[fileKey, *File]
}

// A file is known by its tree's ID for it, or else by the hash of its bytes.
type fileKey struct {
	name, id string
	hash     values.Hash
}

// Load reads and parses a file. An error is the tree's, or a v1alpha1.Problem.
func (c *Cache) Load(tree filetree.Tree, path string) (*File, error) {
	entry, err := tree.Stat(path)
	switch {
	case err != nil:
		return nil, err
	case entry.Dir:
		return nil, errors.New(path + " is a directory, not a file")
	case entry.ID == "":
		content, err := tree.ReadFile(path)
		if err != nil {
			return nil, err
		}
		return c.Parse(path, content)
	}
	key := fileKey{name: path, id: entry.ID}
	file, err := c.files.Get(key, func() (*File, error) {
		content, err := tree.ReadFile(path)
		if err != nil {
			return nil, err
		}
		return parseFile(path, content)
	})
	if _, inContent := errors.AsType[v1alpha1.Problem](err); err != nil && !inContent {
		c.files.Forget(key)
	}
	return file, err
}

// LoadValues is Load for a file of keys and values, in which ciphertext would pass for a value.
func (c *Cache) LoadValues(tree filetree.Tree, path string) (*File, error) {
	file, err := c.Load(tree, path)
	if err == nil && file.encrypted {
		return nil, Errorf(path, 0, "this file %v", sops.ErrEncrypted)
	}
	return file, err
}

// Parse parses content that has a name but is in no tree, such as a plugin's answer.
func (c *Cache) Parse(name string, content []byte) (*File, error) {
	return c.files.Get(fileKey{name: name, hash: values.HashBytes(content)}, func() (*File, error) { return parseFile(name, content) })
}

// Sweep drops the files that nobody has asked for since the last sweep.
func (c *Cache) Sweep() { c.files.Sweep() }

func parseFile(name string, content []byte) (*File, error) {
	documents, err := Parse(name, content)
	if err != nil {
		return nil, err
	}
	return &File{Documents: documents, Hash: values.HashBytes(content), Blank: IsBlank(content), encrypted: sops.Encrypted(content), Unended: IsUnended(content)}, nil
}
