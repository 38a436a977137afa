package template

import (
	"errors"
	"fmt"
	"sync"
	"text/template"
	"text/template/parse"

	"github.com/hubward/hubward/internal/values"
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
	p := &standardProgram{trees: map[string]*parse.Tree{}, functions: template.FuncMap{}, missingKey: s.MissingKey}
	root := parse.New(programName)
	root.Mode = parse.SkipFuncCheck
	if _, err := root.Parse(text, "", "", p.trees); err != nil {
		return nil, fmt.Errorf("invalid template: %s", withoutPosition(err))
	}
	b := &bounder{allowed: s.Functions, program: p}
	for _, tree := range p.trees {
		b.counted(tree.Root)
	}
	return p, b.err
}

type standardProgram struct {
	trees      map[string]*parse.Tree
	functions  template.FuncMap
	missingKey string
	mutates    bool
	machines   sync.Pool
}

func (p *standardProgram) machine() (*machine, error) {
	if m, pooled := p.machines.Get().(*machine); pooled {
		return m, nil
	}
	m := &machine{}
	m.template = template.New(programName).Funcs(p.functions).Funcs(template.FuncMap{stepFunction: m.step, sizeFunction: checkSize})
	if p.missingKey != "" {
		m.template.Option("missingkey=" + p.missingKey)
	}
	for name, tree := range p.trees {
		if _, err := m.template.AddParseTree(name, tree); err != nil {
			return nil, err
		}
	}
	return m, nil
}

func (p *standardProgram) Evaluate(row values.Map) (any, error) {
	m, err := p.machine()
	if err != nil {
		return nil, err
	}
	defer p.machines.Put(m)
	m.out, m.steps = output{use: Text}, 0
	var data any = row
	if p.mutates {
		data = copyMaps(row)
	}
	err = m.template.Execute(&m.out, data)
	if own, isOwn := errors.AsType[ownError](err); isOwn {
		return nil, own.error
	} else if err != nil {
		return nil, errors.New(withoutPosition(err))
	}
	return m.out.finish()
}

// bounder makes a parsed template count its loops and the size of what it builds, and finds the functions that it calls.
type bounder struct {
	allowed template.FuncMap
	program *standardProgram
	err     error
}

func (b *bounder) counted(body *parse.ListNode) {
	b.visit(body)
	body.Nodes = append([]parse.Node{&parse.ActionNode{NodeType: parse.NodeAction, Pipe: pipeline(call(stepFunction))}}, body.Nodes...)
}

func (b *bounder) visit(nodes ...parse.Node) {
	for _, node := range nodes {
		switch typed := node.(type) {
		case *parse.ListNode:
			if typed != nil {
				b.visit(typed.Nodes...)
			}
		case *parse.ActionNode:
			b.pipe(typed.Pipe)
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
	if function, known := b.allowed[name]; known {
		b.program.functions[name] = function
		b.program.mutates = b.program.mutates || mutating[name]
	} else if !builtin[name] && b.err == nil {
		b.err = unknownFunction(name)
	}
}
