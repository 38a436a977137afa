package template

import (
	"reflect"
	"slices"
	"strings"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/data/values"
)

// Tree is a document whose strings and keys are compiled. It is safe for concurrent use.
type Tree struct {
	// Node is the document as written.
	Node *document.Node

	// A tree with none of these has no templates, and renders as Node's own value.
	expression Expression
	items      []*Tree
	members    []member
}

type member struct {
	key string
	// keyTemplate is set for a key that is a template.
	keyTemplate *Tree
	value       *Tree
}

// Compile compiles a document that is to be decoded into the given type, or nil for free-form values.
// The type tells which fields are strings. A nil dialect leaves every string as written. An error is a v1alpha1.Problem.
func Compile(node *document.Node, into reflect.Type, dialect Dialect) (*Tree, error) {
	if dialect == nil {
		return &Tree{Node: node}, nil
	}
	return compile(node, into, "", dialect)
}

// pathFields are the fields, in any of our types, whose strings are paths.
var pathFields = setOf("path pattern fallback valueFiles components")

func compile(node *document.Node, into reflect.Type, field string, dialect Dialect) (*Tree, error) {
	switch text, _ := node.Value.(string); {
	case node.IsList():
		return compileList(node, into, field, dialect)
	case node.Map() != nil:
		return compileMap(node, into, dialect)
	case !strings.Contains(text, "{{"):
		return &Tree{Node: node}, nil
	case into == nil || into.Kind() != reflect.String:
		return CompileString(node, AnyValue, dialect)
	case pathFields[field]:
		return CompileString(node, Path, dialect)
	default:
		return CompileString(node, Text, dialect)
	}
}

// CompileString compiles one scalar.
func CompileString(node *document.Node, use Use, dialect Dialect) (*Tree, error) {
	if !strings.Contains(node.Text(), "{{") {
		return &Tree{Node: node}, nil
	}
	expression, err := dialect.Compile(node.Text(), use)
	if err != nil {
		return nil, node.Blame(err)
	}
	return &Tree{Node: node, expression: expression}, nil
}

func compileList(node *document.Node, into reflect.Type, field string, dialect Dialect) (*Tree, error) {
	items := make([]*Tree, len(node.Items))
	constant := true
	for i, item := range node.Items {
		var err error
		if items[i], err = compile(item, document.MemberType(into, ""), field, dialect); err != nil {
			return nil, err
		}
		constant = constant && items[i].IsConstant()
	}
	if constant {
		items = nil
	}
	return &Tree{Node: node, items: items}, nil
}

func compileMap(node *document.Node, into reflect.Type, dialect Dialect) (*Tree, error) {
	members := make([]member, len(node.Fields))
	constant := true
	for i, field := range node.Fields {
		name := ""
		if into != nil && into.Kind() == reflect.Struct {
			name = field.Key
		}
		value, err := compile(field.Node, document.MemberType(into, field.Key), name, dialect)
		if err != nil {
			return nil, err
		}
		members[i] = member{key: field.Key, value: value}
		if strings.Contains(field.Key, "{{") {
			key := &document.Node{File: node.File, Line: field.Line, Value: field.Key}
			if members[i].keyTemplate, err = CompileString(key, Text, dialect); err != nil {
				return nil, err
			}
		}
		constant = constant && value.IsConstant() && members[i].keyTemplate == nil
	}
	if constant {
		members = nil
	}
	return &Tree{Node: node, members: members}, nil
}

// IsConstant reports whether the tree renders the same for every row.
func (t *Tree) IsConstant() bool { return t.expression == nil && t.items == nil && t.members == nil }

// IsLookup reports whether the tree is a constant or a string of plain lookups. Such a tree either fails on
// a row that lacks some keys, or gives what it would with all of them.
func (t *Tree) IsLookup() bool {
	plain, isPlain := t.expression.(*substitution)
	return isPlain && !plain.hasDefaults() || t.IsConstant()
}

// Get returns the part of the tree at a path of keys, or nil if none was written there.
// Known is false where that depends on the row, since a template makes a map or a key on the way.
func (t *Tree) Get(path ...string) (part *Tree, known bool) {
	if len(path) == 0 {
		return t, true
	}
	if t.IsConstant() {
		if node := t.Node.Get(path...); node != nil {
			return &Tree{Node: node}, true
		}
		return nil, true
	}
	known = t.expression == nil
	for _, member := range t.members {
		if member.key == path[0] {
			return member.value.Get(path[1:]...)
		}
		known = known && member.keyTemplate == nil
	}
	return nil, known
}

// Render returns the document for a row. It shares what is constant. An error is a v1alpha1.Problem.
func (t *Tree) Render(row values.Map) (any, error) { return t.Expand(row, Expansion{}) }

// Expansion changes how a tree is rendered. The zero value changes nothing.
type Expansion struct {
	// Leaf gives what stands in the place of each templated value.
	Leaf func(*Tree) any
	// SkipFailedKeys leaves out each member whose key cannot be rendered.
	SkipFailedKeys bool
	// Work, if set, has added to it what the templates have cost, in bytes read and made.
	Work *int
}

// HasKeyTemplates reports whether a key of any map in the tree is a template.
func (t *Tree) HasKeyTemplates() bool {
	return slices.ContainsFunc(t.items, (*Tree).HasKeyTemplates) ||
		slices.ContainsFunc(t.members, func(m member) bool { return m.keyTemplate != nil || m.value.HasKeyTemplates() })
}

// Expand is Render, in the given way.
func (t *Tree) Expand(row values.Map, how Expansion) (any, error) {
	return t.expand(row, how, &Budget{})
}

func (t *Tree) expand(row values.Map, how Expansion, budget *Budget) (any, error) {
	switch {
	case t.expression != nil && how.Leaf != nil:
		return how.Leaf(t), nil
	case t.expression != nil:
		value, err := t.evaluate(row, how.Work)
		if err == nil {
			err = budget.Spend(value)
		}
		if err != nil {
			return nil, t.Node.Blame(err)
		}
		return value, nil
	case t.items != nil:
		list := make([]any, len(t.items))
		for i, item := range t.items {
			var err error
			if list[i], err = item.expand(row, how, budget); err != nil {
				return nil, err
			}
		}
		return list, nil
	case t.members != nil:
		return t.expandMap(row, how, budget)
	}
	return t.Node.Value, nil
}

func (t *Tree) evaluate(row values.Map, work *int) (any, error) {
	if compiled, isProgram := t.expression.(*program); isProgram && work != nil {
		return compiled.evaluate(row, work)
	}
	return t.expression.Evaluate(row)
}

func (t *Tree) expandMap(row values.Map, how Expansion, budget *Budget) (any, error) {
	rendered := make(values.Map, len(t.members))
	for i, member := range t.members {
		key := member.key
		if member.keyTemplate != nil {
			value, err := member.keyTemplate.expand(row, Expansion{Work: how.Work}, budget)
			if err != nil && how.SkipFailedKeys {
				continue
			} else if err != nil {
				return nil, err
			}
			key = values.Text(value)
		}
		before := len(rendered)
		var err error
		if rendered[key], err = member.value.expand(row, how, budget); err != nil {
			return nil, err
		}
		if len(rendered) == before && !how.SkipFailedKeys {
			return nil, document.Errorf(t.Node.File, t.Node.Fields[i].Line, "duplicate key %q after templating", key)
		}
	}
	return rendered, nil
}
