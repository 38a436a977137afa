package argo

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"

	"github.com/hubward/hubward/internal/data/values"
)

// row is what Argo CD calls a set of parameters. Its values have the Go types that they have there, because
// templates can tell: numbers are float64, and labels, annotations and values are maps of strings.
type row struct {
	label string
	keys  values.Map
}

func joinLabels(first, second string) string {
	if first == "" || second == "" || first == second {
		return max(first, second)
	}
	return first + ", " + second
}

// withFloats returns a copy of a value as encoding/json would have read it.
func withFloats(value any) any {
	switch typed := value.(type) {
	case int64:
		return float64(typed)
	case json.Number:
		number, _ := typed.Float64() // The parser made it, so it is a number.
		return number
	case []any:
		list := make([]any, len(typed))
		for i, item := range typed {
			list[i] = withFloats(item)
		}
		return list
	case values.Map:
		return mapWithFloats(typed)
	}
	return value
}

func mapWithFloats(members values.Map) values.Map {
	copied := make(values.Map, len(members)+2)
	for key, member := range members {
		copied[key] = withFloats(member)
	}
	return copied
}

// content returns the keys that the content of a file, or a plugin's row, gives.
func (l language) content(members values.Map) values.Map {
	if l.goTemplate {
		return mapWithFloats(members)
	}
	return flatten(mapWithFloats(members))
}

// flatten gives each scalar as text, under its dotted path.
func flatten(keys values.Map) values.Map {
	flat := make(values.Map, len(keys))
	var add func(path string, value any)
	add = func(path string, value any) {
		if list, isList := value.([]any); isList {
			for i, item := range list {
				add(path+"."+strconv.Itoa(i), item)
			}
		} else if members, isMap := asMap(value); isMap {
			for _, key := range slices.Sorted(maps.Keys(members)) {
				add(path+"."+key, members[key])
			}
		} else {
			flat[path] = fmt.Sprint(value)
		}
	}
	// In order, so that of two ways to write one path the same always wins.
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		add(key, keys[key])
	}
	return flat
}

func asMap(value any) (values.Map, bool) {
	if texts, isTexts := value.(map[string]string); isTexts {
		members := make(values.Map, len(texts))
		for key, text := range texts {
			members[key] = text
		}
		return members, true
	}
	members, isMap := value.(values.Map)
	return members, isMap
}

func member(from any, key string) (value any, exists bool) {
	members, _ := asMap(from)
	value, exists = members[key]
	return value, exists
}

// overlay returns base with over on top. Maps merge, and anything else replaces.
func overlay(base, over values.Map) values.Map {
	merged := make(values.Map, len(base)+len(over))
	maps.Copy(merged, base)
	for key, value := range over {
		merged[key] = overlayValue(base[key], value)
	}
	return merged
}

func overlayValue(base, over any) any {
	if base == nil {
		return over
	}
	baseTexts, areTexts := base.(map[string]string)
	if overTexts, alsoTexts := over.(map[string]string); areTexts && alsoTexts {
		merged := maps.Clone(baseTexts)
		maps.Copy(merged, overTexts)
		return merged
	}
	baseMembers, isMap := asMap(base)
	if overMembers, alsoMap := asMap(over); isMap && alsoMap {
		return overlay(baseMembers, overMembers)
	}
	return over
}

// cross joins a row of each child of a matrix. The first wins a clash, which for flat rows is an error.
func (l language) cross(first, second row) (row, error) {
	if !l.goTemplate {
		var clashes []string
		for key, value := range second.keys {
			if other, exists := first.keys[key]; exists && !reflect.DeepEqual(value, other) {
				clashes = append(clashes, key)
			}
		}
		if len(clashes) > 0 {
			return row{}, fmt.Errorf("matrix: both generators give the duplicate key %q, with different values; pathParamPrefix keeps two git generators apart",
				slices.Min(clashes))
		}
	}
	return row{joinLabels(first.label, second.label), overlay(second.keys, first.keys)}, nil
}
