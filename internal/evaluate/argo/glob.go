package argo

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/hubward/hubward/internal/data/filetree"
	"github.com/hubward/hubward/internal/data/pattern"
	"github.com/hubward/hubward/internal/evaluate/generator"
	"github.com/hubward/hubward/internal/limit"
)

// Argo CD has no captures, so these mean themselves.
var withoutCaptures = strings.NewReplacer("<", `\<`, ">", `\>`)

// glob searches at once, since an exclusion covers exactly what its pattern finds.
func glob(tree filetree.Tree, kind pattern.Kind, text string) (*generator.Glob, error) {
	find := findFiles
	if kind == pattern.Directories {
		find = findDirectories
	}
	names, warning, err := find(tree, text)
	if err != nil {
		return nil, fmt.Errorf("matching %q: %w", text, err)
	}
	matches, found := make([]pattern.Match, len(names)), make(map[string]bool, len(names))
	for i, name := range names {
		matches[i].Path, found[name] = name, true
	}
	return &generator.Glob{
		Text: text, Warning: warning,
		Find:     func() ([]pattern.Match, error) { return matches, nil },
		Excludes: func(path string) bool { return found[path] },
	}, nil
}

// findDirectories matches as Go's path.Match does, which is what Argo CD uses for directories. It also says
// what may surprise about the pattern.
func findDirectories(tree filetree.Tree, written string) (names []string, warning string, err error) {
	if len(written) > limit.PatternBytes {
		return nil, "", pattern.ErrTooLong
	} else if _, err := path.Match(written, ""); err != nil {
		return nil, "", err
	}
	if strings.Contains(written, "**") || strings.Contains(written, "{") {
		warning = "is read as in Argo CD, where for directories ** is one segment and braces mean themselves"
	}
	names = []string{"."}
	steps := 0
	for segment := range strings.SplitSeq(written, "/") {
		var deeper []string
		for _, dir := range names {
			entries, err := tree.ReadDir(dir)
			if err != nil {
				return nil, "", err
			} else if steps += len(entries); steps > limit.PatternSteps {
				return nil, "", pattern.ErrTooManySteps
			}
			for _, entry := range entries {
				if matched, _ := path.Match(segment, entry.Name); matched && entry.Dir && !entry.Link && entry.Name[0] != '.' {
					deeper = append(deeper, path.Join(dir, entry.Name))
				}
			}
		}
		names = deeper
	}
	return names, warning, nil
}

// findFiles matches as Argo CD's new globbing does. It also says whether its default, greedy globbing would differ.
func findFiles(tree filetree.Tree, written string) (names []string, warning string, err error) {
	written = strings.TrimPrefix(path.Clean(written), "/")
	parsed, err := pattern.Parse(withoutCaptures.Replace(written))
	if err != nil {
		return nil, "", err
	}
	matches, err := parsed.FindAll(tree, pattern.Files)
	if err != nil {
		return nil, "", err
	}
	for _, match := range matches {
		names = append(names, match.Path)
	}
	if further := greedyMatch(tree, written, names); further != "" {
		warning = fmt.Sprintf("does not match %s, which Argo CD's default, greedy globbing would; here * is one segment, and ** any number", further)
	}
	return names, warning, nil
}

// greedyMatch returns a file, besides those that are sorted in known, that a pattern matches if * crosses directories.
// It only feeds a warning, and so passes over what it cannot read.
func greedyMatch(tree filetree.Tree, written string, known []string) string {
	wildcard := strings.IndexAny(written, "*?[")
	if wildcard < 0 {
		return ""
	}
	// With another character for the slash, path.Match sees a single segment.
	oneSegment := func(name string) string { return strings.ReplaceAll(name, "/", "\x00") }
	greedy := oneSegment(written)
	steps := 0
	for pending := []string{path.Dir(written[:wildcard] + "*")}; len(pending) > 0 && steps <= limit.PatternSteps; pending = pending[1:] {
		entries, _ := tree.ReadDir(pending[0])
		steps += len(entries)
		for _, entry := range entries {
			name := path.Join(pending[0], entry.Name)
			if entry.Dir && !entry.Link {
				pending = append(pending, name)
			} else if matched, _ := path.Match(greedy, oneSegment(name)); matched && !entry.Dir {
				if _, found := slices.BinarySearch(known, name); !found {
					return name
				}
			}
		}
	}
	return ""
}
