package template

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/limit"
)

// These stand in for the sprig functions whose arguments say how much to make, and refuse before making it.

func fits(base, count, each int) bool {
	return each <= 0 || count <= (limit.TemplateOutputBytes-base)/each
}

func repeat(count int, text string) (string, error) {
	if !fits(0, count, len(text)) {
		return "", ErrTooLarge
	}
	return strings.Repeat(text, max(count, 0)), nil
}

func replace(old, replacement, text string) (string, error) {
	if !fits(len(text), strings.Count(text, old), len(replacement)-len(old)) {
		return "", ErrTooLarge
	}
	return strings.ReplaceAll(text, old, replacement), nil
}

func indent(spaces int, text string) (string, error) {
	padding, err := repeat(spaces, " ")
	if err != nil {
		return "", err
	}
	indented, err := replace("\n", "\n"+padding, text)
	return padding + indented, err
}

func nindent(spaces int, text string) (string, error) {
	indented, err := indent(spaces, text)
	return "\n" + indented, err
}

func join(separator string, list any) (string, error) {
	plain, err := toValue(list)
	items, isList := plain.([]any)
	if !isList {
		items = []any{plain}
	}
	if err != nil || !fits(0, len(items)-1, len(separator)) {
		return "", cmp.Or(err, ErrTooLarge)
	}
	var texts []string
	for _, item := range items {
		if item != nil {
			texts = append(texts, values.Text(item))
		}
	}
	return strings.Join(texts, separator), nil
}

func wrapWith(fromSprig any) func(width int, separator, text string) (string, error) {
	wrap, _ := fromSprig.(func(int, string, string) string)
	return func(width int, separator, text string) (string, error) {
		if !fits(len(text), len(text)/max(width/2, 1), len(separator)) {
			return "", ErrTooLarge
		}
		return wrap(width, separator, text), nil
	}
}

func regexReplace(pattern, text, replacement string) (string, error) {
	expression, err := regexp.Compile(pattern)
	if err != nil {
		return "", err
	}
	matches, matched := 0, 0
	expression.ReplaceAllStringFunc(text, func(match string) string {
		matches, matched = matches+1, matched+len(match)
		return ""
	})
	// Each $ may bring in as much as a whole match.
	if !fits(len(text), matches, len(replacement)) || !fits(0, strings.Count(replacement, "$"), matched) {
		return "", ErrTooLarge
	}
	return expression.ReplaceAllString(text, replacement), nil
}

func regexReplaceLiteral(pattern, text, replacement string) (string, error) {
	return regexReplace(pattern, text, strings.ReplaceAll(replacement, "$", "$$"))
}

func untilStep(start, stop, step int) ([]int, error) {
	counted := []int{}
	for i := start; step > 0 && i < stop || step < 0 && i > stop; i += step {
		if len(counted) == limit.TemplateSteps {
			return nil, errTooManySteps
		}
		counted = append(counted, i)
	}
	return counted, nil
}

func direction(start, stop int) int {
	if stop < start {
		return -1
	}
	return 1
}

func until(stop int) ([]int, error) { return untilStep(0, stop, direction(0, stop)) }

// seq counts like the command of that name: to last, from first to last, or from first by a step to last.
func seq(args ...int) (string, error) {
	if len(args) == 0 || len(args) > 3 {
		return "", errors.New("it takes one, two or three numbers")
	}
	first, last := 1, args[len(args)-1]
	if len(args) > 1 {
		first = args[0]
	}
	step := direction(first, last)
	if len(args) == 3 {
		step = args[1]
	}
	counted, err := untilStep(first, last+direction(first, last), step)
	return strings.Trim(fmt.Sprint(counted), "[]"), err
}

// printfSize finds what makes a verb print more than its argument: a width, a precision, or an index that uses one again.
var printfSize = regexp.MustCompile(`\*|\[\d+\]|\d+`)

var printfVerb = regexp.MustCompile(`%[^a-zA-Z%]*[a-zA-Z%]`)

// widestPadding is the most that fmt takes as a width or a precision.
const widestPadding = 1_000_000

// printfFits reports whether the padding and the repeats that a format asks for are within the limit.
func printfFits(format string, args []any) bool {
	// Most formats ask for neither, and one may run for every app of the fleet.
	if !strings.ContainsAny(format, "*0123456789") {
		return true
	}
	widest, largest, repeats := 0, 0, strings.Contains(format, "[")
	for _, arg := range args {
		if value := reflect.ValueOf(arg); value.CanInt() {
			widest = max(widest, int(min(max(value.Int(), -value.Int()), widestPadding)))
		}
		if repeats {
			largest = max(largest, len(fmt.Sprint(arg)))
		}
	}
	total := 0
	for _, verb := range printfVerb.FindAllString(format, -1) {
		for _, size := range printfSize.FindAllString(verb, -1) {
			switch width, _ := strconv.Atoi(size); size[0] {
			case '*':
				total += widest
			case '[':
				total += largest
			default:
				total += min(width, widestPadding)
			}
		}
	}
	return total <= limit.TemplateOutputBytes
}

func hasAddress(arg any) bool {
	kind := reflect.ValueOf(arg).Kind()
	return kind == reflect.Map || kind == reflect.Slice || kind == reflect.Pointer
}

func printsAddress(format string) bool {
	return strings.Contains(format, "p") &&
		slices.ContainsFunc(printfVerb.FindAllString(format, -1), func(verb string) bool { return strings.HasSuffix(verb, "p") })
}

func printf(format string, args ...any) (string, error) {
	if !printfFits(format, args) {
		return "", ErrTooLarge
	} else if slices.ContainsFunc(args, hasAddress) && printsAddress(format) {
		return "", errors.New("%p is not allowed, since an address differs from one run to the next")
	}
	for i, arg := range args {
		switch arg.(type) {
		case bool, int64, json.Number:
			args[i] = printable{arg}
		}
	}
	return fmt.Sprintf(format, args...), nil
}

// printable is a scalar that suits the verbs for text and for decimals alike.
type printable struct{ value any }

func (p printable) Format(state fmt.State, verb rune) {
	value := p.value
	if verb == 's' || verb == 'q' {
		value = values.Text(value)
	} else if number := exactNumber(value); number != nil && strings.ContainsRune("efg", verb) {
		value, _ = number.Float64()
	}
	fmt.Fprintf(state, fmt.FormatString(state, verb), value)
}
