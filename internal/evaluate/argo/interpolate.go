package argo

import (
	"fmt"
	"strings"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/data/memo"
	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/evaluate/generator"
	"github.com/hubward/hubward/internal/evaluate/template"
)

// templater renders the strings of one set's generators. Argo CD renders some of them several times over, so
// each is compiled only when it is needed. It is safe for concurrent use.
type templater struct {
	language
	expressions memo.Cache[expressionKey, template.Expression]
}

type expressionKey struct {
	language
	text string
}

func (t *templater) render(in language, text string, keys values.Map) (string, error) {
	expression, err := t.expressions.Get(expressionKey{in, text}, func() (template.Expression, error) { return in.Compile(text, template.Text) })
	if err != nil {
		return "", err
	}
	result, err := expression.Evaluate(keys)
	return values.Text(result), err
}

// valuesDialect is the template.Dialect of a generator's values.
type valuesDialect struct{ *templater }

func (d valuesDialect) Compile(text string, use template.Use) (template.Expression, error) {
	return expressionFunc(func(row values.Map) (any, error) {
		if use == template.Text {
			return text, nil // It is the name of a value, which is no template.
		}
		return d.render(d.language, text, row)
	}), nil
}

type expressionFunc func(row values.Map) (any, error)

func (f expressionFunc) Evaluate(row values.Map) (any, error) { return f(row) }

// interpolate puts the row so far into every string and key of a generator. It returns spec itself if nothing changes.
func (t *templater) interpolate(kind string, spec *document.Node, outer values.Map) (*document.Node, error) {
	pass := &interpolation{templater: t, row: outer}
	for _, field := range spec.Fields {
		pass.early = field.Key == generator.ValuesKey || field.Key == "generators"
		filled, err := pass.node(field.Node)
		if err != nil {
			return nil, field.Node.Blame(fmt.Errorf("%s.%s: %w", kind, field.Key, err))
		} else if filled != field.Node {
			spec = spec.With(field.Key, filled)
		}
	}
	return spec, nil
}

type interpolation struct {
	*templater
	row values.Map
	// early leaves a string as it is if it needs keys that are yet to come.
	early  bool
	budget template.Budget
}

func (p *interpolation) node(node *document.Node) (*document.Node, error) {
	switch written, isText := node.Value.(string); {
	case isText:
		text, err := p.text(written)
		if err != nil || text == written {
			return node, err
		}
		return &document.Node{File: node.File, Line: node.Line, Value: text}, nil
	case node.IsList():
		return p.list(node)
	case node.Map() != nil:
		return p.members(node)
	}
	return node, nil
}

func (p *interpolation) list(node *document.Node) (*document.Node, error) {
	items, changed := make([]*document.Node, len(node.Items)), false
	for i, item := range node.Items {
		var err error
		if items[i], err = p.node(item); err != nil {
			return nil, err
		}
		changed = changed || items[i] != item
	}
	if !changed {
		return node, nil
	}
	return document.NewList(node.File, node.Line, items), nil
}

func (p *interpolation) members(node *document.Node) (*document.Node, error) {
	fields, changed := make([]document.Field, len(node.Fields)), false
	for i, field := range node.Fields {
		var err error
		if field.Key, err = p.text(field.Key); err != nil {
			return nil, err
		}
		if field.Node, err = p.node(field.Node); err != nil {
			return nil, err
		}
		fields[i], changed = field, changed || field != node.Fields[i]
	}
	if !changed {
		return node, nil
	}
	return document.NewMap(node.File, node.Line, fields)
}

func (p *interpolation) text(written string) (string, error) {
	if !strings.Contains(written, "{{") {
		return written, nil
	}
	in := p.language
	if p.early {
		in.missingKey = "error"
	}
	text, err := p.render(in, written, p.row)
	if err != nil && p.early {
		return written, nil
	} else if err != nil {
		return "", err
	}
	return text, p.budget.Spend(text)
}
