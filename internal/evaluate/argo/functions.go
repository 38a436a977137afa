package argo

import (
	"errors"
	"strings"
	"sync"
	gotemplate "text/template"

	"github.com/Masterminds/sprig/v3"
	"sigs.k8s.io/yaml"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/evaluate/template"
)

// functions are our pure and bounded ones, but for those that Argo CD has with another meaning.
var functions = sync.OnceValue(func() gotemplate.FuncMap {
	ours, sprigs := template.Functions(), sprig.TxtFuncMap()
	for _, name := range []string{"default", "coalesce", "empty", "fromJson", "mustFromJson"} {
		ours[name] = sprigs[name]
	}
	ours["slugify"], ours["toYaml"], ours["fromYaml"], ours["fromYamlArray"] = slugify, toYAML, fromYAML[values.Map], fromYAML[[]any]
	ours["hasKey"], ours["get"], ours["dig"] = hasKey, get, dig
	// These must not depend on the system that evaluates.
	ours["osBase"], ours["osDir"], ours["osClean"], ours["osExt"], ours["osIsAbs"] = ours["base"], ours["dir"], ours["clean"], ours["ext"], ours["isAbs"]
	return ours
})

func toYAML(value any) (string, error) {
	text, err := yaml.Marshal(value)
	return strings.TrimSuffix(string(text), "\n"), err
}

func fromYAML[T any](text string) (parsed T, err error) {
	if err = document.CheckAliases(text); err == nil {
		err = yaml.Unmarshal([]byte(text), &parsed)
	}
	return parsed, err
}

var errSlugArguments = errors.New("it takes an optional length, an optional boolean and a string")

// slugify normalizes first, so that unlike ours it turns every other character into a dash.
func slugify(args ...any) (string, error) {
	if len(args) == 0 || len(args) > 3 {
		return "", errSlugArguments
	}
	length, betweenWords := 50, true
	text, fits := args[len(args)-1].(string)
	if len(args) > 1 && fits {
		length, fits = args[0].(int)
	}
	if len(args) > 2 && fits {
		betweenWords, fits = args[1].(bool)
	}
	if !fits || length < 0 {
		return "", errSlugArguments
	}
	text = values.Normalize(text)
	if length > 0 && !betweenWords {
		text = text[:min(length, len(text))]
	}
	slug := strings.Join(strings.FieldsFunc(text, func(r rune) bool { return r == '-' || r == '.' }), "-")
	if length == 0 || len(slug) <= length {
		return slug, nil
	} else if boundary := strings.LastIndexByte(slug[:length+1], '-'); boundary > 0 {
		return slug[:boundary], nil
	}
	return slug[:length], nil
}

// Sprig's hasKey, get and dig refuse the maps of strings that hold labels, annotations and values.

func hasKey(from any, key string) bool {
	_, exists := member(from, key)
	return exists
}

func get(from any, key string) any {
	if value, exists := member(from, key); exists {
		return value
	}
	return ""
}

func dig(args ...any) (any, error) {
	if len(args) < 3 {
		return nil, errors.New("it takes keys, a default and a map")
	}
	value, fallback := args[len(args)-1], args[len(args)-2]
	for _, key := range args[:len(args)-2] {
		if err := template.CheckSize(key); err != nil {
			return nil, err
		}
		var exists bool
		if value, exists = member(value, values.Text(key)); !exists {
			return fallback, nil
		}
	}
	return value, nil
}
