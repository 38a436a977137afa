package render

import (
	"bytes"
	"context"
	"fmt"
	"regexp"
	"text/template"

	"github.com/hubward/hubward/internal/limit"
)

// turnFunction is called at the top of every loop.
const turnFunction = "countLoop"

var (
	rangeStart = regexp.MustCompile(`^\{\{-?\s*range\b`)
	// Helm's include and tpl cannot be wrapped, so their result is counted where it replaces a variable's.
	keptOutput = regexp.MustCompile(`(?s)^(\{\{-?\s*\$\w+\s*=[\s(]*(?:include|tpl)\s.*?[^|\s])(\s+-\}\}|\s*\}\})$`)
)

// countLoops adds a call of turnFunction to each loop of a template, since nothing else can stop one that
// runs. Every line keeps its number, and the output stays the same.
func countLoops(text []byte) []byte {
	if !bytes.Contains(text, []byte("range")) {
		return text
	}
	counted := make([]byte, 0, len(text)+len(text)/8)
	for {
		start := bytes.Index(text, []byte("{{"))
		if start < 0 {
			return append(counted, text...)
		}
		end := start + actionLength(text[start:])
		action := text[start:end]
		counted = append(counted, text[:start]...)
		if parts := keptOutput.FindSubmatch(action); parts != nil {
			counted = fmt.Appendf(counted, "%s | %s%s", parts[1], keptFunction, parts[2])
		} else {
			counted = append(counted, action...)
		}
		switch {
		case !rangeStart.Match(action):
		case bytes.HasSuffix(action, []byte("-}}")):
			counted = append(counted, "{{"+turnFunction+" -}}"...)
		case bytes.HasSuffix(action, []byte("}}")):
			counted = append(counted, "{{"+turnFunction+"}}"...)
		}
		text = text[end:]
	}
}

// actionLength finds the end of the action that text starts with, looking past strings and comments.
func actionLength(text []byte) int {
	var closer string
	for i := len("{{"); i < len(text); i++ {
		at := func(mark string) bool { return bytes.HasPrefix(text[i:], []byte(mark)) }
		switch {
		case closer == "" && at("}}"):
			return i + len("}}")
		case closer == "" && at("/*"):
			closer, i = "*/", i+1
		case closer == "" && (at(`"`) || at("'") || at("`")):
			closer = string(text[i])
		case (closer == `"` || closer == "'") && at(`\`):
			i++
		case closer != "" && at(closer):
			closer = ""
		}
	}
	return len(text)
}

// addBoundedFunctions guards the functions by which a mistyped number would use up the process's memory.
// Each calls sprig's own once the cost is known to be within the limit.
func addBoundedFunctions(ctx context.Context, functions template.FuncMap) {
	turns := 0
	functions[turnFunction] = func() (string, error) {
		if turns++; turns > limit.ChartLoopItems {
			return "", fmt.Errorf("the chart loops more than the limit of %d times", limit.ChartLoopItems)
		}
		return "", ctx.Err()
	}
	items := 0.0
	spend := func(start, stop, step int) error {
		if step != 0 {
			items += max((float64(stop)-float64(start))/float64(step), (float64(start)-float64(stop))/float64(step))
		}
		if items > limit.ChartLoopItems {
			return fmt.Errorf("the chart counts through more than the limit of %d numbers", limit.ChartLoopItems)
		}
		return ctx.Err()
	}
	functions["until"] = func(count int) ([]int, error) {
		return after(spend(0, count, 1), func() []int { return sprigFunction[func(int) []int]("until")(count) })
	}
	functions["untilStep"] = func(start, stop, step int) ([]int, error) {
		return after(spend(start, stop, step), func() []int { return sprigFunction[func(int, int, int) []int]("untilStep")(start, stop, step) })
	}
	functions["seq"] = func(bounds ...int) (string, error) {
		var err error
		switch len(bounds) {
		case 1:
			err = spend(1, bounds[0], 1)
		case 2:
			err = spend(bounds[0], bounds[1], 1)
		case 3:
			err = spend(bounds[0], bounds[2], bounds[1])
		}
		return after(err, func() string { return sprigFunction[func(...int) string]("seq")(bounds...) })
	}
	text := &textBudget{}
	text.guardSized(functions)
	text.guardGrowing(functions)
}

func sprigFunction[F any](name string) F {
	function, _ := sprigFunctions()[name].(F)
	return function
}

func after[T any](check error, compute func() T) (result T, err error) {
	if check != nil {
		return result, check
	}
	return compute(), nil
}
