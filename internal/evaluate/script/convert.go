package script

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.starlark.net/starlark"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/data/values"
)

// decodeJSON reads what values.JSON wrote.
func decodeJSON(text string) (any, error) {
	var value any
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	err := decoder.Decode(&value)
	return values.ConvertValue(value, func(scalar any) any {
		if number, isNumber := scalar.(json.Number); isNumber {
			return values.Plain(string(number))
		}
		return scalar
	}), err
}

// set is for a dict that is being built, and a key that is a string.
func set(dict *starlark.Dict, key, value starlark.Value) { _ = dict.SetKey(key, value) }

// fromValue gives a dict its keys in sorted order.
func fromValue(value any) starlark.Value {
	switch typed := value.(type) {
	case string:
		return starlark.String(typed)
	case bool:
		return starlark.Bool(typed)
	case int64:
		return starlark.MakeInt64(typed)
	case json.Number:
		float, _ := typed.Float64() // Only what prints back is a number.
		return starlark.Float(float)
	case []any:
		items := make([]starlark.Value, len(typed))
		for i, item := range typed {
			items[i] = fromValue(item)
		}
		return starlark.NewList(items)
	case values.Map:
		dict := starlark.NewDict(len(typed))
		for _, key := range slices.Sorted(maps.Keys(typed)) {
			set(dict, starlark.String(key), fromValue(typed[key]))
		}
		return dict
	}
	return starlark.None
}

// fromNode gives a dict its keys as they were written, in a file if path is set. Aliases become copies.
func (e *execution) fromNode(node *document.Node, path string) (starlark.Value, error) {
	if node.IsList() {
		items := make([]starlark.Value, len(node.Items))
		err := e.charge(int64(len(items)+1) * valueBytes)
		for i := 0; i < len(items) && err == nil; i++ {
			items[i], err = e.fromNode(node.Items[i], path)
		}
		return starlark.NewList(items), err
	} else if node.Map() == nil {
		return fromValue(node.Value), nil
	}
	dict := starlark.NewDict(len(node.Fields))
	for _, field := range node.Fields {
		member, err := e.fromNode(field.Node, path)
		if err != nil {
			return nil, err
		}
		set(dict, starlark.String(field.Key), member)
	}
	e.noteDecoded(dict, node, path)
	return dict, e.chargeFor(dict)
}

// toValue takes a value that has been weighed, and so has no cycle.
func toValue(value starlark.Value) (any, error) {
	switch typed := value.(type) {
	case starlark.NoneType:
		return nil, nil
	case starlark.Bool:
		return bool(typed), nil
	case starlark.String:
		if !utf8.ValidString(string(typed)) {
			return nil, &document.FieldError{Message: "the string is not UTF-8; an index or a slice counts bytes, and may have cut a character"}
		}
		return string(typed), nil
	case starlark.Int:
		return values.Plain(typed.String()), nil
	case starlark.Float:
		return floatValue(float64(typed))
	case *starlark.Dict:
		return mapValue(typed)
	case *starlark.List, starlark.Tuple, *starlark.Set:
		items, _ := value.(starlark.Iterable)
		list := make([]any, 0, starlark.Len(value))
		for item := range starlark.Elements(items) {
			converted, err := toValue(item)
			if err != nil {
				return nil, within(strconv.Itoa(len(list)), err)
			}
			list = append(list, converted)
		}
		return list, nil
	}
	return nil, &document.FieldError{Message: fmt.Sprintf("a value of type %s cannot be written as YAML; use a dict, list, string, number, bool or None", value.Type())}
}

func floatValue(float float64) (any, error) {
	if math.IsNaN(float) || math.IsInf(float, 0) {
		return nil, &document.FieldError{Message: fmt.Sprintf("the number %v cannot be written as JSON", float)}
	}
	text := strconv.FormatFloat(float, 'f', -1, 64)
	if !strings.Contains(text, ".") {
		text += ".0"
	}
	return values.Plain(text), nil
}

func mapValue(dict *starlark.Dict) (any, error) {
	members := make(values.Map, dict.Len())
	for key, member := range dict.Entries() {
		name, isScalar := keyText(key)
		if !isScalar {
			return nil, &document.FieldError{Message: "a key must be a string or a number, not " + key.Type()}
		} else if _, repeated := members[name]; repeated {
			return nil, &document.FieldError{Message: fmt.Sprintf("duplicate key %q", name)}
		}
		var err error
		if members[name], err = toValue(member); err != nil {
			return nil, within(name, err)
		}
	}
	return members, nil
}

// keyText makes text of a number or a boolean, as the YAML reader does.
func keyText(key starlark.Value) (string, bool) {
	value, err := toValue(key)
	text, isScalar := values.ScalarText(value)
	return text, isScalar && err == nil
}

func within(key string, err error) error {
	if field, inField := errors.AsType[*document.FieldError](err); inField {
		field.Path = slices.Insert(field.Path, 0, key)
	}
	return err
}
