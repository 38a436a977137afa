package document

import (
	"iter"
	"maps"
	"reflect"
	"strings"
	"sync"
)

var fieldsByType sync.Map

// fieldsOf returns a struct's fields by their JSON names, with those of embedded structs.
func fieldsOf(structure reflect.Type) map[string]reflect.StructField {
	cached, _ := fieldsByType.Load(structure)
	if fields, found := cached.(map[string]reflect.StructField); found {
		return fields
	}
	fields := map[string]reflect.StructField{}
	for _, field := range reflect.VisibleFields(structure) {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" && name != "-" {
			fields[name] = field
		}
	}
	fieldsByType.Store(structure, fields)
	return fields
}

// FieldNames yields the keys that Decode takes for a struct.
func FieldNames(structure reflect.Type) iter.Seq[string] { return maps.Keys(fieldsOf(structure)) }

// HasField reports whether a key is one of those.
func HasField(structure reflect.Type, key string) bool {
	_, known := fieldsOf(structure)[key]
	return known
}

// MemberType returns the type that Decode wants for a member of a map or list which is to fill the given type.
// Nil stands for a free-form or unknown type.
func MemberType(of reflect.Type, key string) reflect.Type {
	var member reflect.Type
	switch {
	case of == nil:
	case of.Kind() == reflect.Struct:
		member = fieldsOf(of)[key].Type
	case of.Kind() == reflect.Map, of.Kind() == reflect.Slice:
		member = of.Elem()
	}
	if member != nil && member.Kind() == reflect.Pointer {
		member = member.Elem()
	}
	if member != nil && member.Kind() == reflect.Interface {
		return nil
	}
	return member
}
