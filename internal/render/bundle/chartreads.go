package bundle

import (
	"regexp"
	"slices"
	"strings"

	"github.com/gobwas/glob"

	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

const anyFile = "**"

var (
	filesUse = regexp.MustCompile(`\.Files\b|"Files"`)
	// literalRead matches a read of a name, or of a printf whose format says how the name starts.
	literalRead = regexp.MustCompile(`^\.Files\.(Get|GetBytes|Lines|Glob)\s+(\(\s*printf\s+)?["` + "`" + `]([^"\\` + "`" + `]*)["` + "`]")
	// globLoop and variableRead match the idiom of reading each file that a glob found.
	globLoop      = regexp.MustCompile(`range\s+(\$\w+)\s*,\s*\$\w*\s*:=\s*\(?\s*[$\w]*\.Files\.Glob\s`)
	variableRead  = regexp.MustCompile(`^\.Files\.(?:Get|GetBytes|Lines)\s+(\$\w+)[\s|)}]`)
	variableWrite = regexp.MustCompile(`(\$\w+)\s*:?=`)
	pairLoop      = regexp.MustCompile(`range\s+(\$\w+)\s*,`)
)

// fileReads adds, as globs, the names that a template may read through .Files. Where the text does not tell,
// that is every name: a missing file would read as empty, with no error.
func fileReads(reads []string, text string) []string {
	if !strings.Contains(text, "Files") {
		return reads
	}
	// globbed has the variables that only ever hold a name which a glob found.
	globbed := map[string]bool{}
	for _, loop := range globLoop.FindAllStringSubmatch(text, -1) {
		globbed[loop[1]] = true
	}
	if len(globbed) > 0 {
		for _, assigned := range variableWrite.FindAllStringSubmatch(text, -1) {
			delete(globbed, assigned[1])
		}
		for _, loop := range pairLoop.FindAllStringSubmatch(globLoop.ReplaceAllString(text, ""), -1) {
			delete(globbed, loop[1])
		}
	}
	for _, use := range filesUse.FindAllStringIndex(text, -1) {
		rest := text[use[0]:]
		if match := literalRead.FindStringSubmatch(rest); match != nil {
			reads = append(reads, literalPattern(match[3], match[1] == "Glob", match[2] != ""))
		} else if match := variableRead.FindStringSubmatch(rest); match == nil || !globbed[match[1]] {
			reads = append(reads, anyFile)
		}
	}
	return reads
}

func literalPattern(literal string, isGlob, isFormat bool) string {
	switch {
	case isFormat:
		if end := strings.IndexAny(literal, "%*?[{"); end >= 0 {
			literal = literal[:end]
		}
		return glob.QuoteMeta(literal) + anyFile
	case isGlob:
		return literal
	default:
		return glob.QuoteMeta(literal)
	}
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
		for _, item := range typed {
			reads = valueReads(reads, item)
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
