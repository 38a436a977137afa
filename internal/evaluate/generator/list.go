package generator

import (
	"errors"
	"fmt"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

func (r *run) list(node *document.Node, rendered any) ([]*Row, error) {
	var spec v1alpha1.ListGenerator
	if err := document.Decode(rendered, &spec); err != nil {
		return nil, err
	}
	elements, text := node.Get("elements"), node.Get("elementsYaml")
	switch {
	case elements == nil && text == nil:
		return nil, errors.New("list needs elements or elementsYaml; write elements: [] for no rows")
	case !elements.IsNull() && spec.Elements == nil:
		return nil, elements.Errorf("elements must be a list, not null")
	}
	rows := make([]*Row, 0, len(spec.Elements))
	for i, element := range spec.Elements {
		label := fmt.Sprintf("element %d", i+1)
		written := entryNode(elements, i)
		if element == nil {
			rows = append(rows, failedRow(label, nil, written.Errorf("an element must be a map, not null")))
		} else {
			rows = append(rows, newRow(label, element, Origin{Node: written}))
		}
	}
	if text.IsNull() || spec.ElementsYaml == "" && elements != nil {
		return rows, nil
	}
	items, err := r.parseList("elementsYaml", []byte(spec.ElementsYaml))
	if err != nil {
		return nil, text.Blame(err)
	}
	for _, item := range items {
		rows = append(rows, itemRow(fmt.Sprintf("element %d", len(rows)+1), item, nil, text))
	}
	return rows, nil
}

// parseUnfiled parses text that is in no file of the repo, so that the lines in an error are not taken for a file's.
func (r *run) parseUnfiled(what string, content []byte) ([]*document.Node, error) {
	file, err := r.Documents.Parse(what, content)
	if problem, isProblem := errors.AsType[v1alpha1.Problem](err); isProblem {
		return nil, fmt.Errorf("%s, line %d: %s", what, max(problem.Line, 1), problem.Message)
	} else if err != nil {
		return nil, err
	}
	return file.Documents, nil
}

// parseList accepts nothing but an explicit list, since only that can mean "no rows".
func (r *run) parseList(what string, content []byte) ([]*document.Node, error) {
	documents, err := r.parseUnfiled(what, content)
	switch {
	case err != nil:
		return nil, err
	case len(documents) != 1 || !documents[0].IsList():
		return nil, fmt.Errorf("%s must be one list; [] means no rows", what)
	case len(documents[0].Items) > limit.RowsPerAppSet:
		return nil, fmt.Errorf("%s: %w", what, ErrTooManyRows)
	}
	return documents[0].Items, nil
}

// itemRow makes a row of an item of a list that a generator was given, with further keys on top.
func itemRow(label string, item *document.Node, further values.Map, generator *document.Node) *Row {
	if item.Map() == nil {
		return failedRow(label, nil, generator.Errorf("a row must be a map, not %s", values.Describe(item.Value)))
	}
	return newRow(label, values.Overlay(item.Map(), further), Origin{Node: item})
}
