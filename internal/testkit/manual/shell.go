package manual

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Unknown stands for a part of an argument that only running the script would give, such as a variable.
const Unknown = "\x00"

// Script returns the shell commands of a block: all of an sh block, and the lines after a prompt in a console block.
func (b Block) Script() string {
	switch b.Language {
	case "sh", "bash", "shell":
		return b.Text
	case "console":
		var script strings.Builder
		continued := false
		for line := range strings.Lines(b.Text) {
			if command, prompted := strings.CutPrefix(line, "$ "); prompted || continued {
				script.WriteString(command)
				continued = strings.HasSuffix(line, "\\\n") || strings.HasSuffix(line, "|\n")
			}
		}
		return script.String()
	}
	return ""
}

// Calls returns the words of each simple command in a script, those in pipes and substitutions too.
func Calls(script string) ([][]string, error) {
	parsed, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		return nil, err
	}
	var calls [][]string
	syntax.Walk(parsed, func(node syntax.Node) bool {
		if call, ok := node.(*syntax.CallExpr); ok && len(call.Args) > 0 {
			var words []string
			for _, word := range call.Args {
				words = append(words, literal(word.Parts))
			}
			calls = append(calls, words)
		}
		return true
	})
	return calls, nil
}

func literal(parts []syntax.WordPart) string {
	var text strings.Builder
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			text.WriteString(part.Value)
		case *syntax.SglQuoted:
			text.WriteString(part.Value)
		case *syntax.DblQuoted:
			text.WriteString(literal(part.Parts))
		default:
			text.WriteString(Unknown)
		}
	}
	return text.String()
}
