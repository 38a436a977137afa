package generator

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/evaluate/script"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/source"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// setScripts is the scripts of one AppSet. They run in the order of the rows, so that every replica finds the same one over a limit.
type setScripts struct {
	runner *script.Runner
	// failure stands for all the set's rows, once a limit has been passed.
	failure []*Row
}

func (g *Generator) runsScript() bool {
	return g.kind == kindScript || slices.ContainsFunc(g.children, (*Generator).runsScript)
}

func (r *run) script(ctx context.Context, node *document.Node, rendered any, outer *Row) ([]*Row, error) {
	var spec v1alpha1.ScriptGenerator
	if err := document.Decode(rendered, &spec); err != nil {
		return nil, err
	}
	if spec.Path == "" {
		return nil, errors.New("script needs the path of a Starlark file")
	}
	runner, err := r.scriptRunner(ctx)
	if err != nil {
		return nil, err
	}
	call := script.Call{Path: spec.Path, Parameters: parametersOf(spec.Input)}
	call.Row, _ = outer.Keys()
	items, printed, err := runner.Run(ctx, call)
	for _, line := range printed {
		r.notef(&document.Node{File: line.File, Line: line.Line}, outer, "print: %s", limit.OneLine(line.Text, limit.MessageBytes))
	}
	if errors.Is(err, script.ErrBrokenCluster) {
		return nil, ErrBrokenCluster
	} else if err != nil {
		return nil, r.scriptFailed(node, spec.Path, outer, err)
	}
	rows := make([]*Row, len(items))
	for i, item := range items {
		own := &content{keys: item.Node.Map(), label: fmt.Sprintf("row %d of %s", i+1, spec.Path)}
		if rows[i] = (&Row{Hash: item.Hash, own: own}); isApp(item.Node) {
			rows[i].Hash, own.app = item.Hash.And(item.Hash), item.Node
		} else {
			own.origins = []Origin{{Node: item.Node}}
		}
	}
	return rows, nil
}

func (r *run) scriptFailed(node *document.Node, path string, outer *Row, err error) error {
	problem, _ := errors.AsType[v1alpha1.Problem](err)
	if problem.File == "" {
		problem = document.Errorf(node.File, node.LineOf("path"), "script %s: %v", path, err)
	}
	if r.scripts.failure == nil && r.scripts.runner.Err() != nil {
		r.scripts.failure = []*Row{failedRow(outer.Label(), nil, problem)}
	}
	return problem
}

func (r *run) scriptRunner(ctx context.Context) (*script.Runner, error) {
	if r.scripts.runner != nil {
		return r.scripts.runner, nil
	}
	tree, err := r.Inputs.Repo(ctx, "", "")
	if err != nil {
		return nil, err
	}
	view, _ := r.scriptView.Get(struct{}{}, func() (*script.View, error) { return r.Scripts.View(r.Name, tree, r.clusterKeys), nil })
	r.scripts.runner = view.NewRunner(script.Options{
		Traced: r.Note != nil, ProjectSteps: r.ProjectSteps,
		Blank: func(path string, unended bool) { r.Blank(source.File{Path: path, Unended: unended}) },
	})
	return r.scripts.runner, nil
}

func (e *Env) clusterKeys() map[string]values.Map {
	keys := make(map[string]values.Map, len(e.Clusters))
	for name, cluster := range e.Clusters {
		if keys[name] = cluster.Keys; cluster.Err != nil {
			keys[name] = nil
		}
	}
	return keys
}
