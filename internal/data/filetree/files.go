package filetree

import (
	"path"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/limit"
)

// Files returns a tree of the given content, by path. Its entries have IDs, as a commit's do.
func Files(files map[string]string) Tree {
	store := memoryStore{files: map[string][]byte{}, dirs: map[string][]Node{".": nil}, ids: map[string]string{}}
	for name, content := range files {
		name = path.Clean("/" + name)[1:]
		store.files[name] = []byte(content)
		store.add(name, KindFile)
	}
	store.seal(Node{Key: ".", Kind: KindDir})
	return NewTree(store, ".", "")
}

type memoryStore struct {
	files map[string][]byte
	dirs  map[string][]Node
	ids   map[string]string
}

func (s memoryStore) add(name string, kind Kind) {
	parent := path.Dir(name)
	if _, known := s.dirs[parent]; !known {
		s.add(parent, KindDir)
	}
	s.dirs[parent] = append(s.dirs[parent], Node{Name: path.Base(name), Key: name, Kind: kind})
}

// seal sorts and identifies everything below node, and returns its ID.
func (s memoryStore) seal(node Node) string {
	content := append([]byte{byte(node.Kind)}, s.files[node.Key]...)
	SortNodes(s.dirs[node.Key])
	for _, child := range s.dirs[node.Key] {
		content = append(content, child.Name+"\x00"+s.seal(child)...)
	}
	s.ids[node.Key] = digest.Of(content).String()
	return s.ids[node.Key]
}

func (s memoryStore) List(dir Node) ([]Node, error) { return s.dirs[dir.Key], nil }

func (s memoryStore) ID(node Node) string { return s.ids[node.Key] }

func (s memoryStore) Read(node Node) ([]byte, error) {
	if len(s.files[node.Key]) > limit.RepoFileBytes {
		return nil, ErrTooLarge
	}
	return s.files[node.Key], nil
}
