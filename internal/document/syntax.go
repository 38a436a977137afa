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
	line := text[:ends[index]]
	if index > 0 {
		line = line[ends[index-1]:]
	}
	switch {
	case bytes.HasPrefix(bytes.TrimLeft(line, " "), []byte("\t")):
		cause = "this line is indented with a tab, and YAML allows only spaces"
	case bytes.HasPrefix(line, []byte("<<<<<<<")), bytes.HasPrefix(line, []byte("=======")):
		cause = "the file has an unresolved merge conflict"
	case bytes.Contains(line, []byte(": {{")):
		cause += `; a value that starts with {{ needs quotes, as in "{{key}}"`
	}
	return Errorf(file, index+1, "invalid YAML: %s", cause)
}
