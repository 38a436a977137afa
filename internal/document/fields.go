package document

import (
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"sync"
)

// FieldError is a mistake in one field of a value. Node.Blame finds its line.
type FieldError struct {
	// Path is keys and list indexes.
	Path    []string
	Message string
	// unknown says that the message already names the last key.
	unknown bool
}

// FieldErrorf returns a mistake at a dotted path.
func FieldErrorf(dotted, format string, args ...any) error {
	return &FieldError{Path: strings.Split(dotted, "."), Message: fmt.Sprintf(format, args...)}
}

// Error gives the path, then the mistake.
func (e *FieldError) Error() string {
	path := e.Path
	if e.unknown {
		path = path[:len(path)-1]
	}
	var text strings.Builder
	for _, key := range path {
		if _, err := strconv.Atoi(key); err == nil {
			text.WriteString("[" + key + "]")
		} else {
			text.WriteString("." + key)
		}
	}
	if text.Len() == 0 {
		return e.Message
	}
	return strings.TrimPrefix(text.String(), ".") + ": " + e.Message
}

func (e *FieldError) within(key string) *FieldError {
	e.Path = append([]string{key}, e.Path...)
	return e
}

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
