package appspec

import (
	"reflect"
	"strconv"
	"sync"
)

// levelTag marks a field that the first release did not have, with the first level of agent that knows it.
const levelTag = "level"

// Level returns the lowest level of agent that knows every field which the spec sets.
func (s *Spec) Level() int { return levelOf(reflect.ValueOf(s)) }

func levelOf(value reflect.Value) int {
	level := 1
	if value.IsZero() || !hasLevels(value.Type()) {
		return level
	}
	switch value.Kind() {
	case reflect.Pointer:
		return levelOf(value.Elem())
	case reflect.Struct:
		for field, member := range value.Fields() {
			if since, err := strconv.Atoi(field.Tag.Get(levelTag)); err == nil && !member.IsZero() {
				level = max(level, since)
			}
			level = max(level, levelOf(member))
		}
	default:
		for _, item := range value.Seq2() {
			level = max(level, levelOf(item))
		}
	}
	return level
}

// levelled remembers hasLevels, so that an app costs only the parts of its spec that can have a later field.
var levelled sync.Map

func hasLevels(of reflect.Type) bool {
	if known, found := levelled.Load(of); found {
		return known.(bool)
	}
	has := false
	switch of.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Map:
		has = hasLevels(of.Elem())
	case reflect.Struct:
		for field := range of.Fields() {
			has = has || field.Tag.Get(levelTag) != "" || hasLevels(field.Type)
		}
	default:
	}
	levelled.Store(of, has)
	return has
}
