package generator

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/data/filetree"
	"github.com/hubward/hubward/internal/data/pattern"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// search finds the directories or files of one git generator.
type search struct {
	*run
	tree      filetree.Tree
	spellings *document.Spellings
	kind      pattern.Kind
	// written is the list of entries.
	written  *document.Node
	prefix   string
	outer    *Row
	excludes []*Glob
}

// entryNode returns where an entry of a list was written, which is the list itself if a template made it,
// and nil if a template made even its key.
func entryNode(list *document.Node, index int) *document.Node {
	if node := list.Get(strconv.Itoa(index)); node != nil {
		return node
	}
	return list
}

// globs returns the pattern of each entry, followed by its fallbacks, and keeps those that exclude.
func (s *search) globs(entries []v1alpha1.PathPattern) ([][]*Glob, error) {
	patterns := make([][]*Glob, len(entries))
	for i, entry := range entries {
		for _, text := range append([]string{entry.Path}, entry.Fallback...) {
			glob, err := s.dialect.Glob(s.tree, s.kind, text)
			if err != nil {
				return nil, entryNode(s.written, i).Blame(err)
			} else if glob.Warning != "" {
				s.warnf(entryNode(s.written, i), "the pattern %q %s", text, glob.Warning)
			}
			patterns[i] = append(patterns[i], glob)
		}
		if entry.Exclude && len(entry.Fallback) > 0 {
			return nil, entryNode(s.written, i).Errorf("an entry that excludes cannot have a fallback")
		} else if entry.Exclude {
			s.excludes = append(s.excludes, patterns[i][0])
		}
	}
	return patterns, nil
}

// find returns the matches of each entry in turn. One that several entries match counts once.
func (s *search) find(entries []v1alpha1.PathPattern) ([]pattern.Match, error) {
	patterns, err := s.globs(entries)
	if err != nil {
		return nil, err
	}
	var all []pattern.Match
	seen := map[string]bool{}
	for i, entry := range entries {
		if entry.Exclude {
			continue
		}
		node := entryNode(s.written, i)
		matches, err := s.findEntry(node, patterns[i])
		if err != nil {
			return nil, node.Blame(err)
		}
		s.findRespelt(node, entry.Path)
		if len(matches) == 0 && s.outer == nil && patterns[i][0].Warning == "" {
			s.warnf(node, "the pattern %q matches nothing", entry.Path)
		}
		for _, match := range matches {
			identity := match.Path + "\x00" + tuple(match.Captures, slices.Sorted(maps.Keys(match.Captures)))
			if !s.isExcluded(node, match) && !seen[identity] {
				seen[identity], all = true, append(all, match)
			}
		}
	}
	s.findMisnamed(entries, all)
	return all, nil
}

func (s *search) isExcluded(entry *document.Node, match pattern.Match) bool {
	for _, exclude := range s.excludes {
		if exclude.Excludes(match.Path) {
			row := s.within(s.outer, newRow("", s.pathKeys(match)))
			s.notef(entry, row, "%s is excluded by %q", match.Path, exclude.Text)
			return true
		}
	}
	return false
}

func (s *search) findEntry(node *document.Node, patterns []*Glob) ([]pattern.Match, error) {
	found := make([][]pattern.Match, len(patterns))
	for i, one := range patterns {
		var err error
		if found[i], err = one.Find(); err != nil {
			return nil, fmt.Errorf("matching %q: %w", one.Text, err)
		}
		s.notef(node, s.outer, "matches of %q: %d", one.Text, len(found[i]))
	}
	if len(patterns) == 1 {
		return found[0], nil
	}
	return s.fallBack(node, patterns, found)
}

// fallBack pairs every tuple of the captures that the fallbacks share with every tuple of the first pattern's
// other captures, and gives for each pair the matches of the first pattern that has any.
func (s *search) fallBack(node *document.Node, patterns []*Glob, found [][]pattern.Match) ([]pattern.Match, error) {
	shared, rest, err := splitCaptures(patterns)
	if err != nil {
		return nil, err
	}
	sharedTuples, restTuples := s.tuples(node, shared, slices.Concat(found...)), s.tuples(node, rest, found[0])
	if len(sharedTuples)*len(restTuples) > limit.RowsPerAppSet {
		return nil, errTooManyRows
	}
	byTuple := make([]map[string][]pattern.Match, len(patterns))
	for i, matches := range found {
		byTuple[i] = map[string][]pattern.Match{}
		for _, match := range matches {
			key := tuple(match.Captures, patterns[i].Names)
			byTuple[i][key] = append(byTuple[i][key], match)
		}
	}
	var chosen []pattern.Match
	for _, own := range restTuples {
		for _, common := range sharedTuples {
			pair := maps.Clone(own)
			maps.Copy(pair, common)
			var matches []pattern.Match
			for i := 0; i < len(patterns) && matches == nil; i++ {
				matches = byTuple[i][tuple(pair, patterns[i].Names)]
			}
			if matches == nil {
				s.notef(node, s.within(s.outer, newRow("", captureKeys(pair))), "neither %q nor a fallback exists for %s", patterns[0].Text, tuple(pair, patterns[0].Names))
			}
			for _, match := range matches {
				chosen = append(chosen, pattern.Match{Path: match.Path, Captures: pair, Err: match.Err})
			}
		}
	}
	return chosen, nil
}

// splitCaptures divides the first pattern's captures into those that the fallbacks also have, and the rest.
// A last resort that captures nothing has no say in it.
func splitCaptures(patterns []*Glob) (shared, rest []string, err error) {
	capturing, uses := 0, map[string]int{}
	for _, fallback := range patterns[1:] {
		capturing += min(len(fallback.Names), 1)
		for _, name := range fallback.Names {
			if !slices.Contains(patterns[0].Names, name) {
				return nil, nil, fmt.Errorf("the fallback %q captures <%s>, which %q does not", fallback.Text, name, patterns[0].Text)
			}
			uses[name]++
		}
	}
	for _, name := range patterns[0].Names {
		if capturing > 0 && uses[name] == capturing {
			shared = append(shared, name)
		} else {
			rest = append(rest, name)
		}
	}
	return shared, rest, nil
}

// tuples returns, in order, the distinct values that matches have for some captures. No captures give one empty tuple.
func (s *search) tuples(entry *document.Node, names []string, matches []pattern.Match) []pattern.Captures {
	if len(names) == 0 {
		return []pattern.Captures{{}}
	}
	distinct := map[string]pattern.Captures{}
	for _, match := range matches {
		if len(match.Captures) == 0 || s.isExcluded(entry, match) {
			continue
		}
		captures := pattern.Captures{}
		for _, name := range names {
			captures[name] = match.Captures[name]
		}
		distinct[tuple(captures, names)] = captures
	}
	var sorted []pattern.Captures
	for _, key := range slices.Sorted(maps.Keys(distinct)) {
		sorted = append(sorted, distinct[key])
	}
	return sorted
}

func tuple(captures pattern.Captures, names []string) string {
	pairs := make([]string, len(names))
	for i, name := range names {
		pairs[i] = name + "=" + strconv.Quote(captures[name])
	}
	return strings.Join(pairs, ", ")
}
