package generator

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/data/filetree"
	"github.com/hubward/hubward/internal/data/pattern"
	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/source"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

func (r *run) git(ctx context.Context, node *document.Node, rendered any, outer *Row) ([]*Row, error) {
	var spec v1alpha1.GitGenerator
	if err := document.Decode(rendered, &spec); err != nil {
		return nil, err
	}
	hasBranches, hasFiles, hasDirectories := spec.Branches != nil, spec.Files != nil, spec.Directories != nil
	switch {
	case hasBranches && !hasFiles && !hasDirectories:
		return r.branches(ctx, node, spec, outer)
	case hasBranches || hasFiles == hasDirectories:
		return nil, errors.New("git needs exactly one of directories, files and branches")
	case spec.RepoURLs != nil:
		return nil, document.FieldErrorf("repoURLs", "only branches are listed across repos; use repoURL")
	}
	if r.dialect.TagsFirst {
		spec.Revision = source.TagsFirst("", spec.Revision)
	}
	tree, err := r.repo(ctx, spec.RepoURL, spec.Revision)
	if err != nil {
		return nil, err
	}
	s := &search{run: r, tree: tree, kind: pattern.Files, written: node.Get("files"), prefix: spec.PathParamPrefix, outer: outer}
	s.spellings, _ = r.spellings.Get([2]string{spec.RepoURL, spec.Revision}, func() (*document.Spellings, error) { return new(document.Spellings), nil })
	entries := spec.Files
	if hasDirectories {
		s.kind, s.written, entries = pattern.Directories, node.Get("directories"), spec.Directories
	}
	matches, err := s.find(entries)
	if err != nil {
		return nil, err
	}
	if r.dialect.SortsPaths {
		slices.SortStableFunc(matches, func(a, b pattern.Match) int { return strings.Compare(a.Path, b.Path) })
	}
	var rows []*Row
	for _, match := range matches {
		switch {
		case match.Err != nil:
			rows = append(rows, failedRow(match.Path, s.pathKeys(match), s.written.Blame(match.Err)))
		case hasDirectories:
			rows = append(rows, newRow("directory "+match.Path, s.pathKeys(match)))
		default:
			rows = append(rows, s.fileRows(spec, match)...)
		}
		if len(rows) > limit.RowsPerAppSet {
			return nil, fmt.Errorf("git: %w", errTooManyRows)
		}
	}
	return rows, nil
}

func (r *run) repo(ctx context.Context, url, revision string) (filetree.Tree, error) {
	tree, err := call(ctx, r, func() (filetree.Tree, error) { return r.Inputs.Repo(ctx, url, revision) })
	if err != nil {
		return nil, fmt.Errorf("git: %w", err)
	}
	return tree, nil
}

func captureKeys(captures pattern.Captures) values.Map {
	keys := make(values.Map, len(captures)+1)
	for name, text := range captures {
		keys[name] = text
	}
	return keys
}

// Path is a directory, or a file in one, that a git generator has found.
type Path struct {
	// Prefix is the generator's pathParamPrefix.
	Prefix    string
	Dir, File string
	Captures  pattern.Captures
}

// Segments returns those of the directory.
func (p Path) Segments() []string { return strings.Split(p.Dir, "/") }

// Names returns a new map of the keys that name the directory, and the file if there is one.
func (p Path) Names() values.Map {
	names := values.Map{"basename": path.Base(p.Dir), "basenameNormalized": values.Normalize(path.Base(p.Dir))}
	if p.File != "" {
		names["filename"], names["filenameNormalized"] = p.File, values.Normalize(p.File)
	}
	return names
}

func (s *search) pathOf(match pattern.Match) Path {
	found := Path{Prefix: s.prefix, Dir: match.Path, Captures: match.Captures}
	if s.kind == pattern.Files {
		found.Dir, found.File = path.Dir(match.Path), path.Base(match.Path)
	}
	return found
}

func (s *search) pathKeys(match pattern.Match) values.Map {
	return s.dialect.WithPath(nil, s.pathOf(match))
}

// fileRows gives a row for each map in a file, and one for a file that is blank.
func (s *search) fileRows(spec v1alpha1.GitGenerator, match pattern.Match) []*Row {
	label := "file " + match.Path
	file, err := s.Documents.LoadValues(s.tree, match.Path)
	if err != nil {
		return []*Row{failedRow(label, s.pathKeys(match), s.written.Blame(err))}
	}
	if file.Blank || file.Unended {
		s.Blank(source.File{RepoURL: spec.RepoURL, Revision: spec.Revision, Path: match.Path, Unended: file.Unended})
	}
	documents := file.Documents
	if len(documents) == 0 {
		return []*Row{newRow(label, s.pathKeys(match))}
	} else if len(documents) > 1 && s.dialect.FirstDocument {
		s.warnf(documents[1], "as in Argo CD, only the first document of the file gives rows")
		documents = documents[:1]
	}
	var items []*document.Node
	for _, node := range documents {
		if node.IsList() {
			items = append(items, node.Items...)
		} else {
			items = append(items, node)
		}
	}
	withPath := func(keys values.Map) values.Map { return s.dialect.WithPath(keys, s.pathOf(match)) }
	rows := make([]*Row, len(items))
	for i, item := range items {
		if len(items) > 1 {
			label = fmt.Sprintf("file %s:%d", match.Path, item.Line)
		}
		switch {
		case item.IsNull() && s.dialect.FirstDocument:
			rows[i] = newRow(label, s.pathKeys(match))
		case item.Map() == nil:
			rows[i] = failedRow(label, s.pathKeys(match), notAMap(item, item))
		default:
			rows[i] = s.itemRow(label, item, item, withPath)
		}
	}
	return rows
}
