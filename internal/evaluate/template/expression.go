// Package template substitutes a row's keys into the strings of a parsed document, once, so that no value
// can change the document's structure.
package template

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/hubward/hubward/internal/data/values"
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
	// The commonest expression of all is a key with a plain string for its default.
	defaultAction = regexp.MustCompile(`^\{\{\s*\.(\w+(?:\.\w+)*)\s*\|\s*default\s+"([^"\\\n]*)"\s*\}\}$`)
	numeral       = regexp.MustCompile(`^[\d.]+$`)
	rangeAction   = regexp.MustCompile(`\{\{-?\s*range\s+[^\s}]`)
)

// Compile implements Dialect.
func (n Native) Compile(text string, use Use) (Expression, error) {
	if err := checkLength(text); err != nil {
		return nil, err
	}
	simple := &substitution{use: use, deferred: n.Deferred}
	onlyLookups := true
	var asGo strings.Builder
	end := 0
	for _, span := range action.FindAllStringIndex(text, -1) {
		literal, written := text[end:span[0]], text[span[0]:span[1]]
		end = span[1]
		asGo.WriteString(literal)
		if parts := defaultAction.FindStringSubmatch(written); parts != nil {
			simple.parts = append(simple.parts, part{before: literal, key: parts[1], path: strings.Split(parts[1], "."), fallback: &parts[2]})
			asGo.WriteString(written)
			continue
		}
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

// substitution is a string with nothing but lookups and their defaults in it. Most are, and they need no Go template.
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
	// fallback is the default, if there is one.
	fallback *string
}

func (s *substitution) value(p part, row values.Map) (any, error) {
	value, err := lookup(row, p.path)
	if p.fallback != nil {
		if _, isMissing := errors.AsType[*missingKeyError](err); isMissing || err == nil && isEmpty(value) {
			return *p.fallback, nil
		}
	}
	if err != nil || !s.deferred {
		return value, err
	}
	return Resolve(value)
}

// hasDefaults reports whether a missing key can change the string rather than fail it.
func (s *substitution) hasDefaults() bool {
	return slices.ContainsFunc(s.parts, func(p part) bool { return p.fallback != nil })
}

func (s *substitution) Evaluate(row values.Map) (any, error) {
	out := output{use: s.use}
	for _, part := range s.parts {
		value, err := s.value(part, row)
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
	if !isPlain || plain.hasDefaults() || len(plain.parts) != 1 || plain.parts[0].before != "" || plain.after != "" {
		return nil, false
	}
	return plain.parts[0].path, true
}
