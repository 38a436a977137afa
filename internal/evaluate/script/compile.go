package script

import (
	"errors"
	"regexp"
	"strings"

	"go.starlark.net/resolve"
	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/hubward/hubward/internal/data/document"
)

// language allows what Starlark leaves out only so that every program ends, which the limits see to.
var language = &syntax.FileOptions{Set: true, While: true, TopLevelControl: true, GlobalReassign: true, Recursion: true}

// compile fails with a v1alpha1.Problem.
func compile(path, text string) (*starlark.Program, error) {
	file, err := language.Parse(path, text, 0)
	if mistake, isSyntax := errors.AsType[syntax.Error](err); isSyntax {
		if err := document.CheckConflicts(path, []byte(text)); err != nil {
			return nil, err
		}
		line, advice := adviceOnSyntax(text, mistake)
		return nil, document.Errorf(path, line, "syntax error: %s%s", mistake.Msg, advice)
	} else if err != nil {
		return nil, document.Errorf(path, 0, "%v", err)
	}
	file.Stmts = instrument(file.Stmts)
	program, err := starlark.FileProgram(file, predeclared().Has)
	if mistakes, isList := errors.AsType[resolve.ErrorList](err); isList {
		first := mistakes[0]
		return nil, document.Errorf(path, int(first.Pos.Line), "%s%s", first.Msg, adviceOnFailure(first.Msg))
	}
	return program, err
}

// slip is something that Python has and Starlark lacks.
type slip struct{ sign, advice string }

// syntaxSlips are matched against a line, with the insides of its strings and its comment left out.
var syntaxSlips = []slip{
	{`\b([fF][rR]?|[rR][fF])""`, `Starlark has no f-strings: write "%s-%s" % (a, b) or "{}-{}".format(a, b)`},
	{`^\s*(import|from)\b`, `Starlark has no import: yaml, json and merge are built in, and load("tools/lib.star", "name") takes a name from another file`},
	{`^\s*(try|except|finally)\b`, `Starlark has no try or except: test first, as with ctx.exists(path), key in d or d.get(key)`},
	{`\b(raise|assert)\b`, `Starlark has no raise or assert: call fail("the reason")`},
	{`^\s*class\b`, `Starlark has no classes: use dicts and functions`},
	{`^\s*with\b`, `Starlark has no with: ctx.read(path) returns the text of a file`},
	{`^\s*del\b`, `Starlark has no del: call d.pop(key)`},
	{`^\s*(global|nonlocal)\b`, `a function cannot assign to an outer variable: keep the value in a dict or a list`},
	{`\byield\b`, `Starlark has no yield: append to a list, and return it`},
	{`\bis\b`, `Starlark has no "is": write == None or != None`},
	{`^\s*def\b.*(->|[(,]\s*\w+\s*:)`, `Starlark has no type annotations`},
	{`[\w)\]]\s*\*\*`, `Starlark has no ** operator`},
	{`\([^\[\]{}]*\bfor\b`, `Starlark has no generator expressions: write [x for x in y], with brackets`},
	{`\{[^:{}]+\}`, `Starlark has no set literals: write set([a, b])`},
	{`""\s*""`, `Starlark does not join adjacent strings: put + or a comma between them`},
	{"[“”‘’]", `the line has typographic quotes: retype them as " or '`},
	{"\u00a0", `the line has a no-break space: retype it with ordinary spaces`},
}

// adviceOnSyntax also returns the line of the mistake, which the parser may give as the start of the next.
func adviceOnSyntax(text string, mistake syntax.Error) (line int, advice string) {
	lines := strings.Split(text, "\n")
	if line = int(mistake.Pos.Line); strings.HasPrefix(mistake.Msg, "got newline") && mistake.Pos.Col == 1 {
		line--
	}
	line = min(max(line, 1), len(lines))
	code, _, _ := strings.Cut(regexp.MustCompile(`"(\\.|[^"\\])*"|'(\\.|[^'\\])*'`).ReplaceAllString(lines[line-1], `""`), "#")
	return line, adviceOn(code, syntaxSlips)
}

// failureSlips are matched against Starlark's own message.
var failureSlips = []slip{
	{`^undefined: (true|false|null|nil)\b`, `write True, False or None`},
	{`^undefined: open\b`, `ctx.read(path) returns the text of a file`},
	{`^undefined: isinstance\b`, `write type(x) == "dict", "list", "string" or "int"`},
	{`^undefined: (map|filter)\b`, `write [f(x) for x in y if test(x)]`},
	{`^undefined: ctx\b`, `ctx is the parameter of generate: pass it to the function that needs it`},
	{`^undefined: (os|sys|re|time|datetime|random|requests)\b`, `a script has no modules but yaml and json, and no clock, network or randomness`},
	{`^module has no \.`, `yaml and json have decode(text) and encode(value)`},
	{`^list has no \.(sort|reverse) `, `write sorted(x) or reversed(x)`},
	{`^(list|dict) has no \.copy `, `write list(x) or dict(x)`},
	{`^dict has no \.`, `a key is written d["key"], or d.get("key")`},
	{`^unhandled index operation ctx`, `write ctx.parameters, ctx.row or ctx.clusters`},
	{`^string value is not iterable`, `write text.elems() for its bytes, or text.split() for its words`},
	{`^unknown binary op: (string \+ (int|float|bool)|(int|float|bool) \+ string)`, `str(x) makes a string`},
	{`frozen (hash table|list)`, `ctx.clusters cannot be changed: merge(cluster, {"key": value}) returns a copy`},
}

func adviceOnFailure(message string) string { return adviceOn(message, failureSlips) }

// adviceOn compiles the signs only now, so that a program that runs no script does not pay for them.
func adviceOn(text string, slips []slip) string {
	for _, one := range slips {
		if regexp.MustCompile(one.sign).MatchString(text) {
			return "; " + one.advice
		}
	}
	return ""
}
