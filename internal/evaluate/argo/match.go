package argo

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/hubward/hubward/internal/data/pattern"
	"github.com/hubward/hubward/internal/limit"
)

// nameGlob is one of an AppProject's globs. It is matched as a regular expression, whose time is bounded.
type nameGlob struct {
	// text is without the ! of a denial.
	text string
	// denies says that it had one. Such a glob also allows all else, as in Argo CD, unless only is set.
	denies, only bool
	expression   *regexp.Regexp
}

func (g *nameGlob) UnmarshalJSON(encoded []byte) error {
	var written string
	if err := json.Unmarshal(encoded, &written); err != nil {
		return err
	}
	g.text, g.denies = strings.CutPrefix(written, "!")
	return g.compile(".")
}

var globToken = regexp.MustCompile(`(?s)\\.|\[!?[^\]]+\]|\*\*+|.`)

// compile takes the expression for one character that * and ? may stand for.
func (g *nameGlob) compile(character string) (err error) {
	if len(g.text) > limit.PatternBytes {
		return pattern.ErrTooLong
	}
	var expression strings.Builder
	depth := 0
	for _, token := range globToken.FindAllString(strings.TrimRight(g.text, "/"), -1) {
		switch {
		case strings.HasPrefix(token, "**"), g.text == "*":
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
	if g.expression, err = regexp.Compile("(?s)^" + expression.String() + "$"); err != nil || strings.Contains(g.text, "{{") {
		return fmt.Errorf("%q is not a glob", g.text)
	}
	return nil
}

// fits reports whether the text of the glob fits one of some names, whether it allows or denies them.
func (g nameGlob) fits(names ...string) bool {
	if g.expression == nil {
		return slices.Contains(names, "")
	}
	return slices.ContainsFunc(names, g.expression.MatchString)
}

func (g nameGlob) allows(names ...string) bool { return !g.only && g.fits(names...) != g.denies }

// allowed returns a glob without a ! that covers all that this one allows, or "".
func (g nameGlob) allowed() string {
	switch {
	case g.only:
		return ""
	case g.denies:
		return "*"
	}
	return g.text
}

func (g nameGlob) forbids(names ...string) bool { return g.denies && g.fits(names...) }

// anyFits is for the lists in which ! has no meaning.
func anyFits(globs []nameGlob, names ...string) bool {
	return slices.ContainsFunc(globs, func(g nameGlob) bool { return !g.denies && g.fits(names...) })
}

// repoGlob is an entry of sourceRepos, in which * does not cross a slash.
type repoGlob struct{ glob nameGlob }

func (g *repoGlob) UnmarshalJSON(encoded []byte) error {
	var written string
	if err := json.Unmarshal(encoded, &written); err != nil {
		return err
	}
	written, g.glob.denies = strings.CutPrefix(written, "!")
	g.glob.text = normalizeRepo(written)
	return g.glob.compile("[^/]")
}

var (
	scpLike  = regexp.MustCompile(`^([^/:@]*@[^/:@]+):`)
	httpUser = regexp.MustCompile(`^(https?://)[^/]*@`)
)

// normalizeRepo follows Argo CD. It also drops a user and a last slash, which would get a repo past a denial.
func normalizeRepo(written string) string {
	url := scpLike.ReplaceAllString(strings.ToLower(strings.TrimSpace(written)), "$1/")
	url = httpUser.ReplaceAllString(strings.TrimPrefix(url, "ssh://"), "$1")
	return strings.TrimSuffix(strings.TrimRight(url, "/"), ".git")
}
