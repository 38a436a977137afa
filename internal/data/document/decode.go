package document

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/hubward/hubward/internal/data/values"
)

// Decode fills the Go value that into points to, by its JSON names, and refuses a field that it lacks.
// A null leaves its field alone, any scalar may fill a string, and free-form maps are shared rather than copied.
// An error is a *FieldError.
func Decode(value, into any) error { return decoder{}.run(value, into) }

// DecodeTemplate is Decode for a value whose strings may be templates. Where it is not a string that is wanted,
// a template is skipped, since what it will give is not known yet.
func DecodeTemplate(value, into any) error { return decoder{templates: true}.run(value, into) }

type decoder struct {
	templates bool
	sorted    bool
}

func (d decoder) run(value, into any) error {
	target := reflect.ValueOf(into).Elem()
	if d.decode(value, target) == nil {
		return nil
	}
	// Sorting is paid for only on failure, to report the same one of several mistakes every time.
	d.sorted = true
	if err := d.decode(value, target); err != nil {
		return err
	}
	return nil
}

func (d decoder) isTemplate(value any) bool {
	text, isString := value.(string)
	return d.templates && isString && strings.Contains(text, "{{")
}

func (d decoder) decode(value any, target reflect.Value) *FieldError {
	if value == nil {
		return nil
	}
	switch target.Kind() {
	case reflect.Pointer:
		if target.IsNil() {
			target.Set(reflect.New(target.Type().Elem()))
		}
		return d.decode(value, target.Elem())
	case reflect.Interface:
		target.Set(reflect.ValueOf(value))
		return nil
	case reflect.Struct:
		return d.decodeStruct(value, target)
	case reflect.Map:
		return d.decodeMap(value, target)
	case reflect.Slice:
		return d.decodeList(value, target)
	default:
		return d.decodeScalar(value, target)
	}
}

func (d decoder) mismatch(value any, wanted string) *FieldError {
	if d.isTemplate(value) {
		return nil
	}
	return &FieldError{Message: fmt.Sprintf("must be %s, not %s", wanted, values.Describe(value))}
}

func (d decoder) decodeScalar(value any, target reflect.Value) *FieldError {
	text, isScalar := values.ScalarText(value)
	switch target.Kind() {
	case reflect.String:
		if !isScalar {
			return d.mismatch(value, "a string")
		}
		target.SetString(text)
	case reflect.Bool:
		if text != "true" && text != "false" {
			return d.mismatch(value, "true or false")
		}
		target.SetBool(text == "true")
	case reflect.Float64:
		number, err := strconv.ParseFloat(text, 64)
		if err != nil || math.IsNaN(number) || math.IsInf(number, 0) {
			return d.mismatch(value, "a number")
		}
		target.SetFloat(number)
	default:
		integer, err := strconv.ParseInt(text, 10, target.Type().Bits())
		if err != nil {
			return d.mismatch(value, "a whole number")
		}
		target.SetInt(integer)
	}
	return nil
}

func (d decoder) decodeList(value any, target reflect.Value) *FieldError {
	items, isList := value.([]any)
	if !isList {
		return d.mismatch(value, "a list")
	}
	target.Set(reflect.MakeSlice(target.Type(), len(items), len(items)))
	for i, item := range items {
		if err := d.decode(item, target.Index(i)); err != nil {
			return err.within(strconv.Itoa(i))
		}
	}
	return nil
}

func (d decoder) decodeMap(value any, target reflect.Value) *FieldError {
	members, isMap := value.(values.Map)
	if !isMap {
		return d.mismatch(value, "a map")
	}
	if target.Type().Elem().Kind() == reflect.Interface {
		target.Set(reflect.ValueOf(members))
		return nil
	}
	target.Set(reflect.MakeMapWithSize(target.Type(), len(members)))
	decoded := reflect.New(target.Type().Elem()).Elem()
	return d.eachMember(members, func(key string, member any) *FieldError {
		if member == nil {
			return nil
		}
		decoded.SetZero()
		err := d.decode(member, decoded)
		target.SetMapIndex(reflect.ValueOf(key), decoded)
		return err
	})
}

func (d decoder) decodeStruct(value any, target reflect.Value) *FieldError {
	members, isMap := value.(values.Map)
	if !isMap {
		return d.decodeShorthand(value, target)
	}
	fields := fieldsOf(target.Type())
	return d.eachMember(members, func(key string, member any) *FieldError {
		if field, known := fields[key]; known {
			return d.decode(member, target.FieldByIndex(field.Index))
		}
		if d.isTemplate(key) {
			return nil
		}
		return &FieldError{Message: fmt.Sprintf("unknown field %q%s", key, values.Suggest(key, maps.Keys(fields))), unknown: true}
	})
}

// decodeShorthand fills a struct that is written as a scalar, such as a duration.
func (d decoder) decodeShorthand(value any, target reflect.Value) *FieldError {
	shorthand, hasShorthand := reflect.TypeAssert[json.Unmarshaler](target.Addr())
	text, isScalar := values.ScalarText(value)
	if !hasShorthand || !isScalar {
		return d.mismatch(value, "a map")
	}
	if shorthand.UnmarshalJSON([]byte(values.JSON(value))) == nil {
		return nil
	}
	if err := shorthand.UnmarshalJSON([]byte(values.JSON(text))); err != nil {
		return &FieldError{Message: strings.TrimPrefix(err.Error(), "time: ")}
	}
	return nil
}

func (d decoder) eachMember(members values.Map, visit func(key string, member any) *FieldError) *FieldError {
	if d.sorted {
		for _, key := range slices.Sorted(maps.Keys(members)) {
			if err := visit(key, members[key]); err != nil {
				return err.within(key)
			}
		}
		return nil
	}
	for key, member := range members {
		if err := visit(key, member); err != nil {
			return err.within(key)
		}
	}
	return nil
}
