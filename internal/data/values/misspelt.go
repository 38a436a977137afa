package values

import (
	"iter"
	"slices"
	"sort"
)

// From this length on, a name is still told from its neighbours after two slips.
const longName = 8

// Names finds the names that a misspelt one may stand for. A search passes over all that start too differently,
// so its cost follows the number of near names rather than of all.
type Names struct{ sorted []string }

// NewNames indexes names that are valid for Kubernetes objects.
func NewNames(names iter.Seq[string]) Names { return Names{slices.Sorted(names)} }

// Meant returns, in order, the names that are fewest edits from a written one, if that is few enough for a slip of the hand.
func (n Names) Meant(written string) []string {
	search := nameSearch{wanted: Normalize(Fold(written))}
	first := make([]int, len(search.wanted)+1)
	for i := range first {
		first[i] = i
	}
	most := min(1, len(search.wanted)-1)
	if len(search.wanted) >= longName {
		most = 2
	}
	for ; search.edits <= most && search.found == nil; search.edits++ {
		search.rows = append(search.rows[:0], first)
		search.visit(n.sorted, 0)
	}
	return search.found
}

// nameSearch walks sorted names as a trie.
type nameSearch struct {
	wanted string
	edits  int
	// rows has, for each start of the names being visited, the edits to each start of wanted.
	rows  [][]int
	found []string
}

// visit looks at names whose first depth bytes are the same.
func (s *nameSearch) visit(names []string, depth int) {
	if len(names) > 0 && len(names[0]) == depth {
		if s.rows[depth][len(s.wanted)] <= s.edits {
			s.found = append(s.found, names[0])
		}
		names = names[1:]
	}
	if len(s.rows) == depth+1 {
		s.rows = append(s.rows, make([]int, len(s.wanted)+1))
	}
	for len(names) > 0 {
		end := sort.Search(len(names), func(i int) bool { return names[i][depth] != names[0][depth] })
		fillEdits(s.rows[depth+1], s.rows[depth], s.rows[max(depth-1, 0)], names[0][:depth+1], s.wanted)
		if slices.Min(s.rows[depth+1]) <= s.edits {
			s.visit(names[:end], depth+1)
		}
		names = names[end:]
	}
}
