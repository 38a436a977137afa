package jq

import (
	"math"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/itchyny/gojq"
)

// asInput copies a decoded object with the integers that gojq knows.
func asInput(value any) any {
	switch value := value.(type) {
	case map[string]any:
		members := make(map[string]any, len(value))
		for name, member := range value {
			members[name] = asInput(member)
		}
		return members
	case []any:
		items := make([]any, len(value))
		for index, item := range value {
			items[index] = asInput(item)
		}
		return items
	case int64:
		return int(value)
	}
	return value
}

// pointersOf translates one of jq's paths, whose steps may count from the end of a list or be slices of it.
func pointersOf(m *meter, value any, path []any) (pointers []jsontext.Pointer) {
	var at jsontext.Pointer
	// offset is where the slices so far begin in their list.
	offset, sliced := 0, false
	for _, step := range path {
		items, _ := value.([]any)
		switch step := step.(type) {
		case string:
			members, _ := value.(map[string]any)
			at, value = at.AppendToken(step), members[step]
		case map[string]any:
			start := min(max(position(step["start"], len(items), 0, math.Floor), 0), len(items))
			end := min(max(position(step["end"], len(items), len(items), math.Ceil), start), len(items))
			offset, sliced, value = offset+start, true, items[start:end]
			continue
		default:
			index := position(step, len(items), -1, math.Floor)
			if index < 0 || index >= len(items) {
				return nil
			}
			at, value = at.AppendToken(strconv.Itoa(offset+index)), items[index]
		}
		offset, sliced = 0, false
	}
	if !sliced && at != "" {
		return []jsontext.Pointer{at}
	}
	items, _ := value.([]any)
	for index := 0; index < len(items) && m.charge(weight(string(at), 1)+pointerSteps); index++ {
		pointers = append(pointers, at.AppendToken(strconv.Itoa(offset+index)))
	}
	return pointers
}

// pointerSteps is about what jq takes to give a path by itself.
const pointerSteps = 10

// position returns an index from the start of a list, or otherwise for what is no number.
func position(index any, length, otherwise int, round func(float64) float64) int {
	number, isNumber := asNumber(index)
	if !isNumber {
		return otherwise
	}
	if number < 0 {
		number += float64(length)
	}
	return int(round(number))
}

// changed returns the fields of an object that a filter has removed or altered. A list that has another length counts whole.
func changed(before, after any, at jsontext.Pointer) (pointers []jsontext.Pointer) {
	switch before := before.(type) {
	case map[string]any:
		if after, isMap := after.(map[string]any); isMap {
			for name, member := range before {
				pointers = append(pointers, changed(member, after[name], at.AppendToken(name))...)
			}
			return pointers
		}
	case []any:
		if after, isList := after.([]any); isList && len(after) == len(before) {
			for index, item := range before {
				pointers = append(pointers, changed(item, after[index], at.AppendToken(strconv.Itoa(index)))...)
			}
			return pointers
		}
	}
	if at == "" || gojq.Compare(before, after) == 0 {
		return nil
	}
	return []jsontext.Pointer{at}
}
