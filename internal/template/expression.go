// Package template substitutes a row's keys into the strings of a parsed document, once, so that no value
// can change the document's structure.
package template

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/hubward/hubward/internal/values"
)

// Use says what a string is for, which decides what its template may give.
type Use int

const (
	// AnyValue lets a string that is exactly one expression keep that expression's type.
	AnyValue Use = iota
	// Text always gives a string.
	Text
	// Path is Text in which no segment may be made of empty values alone.
	Path
)

// Expression is a compiled string. It is safe for concurrent use.
type Expression interface {
	Evaluate(row values.Map) (any, error)
}

// Dialect compiles the strings that have "{{" in them.
type Dialect interface {
	Compile(text string, use Use) (Expression, error)
}

// Native is Hubward's own dialect: {{key}} lookups and Go templates, in which a missing key is an error.
type Native struct {
	// Deferred says that rows may hold a Deferred value at any depth, not only at the top.
	Deferred bool
}

var (
	// An action ends at the first }} that is not in a comment or a quoted string.
	action = regexp.MustCompile(`(?s)\{\{(?:(?:- )?/\*.*?\*/(?: -)?|(?:"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|` + "`[^`]*`" + `|.)*?)\}\}`)
	// A lookup is its trim marks, an optional dot, and a key.
	lookupAction = regexp.MustCompile(`^\{\{(-\s)?\s*(\.?)([\pL\d_][\pL\d_/-]*(?:\.[\pL\d_/-]+)*)\s*?(\s-)?\}\}$`)
	numeral      = regexp.MustCompile(`^[\d.]+$`)
	rangeAction  = regexp.MustCompile(`\{\{-?\s*range\s+[^\s}]`)
)

// Compile implements Dialect.
func (n Native) Compile(text string, use Use) (Expression, error) {
	simple := &substitution{use: use, deferred: n.Deferred}
	onlyLookups := true
	var asGo strings.Builder
	end := 0
	for _, span := range action.FindAllStringIndex(text, -1) {
		literal, written := text[end:span[0]], text[span[0]:span[1]]
		end = span[1]
		asGo.WriteString(literal)
		parts := lookupAction.FindStringSubmatch(written)
		if parts == nil || isKeyword(parts[2]+parts[3], text) {
			onlyLookups = false
			asGo.WriteString(written)
			continue
		}
		trimBefore, dot, key, trimAfter := parts[1], parts[2], parts[3], parts[4]
		onlyLookups = onlyLookups && trimBefore == "" && trimAfter == ""
		simple.parts = append(simple.parts, part{before: literal, key: key, path: strings.Split(key, ".")})
		from := "$"
		if dot != "" {
			from = "."
		}
		fmt.Fprintf(&asGo, "{{%s%s %s %q%s}}", trimBefore, getFunction, from, key, trimAfter)
	}
	if simple.after = text[end:]; onlyLookups && !strings.Contains(simple.after, "{{") {
		return simple, nil
	}
	asGo.WriteString(simple.after)
	return compileProgram(asGo.String(), use, n.Deferred)
}

func isKeyword(word, text string) bool {
	return word == "end" || word == "else" || numeral.MatchString(word) ||
		(word == "break" || word == "continue") && rangeAction.MatchString(text)
}

// substitution is a string with nothing but lookups in it. Most are, and they need no Go template.
type substitution struct {
	parts    []part
	after    string
	use      Use
	deferred bool
}

type part struct {
	before string
	key    string
	path   []string
}

func (s *substitution) Evaluate(row values.Map) (any, error) {
	out := output{use: s.use}
	for _, part := range s.parts {
		value, err := lookup(row, part.path)
		if err == nil && s.deferred {
			value, err = Resolve(value)
		}
		if err != nil {
			return nil, err
		}
		if len(s.parts) == 1 && part.before == "" && s.after == "" {
			if text, _ := value.(string); s.use == AnyValue || text != "" {
				return value, nil
			}
		}
		text, err := out.format(part.key, value)
		if err != nil {
			return nil, err
		}
		if err := out.add(part.before, text); err != nil {
			return nil, err
		}
	}
	if err := out.add(s.after); err != nil {
		return nil, err
	}
	return out.finish()
}

// LookedUp returns the path of the key that a string stands for, if the string is nothing but one lookup.
func LookedUp(text string) (path []string, isLookup bool) {
	compiled, _ := Native{}.Compile(text, AnyValue)
	plain, isPlain := compiled.(*substitution)
	if !isPlain || len(plain.parts) != 1 || plain.parts[0].before != "" || plain.after != "" {
		return nil, false
	}
	return plain.parts[0].path, true
}
