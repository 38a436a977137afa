package template

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/data/values"
)

func dialects() map[string]Dialect {
	return map[string]Dialect{"native": Native{}, "deferred": Native{Deferred: true}, "standard": Standard{Functions: Functions()}}
}

func evaluateIn(dialect Dialect, text string, row values.Map) (any, error) {
	compiled, err := dialect.Compile(text, AnyValue)
	if err != nil {
		return nil, err
	}
	return compiled.Evaluate(row)
}

func TestARunawayTemplateIsRefusedInEveryDialect(t *testing.T) {
	const (
		big = `{{ $s := repeat 9999999 "x" }}`
		// Each map is small when it is last checked, and the first ends up with 2^60 leaves.
		growsLater = `{{ $top := dict }}{{ $at := $top }}{{ range 60 }}{{ $next := dict }}{{ $_ := set $at "a" $next }}{{ $_ = set $at "b" $next }}{{ $at = $next }}{{ end }}`
	)
	nested := func(depth int, inner string) string {
		return strings.Repeat("{{if 1}}", depth) + inner + strings.Repeat("{{end}}", depth)
	}
	for name, text := range map[string]string{
		"deep blocks":               nested(2_000, ""),
		"too many actions to parse": nested(100_000, ""),
		"recursion through blocks":  `{{define "a"}}` + nested(200, `{{template "a"}}`) + `{{end}}{{template "a"}}`,
		"many large arguments":      big + "{{ print" + strings.Repeat(" $s", 9_999) + " }}",
		"work that prints nothing":  big + "{{ range 99999 }}{{ $_ := hasPrefix `y` $s }}{{ end }}",
		"splitting":                 big + "{{ split `` $s | len }}",
		"a slow search":             big + "{{ regexMatch `(x?){999}y` $s }}",
		"many slow searches":        "{{ regexFindAll `x|y{999}` (repeat 99999 `x`) -1 | len }}",
		"printing what grew":        growsLater + "{{ $top }}",
		"encoding what grew":        growsLater + "{{ toJson $top }}",
	} {
		for dialectName, dialect := range dialects() {
			if _, err := evaluateIn(dialect, text, values.Map{}); err == nil || !strings.Contains(err.Error(), "over the limit") {
				t.Errorf("%s, %s: got %.200v", name, dialectName, err)
			}
		}
	}
}

func TestALoopOverAWholeFleetIsWithinTheLimits(t *testing.T) {
	cluster := values.Map{"name": "east-1", "labels": map[string]string{"env": "prod", "region": "eu-west", "team": "shop"}}
	row := values.Map{"clusters": slices.Repeat([]any{cluster}, 1_000)}
	const text = "{{ $all := list }}{{ range .clusters }}{{ if regexMatch `^east-\\d+$` .name }}{{ $all = append $all . }}{{ end }}{{ end }}{{ len $all }}"
	if got, err := evaluateIn(dialects()["standard"], text, row); err != nil || got != "1000" {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestTheStringsOfADocumentShareOneLimit(t *testing.T) {
	documents, err := document.Parse("a.yaml", []byte(strings.Repeat("- '{{big}}'\n", 100)))
	if err != nil {
		t.Fatal(err)
	}
	tree, err := Compile(documents[0], nil, Native{})
	if err != nil {
		t.Fatal(err)
	}
	if _, err := tree.Render(values.Map{"big": strings.Repeat("x", 1<<20)}); err == nil || !strings.Contains(err.Error(), "a.yaml:64: the templates' output is over the limit") {
		t.Errorf("got %v", err)
	}
}

type shared struct{ value any }

func (s shared) Resolve() (any, error) { return s.value, nil }

func TestNoFunctionChangesARowThatOthersShare(t *testing.T) {
	newRow := func() values.Map {
		return values.Map{"segments": []string{"b", "a"}, "about": values.Map{"labels": map[string]string{"a": "b"}}, "late": shared{values.Map{"a": "b"}}}
	}
	for _, test := range []struct{ dialect, text string }{
		{"standard", "{{ sortAlpha .segments }}"},
		{"standard", "{{ mergeOverwrite .about (dict `labels` (split `,` `c`)) }}"},
		{"deferred", "{{ set .late `c` `d` }}"},
	} {
		row := newRow()
		if _, err := evaluateIn(dialects()[test.dialect], test.text, row); err != nil || !reflect.DeepEqual(row, newRow()) {
			t.Errorf("%s gives %v, and leaves %v", test.text, err, row)
		}
	}
}

func TestAnAddressCannotBePrinted(t *testing.T) {
	if got, err := evaluate(`{{ printf "%p" .values }}`, Text, testRow()); err == nil || !strings.Contains(err.Error(), "%p is not allowed") {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestAnyCallOfAnyFunctionEndsTheSameEveryTime(t *testing.T) {
	names := slices.Sorted(maps.Keys(Functions()))
	operand := rapid.SampledFrom([]string{
		".", ".name", ".n", ".ratio", ".none", ".zones", ".values", "$d", "(dict `a` $d `b` $d)", "(list $d .values)",
		"0", "-1", "2", "9223372036854775807", "-9223372036854775808", "1e300", "``", "`a`", "`0{`", "`%v%[1]d`", "`1.2.3`", "`a: &a [*a]`", "nil",
	})
	rapid.Check(t, func(t *rapid.T) {
		dialect := dialects()[rapid.SampledFrom([]string{"native", "deferred", "standard"}).Draw(t, "dialect")]
		args := strings.Join(rapid.SliceOfN(operand, 0, 4).Draw(t, "args"), " ")
		for _, name := range names {
			text, row := "{{ $d := dict `a` (dict) }}{{ "+name+" "+args+" }}{{ $d }}", testRow()
			first, firstErr := evaluateIn(dialect, text, row)
			second, secondErr := evaluateIn(dialect, text, row)
			if first != second || (firstErr == nil) != (secondErr == nil) || !reflect.DeepEqual(row, testRow()) {
				t.Fatalf("%s gives %v, %v and then %v, %v, and leaves %v", text, first, firstErr, second, secondErr, row)
			}
		}
	})
}
