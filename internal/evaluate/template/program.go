package template

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"sync"
	"text/template"
	"text/template/parse"

	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/limit"
)

// program is a string that needs Go's templates.
type program struct {
	trees     map[string]*parse.Tree
	functions template.FuncMap
	use       Use
	deferred  bool
	// standard leaves lookups and printing to Go, with missingKey as its option of that name.
	standard   bool
	missingKey string
	// exact says that the string is one expression, whose value is kept rather than printed.
	exact bool
	// mutates says that a function may change a map, so that the row, which is shared, must be copied first.
	mutates  bool
	machines sync.Pool
}

const programName = "template"

// Go's position counts within the rewritten string, and would only mislead.
var goPosition = regexp.MustCompile(`^template: [^:]*:[\d:]* ?(executing "[^"]*" at <.*?>: )?`)

func withoutPosition(err error) string { return goPosition.ReplaceAllString(err.Error(), "") }

func parseProgram(text string, use Use) (*program, error) {
	p := &program{trees: map[string]*parse.Tree{}, functions: template.FuncMap{}, use: use}
	root := parse.New(programName)
	root.Mode = parse.SkipFuncCheck
	if _, err := root.Parse(text, "", "", p.trees); err != nil {
		return nil, fmt.Errorf("invalid template: %s", withoutPosition(err))
	}
	for _, tree := range p.trees {
		if shapeOf(tree.Root).depth > limit.TemplateDepth {
			return nil, errTooDeep
		}
	}
	return p, nil
}

func compileProgram(text string, use Use, deferred bool) (*program, error) {
	p, err := parseProgram(text, use)
	if err != nil {
		return nil, err
	}
	p.deferred = deferred
	r := &rewriter{program: p}
	if nodes := p.trees[programName].Root.Nodes; use == AnyValue && len(nodes) == 1 {
		if only, isAction := nodes[0].(*parse.ActionNode); isAction && len(only.Pipe.Decl) == 0 {
			r.kept, p.exact = only, true
		}
	}
	for _, root := range p.roots() {
		r.counted(root)
		countDepth(root)
	}
	return p, r.err
}

// roots are in order of name, so that the same one of several mistakes is reported every time.
func (p *program) roots() []*parse.ListNode {
	var roots []*parse.ListNode
	for _, name := range slices.Sorted(maps.Keys(p.trees)) {
		roots = append(roots, p.trees[name].Root)
	}
	return roots
}

// bind lets the program call a function, if it is one of Go's or of those allowed.
func (p *program) bind(name string, allowed template.FuncMap) error {
	if function, known := allowed[name]; known {
		p.functions[name], p.mutates = function, p.mutates || mutating[name]
	} else if !builtin[name] {
		return unknownFunction(name)
	}
	return nil
}

func (p *program) Evaluate(row values.Map) (any, error) { return p.evaluate(row, new(int)) }

// evaluate adds to work what it has cost.
func (p *program) evaluate(row values.Map, work *int) (any, error) {
	m, pooled := p.machines.Get().(*machine)
	if !pooled {
		var err error
		if m, err = newMachine(p); err != nil {
			return nil, err
		}
	}
	defer p.machines.Put(m)
	m.out, m.steps, m.depth, m.work, m.kept = output{use: p.use}, 0, 0, limit.TemplateWorkBytes, nil
	defer func() { *work += limit.TemplateWorkBytes - m.work + m.steps*perCall }()

	var data any = row
	if p.mutates {
		data = copyMaps(row)
	}
	if err := m.template.Execute(&m.out, data); err != nil {
		if own, isOwn := errors.AsType[ownError](err); isOwn {
			return nil, own.error
		}
		return nil, errors.New(withoutPosition(err))
	}
	if p.exact {
		return m.kept, nil
	}
	return m.out.finish()
}
