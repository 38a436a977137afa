package generator

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/data/filetree"
	"github.com/hubward/hubward/internal/data/pattern"
	"github.com/hubward/hubward/internal/data/values"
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
	tree, err := r.repo(ctx, spec.RepoURL, spec.Revision)
	if err != nil {
		return nil, err
	}
	s := &search{run: r, tree: tree, kind: pattern.Files, written: node.Get("files"), prefix: spec.PathParamPrefix, outer: outer}
	entries := spec.Files
	if hasDirectories {
		s.kind, s.written, entries = pattern.Directories, node.Get("directories"), spec.Directories
	}
	matches, err := s.find(entries)
	if err != nil {
		return nil, err
	}
	var rows []*Row
	for _, match := range matches {
		keys := pathKeys(match, s.kind, spec.PathParamPrefix)
		switch {
		case match.Err != nil:
			rows = append(rows, failedRow(match.Path, keys, s.written.Blame(match.Err)))
		case hasDirectories:
			rows = append(rows, newRow("directory "+match.Path, keys))
		default:
			rows = append(rows, s.fileRows(match.Path, keys)...)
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

func pathKeys(match pattern.Match, kind pattern.Kind, prefix string) values.Map {
	dir, about := match.Path, values.Map{}
	if kind == pattern.Files {
		dir = path.Dir(match.Path)
		about["filename"], about["filenameNormalized"] = path.Base(match.Path), values.Normalize(path.Base(match.Path))
	}
	var segments []any
	for segment := range strings.SplitSeq(dir, "/") {
		segments = append(segments, segment)
	}
	about["path"], about["segments"] = dir, segments
	about["basename"], about["basenameNormalized"] = path.Base(dir), values.Normalize(path.Base(dir))

	keys := captureKeys(match.Captures)
	if prefix == "" {
		keys["path"] = about
	} else {
		keys[prefix] = values.Map{"path": about}
	}
	return keys
}

// fileRows gives a row for each map in a file, and one for a file that is blank. The path's keys win over the content's.
func (s *search) fileRows(name string, fromPath values.Map) []*Row {
	label := "file " + name
	file, err := s.Documents.Load(s.tree, name)
	if err != nil {
		return []*Row{failedRow(label, fromPath, s.written.Blame(err))}
	}
	if len(file.Documents) == 0 {
		return []*Row{newRow(label, fromPath)}
	}
	var items []*document.Node
	for _, node := range file.Documents {
		if node.IsList() {
			items = append(items, node.Items...)
		} else {
			items = append(items, node)
		}
	}
	rows := make([]*Row, len(items))
	for i, item := range items {
		if len(items) > 1 {
			label = fmt.Sprintf("file %s:%d", name, item.Line)
		}
		if item.Map() == nil {
			rows[i] = failedRow(label, fromPath, item.Errorf("a row must be a map, not %s", values.Describe(item.Value)))
		} else {
			rows[i] = newRow(label, values.Overlay(item.Map(), fromPath), Origin{Node: item})
		}
	}
	return rows
}
