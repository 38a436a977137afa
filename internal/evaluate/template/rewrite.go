package template

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"text/template/parse"
)

// rewriter changes a parsed Go template so that every lookup, print and loop goes through our functions.
// Go's own choices are all or nothing: either a missing key prints as "<no value>", or default cannot be used on one.
type rewriter struct {
	program *program
	// kept is the action whose value is the result.
	kept *parse.ActionNode
	err  error
}

// demand is what an expression's consumer needs of it.
type demand int

const (
	// A missing key is an error.
	required demand = iota
	// A missing key is passed on, to a function that expects one.
	optional
	// As required, but index gives nil for a missing key: Go's usual way to ask whether one exists.
	tested
	// As tested, and only looked into, so what is deferred below it can wait. Otherwise a layer that
	// asks for one member of .values would need them all, itself included.
	shallow
)

func call(function string, args ...parse.Node) *parse.CommandNode {
	return &parse.CommandNode{NodeType: parse.NodeCommand, Args: append([]parse.Node{parse.NewIdentifier(function)}, args...)}
}

func pipeline(commands ...*parse.CommandNode) *parse.PipeNode {
	return &parse.PipeNode{NodeType: parse.NodePipe, Cmds: commands}
}

func quoted(text string) *parse.StringNode {
	return &parse.StringNode{NodeType: parse.NodeString, Quoted: strconv.Quote(text), Text: text}
}

// counted rewrites a body that may run many times, and makes each time count against the limit.
func (r *rewriter) counted(body *parse.ListNode) {
	r.list(body)
	countTurns(body)
}

func (r *rewriter) list(list *parse.ListNode) {
	if list == nil {
		return
	}
	for _, node := range list.Nodes {
		switch typed := node.(type) {
		case *parse.ActionNode:
			r.action(typed)
		case *parse.IfNode:
			r.pipe(typed.Pipe, shallow)
			r.list(typed.List)
			r.list(typed.ElseList)
		case *parse.WithNode:
			r.pipe(typed.Pipe, shallow)
			r.list(typed.List)
			r.list(typed.ElseList)
		case *parse.RangeNode:
			r.pipe(typed.Pipe, tested)
			r.counted(typed.List)
			r.list(typed.ElseList)
		case *parse.TemplateNode:
			if typed.Pipe != nil {
				r.pipe(typed.Pipe, shallow)
			}
		}
	}
}

func (r *rewriter) action(action *parse.ActionNode) {
	pipe := action.Pipe
	if len(pipe.Decl) > 0 {
		r.pipe(pipe, shallow)
		return
	}
	written := pipe.String()
	if first := pipe.Cmds[0]; functionOf(first) == getFunction && len(first.Args) == 3 {
		written = strings.Trim(first.Args[2].String(), `"`)
	}
	r.pipe(pipe, required)
	if action == r.kept {
		pipe.Cmds = append(pipe.Cmds, call(keepFunction))
	} else {
		pipe.Cmds = append(pipe.Cmds, call(printFunction, quoted(written)))
	}
}

func functionOf(command *parse.CommandNode) string {
	if identifier, isFunction := command.Args[0].(*parse.IdentifierNode); isFunction {
		return identifier.Ident
	}
	return ""
}

// demandOf returns what a function needs of its arguments, given what is needed of its result.
func demandOf(function string, result demand) demand {
	switch function {
	case "default", "coalesce", "empty":
		return optional
	case "index", "get", "dig", "hasKey", getFunction:
		if function == "index" && result == optional {
			return optional
		}
		return shallow
	case "and", "or", "not", "eq", "ne":
		return tested
	}
	return required
}

func (r *rewriter) pipe(pipe *parse.PipeNode, wanted demand) {
	demands := make([]demand, len(pipe.Cmds))
	for i, command := range slices.Backward(pipe.Cmds) {
		demands[i] = wanted
		wanted = demandOf(functionOf(command), wanted)
	}
	var commands []*parse.CommandNode
	for i, command := range pipe.Cmds {
		commands = append(commands, command)
		function := functionOf(command)
		r.command(command, demands[i], i > 0)
		if (function == "default" || function == "coalesce") && demands[i] != optional {
			commands = append(commands, call(needFunction))
		}
		if growing[function] {
			commands = append(commands, call(sizeFunction))
		}
	}
	pipe.Cmds = commands
}

func (r *rewriter) command(command *parse.CommandNode, wanted demand, piped bool) {
	function := functionOf(command)
	if function == "" && len(command.Args) == 1 && !piped {
		command.Args[0] = r.operand(command.Args[0], wanted)
		return
	}
	// What has arguments and is no function is a method, as of a semver, which Go finds by itself.
	if chain, isChain := command.Args[0].(*parse.ChainNode); isChain {
		chain.Node = r.operand(chain.Node, required)
	} else if function != "" {
		r.allow(function)
	}
	if function == "index" && wanted == required {
		command.Args[0] = parse.NewIdentifier(indexFunction)
	}
	for i := 1; i < len(command.Args); i++ {
		command.Args[i] = r.operand(command.Args[i], demandOf(function, wanted))
	}
}

func (r *rewriter) operand(node parse.Node, wanted demand) parse.Node {
	var from parse.Node
	var path []string
	switch typed := node.(type) {
	case *parse.PipeNode:
		r.pipe(typed, wanted)
		return typed
	case *parse.IdentifierNode:
		r.allow(typed.Ident)
		return typed
	case *parse.DotNode:
		from = typed
	case *parse.FieldNode:
		from, path = &parse.DotNode{NodeType: parse.NodeDot}, typed.Ident
	case *parse.VariableNode:
		from, path = &parse.VariableNode{NodeType: parse.NodeVariable, Ident: typed.Ident[:1]}, typed.Ident[1:]
	case *parse.ChainNode:
		from, path = r.operand(typed.Node, demandOf("index", wanted)), typed.Field
	default:
		return node
	}
	if len(path) == 0 && !r.program.deferred {
		return node
	}
	function := getFunction
	switch wanted {
	case optional:
		function = tryFunction
	case shallow:
		function = peekFunction
	}
	return pipeline(call(function, from, quoted(strings.Join(path, "."))))
}

func (r *rewriter) allow(name string) {
	if name != getFunction {
		r.err = cmp.Or(r.err, r.program.bind(name, pureFunctions()))
	}
}
