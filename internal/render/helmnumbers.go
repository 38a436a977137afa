package render

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"reflect"
	"strconv"
	"strings"
	"text/template"

	"go.yaml.in/yaml/v3"

	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/render/appspec"
)

// Helm reads every number of a values file as a float64, and charts rely on that. An inline number is one too. Only
// one that would then print otherwise than it was written has a type of this file, which passes for a float64.
type writtenNumber interface {
	fmt.Stringer
	// plain is the float64, or an int64 where that would lose digits.
	plain() any
}

type (
	// fullFloat prints without an exponent.
	fullFloat float64
	// wholeFloat prints as 1.0 does.
	wholeFloat float64
	// longInteger has more digits than a float64 holds.
	longInteger int64
)

func (n fullFloat) String() string   { return strconv.FormatFloat(float64(n), 'f', -1, 64) }
func (n wholeFloat) String() string  { return strconv.FormatFloat(float64(n), 'f', 1, 64) }
func (n longInteger) String() string { return strconv.FormatInt(int64(n), 10) }

func (n fullFloat) plain() any   { return float64(n) }
func (n wholeFloat) plain() any  { return float64(n) }
func (n longInteger) plain() any { return int64(n) }

func (n fullFloat) Format(out fmt.State, verb rune)  { formatNumber(out, verb, n, float64(n)) }
func (n wholeFloat) Format(out fmt.State, verb rune) { formatNumber(out, verb, n, float64(n)) }
func (n longInteger) Format(out fmt.State, verb rune) {
	formatNumber(out, verb, n, new(big.Float).SetInt64(int64(n)))
}

// MarshalYAML serves toYamlPretty, the one encoder that would give an exponent.
func (n fullFloat) MarshalYAML() (any, error) {
	return &yaml.Node{Kind: yaml.ScalarNode, Value: n.String()}, nil
}

func formatNumber(out fmt.State, verb rune, number writtenNumber, float any) {
	shown := float
	if integer, err := strconv.ParseInt(strings.TrimSuffix(number.String(), ".0"), 10, 64); verb == 'd' && err == nil {
		shown = integer
	} else if strings.ContainsRune("vsq", verb) {
		shown = number.String()
	}
	fmt.Fprintf(out, fmt.FormatString(out, verb), shown)
}

// chartNumber returns the conversion that gives an inline scalar the type in which a chart sees it.
func chartNumber(numbers appspec.Numbers) func(scalar any) any {
	return func(scalar any) any {
		float, printsBack, isNumber := values.Float(scalar)
		integer, isInteger := scalar.(int64)
		switch {
		case !isNumber:
			return scalar
		case printsBack || numbers == appspec.NumbersAsFloats:
			return float
		case isInteger && (integer >= 1<<53 || integer <= -1<<53):
			return longInteger(integer)
		case isInteger || scalar == json.Number(fullFloat(float).String()):
			return fullFloat(float)
		case values.IsWholeDecimal(scalar):
			return wholeFloat(float)
		}
		return scalar
	}
}

func isWrittenNumber(scalar any) bool {
	_, written := scalar.(writtenNumber)
	return written
}

func plainNumber(scalar any) any {
	if number, written := scalar.(writtenNumber); written {
		return number.plain()
	}
	return scalar
}

func floatNumber(scalar any) any {
	if long, isLong := scalar.(longInteger); isLong {
		return float64(long)
	}
	return plainNumber(scalar)
}

func withPlainNumbers(final map[string]any) map[string]any { return values.Convert(final, plainNumber) }

// numberFunctions returns stand-ins for the functions that would tell a writtenNumber from a float64, if the values have
// one. Sprig's arithmetic takes a type that it does not know for 0.
func numberFunctions(given map[string]any) template.FuncMap {
	if !values.Contains(given, isWrittenNumber) {
		return nil
	}
	functions := template.FuncMap{}
	if values.Contains(given, isLongInteger) {
		addComparisons(functions)
	}
	for name := range strings.FieldsSeq("int int64 float64 add add1 sub div mod mul max min biggest addf add1f subf divf mulf maxf minf ceil floor round") {
		functions[name] = converting(sprigFunctions()[name], plainNumber)
	}
	for name := range strings.FieldsSeq("kindIs kindOf typeIs typeIsLike typeOf") {
		functions[name] = converting(sprigFunctions()[name], floatNumber)
	}
	for name := range strings.FieldsSeq("deepEqual has mustHas") {
		functions[name] = converting(sprigFunctions()[name], func(arg any) any { return values.ConvertValue(arg, plainNumber) })
	}
	return functions
}

// converting returns a function that converts each argument of no fixed type, and then calls the given one.
func converting(function any, convert func(arg any) any) any {
	target := reflect.ValueOf(function)
	return reflect.MakeFunc(target.Type(), func(given []reflect.Value) []reflect.Value {
		args := given
		if last := len(given) - 1; target.Type().IsVariadic() {
			args = given[:last:last]
			for _, arg := range given[last].Seq2() {
				args = append(args, arg)
			}
		}
		for i, arg := range args {
			if arg.Kind() == reflect.Interface && !arg.IsNil() {
				args[i] = reflect.ValueOf(convert(arg.Interface()))
			}
		}
		return target.Call(args)
	}).Interface()
}

func isLongInteger(scalar any) bool {
	_, isLong := scalar.(longInteger)
	return isLong
}

// addComparisons lets a longInteger be compared with a float64. Two of them are still compared by all their digits.
func addComparisons(functions template.FuncMap) {
	for _, name := range []string{"ne", "lt", "le", "gt", "ge"} {
		functions[name] = comparison(name)
	}
	equal := comparison("eq")
	functions["eq"] = func(first, second any, rest ...any) (bool, error) {
		same, err := equal(first, second)
		for i := 0; i < len(rest) && !same && err == nil; i++ {
			same, err = equal(first, rest[i])
		}
		return same, err
	}
}

// comparison calls a built-in function of text/template, which only a template can reach.
func comparison(name string) func(a, b any) (bool, error) {
	builtIn := template.Must(template.New(name).Parse("{{" + name + " .A .B}}"))
	return func(a, b any) (bool, error) {
		if reflect.ValueOf(a).CanFloat() || reflect.ValueOf(b).CanFloat() {
			a, b = floatNumber(a), floatNumber(b)
		}
		var answer strings.Builder
		err := builtIn.Execute(&answer, struct{ A, B any }{a, b})
		for errors.Unwrap(err) != nil {
			err = errors.Unwrap(err) // The rest places it in the template above.
		}
		return answer.String() == "true", err
	}
}
