package template

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"sync"

	"github.com/hubward/hubward/internal/data/values"
)

// toValue turns what a function returned into a value.
func toValue(result any) (any, error) {
	switch typed := result.(type) {
	case nil, string, bool, int64, json.Number:
		return result, nil
	case float64:
		return values.Plain(strconv.FormatFloat(typed, 'f', -1, 64)), nil
	case Deferred:
		return typed.Resolve()
	case error:
		return nil, typed
	case fmt.Stringer:
		return typed.String(), nil
	}
	switch reflected := reflect.ValueOf(result); {
	case reflected.CanInt(), reflected.CanUint():
		return values.Plain(fmt.Sprint(result)), nil
	case reflected.Kind() == reflect.Slice:
		list := make([]any, reflected.Len())
		for i := range list {
			var err error
			if list[i], err = toValue(reflected.Index(i).Interface()); err != nil {
				return nil, err
			}
		}
		return list, nil
	case reflected.Kind() == reflect.Map:
		members := make(values.Map, reflected.Len())
		for key, member := range reflected.Seq2() {
			var err error
			if members[key.String()], err = toValue(member.Interface()); err != nil {
				return nil, err
			}
		}
		return members, nil
	}
	return fmt.Sprint(result), nil
}

// copyMaps copies all that a function may change in place.
func copyMaps(value any) any {
	switch typed := value.(type) {
	case []any:
		list := make([]any, len(typed))
		for i, item := range typed {
			list[i] = copyMaps(item)
		}
		return list
	case values.Map:
		members := make(values.Map, len(typed))
		for key, member := range typed {
			members[key] = copyMaps(member)
		}
		return members
	case Deferred:
		return deferredCopy(sync.OnceValues(func() (any, error) {
			resolved, err := typed.Resolve()
			return copyMaps(resolved), err
		}))
	case []string:
		return slices.Clone(typed)
	case map[string]string:
		return maps.Clone(typed)
	}
	return value
}

type deferredCopy func() (any, error)

func (d deferredCopy) Resolve() (any, error) { return d() }

var anyType = reflect.TypeFor[any]()

// acceptScalars lets a function take any scalar for a string, and a row's numbers for an int. Whether a key
// holds 7 or "7" is often an accident of its spelling, and Go's templates would refuse the one or the other.
func acceptScalars(function any) any {
	target := reflect.ValueOf(function)
	signature := target.Type()
	wanted := make([]reflect.Type, signature.NumIn())
	var loosened []int
	for i := range wanted {
		if wanted[i] = signature.In(i); wanted[i].Kind() == reflect.String || wanted[i].Kind() == reflect.Int {
			wanted[i], loosened = anyType, append(loosened, i)
		}
	}
	if loosened == nil {
		return function
	}
	results := make([]reflect.Type, signature.NumOut())
	for i := range results {
		results[i] = signature.Out(i)
	}
	return reflect.MakeFunc(reflect.FuncOf(wanted, results, signature.IsVariadic()), func(args []reflect.Value) []reflect.Value {
		for _, i := range loosened {
			converted, err := toScalar(args[i].Interface(), signature.In(i).Kind())
			if err != nil {
				panic(err) // Go's templates report a function's panic as its error, and not every function can return one.
			}
			args[i] = reflect.ValueOf(converted)
		}
		if signature.IsVariadic() {
			return target.CallSlice(args)
		}
		return target.Call(args)
	}).Interface()
}

func toScalar(argument any, kind reflect.Kind) (any, error) {
	value, err := toValue(argument)
	if err != nil {
		return nil, err
	}
	text, isScalar := values.ScalarText(value)
	if kind == reflect.String {
		if !isScalar {
			return nil, fmt.Errorf("it takes a string, not %s", values.Describe(value))
		}
		return text, nil
	}
	integer, err := strconv.Atoi(text)
	if err != nil {
		return nil, fmt.Errorf("it takes a whole number, not %s", values.Describe(value))
	}
	return integer, nil
}

// withFloats makes a function see each decimal among its arguments as a float64.
func withFloats(function any) any {
	target := reflect.ValueOf(function)
	return reflect.MakeFunc(target.Type(), func(args []reflect.Value) []reflect.Value {
		if last := len(args) - 1; target.Type().IsVariadic() {
			rest := args[last]
			args = args[:last:last]
			for _, arg := range rest.Seq2() {
				args = append(args, arg)
			}
		}
		for i, arg := range args {
			if decimal, isDecimal := arg.Interface().(json.Number); isDecimal {
				number, _ := decimal.Float64() // Only a decimal that float64 prints back is held as a number.
				args[i] = reflect.ValueOf(number)
			}
		}
		return target.Call(args)
	}).Interface()
}
