package template

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"text/template/parse"

	"github.com/hubward/hubward/internal/limit"
)

// Go's templates recurse for each block, both to parse and to run, and no process survives a stack overflow.

var errTooDeep = fmt.Errorf("the template's blocks and calls are over the limit of %d levels", limit.TemplateDepth)

// checkLength comes before parsing, in which the search for each action's end may read all the rest of the text.
func checkLength(text string) error {
	if actions := strings.Count(text, "{{"); actions*len(text) > limit.TemplateWorkBytes {
		return fmt.Errorf("the template is over the limit: its %d actions times its %d bytes are more than %d MiB", actions, len(text), limit.TemplateWorkBytes>>20)
	}
	return nil
}

// shape is how many nodes a part of a template has, how deeply they nest, and whether one calls a template.
type shape struct {
	nodes, depth int
	calls        bool
}

func shapeOf[N parse.Node](nodes ...N) (all shape) {
	for _, node := range nodes {
		one := below(node)
		all = shape{all.nodes + one.nodes + 1, max(all.depth, one.depth), all.calls || one.calls}
	}
	return all
}

func below(node parse.Node) (s shape) {
	switch typed := node.(type) {
	case *parse.ListNode:
		if typed != nil {
			s = shapeOf(typed.Nodes...)
			s.depth++
		}
	case *parse.PipeNode:
		if typed != nil {
			s = shapeOf(typed.Cmds...)
		}
	case *parse.CommandNode:
		s = shapeOf(typed.Args...)
	case *parse.ChainNode:
		s = shapeOf(typed.Node)
	case *parse.ActionNode:
		s = shapeOf(typed.Pipe)
	case *parse.IfNode:
		s = shapeOf[parse.Node](typed.Pipe, typed.List, typed.ElseList)
	case *parse.WithNode:
		s = shapeOf[parse.Node](typed.Pipe, typed.List, typed.ElseList)
	case *parse.RangeNode:
		s = shapeOf[parse.Node](typed.Pipe, typed.List, typed.ElseList)
	case *parse.TemplateNode:
		s = shapeOf(typed.Pipe)
		s.calls = true
	}
	return s
}

func actionOf(function string, number int) parse.Node {
	argument := &parse.NumberNode{NodeType: parse.NodeNumber, IsInt: true, Int64: int64(number), Text: strconv.Itoa(number)}
	return &parse.ActionNode{NodeType: parse.NodeAction, Pipe: pipeline(call(function, argument))}
}

// countTurns makes each run of a body count against the limits.
func countTurns(body *parse.ListNode) {
	body.Nodes = slices.Insert(body.Nodes, 0, actionOf(stepFunction, shapeOf(body).nodes))
}

// countDepth makes a template that calls others count its own depth for as long as it runs.
func countDepth(root *parse.ListNode) {
	if own := shapeOf(root); own.calls {
		root.Nodes = slices.Concat([]parse.Node{actionOf(nestFunction, own.depth)}, root.Nodes, []parse.Node{actionOf(nestFunction, -own.depth)})
	}
}
