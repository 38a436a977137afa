// Package jq finds the fields that jq path expressions name. An expression sees nothing but its object, and its
// time and memory are bounded, so it can run in the process that watches the object.
package jq

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/itchyny/gojq"
	"k8s.io/utils/lru"

	"github.com/hubward/hubward/internal/limit"
)

// valid has expressions that have passed Check, since every row of a set brings the same ones.
var valid = lru.New(256)

// Check says why an expression cannot be used, if it cannot.
func Check(expression string) error {
	if _, known := valid.Get(expression); known {
		return nil
	}
	if _, err := compile(expression, newMeter()); err != nil {
		return err
	}
	valid.Add(expression, nil)
	return nil
}

// Find returns the fields that the expressions name in an object, which need not have them. An expression that fails
// on the object names none, as in Argo CD. The error is for one that is invalid or goes over a limit.
func Find(expressions []string, object map[string]any) (found []jsontext.Pointer, err error) {
	if len(expressions) == 0 || object == nil {
		return nil, nil
	}
	input, m := asInput(object), newMeter()
	for _, expression := range expressions {
		m.charge(len(expression))
		p, err := compile(expression, m)
		if err == nil {
			found = append(found, p.run(m, input)...)
		}
		if err = cmp.Or(err, m.Err()); err != nil {
			return nil, fmt.Errorf("jq expression %q: %w", limit.Clip(expression, quotedBytes), err)
		}
	}
	return found, nil
}

const quotedBytes = 200

type program struct {
	code *gojq.Code
	// rewrites says that it gives the object without its fields, rather than their paths.
	rewrites bool
}

func compile(expression string, m *meter) (*program, error) {
	if len(expression) > limit.JQExpressionBytes {
		return nil, fmt.Errorf("it is over the limit of %d bytes", limit.JQExpressionBytes)
	}
	p := &program{}
	query, err := gojq.Parse(expression)
	if err != nil {
		// Argo CD puts the text inside del(), and people close that bracket to go on with a filter of their own.
		if query, _ = gojq.Parse("del(" + expression + ")"); query == nil {
			return nil, err
		}
		p.rewrites = true
	}
	if len(query.Imports) > 0 {
		return nil, errors.New("modules are not supported")
	}
	if err := instrument(query); err != nil {
		return nil, err
	}
	if !p.rewrites {
		query = weighed(call("path", query))
	}
	p.code, err = gojq.Compile(query, m.functions()...)
	return p, err
}

// run drops the errors of an expression, which may quote a Secret.
func (p *program) run(m *meter, input any) (found []jsontext.Pointer) {
	defer func() {
		if recover() != nil {
			found = nil
		}
	}()
	for outputs, first := p.code.RunWithContext(m, input), true; ; first = false {
		output, more := outputs.Next()
		_, failed := output.(error)
		switch {
		case !more:
			return found
		case failed, p.rewrites && !first:
			return nil
		case p.rewrites:
			found = changed(input, output, "")
		default:
			path, _ := output.([]any)
			found = append(found, pointersOf(m, input, path)...)
		}
	}
}

// A step is .key, ."key", ["key"] or [0].
var step = regexp.MustCompile(`^(?:\.([A-Za-z_]\w*)|\."([^"\\]+)"|\.?\["([^"\\]+)"\]|\.?\[(\d+)\])\??`)

// Pointer returns the JSON pointer for an expression that is only a path of keys and indexes.
func Pointer(expression string) (pointer string, plain bool) {
	var path jsontext.Pointer
	rest := strings.TrimSpace(expression)
	if !strings.HasPrefix(rest, ".") {
		return "", false
	}
	for rest != "" {
		match := step.FindStringSubmatch(rest)
		if match == nil {
			return "", false
		}
		path, rest = path.AppendToken(strings.Join(match[1:], "")), rest[len(match[0]):]
	}
	return string(path), true
}
