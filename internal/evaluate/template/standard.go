package template

import (
	"cmp"
	"text/template"
	"text/template/parse"
)

// Standard is Go's templates with Go's own rules for missing keys and for printing, under our limits.
// Every result is a string.
type Standard struct {
	// Functions are those that may be called, usually a changed copy of the package's.
	Functions template.FuncMap
	// MissingKey is a value of Go's missingkey option, or empty for its default.
	MissingKey string
}

// Compile implements Dialect.
func (s Standard) Compile(text string, _ Use) (Expression, error) {
	if err := checkLength(text); err != nil {
		return nil, err
	}
	p, err := parseProgram(text, Text)
	if err != nil {
		return nil, err
	}
	p.standard, p.missingKey = true, s.MissingKey
	b := &bounder{allowed: s.Functions, program: p}
	for _, root := range p.roots() {
		b.counted(root)
		countDepth(root)
	}
	if p.mutates {
		// A value may have grown since it was made.
		for _, pipe := range b.printed {
			pipe.Cmds = append(pipe.Cmds, call(sizeFunction))
		}
	}
	return p, b.err
}

// bounder makes a parsed template count its loops and the size of what it builds, and finds the functions that it calls.
type bounder struct {
	allowed template.FuncMap
	program *program
	printed []*parse.PipeNode
	err     error
}

func (b *bounder) counted(body *parse.ListNode) {
	b.visit(body)
	countTurns(body)
}

func (b *bounder) visit(nodes ...parse.Node) {
	for _, node := range nodes {
		switch typed := node.(type) {
		case *parse.ListNode:
			if typed != nil {
				b.visit(typed.Nodes...)
			}
		case *parse.ActionNode:
			if b.pipe(typed.Pipe); len(typed.Pipe.Decl) == 0 {
				b.printed = append(b.printed, typed.Pipe)
			}
		case *parse.IfNode:
			b.visit(typed.Pipe, typed.List, typed.ElseList)
		case *parse.WithNode:
			b.visit(typed.Pipe, typed.List, typed.ElseList)
		case *parse.RangeNode:
			b.visit(typed.Pipe, typed.ElseList)
			b.counted(typed.List)
		case *parse.TemplateNode:
			b.pipe(typed.Pipe)
		case *parse.PipeNode:
			b.pipe(typed)
		case *parse.ChainNode:
			b.visit(typed.Node)
		case *parse.IdentifierNode:
			b.allow(typed.Ident)
		}
	}
}

func (b *bounder) pipe(pipe *parse.PipeNode) {
	if pipe == nil {
		return
	}
	var commands []*parse.CommandNode
	for _, command := range pipe.Cmds {
		b.visit(command.Args...)
		if commands = append(commands, command); growing[functionOf(command)] {
			commands = append(commands, call(sizeFunction))
		}
	}
	pipe.Cmds = commands
}

func (b *bounder) allow(name string) {
	b.err = cmp.Or(b.err, b.program.bind(name, b.allowed))
}
