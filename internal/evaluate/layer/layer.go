// Package layer merges an AppSet's files of values into a row's .values.
package layer

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/data/filetree"
	"github.com/hubward/hubward/internal/data/memo"
	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/evaluate/template"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

const valuesKey = "values"

// Stack is the layers of one AppSet, lowest first.
type Stack []*template.Tree

// Compile compiles an AppSet's list of layers, which may be nil. An error is a v1alpha1.Problem.
func Compile(list *document.Node) (Stack, error) {
	if list.IsNull() {
		return nil, nil
	}
	if !list.IsList() {
		return nil, list.Errorf("layers must be a list")
	}
	stack := make(Stack, len(list.Items))
	for i, item := range list.Items {
		var err error
		if item.Map() == nil {
			stack[i], err = template.CompileString(item, template.Path, template.Native{})
		} else {
			stack[i], err = template.Compile(item, reflect.TypeFor[v1alpha1.Layer](), template.Native{})
		}
		if err != nil {
			return nil, err
		}
	}
	return stack, nil
}

// File is a layer as it was read. An absent or blank one has no Node.
type File struct {
	Path string
	// Hash differs for an absent file and for each content.
	Hash values.Hash
	Node *document.Node
	// Blank and Unended are as in document.File.
	Blank, Unended bool

	tree *template.Tree
	// misnamed is a file that was probably meant to be this absent one.
	misnamed string
}

// Reader reads each layer of one control tree once. It is safe for concurrent use.
type Reader struct {
	Tree      filetree.Tree
	Documents *document.Cache

	files     memo.Cache[string, *File]
	spellings document.Spellings
}

// Unchanged reports whether a file of an earlier evaluation is still the same.
func (r *Reader) Unchanged(earlier *File) bool {
	file, err := r.read(earlier.Path)
	return (err == nil || errors.Is(err, fs.ErrNotExist)) && file.Hash == earlier.Hash
}

func (r *Reader) read(name string) (*File, error) {
	return r.files.Get(name, func() (*File, error) {
		file := &File{Path: name}
		parsed, err := r.Documents.LoadValues(r.Tree, name)
		if errors.Is(err, fs.ErrNotExist) {
			if file.misnamed = cmp.Or(document.Misnamed(r.Tree, name), r.spellings.Other(r.Tree, name)); file.misnamed != "" {
				file.Hash = values.HashOf(file.misnamed)
			}
		}
		if err != nil {
			return file, err
		}
		file.Hash, file.Blank, file.Unended = parsed.Hash, parsed.Blank, parsed.Unended
		if len(parsed.Documents) == 0 {
			return file, nil
		}
		if file.Node = parsed.Documents[0]; len(parsed.Documents) > 1 {
			return file, parsed.Documents[1].Errorf("a layer must be one document")
		} else if file.Node.Map() == nil {
			return file, file.Node.Errorf("a layer must be a map, not %s", values.Describe(file.Node.Value))
		}
		var dialect template.Dialect
		if lower := strings.ToLower(name); strings.HasSuffix(lower, ".tmpl.yaml") || strings.HasSuffix(lower, ".tmpl.yml") {
			dialect = template.Native{Deferred: true}
		}
		file.tree, err = template.Compile(file.Node, nil, dialect)
		return file, err
	})
}

// Apply returns the row with its own values on top of the layers', and the files that went into them.
// It adds to work what their templates cost. An error is a v1alpha1.Problem.
func (r *Reader) Apply(stack Stack, row values.Map, work *int) (values.Map, []*File, error) {
	if len(stack) == 0 {
		return row, nil, nil
	}
	own, isMap := row[valuesKey].(values.Map)
	if !isMap && row[valuesKey] != nil {
		return nil, nil, stack[0].Node.Errorf("the row's values must be a map to go on top of layers, not %s", values.Describe(row[valuesKey]))
	}
	files := make([]*File, len(stack))
	for i, entry := range stack {
		var err error
		if files[i], err = r.open(entry, row); err != nil {
			return nil, nil, entry.Node.Blame(err)
		}
	}
	if err := checkMisnamed(stack, files); err != nil {
		return nil, nil, err
	}
	forKeys := row
	if slices.ContainsFunc(files, func(file *File) bool { return file.tree != nil && file.tree.HasKeyTemplates() }) {
		// Merging needs the keys, and a key may need the merged values. So keys see a draft that lacks those which do.
		draft := &resolution{work: work}
		merged, err := merge(files, row, template.Expansion{Leaf: draft.deferValue, SkipFailedKeys: true, Work: work})
		if err != nil {
			return nil, nil, err
		}
		draft.row = values.With(row, valuesKey, values.Overlay(merged, own))
		forKeys = draft.row
	}
	final := &resolution{work: work}
	merged, err := merge(files, forKeys, template.Expansion{Leaf: final.deferValue, Work: work})
	if err != nil {
		return nil, nil, err
	}
	final.row = values.With(row, valuesKey, values.Overlay(merged, own))
	resolved, err := final.finish()
	return resolved, files, err
}

// checkMisnamed keeps an optional layer from being skipped for the spelling of its name.
func checkMisnamed(stack Stack, files []*File) error {
	for i, file := range files {
		if file.misnamed != "" && !slices.ContainsFunc(files, func(other *File) bool { return other.Path == file.misnamed }) {
			return stack[i].Node.Errorf("the layer %s does not exist, but %s does; rename it, or list it too", file.Path, file.misnamed)
		}
	}
	return nil
}

func merge(files []*File, row values.Map, how template.Expansion) (values.Map, error) {
	merged := values.Map{}
	for _, file := range files {
		if file.Node == nil {
			continue
		}
		expanded, err := file.tree.Expand(row, how)
		if err != nil {
			return nil, err
		}
		members, _ := expanded.(values.Map)
		merged = values.Overlay(merged, members)
	}
	return merged, nil
}

func (r *Reader) open(entry *template.Tree, row values.Map) (*File, error) {
	rendered, err := entry.Render(row)
	if err != nil {
		return nil, err
	}
	var layer v1alpha1.Layer
	if text, isPath := rendered.(string); isPath {
		layer.Path = text
	} else if err := document.Decode(rendered, &layer); err != nil {
		return nil, err
	}
	name := path.Clean(strings.TrimPrefix(layer.Path, "/"))
	if name == "." || !fs.ValidPath(name) {
		return nil, fmt.Errorf("the layer %q is not the path of a file in the repo", layer.Path)
	}
	file, err := r.read(name)
	switch absent := errors.Is(err, fs.ErrNotExist); {
	case absent && layer.Optional:
		return file, nil
	case absent:
		return nil, fmt.Errorf("the layer %s does not exist; if it may be absent, give it optional: true", name)
	}
	return file, err
}
