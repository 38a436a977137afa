// Package document reads YAML and JSON into values that remember their file and line, and decodes values
// strictly into Go types.
package document

import (
	"slices"
	"strconv"
	"strings"

	"github.com/hubward/hubward/internal/data/values"
)

// Node is a value and where it was written. It never changes. A nil Node stands for something that was not
// written; all methods but With and Without accept one.
type Node struct {
	File string
	Line int
	// Value is the whole value, members included.
	Value any
	// Blank says that a null was not written out.
	Blank bool
	// Unquoted says that a scalar had no quotes or tag, so that another version of YAML may read it differently.
	Unquoted bool
	// Items are a list's members, and Fields a map's, in the order written.
	Items  []*Node
	Fields []Field
}

// Field is a member of a map. Line is its key's.
type Field struct {
	Key  string
	Line int
	Node *Node
	// Unquoted is as in Node, for the key.
	Unquoted bool
}

// NewList returns a list of nodes.
func NewList(file string, line int, items []*Node) *Node {
	list := make([]any, len(items))
	for i, item := range items {
		list[i] = item.Value
	}
	return &Node{File: file, Line: line, Value: list, Items: items}
}

// NewMap returns a map of nodes, or a problem if a key is repeated.
func NewMap(file string, line int, fields []Field) (*Node, error) {
	members := make(values.Map, len(fields))
	node := &Node{File: file, Line: line, Value: members, Fields: fields}
	for _, field := range fields {
		if _, repeated := members[field.Key]; repeated {
			first, _ := node.field(field.Key)
			return nil, Errorf(file, field.Line, "duplicate key %q, first written on line %d", field.Key, first.Line)
		}
		members[field.Key] = field.Node.Value
	}
	return node, nil
}

// Map returns the value if it is a map, else nil.
func (n *Node) Map() values.Map {
	if n == nil {
		return nil
	}
	members, _ := n.Value.(values.Map)
	return members
}

// IsList reports whether the value is a list.
func (n *Node) IsList() bool {
	if n == nil {
		return false
	}
	_, isList := n.Value.([]any)
	return isList
}

// IsNull reports whether the value is null, or was not written.
func (n *Node) IsNull() bool { return n == nil || n.Value == nil }

// Text returns a scalar's text, else "".
func (n *Node) Text() string {
	if n == nil {
		return ""
	}
	text, _ := values.ScalarText(n.Value)
	return text
}

// Get returns the node at a path of keys and list indexes, or nil.
func (n *Node) Get(path ...string) *Node {
	for _, key := range path {
		field, _ := n.field(key)
		n = field.Node
	}
	return n
}

// Objects returns the members of a list, or of a Kubernetes List such as kubectl prints, or else the node itself.
func (n *Node) Objects() []*Node {
	if n.IsList() {
		return n.Items
	} else if items := n.Get("items"); items.IsList() && strings.HasSuffix(n.Get("kind").Text(), "List") {
		return items.Items
	}
	return []*Node{n}
}

// With returns a map in which a key has another value, or has been added.
func (n *Node) With(key string, member *Node) *Node {
	changed := &Node{File: n.File, Line: n.Line, Value: values.With(n.Map(), key, member.Value), Fields: slices.Clone(n.Fields)}
	if at := slices.IndexFunc(n.Fields, func(field Field) bool { return field.Key == key }); at >= 0 {
		changed.Fields[at].Node = member
	} else {
		changed.Fields = append(changed.Fields, Field{Key: key, Line: member.Line, Node: member})
	}
	return changed
}

// Without returns a map less some of its keys.
func (n *Node) Without(keys ...string) *Node {
	rest := &Node{File: n.File, Line: n.Line}
	members := n.Map()
	for _, key := range keys {
		members = values.Without(members, key)
	}
	for _, field := range n.Fields {
		if _, kept := members[field.Key]; kept {
			rest.Fields = append(rest.Fields, field)
		}
	}
	rest.Value = members
	return rest
}

func (n *Node) field(key string) (Field, bool) {
	if n == nil {
		return Field{}, false
	}
	for _, field := range n.Fields {
		if field.Key == key {
			return field, true
		}
	}
	if index, err := strconv.Atoi(key); err == nil && index >= 0 && index < len(n.Items) {
		return Field{Key: key, Line: n.Items[index].Line, Node: n.Items[index]}, true
	}
	return Field{}, false
}

// LineOf returns the line of the last key of a path, or of as much of the path as was written.
func (n *Node) LineOf(path ...string) int {
	if n == nil {
		return 0
	}
	line := n.Line
	for _, key := range path {
		field, exists := n.field(key)
		if !exists {
			break
		}
		n, line = field.Node, field.Line
	}
	return line
}
