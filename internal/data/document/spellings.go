package document

import (
	"path"
	"strings"

	"github.com/hubward/hubward/internal/data/filetree"
	"github.com/hubward/hubward/internal/data/memo"
)

// Spellings finds paths of one tree under another letter case. The zero value is ready, and safe for concurrent use.
type Spellings struct {
	// names has each directory's entries by their plain form, since a fleet may ask once for each cluster.
	names memo.Cache[string, map[string]string]
}

// Other returns the path that exists in place of an absent one, and differs only by case or by spaces around a name, or "".
func (s *Spellings) Other(tree filetree.Tree, absent string) string {
	plain := func(name string) string { return strings.ToLower(strings.TrimSpace(name)) }
	found := "."
	for segment := range strings.SplitSeq(absent, "/") {
		if _, err := tree.Stat(path.Join(found, segment)); err != nil {
			names, _ := s.names.Get(found, func() (map[string]string, error) {
				entries, err := tree.ReadDir(found)
				names := make(map[string]string, len(entries))
				for _, entry := range entries {
					names[plain(entry.Name)] = entry.Name
				}
				return names, err
			})
			if segment = names[plain(segment)]; segment == "" {
				return ""
			}
		}
		found = path.Join(found, segment)
	}
	if found == path.Clean(absent) {
		return ""
	}
	return found
}
