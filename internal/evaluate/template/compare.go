package template

import (
	"fmt"
	"math/big"
	"reflect"
	"slices"
	"strings"

	"github.com/hubward/hubward/internal/data/values"
)

// These stand in for the functions that would trip over how a row's scalars are held: they would find 3 unequal
// to a literal 3, order decimals as text, or print %!s(int64=3).

// equal reports whether first has the same text as any of the others.
func equal(first any, others ...any) (bool, error) {
	plain, err := toValue(append([]any{first}, others...))
	all, _ := plain.([]any)
	if err != nil {
		return false, err
	}
	return slices.ContainsFunc(all[1:], func(other any) bool { return sameText(all[0], other) }), nil
}

func unequal(a, b any) (bool, error) {
	same, err := equal(a, b)
	return !same, err
}

func deepEqual(a, b any) (bool, error) {
	plain, err := toList([]any{a, b})
	return err == nil && reflect.DeepEqual(plain[0], plain[1]), err
}

func toList(list any) ([]any, error) {
	plain, err := toValue(list)
	items, isList := plain.([]any)
	if err == nil && !isList && plain != nil {
		err = fmt.Errorf("it looks in a list, not in %s", values.Describe(plain))
	}
	return items, err
}

func has(needle, haystack any) (bool, error) {
	items, err := toList(haystack)
	if err != nil {
		return false, err
	}
	return equal(needle, items...)
}

func without(list any, unwanted ...any) ([]any, error) {
	items, err := toList(list)
	if err != nil {
		return nil, err
	}
	if unwanted, err = toList(unwanted); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(items, func(item any) bool {
		return slices.ContainsFunc(unwanted, func(other any) bool { return sameText(item, other) })
	}), nil
}

func uniq(list any) ([]any, error) {
	items, err := toList(list)
	seen := map[string]bool{}
	return slices.DeleteFunc(items, func(item any) bool {
		text := values.Text(item)
		repeated := seen[text]
		seen[text] = true
		return repeated
	}), err
}

func sameText(a, b any) bool { return (a == nil) == (b == nil) && values.Text(a) == values.Text(b) }

// ordered returns a comparison that is true for the given signs. It orders two strings as text, and all else as numbers.
func ordered(signs ...int) func(a, b any) (bool, error) {
	return func(a, b any) (bool, error) {
		left, leftIsString := a.(string)
		right, rightIsString := b.(string)
		if leftIsString && rightIsString {
			return slices.Contains(signs, strings.Compare(left, right)), nil
		}
		x, y := exactNumber(a), exactNumber(b)
		if x == nil || y == nil {
			return false, fmt.Errorf("it cannot order %s and %s", values.Describe(a), values.Describe(b))
		}
		return slices.Contains(signs, x.Cmp(y)), nil
	}
}

func exactNumber(result any) *big.Rat {
	value, _ := toValue(result)
	text, _ := values.ScalarText(value)
	// Reading digits takes quadratic time.
	const mostDigits = 1_000
	if len(text) > mostDigits || strings.Trim(text, "-.0123456789") != "" {
		return nil
	}
	number, _ := new(big.Rat).SetString(text)
	return number
}
