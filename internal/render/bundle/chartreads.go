package bundle

import (
	"regexp"
	"slices"
	"strings"

	"github.com/gobwas/glob"

	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

const (
	anyFile = "**"
	// stringLiteral matches a template's string, in either of its forms.
	stringLiteral = `"(?:[^"\\\n]|\\.)*"|` + "`[^`]*`"
	// pipelineBytes is how far a pipeline is followed before its end counts as unknown.
	pipelineBytes = 1024
)

var (
	filesUse = regexp.MustCompile(`\.Files\b|"Files"`)
	// filesKeyword matches the other ways to quote the key, which outside an action are mere prose.
	filesKeyword = regexp.MustCompile("`Files`" + `|"Files\\+"`)
	action       = regexp.MustCompile(`(?s)\{\{(?:` + stringLiteral + `|.)*?\}\}`)
	// literalRead matches a read of a name, or of a printf whose format says how the name starts.
	literalRead = regexp.MustCompile(`^\.Files\.(Get|GetBytes|Lines|Glob)\s+(\(\s*printf\s+)?["` + "`" + `]([^"\\` + "`" + `]*)["` + "`]")
	// unfinished matches where a literal may not be the final name: in a template that another builds, or that YAML has folded or quoted.
	unfinished = regexp.MustCompile(`%|\{\{|\s*\n|''`)
	// globLoop and variableRead match the idiom of reading each file that a glob found.
	globLoop      = regexp.MustCompile(`range\s+(\$\w+)\s*,\s*\$\w*\s*:=\s*(\(?)\s*[$\w]*\.Files\.Glob\s`)
	variableRead  = regexp.MustCompile(`^\.Files\.(?:Get|GetBytes|Lines)\s+(\$\w+)[\s|)}]`)
	variableWrite = regexp.MustCompile(`(\$\w+)\s*:?=`)
	pairLoop      = regexp.MustCompile(`range\s+(\$\w+)\s*,`)
	pipelineToken = regexp.MustCompile(stringLiteral + `|\}\}|[()]|\|\s*\w*`)
	actionEnd     = regexp.MustCompile(`^\s*-?\}\}`)
)

// fileReads adds, as globs, the names that a template may read through .Files. Where the text does not tell,
// that is every name.
func fileReads(reads []string, text string) []string {
	if !strings.Contains(text, "Files") {
		return reads
	}
	if filesKeyword.MatchString(text) && filesKeyword.MatchString(actionsOf(text)) {
		reads = append(reads, anyFile)
	}
	globbed := globbedVariables(text)
	for _, use := range filesUse.FindAllStringIndex(text, -1) {
		rest := text[use[0]:]
		if match := literalRead.FindStringSubmatch(rest); match != nil && match[2] != "" {
			reads = append(reads, formatPattern(match[3], rest[len(match[0]):]))
		} else if match != nil {
			reads = append(reads, literalPatterns(match[3], match[1] == "Glob")...)
		} else if match := variableRead.FindStringSubmatch(rest); match == nil || !globbed[match[1]] {
			reads = append(reads, anyFile)
		}
	}
	return reads
}

// actionsOf returns a text less all that a template would only copy.
func actionsOf(text string) string {
	if !strings.Contains(text, "Files") {
		return ""
	}
	return strings.Join(action.FindAllString(text, -1), "")
}

// globbedVariables returns those that only ever hold a name which a glob found.
func globbedVariables(text string) map[string]bool {
	globbed := map[string]bool{}
	for _, loop := range globLoop.FindAllStringSubmatchIndex(text, -1) {
		name, bracketed := text[loop[2]:loop[3]], loop[5] > loop[4]
		functions, rest, ended := pipedTo(text[loop[1]:])
		plain := ended && len(functions) == 0 && (!bracketed || actionEnd.MatchString(rest))
		if before, seen := globbed[name]; before || !seen {
			globbed[name] = plain
		}
	}
	if len(globbed) == 0 {
		return nil
	}
	for _, assigned := range variableWrite.FindAllStringSubmatch(text, -1) {
		delete(globbed, assigned[1])
	}
	for _, loop := range pairLoop.FindAllStringSubmatch(globLoop.ReplaceAllString(text, ""), -1) {
		delete(globbed, loop[1])
	}
	return globbed
}

// pipedTo is given the rest of a command. It returns the functions that its result goes through, and what follows the
// bracket or the action that ends them.
func pipedTo(text string) (functions []string, rest string, ended bool) {
	depth := 0
	for _, at := range pipelineToken.FindAllStringIndex(text[:min(len(text), pipelineBytes)], -1) {
		switch token := text[at[0]:at[1]]; {
		case token == "}}", token == ")" && depth == 0:
			return functions, text[at[1]:], true
		case token == ")":
			depth--
		case token == "(":
			depth++
		case token[0] == '|' && depth == 0:
			functions = append(functions, strings.TrimSpace(token[1:]))
		}
	}
	return nil, "", false
}

func literalPatterns(literal string, isGlob bool) []string {
	patterns := []string{glob.QuoteMeta(literal)}
	if isGlob {
		patterns[0] = literal
	}
	if unfinished.MatchString(literal) {
		patterns = append(patterns, startPattern(literal))
	}
	return patterns
}

// formatPattern returns what a printf may give, unless the rest of its pipeline can change how the name starts.
func formatPattern(format, rest string) string {
	pattern := startPattern(format)
	functions, _, ended := pipedTo(rest)
	changesStart := func(function string) bool {
		return function != "toString" && (function != "trim" || pattern != strings.TrimSpace(pattern)) && (function != "lower" || pattern != strings.ToLower(pattern))
	}
	if !ended || slices.ContainsFunc(functions, changesStart) {
		return anyFile
	}
	return pattern
}

// startPattern matches the names that start with as much of a text as is certain.
func startPattern(text string) string {
	if at := unfinished.FindStringIndex(text); at != nil {
		text = text[:at[0]]
	}
	if end := strings.IndexAny(text, "*?[{"); end >= 0 {
		text = text[:end]
	}
	return glob.QuoteMeta(text) + anyFile
}

// inlineReads returns what an app's own values may read, should the chart pass them to tpl.
func inlineReads(helm *v1alpha1.Helm) []string {
	reads := valueReads(nil, map[string]any(helm.ValuesObject))
	for _, parameter := range helm.Parameters {
		reads = fileReads(reads, parameter.Value)
	}
	slices.Sort(reads)
	return reads
}

func valueReads(reads []string, value any) []string {
	switch typed := value.(type) {
	case string:
		return fileReads(reads, typed)
	case []any:
		for _, item := range typed {
			reads = valueReads(reads, item)
		}
	case map[string]any:
		for key, item := range typed {
			reads = valueReads(fileReads(reads, key), item)
		}
	}
	return reads
}

func readMatcher(reads []string) func(name string) bool {
	var globs []glob.Glob
	for _, pattern := range reads {
		compiled, err := glob.Compile(pattern, '/')
		if err != nil {
			// Helm takes a broken glob to match everything.
			return func(string) bool { return true }
		}
		globs = append(globs, compiled)
	}
	return func(name string) bool {
		return slices.ContainsFunc(globs, func(compiled glob.Glob) bool {
			// A file that makes the glob panic is kept, so that a template which runs it fails as under Helm.
			matched, decided := tryMatch(compiled, name)
			return matched || !decided
		})
	}
}
