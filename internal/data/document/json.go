package document

import (
	"encoding/json"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/limit"
)

// Leading zeros are let through, to be kept as text like any number that would not print back.
var jsonLiteral = regexp.MustCompile(`^(true|false|null|-?\d+(\.\d+)?([eE][-+]?\d+)?)$`)

// jsonParser reads JSON as people write it: with comments, trailing commas, and ["key": "value"] for a
// list of one-key maps.
type jsonParser struct {
	file string
	rest string
	line int
}

func parseJSON(file string, text []byte) ([]*Node, error) {
	p := &jsonParser{file: file, rest: string(text), line: 1}
	var documents []*Node
	for p.skipSpace(); p.rest != ""; p.skipSpace() {
		if p.take("---") {
			continue
		}
		node, err := p.value(0)
		if err != nil {
			return nil, err
		}
		documents = append(documents, node)
	}
	return documents, nil
}

func (p *jsonParser) advance(count int) {
	p.line += strings.Count(p.rest[:count], "\n")
	p.rest = p.rest[count:]
}

func (p *jsonParser) skipSpace() {
	for {
		p.advance(len(p.rest) - len(strings.TrimLeft(p.rest, " \t\n")))
		switch {
		case strings.HasPrefix(p.rest, "//"), strings.HasPrefix(p.rest, "#"):
			comment, _, _ := strings.Cut(p.rest, "\n")
			p.advance(len(comment))
		case strings.HasPrefix(p.rest, "/*") && strings.Contains(p.rest[2:], "*/"):
			p.advance(strings.Index(p.rest[2:], "*/") + len("/**/"))
		default:
			return
		}
	}
}

func (p *jsonParser) take(token string) bool {
	p.skipSpace()
	var found bool
	p.rest, found = strings.CutPrefix(p.rest, token)
	return found
}

func (p *jsonParser) expected(what string) error {
	if strings.HasPrefix(p.rest, "```") {
		return Errorf(p.file, p.line, "invalid JSON: %s", codeFence)
	}
	found := "the end of the file"
	if p.rest != "" {
		next, _ := utf8.DecodeRuneInString(p.rest)
		found = strconv.QuoteRune(next)
	}
	return Errorf(p.file, p.line, "invalid JSON: expected %s, found %s", what, found)
}

func (p *jsonParser) value(depth int) (*Node, error) {
	p.skipSpace()
	switch {
	case depth > limit.DocumentDepth:
		return nil, tooDeep(p.file, p.line)
	case p.take("{"):
		return p.object(depth + 1)
	case p.take("["):
		return p.array(depth + 1)
	case strings.HasPrefix(p.rest, `"`):
		text, err := p.quoted()
		return &Node{File: p.file, Line: p.line, Value: text}, err
	}
	end := strings.IndexAny(p.rest, " \t\n,:]}/#")
	if end < 0 {
		end = len(p.rest)
	}
	literal := p.rest[:end]
	if !jsonLiteral.MatchString(literal) {
		return nil, p.expected("a value")
	}
	p.advance(end)
	return &Node{File: p.file, Line: p.line, Value: values.Plain(strings.Clone(literal)), Unquoted: true}, nil
}

func (p *jsonParser) quoted() (string, error) {
	if !strings.HasPrefix(p.rest, `"`) {
		return "", p.expected("a key in double quotes")
	}
	for end := 1; end < len(p.rest) && p.rest[end] != '\n'; end++ {
		switch p.rest[end] {
		case '\\':
			end++
		case '"':
			literal := p.rest[:end+1]
			// A copy, so that a name which outlives the file does not keep all of it in memory.
			text := strings.Clone(literal[1:end])
			if strings.Contains(text, `\`) {
				if err := json.Unmarshal([]byte(strings.ReplaceAll(literal, "\t", `\t`)), &text); err != nil {
					return "", Errorf(p.file, p.line, "invalid JSON: %v", err)
				}
			}
			p.advance(len(literal))
			return text, nil
		}
	}
	return "", Errorf(p.file, p.line, "invalid JSON: a string has no closing quote")
}

// members calls read for each member up to the closing bracket.
func (p *jsonParser) members(closing string, read func() error) error {
	for !p.take(closing) {
		if err := read(); err != nil {
			return err
		}
		if !p.take(",") && !strings.HasPrefix(p.rest, closing) {
			return p.expected("',' or '" + closing + "'")
		}
	}
	return nil
}

func (p *jsonParser) object(depth int) (*Node, error) {
	line := p.line
	var fields []Field
	err := p.members("}", func() (err error) {
		field := Field{Line: p.line}
		if field.Key, err = p.quoted(); err != nil {
			return err
		}
		if !p.take(":") {
			return p.expected("':'")
		}
		field.Node, err = p.value(depth)
		fields = append(fields, field)
		return err
	})
	if err != nil {
		return nil, err
	}
	return NewMap(p.file, line, fields)
}

func (p *jsonParser) array(depth int) (*Node, error) {
	line := p.line
	var items []*Node
	err := p.members("]", func() error {
		item, err := p.item(depth)
		items = append(items, item)
		return err
	})
	if err != nil {
		return nil, err
	}
	return NewList(p.file, line, items), nil
}

func (p *jsonParser) item(depth int) (*Node, error) {
	item, err := p.value(depth)
	if err != nil {
		return nil, err
	}
	key, isString := item.Value.(string)
	if !isString || !p.take(":") {
		return item, nil
	}
	member, err := p.value(depth + 1)
	if err != nil {
		return nil, err
	}
	return NewMap(p.file, item.Line, []Field{{Key: key, Line: item.Line, Node: member}})
}
