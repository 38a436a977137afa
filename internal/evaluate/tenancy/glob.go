package tenancy

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/hubward/hubward/internal/data/pattern"
	"github.com/hubward/hubward/internal/limit"
)

// Glob is one of a project's globs, as Argo CD writes them. It is matched as a regular expression, whose time is bounded.
type Glob struct {
	// Text is without the ! of a denial.
	Text string
	// Denies says that it had one. Such a glob also allows all else, as in Argo CD, unless Only is set.
	Denies, Only bool
	expression   *regexp.Regexp
}

// NewGlob compiles a glob in which ! has no meaning.
func NewGlob(text string) (Glob, error) {
	g := Glob{Text: text}
	err := g.compile(".")
	return g, err
}

// NewExpression returns a glob that is written as a regular expression.
func NewExpression(text string) (Glob, error) {
	expression, err := regexp.Compile(text)
	return Glob{Text: text, expression: expression}, err
}

// UnmarshalJSON reads a string.
func (g *Glob) UnmarshalJSON(encoded []byte) error {
	var written string
	if err := json.Unmarshal(encoded, &written); err != nil {
		return err
	}
	g.Text, g.Denies = strings.CutPrefix(written, "!")
	return g.compile(".")
}

var globToken = regexp.MustCompile(`(?s)\\.|\[!?[^\]]+\]|\*\*+|.`)

// compile takes the expression for one character that * and ? may stand for.
func (g *Glob) compile(character string) (err error) {
	if len(g.Text) > limit.PatternBytes {
		return pattern.ErrTooLong
	}
	var expression strings.Builder
	depth := 0
	for _, token := range globToken.FindAllString(strings.TrimRight(g.Text, "/"), -1) {
		switch {
		case strings.HasPrefix(token, "**"), g.Text == "*":
			token = ".*"
		case token == "*":
			token = character + "*"
		case token == "?":
			token = character
		case token == "{":
			token, depth = "(?:", depth+1
		case token == "," && depth > 0:
			token = "|"
		case token == "}" && depth > 0:
			token, depth = ")", depth-1
		case strings.HasPrefix(token, "[!"):
			token = "[^" + token[2:]
		case token[0] != '[':
			token = regexp.QuoteMeta(strings.TrimPrefix(token, `\`))
		}
		expression.WriteString(token)
	}
	if g.expression, err = regexp.Compile("(?s)^" + expression.String() + "$"); err != nil || strings.Contains(g.Text, "{{") {
		return fmt.Errorf("%q is not a glob", g.Text)
	}
	return nil
}

// Fits reports whether the text of the glob fits one of some names, whether it allows or denies them.
func (g Glob) Fits(names ...string) bool {
	if g.expression == nil {
		return slices.Contains(names, "")
	}
	return slices.ContainsFunc(names, g.expression.MatchString)
}

// Allows reports whether the glob lets in something with these names.
func (g Glob) Allows(names ...string) bool { return !g.Only && g.Fits(names...) != g.Denies }

// Allowed returns a glob without a ! that covers all that this one allows, or "".
func (g Glob) Allowed() string {
	switch {
	case g.Only:
		return ""
	case g.Denies:
		return "*"
	}
	return g.Text
}

// Forbids reports whether the glob is a denial of one of the names.
func (g Glob) Forbids(names ...string) bool { return g.Denies && g.Fits(names...) }

// AnyFits is for the lists in which ! has no meaning.
func AnyFits(globs []Glob, names ...string) bool {
	return slices.ContainsFunc(globs, func(g Glob) bool { return !g.Denies && g.Fits(names...) })
}
