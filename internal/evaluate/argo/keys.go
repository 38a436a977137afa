package argo

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/limit"
)

// A row's values have the Go types that they have in Argo CD, because templates can tell: numbers are float64,
// and labels, annotations and values are maps of strings.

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

// keysOf returns a row's keys for a map of values.
func (l language) keysOf(members values.Map) (values.Map, error) {
	if err := checkFlatSize(members); err != nil {
		return nil, err
	} else if l.goTemplate {
		return mapWithFloats(members), nil
	}
	return flatten(mapWithFloats(members)), nil
}

// setStrings puts a map of strings in a row, under a name.
func (l language) setStrings(keys values.Map, members map[string]string, name string) {
	if l.goTemplate && len(members) > 0 {
		keys[name] = members
		return
	}
	for key, text := range members {
		keys[name+"."+key] = text
	}
}

// checkFlatSize refuses a row that flatten would blow up, by repeating a long key for each of many values below it.
func checkFlatSize(members values.Map) error {
	if pathBytes(members, 0) > limit.TemplatedBytes {
		return fmt.Errorf("the dotted keys of the row are over the limit of %d MiB", limit.TemplatedBytes>>20)
	}
	return nil
}

func pathBytes(value any, prefix int) int {
	total := prefix
	switch typed := value.(type) {
	case []any:
		for _, item := range typed {
			total += pathBytes(item, prefix+len(".0"))
		}
	case values.Map:
		for key, member := range typed {
			total += pathBytes(member, prefix+len(".")+len(key))
		}
	}
	return total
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
