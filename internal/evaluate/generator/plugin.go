package generator

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/source"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

const defaultRequeue = 30 * time.Minute

func requeueAfter(seconds *int64) (time.Duration, error) {
	switch {
	case seconds == nil:
		return defaultRequeue, nil
	case *seconds < 0:
		return 0, document.FieldErrorf("requeueAfterSeconds", "must not be negative")
	}
	return time.Duration(min(*seconds, math.MaxInt32)) * time.Second, nil
}

func parametersOf(input v1alpha1.GeneratorInput) values.Map {
	if input.Parameters == nil {
		return values.Map{}
	}
	return input.Parameters
}

func (r *run) plugin(ctx context.Context, node *document.Node, rendered any) ([]*Row, error) {
	var spec v1alpha1.PluginGenerator
	if err := document.Decode(rendered, &spec); err != nil {
		return nil, err
	}
	items, err := r.askPlugin(ctx, spec)
	if err != nil {
		return nil, err
	}
	withInput := func(keys values.Map) values.Map { return r.dialect.WithInput(keys, parametersOf(spec.Input)) }
	rows := make([]*Row, len(items))
	for i, item := range items {
		rows[i] = r.itemRow(fmt.Sprintf("row %d of plugin %s", i+1, spec.ConfigMapRef.Name), item, node, withInput)
	}
	return rows, nil
}

func (r *run) askPlugin(ctx context.Context, spec v1alpha1.PluginGenerator) ([]*document.Node, error) {
	if spec.ConfigMapRef.Name == "" {
		return nil, errors.New("plugin needs configMapRef.name")
	}
	question := source.PluginCall{AppSet: r.appSet, ConfigMap: spec.ConfigMapRef.Name, Parameters: parametersOf(spec.Input)}
	var err error
	if question.RequeueAfter, err = requeueAfter(spec.RequeueAfterSeconds); err != nil {
		return nil, err
	}
	name := "plugin " + question.ConfigMap
	answer, err := call(ctx, r, func() ([]byte, error) { return r.Inputs.Plugin(ctx, question) })
	if err != nil {
		return nil, naming(name, question.ConfigMap, err)
	}
	return parseList(r.Documents, "the answer of "+name, answer)
}

func (r *run) exec(ctx context.Context, node *document.Node, rendered any, outer *Row) ([]*Row, error) {
	var spec v1alpha1.ExecGenerator
	if err := document.Decode(rendered, &spec); err != nil {
		return nil, err
	}
	if spec.Name == "" {
		return nil, errors.New("exec needs the name of an ExecPlugin")
	}
	question := source.ExecCall{AppSet: r.appSet, Name: spec.Name, Parameters: parametersOf(spec.Input)}
	question.Row, _ = outer.Keys()
	var err error
	if question.RequeueAfter, err = requeueAfter(spec.RequeueAfterSeconds); err != nil {
		return nil, err
	}
	control, err := r.Inputs.Repo(ctx, "", "")
	if err != nil {
		return nil, err
	}
	name := "exec plugin " + spec.Name
	output, err := call(ctx, r, func() ([]byte, error) { return r.Inputs.Exec(ctx, control, question) })
	if err != nil {
		return nil, naming(name, spec.Name, err)
	}
	items, err := r.parseOutput("the output of "+name, output)
	if err != nil {
		return nil, err
	}
	rows := make([]*Row, len(items))
	for i, item := range items {
		if label := fmt.Sprintf("row %d of %s", i+1, name); isApp(item) {
			rows[i] = &Row{Hash: values.HashOf([]any{item.Value}), own: &content{keys: item.Map(), label: label, app: item}}
		} else {
			rows[i] = r.itemRow(label, item, node, nil)
		}
	}
	return rows, nil
}

// parseOutput accepts one list, of rows or of Apps, or any number of App documents.
func (r *run) parseOutput(what string, output []byte) ([]*document.Node, error) {
	documents, err := parseUnfiled(r.Documents, what, output)
	if err != nil {
		return nil, err
	}
	if len(documents) == 1 && documents[0].IsList() {
		return parseList(r.Documents, what, output)
	}
	if len(documents) == 0 || slices.ContainsFunc(documents, func(node *document.Node) bool { return !isApp(node) }) {
		return nil, fmt.Errorf("%s must be one list of rows, or documents of kind App; [] means no rows", what)
	}
	return documents, nil
}

// isApp tells an App from a row that merely has a key named kind.
func isApp(node *document.Node) bool {
	members := node.Map()
	_, hasVersion := members["apiVersion"]
	_, hasSpec := members["spec"]
	return members["kind"] == v1alpha1.KindApp && (hasVersion || hasSpec)
}

// naming makes sure that an error says which plugin it is about.
func naming(subject, name string, err error) error {
	if strings.Contains(err.Error(), "plugin") && strings.Contains(err.Error(), name) {
		return err
	}
	return fmt.Errorf("%s: %w", subject, err)
}
