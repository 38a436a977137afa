package explain

import (
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/evaluate"
	"github.com/hubward/hubward/internal/evaluate/generator"
)

// stack is the documents that were merged into some values, in rising precedence.
type stack []part

type part struct {
	// under is the key that the document's members went under, or "".
	under string
	node  *document.Node
}

func rowStack(trace *evaluate.Trace) stack {
	var parts stack
	for _, file := range trace.Layers {
		parts = append(parts, part{generator.ValuesKey, file.Node})
	}
	for _, origin := range trace.Row.Origins() {
		parts = append(parts, part{origin.Under, origin.Node})
	}
	return parts
}

// writes returns what each document has at a path, the winner last.
func (s stack) writes(path []string) []Write {
	var writes []Write
	for _, one := range s {
		if one.under != "" && one.under != path[0] {
			continue
		}
		within := path
		if one.under != "" {
			within = path[1:]
		}
		node, rest := descend(one.node, within)
		// An empty map changes nothing.
		if node != nil && (node.Map() == nil || len(rest) == 0 && len(node.Fields) > 0) {
			writes = append(writes, Write{Value: node.Value, File: node.File, Line: one.node.LineOf(within...)})
		}
	}
	return writes
}

// descend follows a path as far as it was written.
func descend(node *document.Node, path []string) (reached *document.Node, rest []string) {
	for len(path) > 0 && node.Get(path[0]) != nil {
		node, path = node.Get(path[0]), path[1:]
	}
	return node, path
}

func explainValue(path []string, final any, writes []Write) Value {
	value := Value{Key: dotted(path)}
	if last := len(writes) - 1; last >= 0 {
		value.Write, value.Overrode = writes[last], slices.Clone(writes[:last])
		slices.Reverse(value.Overrode)
		if written := values.Text(value.Value); strings.Contains(written, "{{") && written != values.Text(final) {
			value.Template = written
		}
	}
	value.Value = final
	return value
}

func dotted(path []string) string { return strings.Join(path, ".") }

// leaves yields, in order, each member at any depth that is not a map with members of its own.
func leaves(of values.Map) iter.Seq2[[]string, any] {
	return func(yield func([]string, any) bool) { walk(nil, of, yield) }
}

func walk(path []string, members values.Map, yield func([]string, any) bool) bool {
	for _, key := range slices.Sorted(maps.Keys(members)) {
		below := append(slices.Clip(path), key)
		if inner, _ := members[key].(values.Map); len(inner) > 0 {
			if !walk(below, inner, yield) {
				return false
			}
		} else if !yield(below, members[key]) {
			return false
		}
	}
	return true
}
