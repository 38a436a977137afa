package argo

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/data/memo"
	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/evaluate/controlrepo"
	"github.com/hubward/hubward/internal/evaluate/generator"
	"github.com/hubward/hubward/internal/evaluate/template"
	"github.com/hubward/hubward/internal/source"
)

const (
	kindList     = "list"
	kindClusters = "clusters"
	kindGit      = "git"
	kindMatrix   = "matrix"
	kindMerge    = "merge"
	kindPlugin   = "plugin"
)

var generatorKinds = []string{kindList, kindClusters, kindGit, kindMatrix, kindMerge, kindPlugin}

func kindsOf(entry *document.Node) []string {
	return slices.DeleteFunc(slices.Clone(generatorKinds), func(kind string) bool { return entry.Get(kind).IsNull() })
}

// run is the generation of the rows of one outermost generator. It is safe for concurrent use.
type run struct {
	language
	generator.Scope
	expressions memo.Cache[expressionKey, template.Expression]
	// leaves lets the rows of a matrix share the answer to a question that they ask alike.
	leaves memo.Cache[values.Hash, []row]
	// incomplete says that a cluster was left out because its entry has an error.
	incomplete atomic.Bool
}

type expressionKey struct {
	language
	text string
}

// task is one generator to run.
type task struct {
	// node is the entry as written, and entry the same after the rows so far have been put into it.
	node  *document.Node
	entry values.Map
	// outer is the row so far, within the second child of a matrix.
	outer values.Map
	// whole says that leaving a row out would change other rows.
	whole bool
}

func (l language) generate(node *document.Node, kind string) func(context.Context, generator.Scope) []generator.Given {
	return func(ctx context.Context, scope generator.Scope) []generator.Given {
		r := &run{language: l, Scope: scope}
		rows, err := r.rows(ctx, kind, task{node: node, entry: node.Map()})
		if err != nil {
			return []generator.Given{{Err: err}}
		}
		given := make([]generator.Given, 0, len(rows)+1)
		for _, one := range rows {
			given = append(given, generator.Given{Label: one.label, Keys: one.keys})
		}
		if r.incomplete.Load() {
			given = append(given, generator.Given{Err: controlrepo.ErrBrokenCluster})
		}
		return given
	}
}

// rows returns all of a generator's rows, which may be shared, or an error.
func (r *run) rows(ctx context.Context, kind string, t task) ([]row, error) {
	var rows []row
	var spec entry
	err := document.DecodeTemplate(t.entry, &spec)
	if err == nil {
		rows, err = r.unfiltered(ctx, kind, &spec, t)
	}
	if err == nil && spec.Selector != nil {
		var selector values.Selector
		selector, err = values.NewSelector(spec.Selector)
		rows = slices.DeleteFunc(slices.Clone(rows), func(one row) bool { return !selector.Matches(flatten(one.keys)) })
	}
	switch {
	case errors.Is(err, source.ErrPending), errors.Is(err, controlrepo.ErrBrokenCluster):
		return nil, err
	case err != nil:
		return nil, t.node.Blame(err)
	}
	return rows, nil
}

func (r *run) unfiltered(ctx context.Context, kind string, spec *entry, t task) ([]row, error) {
	switch kind {
	case kindMatrix:
		return r.matrix(ctx, t)
	case kindMerge:
		return r.merge(ctx, spec.Merge.MergeKeys, t)
	}
	// What is still a template by now would otherwise be taken for its field's default.
	own, _ := t.entry[kind].(values.Map)
	if err := document.Decode(values.Map{kind: values.Without(own, "template")}, spec); err != nil {
		return nil, err
	}
	question := values.HashOf([]any{kind, values.Without(own, generator.ValuesKey), t.whole})
	switch kind {
	case kindList:
		return r.list(spec.List)
	case kindClusters:
		rows, err := r.leaves.Get(question, func() ([]row, error) { return r.clusters(spec.Clusters, t.whole || spec.Clusters.FlatList) })
		if rows, err = r.addValues(rows, err, spec.Clusters.Values, t); err == nil && spec.Clusters.FlatList {
			rows = flatList(rows)
		}
		return rows, err
	case kindGit:
		rows, err := r.leaves.Get(question, func() ([]row, error) { return r.git(ctx, spec.Git, t) })
		return r.addValues(rows, err, spec.Git.Values, t)
	default:
		rows, err := r.leaves.Get(question, func() ([]row, error) { return r.plugin(ctx, spec.Plugin) })
		return r.addValues(rows, err, spec.Plugin.Values, t)
	}
}

// addValues passes an error on, or templates a generator's values with each row. They cannot see one another.
func (r *run) addValues(rows []row, err error, written map[string]string, t task) ([]row, error) {
	if err != nil || len(written) == 0 {
		return rows, err
	}
	added, names := make([]row, len(rows)), slices.Sorted(maps.Keys(written))
	for i, one := range rows {
		scope, rendered := one.keys, make(map[string]string, len(written))
		if t.outer != nil {
			scope = overlay(one.keys, t.outer)
		}
		for _, name := range names {
			if rendered[name], err = r.render(r.language, written[name], scope); err != nil {
				return nil, fmt.Errorf("values.%s, for %s: %w", name, one.label, err)
			}
		}
		added[i] = row{one.label, maps.Clone(one.keys)}
		r.setStrings(added[i].keys, rendered, generator.ValuesKey)
	}
	return added, nil
}

// setStrings puts a map of strings in a row, under a name.
func (l language) setStrings(keys values.Map, members map[string]string, name string) {
	if l.goTemplate && len(members) > 0 {
		keys[name] = members
		return
	}
	for key, text := range members {
		keys[name+"."+key] = text
	}
}

func (r *run) render(in language, text string, keys values.Map) (string, error) {
	if !strings.Contains(text, "{{") {
		return text, nil
	}
	expression, err := r.expressions.Get(expressionKey{in, text}, func() (template.Expression, error) { return in.Compile(text, template.Text) })
	if err != nil {
		return "", err
	}
	result, err := expression.Evaluate(keys)
	return values.Text(result), err
}
