package render

import (
	"fmt"
	"strings"
	"text/template"

	"github.com/hubward/hubward/internal/limit"
)

// keptFunction is called on what include and tpl give to a variable.
const keptFunction = "countKept"

// textBudget counts the text that the functions of one render make. Going over it panics, which Go's templates
// report as the function's error: most of these functions cannot return one.
type textBudget struct{ spent float64 }

func (b *textBudget) spend(count, each int) {
	size := float64(max(count, 0)) * float64(max(each, 0))
	if size > limit.RenderedBytes {
		panic(fmt.Errorf("the text would be longer than the limit of %d MiB", limit.RenderedBytes>>20))
	}
	if b.spent += size; b.spent > limit.ChartTextBytes {
		panic(fmt.Errorf("the chart's functions make more text than the limit of %d MiB", limit.ChartTextBytes>>20))
	}
}

func (b *textBudget) made(text string) string {
	b.spend(len(text), 1)
	return text
}

// guardSized refuses, before any is made, the text whose length is set by an argument.
func (b *textBudget) guardSized(functions template.FuncMap) {
	functions["repeat"] = func(count int, text string) string {
		b.spend(count, len(text))
		return strings.Repeat(text, count)
	}
	for _, name := range []string{"indent", "nindent"} {
		indent := sprigFunction[func(int, string) string](name)
		functions[name] = func(spaces int, text string) string {
			b.spend(spaces, 1+strings.Count(text, "\n"))
			b.spend(len(text), 1)
			return indent(spaces, text)
		}
	}
	functions["replace"] = func(old, replacement, text string) string {
		b.spend(strings.Count(text, old), len(replacement)-len(old))
		return strings.ReplaceAll(text, old, replacement)
	}
	for _, name := range []string{"randAlpha", "randAlphaNum", "randAscii", "randNumeric"} {
		random, _ := functions[name].(func(int) string)
		functions[name] = func(count int) string { return random(b.randomLength(count)) }
	}
	random, _ := functions["randBytes"].(func(int) (string, error))
	functions["randBytes"] = func(count int) (string, error) { return random(b.randomLength(count)) }
}

func (b *textBudget) randomLength(count int) int {
	if count > limit.ChartRandomBytes {
		panic(fmt.Errorf("the random text would be longer than the limit of %d MiB", limit.ChartRandomBytes>>20))
	}
	b.spend(count, 1)
	return count
}

// guardGrowing counts the results of the functions by which a loop could double a value without printing it.
func (b *textBudget) guardGrowing(functions template.FuncMap) {
	type joiner = func(...any) string
	for name, join := range map[string]joiner{
		"print": fmt.Sprint, "println": fmt.Sprintln,
		"cat": sprigFunction[joiner]("cat"), "quote": sprigFunction[joiner]("quote"), "squote": sprigFunction[joiner]("squote"),
	} {
		functions[name] = func(args ...any) string { return b.made(join(args...)) }
	}
	for _, name := range []string{"b64enc", "b32enc"} {
		encode := sprigFunction[func(string) string](name)
		functions[name] = func(text string) string { return b.made(encode(text)) }
	}
	functions["printf"] = func(format string, args ...any) string { return b.made(fmt.Sprintf(format, args...)) }
	functions["toString"] = func(value any) string { return b.made(sprigFunction[func(any) string]("toString")(value)) }
	functions["join"] = func(separator string, list any) string {
		return b.made(sprigFunction[func(string, any) string]("join")(separator, list))
	}
	functions["concat"] = func(lists ...any) any {
		joined := sprigFunction[func(...any) any]("concat")(lists...)
		if items, _ := joined.([]any); len(items) > limit.ChartLoopItems {
			panic(fmt.Errorf("the list is longer than the limit of %d items", limit.ChartLoopItems))
		}
		return joined
	}
	functions[keptFunction] = func(value any) any {
		text, _ := value.(string)
		b.made(text)
		return value
	}
}
