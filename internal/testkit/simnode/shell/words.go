package shell

import (
	"errors"
	"regexp"
	"strings"
)

// operators are listed with the longer of two that start alike first.
var operators = []string{"&&", "||", "2>&1", "1>&2", ">&2", "2>", ">>", ">", "<", "|", ";", "\n"}

// wordPart is one piece of a word: quoted either way, escaped, or bare.
var wordPart = regexp.MustCompile(`^(?s:'[^']*'|"(?:[^"\\]|\\.)*"|\\.|[^\s'"\\;|&<>()` + "`" + `]+)`)

// expandable is an escape or a variable, within double quotes or none.
var expandable = regexp.MustCompile(`\\["\\$]|\$\?|\$\w+|\$\{\w+\}`)

var errSyntax = errors.New("syntax that this simulated shell does not know")

// token is an operator, or the parts of a word as they were written.
type token struct {
	operator string
	parts    []string
}

func tokenize(script string) ([]token, error) {
	var tokens []token
	for script = strings.TrimLeft(script, " \t\r"); script != ""; script = strings.TrimLeft(script, " \t\r") {
		if script[0] == '#' {
			script = script[strings.IndexByte(script+"\n", '\n'):]
			continue
		}
		next := token{operator: leadingOperator(script)}
		script = script[len(next.operator):]
		for next.operator == "" {
			part := wordPart.FindString(script)
			if part == "" {
				break
			}
			next.parts, script = append(next.parts, part), script[len(part):]
		}
		if next.operator == "" && next.parts == nil {
			return nil, errSyntax
		}
		tokens = append(tokens, next)
	}
	return tokens, nil
}

func leadingOperator(script string) string {
	for _, operator := range operators {
		if strings.HasPrefix(script, operator) {
			return operator
		}
	}
	return ""
}

// expand returns a word's text, with its quotes gone and its variables looked up.
func (t token) expand(lookUp func(name string) string) string {
	var text strings.Builder
	for _, part := range t.parts {
		switch part[0] {
		case '\'':
			text.WriteString(part[1 : len(part)-1])
			continue
		case '\\':
			text.WriteString(part[1:])
			continue
		case '"':
			part = part[1 : len(part)-1]
		}
		text.WriteString(expandable.ReplaceAllStringFunc(part, func(match string) string {
			if match[0] == '\\' {
				return match[1:]
			}
			return lookUp(strings.Trim(match, "${}"))
		}))
	}
	return text.String()
}
