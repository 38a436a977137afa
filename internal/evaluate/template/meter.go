package template

import (
	"fmt"
	"reflect"
	"regexp"
	"regexp/syntax"
	"strings"

	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/limit"
)

// Work is counted in bytes and not in time, so that every replica refuses the same templates.

var errTooMuchWork = fmt.Errorf("the template is over the limit of %d MiB for all that its functions read and make", limit.TemplateWorkBytes>>20)

// perCall is the work of a call or a loop turn by itself. A byte of work takes about a nanosecond.
const perCall = 1 << 10

// unmetered functions neither copy nor walk their arguments.
var unmetered = setOf(`default coalesce empty ternary all any hasKey get dig pick pluck first mustFirst last mustLast
	kindOf kindIs typeOf typeIs typeIsLike`)

// surcharges give the work of the functions whose work is more than the size of their arguments.
var surcharges = map[string]func(args []any) int{
	"split": splitWork, "splitList": splitWork, "splitn": splitWork,
	"semver": versionWork, "semverCompare": versionWork,
	"trimAll": trimWork, "trimall": trimWork, "without": withoutWork, "mustWithout": withoutWork,
	"regexMatch": searchWork, "mustRegexMatch": searchWork, "regexFind": searchWork, "mustRegexFind": searchWork,
	"regexFindAll": searchAllWork, "mustRegexFindAll": searchAllWork, "regexSplit": searchAllWork, "mustRegexSplit": searchAllWork,
	"regexReplaceAll": searchAllWork, "mustRegexReplaceAll": searchAllWork,
	"regexReplaceAllLiteral": searchAllWork, "mustRegexReplaceAllLiteral": searchAllWork,
}

// metered returns a function that pays for its arguments before it runs, and then for its result.
func (m *machine) metered(name string, function any) any {
	if unmetered[name] {
		return function
	}
	target, surcharge := reflect.ValueOf(function), surcharges[name]
	call := target.Call
	if target.Type().IsVariadic() {
		call = target.CallSlice
	}
	return reflect.MakeFunc(target.Type(), func(args []reflect.Value) []reflect.Value {
		given := make([]any, len(args))
		for i, arg := range args {
			given[i] = arg.Interface()
		}
		must(m.pay(perCall))
		must(m.read(given))
		if surcharge != nil {
			must(m.pay(surcharge(given)))
		}
		results := call(args)
		// A list or a map that grows only points to what has been paid for.
		result := results[0].Interface()
		if _, isText := result.(string); isText || !growing[name] {
			must(m.read(result))
		}
		return results
	}).Interface()
}

func must(err error) {
	if err != nil {
		panic(ownError{err}) // Go's templates report a function's panic as its error, and not every function can return one.
	}
}

func (m *machine) pay(bytes int) error {
	if m.work -= bytes; m.work < 0 {
		return errTooMuchWork
	}
	return nil
}

// read pays for a walk over a value. It refuses one that is too large to be walked or written out: what is shared can be
// small in memory, and set can make it larger after it was last checked.
func (m *machine) read(value any) error {
	left := spend(value, limit.TemplatedBytes, 0)
	if left < 0 {
		return ErrTooLarge
	}
	return m.pay(limit.TemplatedBytes - left)
}

func textOf(arg any) string {
	text, _ := values.ScalarText(arg)
	return text
}

// splitWork is the memory for the pieces, which split keeps in a map.
func splitWork(args []any) int {
	return 8 * perValue * strings.Count(textOf(args[len(args)-1]), textOf(args[0]))
}

// versionWork is for the regular expressions by which versions and ranges are read.
func versionWork(args []any) int { return perCall * len(textOf(args[0])) }

func trimWork(args []any) int { return len(textOf(args[0])) * len(textOf(args[1])) / perValue }

func withoutWork(args []any) int {
	unwanted, _ := args[1].([]any)
	return len(unwanted) * (limit.TemplatedBytes - spend(args[0], limit.TemplatedBytes, 0))
}

// searchWork is the most steps that one search may take: each instruction of the expression at each byte.
func searchWork(args []any) int {
	// Parsing a class such as \pL takes far more memory than its text.
	const perPatternByte = 4 << 10
	pattern := textOf(args[0])
	if len(pattern) > limit.TemplateWorkBytes/perPatternByte {
		return limit.TemplateWorkBytes
	}
	parsed, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return len(pattern) * perValue
	}
	compiled, _ := syntax.Compile(parsed.Simplify()) // It has no errors of its own.
	return len(compiled.Inst) * (len(textOf(args[1])) + 4*perValue)
}

// searchAllWork allows for each search reading to the end of the text, as that for a*b|a does.
func searchAllWork(args []any) int {
	each := searchWork(args)
	if each >= limit.TemplateWorkBytes {
		return each
	}
	expression, err := regexp.Compile(textOf(args[0]))
	if err != nil {
		return each
	}
	return each * (1 + len(expression.FindAllStringIndex(textOf(args[1]), limit.TemplateWorkBytes/each)))
}
