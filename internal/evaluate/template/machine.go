package template

import (
	"errors"
	"fmt"
	"strings"
	"text/template"

	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/limit"
)

// ownError carries one of our errors out through Go's, whose wording would name the functions that we inserted.
type ownError struct{ error }

func own(value any, err error) (any, error) {
	if err != nil {
		return nil, ownError{err}
	}
	return value, nil
}

// machine runs a program for one caller at a time. Go's templates give functions no state of their own,
// so each machine has its own template, bound to its own methods.
type machine struct {
	template *template.Template
	deferred bool
	out      output
	// steps and depth count up to their limits, and work down from its own.
	steps, depth, work int
	kept               any
}

// The functions that the rewriter inserts.
const (
	getFunction   = "_get"
	tryFunction   = "_try"
	peekFunction  = "_peek"
	needFunction  = "_need"
	indexFunction = "_index"
	printFunction = "_print"
	keepFunction  = "_keep"
	stepFunction  = "_step"
	nestFunction  = "_nest"
	sizeFunction  = "_size"
)

func newMachine(p *program) (*machine, error) {
	m := &machine{deferred: p.deferred}
	functions := template.FuncMap{stepFunction: m.step, nestFunction: m.nest, sizeFunction: checkSize}
	for name, function := range p.functions {
		functions[name] = m.metered(name, function)
	}
	m.template = template.New(programName).Funcs(functions)
	if !p.standard {
		m.template.Funcs(template.FuncMap{
			getFunction: m.get, tryFunction: m.try, peekFunction: peek, needFunction: need, indexFunction: m.index,
			printFunction: m.print, keepFunction: m.keep, "index": m.indexOrNil, "get": m.getOrEmpty, "dig": m.dig,
		})
	} else if p.missingKey != "" {
		m.template.Option("missingkey=" + p.missingKey)
	}
	for name, tree := range p.trees {
		if _, err := m.template.AddParseTree(name, tree); err != nil {
			return nil, err
		}
	}
	return m, nil
}

func splitKey(dotted string) []string {
	if dotted == "" {
		return nil
	}
	return strings.Split(dotted, ".")
}

func peek(from any, dotted string) (any, error) { return own(lookup(from, splitKey(dotted))) }

func (m *machine) find(from any, path []string) (any, error) {
	value, err := lookup(from, path)
	if err != nil || !m.deferred {
		return value, err
	}
	if err := m.read(value); err != nil {
		return nil, err
	}
	return Resolve(value)
}

// findOr gives what absent makes of a key that is missing. A key missing further in, from a deferred value, stays an error.
func (m *machine) findOr(from any, path []string, absent func(*missingKeyError) any) (any, error) {
	value, err := m.find(from, path)
	if missing, isMissing := errors.AsType[*missingKeyError](err); isMissing {
		return absent(missing), nil
	}
	return own(value, err)
}

func (m *machine) get(from any, dotted string) (any, error) {
	return own(m.find(from, splitKey(dotted)))
}

func (m *machine) try(from any, dotted string) (any, error) {
	if missing, isMissing := from.(*missingKeyError); isMissing {
		return missing, nil
	}
	return m.findOr(from, splitKey(dotted), func(missing *missingKeyError) any { return missing })
}

func need(value any) (any, error) {
	if missing, isMissing := value.(*missingKeyError); isMissing {
		return nil, ownError{missing}
	}
	return value, nil
}

func pathOf(keys []any) []string {
	path := make([]string, len(keys))
	for i, key := range keys {
		if path[i] = values.Describe(key); CheckSize(key) == nil {
			path[i] = fmt.Sprint(key)
		}
	}
	return path
}

func (m *machine) index(from any, keys ...any) (any, error) { return own(m.find(from, pathOf(keys))) }

func (m *machine) indexOrNil(from any, keys ...any) (any, error) {
	return m.findOr(from, pathOf(keys), func(*missingKeyError) any { return nil })
}

func (m *machine) getOrEmpty(from values.Map, key string) (any, error) {
	return m.findOr(from, []string{key}, func(*missingKeyError) any { return "" })
}

func (m *machine) dig(args ...any) (any, error) {
	keys := len(args) - 2
	if keys < 1 {
		return nil, errors.New("it takes keys, a default and a map")
	}
	return m.findOr(args[keys+1], pathOf(args[:keys]), func(*missingKeyError) any { return args[keys] })
}

func (m *machine) toValue(result any) (any, error) {
	if err := m.read(result); err != nil {
		return nil, err
	}
	return toValue(result)
}

func (m *machine) print(expression string, result any) (any, error) {
	value, err := m.toValue(result)
	if err != nil {
		return nil, ownError{err}
	}
	return own(m.out.format(expression, value))
}

func (m *machine) keep(result any) (any, error) {
	var err error
	m.kept, err = m.toValue(result)
	return own("", err)
}

// step counts one run of a body that has so many nodes.
func (m *machine) step(nodes int) (any, error) {
	if m.steps++; m.steps > limit.TemplateSteps {
		return nil, ownError{errTooManySteps}
	}
	return own("", m.pay(nodes*perValue))
}

func (m *machine) nest(levels int) (any, error) {
	if m.depth += levels; m.depth > limit.TemplateDepth {
		return nil, ownError{errTooDeep}
	}
	return "", nil
}

var errTooManySteps = fmt.Errorf("the template is over the limit of %d loop turns or list items", limit.TemplateSteps)
