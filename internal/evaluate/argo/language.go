package argo

import (
	"errors"
	"slices"
	"strings"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/evaluate/template"
	"github.com/hubward/hubward/internal/limit"
)

// language is a set's way of templating, which also decides the shape of its rows: nested for Go templates,
// and otherwise flat, with dots in the keys. It is a template.Dialect.
type language struct {
	goTemplate bool
	missingKey string
}

func newLanguage(goTemplate bool, options []string) (language, error) {
	l := language{goTemplate: goTemplate}
	for _, option := range options {
		choice, known := strings.CutPrefix(option, "missingkey=")
		if !known || !slices.Contains([]string{"default", "invalid", "zero", "error"}, choice) {
			return l, document.FieldErrorf("spec.goTemplateOptions", "unknown option %q: missingkey is default, invalid, zero or error", option)
		}
		l.missingKey = choice
	}
	return l, nil
}

func (l language) Compile(text string, use template.Use) (template.Expression, error) {
	if l.goTemplate {
		return template.Standard{Functions: functions(), MissingKey: l.missingKey}.Compile(text, use)
	}
	return compileFlat(text)
}

// flatString is text with {{key}} tags in it.
type flatString struct {
	tags []tag
	rest string
}

type tag struct{ before, written, key string }

func compileFlat(text string) (template.Expression, error) {
	compiled := &flatString{rest: text}
	for {
		before, opened, found := strings.Cut(compiled.rest, "{{")
		if !found {
			return compiled, nil
		}
		inside, after, closed := strings.Cut(opened, "}}")
		if !closed && len(compiled.tags) > 0 {
			return nil, errors.New("invalid template: a {{ has no }}")
		} else if !closed {
			return compiled, nil
		}
		compiled.tags, compiled.rest = append(compiled.tags, tag{before, "{{" + inside + "}}", strings.TrimSpace(inside)}), after
	}
}

// Evaluate leaves in place a tag whose key is unknown, or is not a string.
func (s *flatString) Evaluate(row values.Map) (any, error) {
	var text strings.Builder
	for _, tag := range s.tags {
		value, known := row[tag.key].(string)
		if !known || tag.key == "" {
			value = tag.written
		}
		if text.Len()+len(value) > limit.TemplateOutputBytes {
			return nil, template.ErrTooLarge
		}
		text.WriteString(tag.before)
		text.WriteString(value)
	}
	text.WriteString(s.rest)
	return text.String(), nil
}
