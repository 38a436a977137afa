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
		} else if keys, err := r.dialect.Element(element); err != nil {
			rows = append(rows, failedRow(label, nil, written.Blame(fmt.Errorf("list.elements[%d].%w", i, err))))
		} else {
			rows = append(rows, newRow(label, keys, Origin{Node: written}))
		}
	}
	if text.IsNull() || spec.ElementsYaml == "" && elements != nil {
		return rows, nil
	}
	items, err := r.dialect.ElementsYAML(r.Documents, spec.ElementsYaml)
	if err != nil {
		return nil, text.Blame(err)
	}
	for _, item := range items {
		label := fmt.Sprintf("element %d", len(rows)+1)
		if keys, isMap := item.Value.(values.Map); isMap {
			rows = append(rows, newRow(label, keys, Origin{Node: item}))
		} else {
			rows = append(rows, failedRow(label, nil, notAMap(text, item)))
		}
	}
	return rows, nil
}

// parseUnfiled parses text that is in no file of the repo, so that the lines in an error are not taken for a file's.
func parseUnfiled(cache *document.Cache, what string, content []byte) ([]*document.Node, error) {
	file, err := cache.Parse(what, content)
	if problem, isProblem := errors.AsType[v1alpha1.Problem](err); isProblem {
		return nil, fmt.Errorf("%s, line %d: %s", what, max(problem.Line, 1), problem.Message)
	} else if err != nil {
		return nil, err
	}
	return file.Documents, nil
}

// parseList accepts nothing but an explicit list, since only that can mean "no rows".
func parseList(cache *document.Cache, what string, content []byte) ([]*document.Node, error) {
	documents, err := parseUnfiled(cache, what, content)
	switch {
	case err != nil:
		return nil, err
	case len(documents) != 1 || !documents[0].IsList():
		return nil, fmt.Errorf("%s must be one list; [] means no rows", what)
	case len(documents[0].Items) > limit.RowsPerAppSet:
		return nil, fmt.Errorf("%s: %w", what, errTooManyRows)
	}
	return documents[0].Items, nil
}

func notAMap(at, item *document.Node) error {
	return at.Errorf("a row must be a map, not %s", values.Describe(item.Value))
}

// itemRow makes a row of an item that a generator was given from outside. Further, if set, adds keys to the item's.
func (r *run) itemRow(label string, item, generator *document.Node, further func(values.Map) values.Map) *Row {
	if item.Map() == nil {
		return failedRow(label, nil, notAMap(generator, item))
	}
	keys, err := r.dialect.Content(item)
	if err != nil {
		return failedRow(label, nil, generator.Blame(err))
	}
	if further != nil {
		keys = further(keys)
	}
	return newRow(label, keys, Origin{Node: item})
}
