package pattern

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/hubward/hubward/internal/data/filetree"
	"github.com/hubward/hubward/internal/limit"
)

// Kind says whether files or directories are looked for.
type Kind bool

// The kinds of entry.
const (
	Files       Kind = false
	Directories Kind = true
)

// Match is an entry that fits a pattern.
type Match struct {
	Path     string
	Captures Captures
	// Err is set for a link that cannot be followed, which may or may not be of the kind looked for.
	Err error
}

// Find returns what fits the pattern, sorted by path. It reads only the directories that the pattern leads into,
// and fails if one cannot be read. Wildcards skip directories whose names start with a dot, and ** does not
// descend through a symbolic link.
func (p *Pattern) Find(tree filetree.Tree, kind Kind) ([]Match, error) {
	return p.find(&finder{tree: tree, kind: kind})
}

// FindAll is Find with wildcards that also enter directories whose names start with a dot.
func (p *Pattern) FindAll(tree filetree.Tree, kind Kind) ([]Match, error) {
	return p.find(&finder{tree: tree, kind: kind, hidden: true})
}

func (p *Pattern) find(f *finder) ([]Match, error) {
	for _, one := range p.alternatives {
		f.repeats, f.descended = one.repeats, map[descent]bool{}
		if len(one.segments) == 0 && f.kind == Directories {
			f.matches = append(f.matches, Match{Path: "."})
		}
		if err := f.enter(".", one.segments, nil); err != nil {
			return nil, err
		}
	}
	slices.SortStableFunc(f.matches, func(a, b Match) int { return strings.Compare(a.Path, b.Path) })
	return slices.CompactFunc(f.matches, func(a, b Match) bool { return a.Path == b.Path }), nil
}

type finder struct {
	tree    filetree.Tree
	kind    Kind
	hidden  bool
	matches []Match
	// steps counts the entries looked at. Links, and directories that git stores once, can make a small repo vast.
	steps int
	// descended has where a ** has already been, since several can share out a path in exponentially many ways.
	// With repeated captures, a second visit may find what the first did not.
	descended map[descent]bool
	repeats   bool
}

type descent struct {
	dir       string
	remaining int
}

// enter matches the remaining segments against what is in a directory.
func (f *finder) enter(dir string, segments []segment, captured Captures) error {
	if len(segments) == 0 {
		return nil
	}
	if f.steps++; f.steps > limit.PatternSteps {
		return ErrTooManySteps
	} else if len(f.matches) > limit.RowsPerAppSet {
		return fmt.Errorf("the matches are over the limit of %d", limit.RowsPerAppSet)
	}
	first, rest := segments[0], segments[1:]
	if first.expression == nil && !first.isAnyDepth() {
		name := path.Join(dir, first.text)
		entry, err := f.tree.Stat(name)
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		entry.Err = err
		return f.visit(name, entry, rest, captured)
	}
	entries, err := f.tree.ReadDir(dir)
	if err != nil {
		return err
	}
	if f.steps += len(entries); first.isAnyDepth() {
		return f.descend(dir, entries, segments, captured)
	}
	for _, entry := range entries {
		if !f.hidden && isHidden(entry) && !strings.HasPrefix(first.text, ".") {
			continue
		}
		if all, matched := first.match(entry.Name, captured); matched {
			if err := f.visit(path.Join(dir, entry.Name), entry, rest, all); err != nil {
				return err
			}
		}
	}
	return nil
}

// descend handles segments that start with **.
func (f *finder) descend(dir string, entries []filetree.Entry, segments []segment, captured Captures) error {
	here := descent{dir, len(segments)}
	if f.descended[here] {
		return nil
	}
	f.descended[here] = !f.repeats
	if err := f.enter(dir, segments[1:], captured); err != nil {
		return err
	}
	for _, entry := range entries {
		name := path.Join(dir, entry.Name)
		var err error
		switch {
		case !f.hidden && isHidden(entry):
		case entry.Dir && !entry.Link:
			err = f.visit(name, entry, segments, captured)
		case len(segments) == 1:
			err = f.visit(name, entry, nil, captured)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// visit handles an entry that has matched all but the remaining segments.
func (f *finder) visit(name string, entry filetree.Entry, rest []segment, captured Captures) error {
	complete := len(rest) == 0 || entry.Dir && len(rest) == 1 && rest[0].isAnyDepth()
	if complete && (entry.Err != nil || Kind(entry.Dir) == f.kind) {
		f.matches = append(f.matches, Match{Path: name, Captures: captured, Err: entry.Err})
		if entry.Err != nil {
			return nil
		}
	}
	if entry.Err != nil || !entry.Dir {
		return entry.Err
	}
	return f.enter(name, rest, captured)
}

func isHidden(entry filetree.Entry) bool {
	return (entry.Dir || entry.Err != nil) && strings.HasPrefix(entry.Name, ".")
}
