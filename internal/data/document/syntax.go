package document

import (
	"bytes"
	"regexp"
	"sort"
	"strconv"
	"strings"
)

var yamlError = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)$`)

// syntaxProblem finds the line of a YAML syntax error. The parser names the line where the enclosing block
// began, or none, so this looks for the shortest start of the text that fails in the same way.
func syntaxProblem(file string, text []byte, err error) error {
	parts := yamlError.FindStringSubmatch(err.Error())
	cause := parts[2]
	if strings.Contains(cause, "exceeded max depth") {
		line, _ := strconv.Atoi(parts[1])
		return tooDeep(file, max(line, 1))
	}
	var ends []int
	end := 0
	for line := range bytes.Lines(text) {
		end += len(line)
		ends = append(ends, end)
	}
	index := sort.Search(len(ends)-1, func(i int) bool {
		_, shorter := yamlRoots(text[:ends[i]])
		return shorter != nil && shorter.Error() == err.Error()
	})
	return Errorf(file, index+1, "invalid YAML: %s", ExplainSyntax(text, index+1, cause))
}

const (
	unresolvedConflict = "the file has an unresolved merge conflict"
	codeFence          = "this line is a Markdown code fence; remove it"
)

// CheckConflicts refuses a file with git's conflict markers, which inside brackets or quotes would pass for text.
func CheckConflicts(file string, text []byte) error {
	number := 0
	for line := range bytes.Lines(text) {
		if number++; bytes.HasPrefix(line, []byte("<<<<<<< ")) || bytes.HasPrefix(line, []byte(">>>>>>> ")) {
			return Errorf(file, number, unresolvedConflict)
		}
	}
	return nil
}

const noBreakSpace = "\u00a0"

// ExplainSyntax improves on a YAML parser's cause for failing at a line, where the mistake is a common one that
// is hard to see. It quotes nothing of the text.
func ExplainSyntax(text []byte, number int, cause string) string {
	var previous, line []byte
	for next := range bytes.Lines(text) {
		if number--; number < 0 {
			break
		}
		previous, line = line, next
	}
	if strings.Contains(cause, "unknown anchor") {
		// The parser quotes the name, which may be a password that starts with a star.
		return "unknown anchor; a value that starts with * needs quotes"
	}
	// The parser notices this one only on the line after.
	hidden := []byte(":" + noBreakSpace)
	switch {
	case bytes.HasPrefix(bytes.TrimLeft(line, " "), []byte("\t")):
		return "this line is indented with a tab, and YAML allows only spaces"
	case bytes.HasPrefix(line, []byte("<<<<<<<")), bytes.HasPrefix(line, []byte("=======")), bytes.HasPrefix(line, []byte(">>>>>>>")):
		return unresolvedConflict
	case bytes.HasPrefix(line, []byte("```")):
		return codeFence
	case bytes.Contains(line, hidden), bytes.Contains(previous, hidden):
		return "a colon on this line or the one before is followed by a no-break space; retype it as an ordinary space"
	case bytes.Contains(line, []byte(": {{")):
		return cause + `; a value that starts with {{ needs quotes, as in "{{key}}"`
	}
	return cause
}
