package argo

import (
	"context"
	"errors"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/data/filetree"
	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/evaluate/generator"
	"github.com/hubward/hubward/internal/limit"
)

func (r *run) git(ctx context.Context, spec *gitSpec, t task) ([]row, error) {
	field, items, find := "directories", spec.Directories, findDirectories
	if len(items) == 0 {
		field, items, find = "files", spec.Files, findFiles
	}
	if len(items) == 0 {
		return nil, errors.New("git needs directories or files")
	}
	tree, err := r.Repo(ctx, spec.RepoURL, spec.Revision)
	if err != nil {
		return nil, err
	}
	// An exclusion wins wherever it stands in the list.
	excluded := map[string]bool{}
	for i, item := range items {
		node := t.node.Get(kindGit, field, strconv.Itoa(i))
		if node == nil {
			node = t.node
		}
		names, surprise, err := find(tree, item.Path)
		if err != nil {
			return nil, node.Errorf("matching %q: %v", item.Path, err)
		}
		if surprise == "" && len(names) == 0 && !item.Exclude && t.outer == nil {
			surprise = "matches nothing"
		}
		if surprise != "" {
			r.Warnf(node, "the pattern %q %s", item.Path, surprise)
		}
		for _, name := range names {
			excluded[name] = excluded[name] || item.Exclude
		}
	}
	var rows []row
	for _, name := range slices.Sorted(maps.Keys(excluded)) {
		switch {
		case excluded[name]:
		case field == "directories":
			rows = append(rows, row{"directory " + name, r.withPath(values.Map{}, spec.PathParamPrefix, name, "")})
		default:
			ofFile, err := r.fileRows(tree, name, spec.PathParamPrefix)
			if err != nil {
				return nil, err
			} else if rows = append(rows, ofFile...); len(rows) > limit.RowsPerAppSet {
				return nil, generator.ErrTooManyRows
			}
		}
	}
	return rows, nil
}

// fileRows gives a row for a map or a blank file, and one for each map of a list.
func (r *run) fileRows(tree filetree.Tree, name, prefix string) ([]row, error) {
	file, err := r.Documents.Load(tree, name)
	if err != nil {
		return nil, err
	}
	items := []*document.Node{nil}
	if len(file.Documents) > 1 {
		r.Warnf(file.Documents[1], "as in Argo CD, only the first document of the file gives rows")
	}
	if len(file.Documents) > 0 {
		if items[0], err = asYAML11(file.Documents[0], nil); err != nil {
			return nil, err
		} else if items[0].IsList() {
			items = items[0].Items
		}
	}
	rows := make([]row, len(items))
	for i, item := range items {
		if item.Map() == nil && !item.IsNull() {
			return nil, item.Errorf("a row must be a map, not %s", values.Describe(item.Value))
		}
		rows[i] = row{"file " + name, r.withPath(r.content(item.Map()), prefix, path.Dir(name), path.Base(name))}
		if len(items) > 1 {
			rows[i].label += ":" + strconv.Itoa(item.Line)
		}
	}
	return rows, nil
}

// withPath adds to keys those that describe a directory, and the file in it if there is one.
func (l language) withPath(keys values.Map, prefix, dir, file string) values.Map {
	about := values.Map{"basename": path.Base(dir), "basenameNormalized": values.Normalize(path.Base(dir))}
	if file != "" {
		about["filename"], about["filenameNormalized"] = file, values.Normalize(file)
	}
	segments := strings.Split(dir, "/")
	if l.goTemplate {
		about["path"], about["segments"] = dir, segments
		if prefix == "" {
			keys["path"] = about
		} else {
			keys[prefix] = values.Map{"path": about}
		}
		return keys
	}
	name := "path"
	if prefix != "" {
		name = prefix + ".path"
	}
	keys[name] = dir
	for key, text := range about {
		keys[name+"."+key] = text
	}
	for i, segment := range segments {
		keys[name+"["+strconv.Itoa(i)+"]"] = segment
	}
	return keys
}
