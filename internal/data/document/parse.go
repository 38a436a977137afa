package document

import (
	"bytes"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/hubward/hubward/internal/limit"
)

// Parse returns the documents of a file, leaving out blank ones. A name that ends in .json is read as JSON,
// any other as YAML. An error is a v1alpha1.Problem.
func Parse(file string, content []byte) ([]*Node, error) {
	if len(content) > limit.DocumentBytes {
		return nil, Errorf(file, 0, "the file is over the limit of %d MiB for a document", limit.DocumentBytes>>20)
	}
	text, err := CleanText(file, content)
	if err != nil {
		return nil, err
	}
	if err := CheckConflicts(file, text); err != nil {
		return nil, err
	}
	if IsJSON(file) {
		return parseJSON(file, text)
	}
	// Not all JSON is YAML to our YAML parser: it refuses surrogate pairs, and several values in a row.
	if start := bytes.TrimSpace(text); len(start) > 0 && (start[0] == '{' || start[0] == '[') {
		if documents, err := parseJSON(file, text); err == nil {
			return documents, nil
		}
	}
	return parseYAML(file, text)
}

// IsBlank reports whether a file has nothing but space, document markers and a byte order mark, in UTF-8 or UTF-16,
// or the null that jq and yq print for nothing. That is what a failed script leaves. A file with a comment in it was
// written by someone.
func IsBlank(content []byte) bool {
	const filler = " \t\r\n\f-.\x00\x1A\xEF\xBB\xBF\xFE\xFF"
	rest := "null"
	for _, b := range content {
		if rest != "" && b == rest[0] {
			rest = rest[1:]
		} else if strings.IndexByte(filler, b) < 0 {
			return false
		}
	}
	return rest == "" || rest == "null"
}

// IsUnended reports whether a file stops in the middle of a line that could have gone on. YAML that is cut off there
// may still parse, so only the file's earlier content can tell that from an editor that writes no last newline.
func IsUnended(content []byte) bool {
	return !IsBlank(content) && strings.IndexByte("\n\r}]\x00", content[len(content)-1]) < 0
}

// IsCutOff reports whether a file's content is the start of what it had before, up to the middle of a line.
func IsCutOff(before, now []byte) bool {
	lost, isStart := bytes.CutPrefix(before, now)
	// Whole lines go on purpose, and some editors then drop the last newline.
	restOfLine, _, _ := bytes.Cut(lost, []byte("\n"))
	return isStart && IsUnended(now) && !IsBlank(restOfLine)
}

// IsJSON reports whether a file is read as JSON.
func IsJSON(file string) bool { return strings.EqualFold(path.Ext(file), ".json") }

// IsDocument reports whether a file's name says YAML or JSON.
func IsDocument(file string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(path.Ext(file)))
}

// CleanText returns content as UTF-8, with no byte order mark and with \n for every line ending.
func CleanText(file string, content []byte) ([]byte, error) {
	decoded, _, err := transform.Bytes(unicode.BOMOverride(unmarkedEncoding(content)), content)
	if err != nil {
		return nil, Errorf(file, 0, "%v", err)
	}
	// The decoder puts U+FFFD for what it cannot read.
	if len(content)%2 != 0 && bytes.HasSuffix(decoded, []byte("\uFFFD")) && !bytes.HasSuffix(content, []byte("\uFFFD")) {
		return nil, Errorf(file, 0, "the file looks like UTF-16, but ends in half a character")
	}
	content = bytes.TrimLeft(decoded, "\uFEFF")
	if bytes.IndexByte(content, '\r') >= 0 {
		content = bytes.ReplaceAll(bytes.ReplaceAll(content, []byte("\r\n"), []byte("\n")), []byte("\r"), []byte("\n"))
	}
	if !utf8.Valid(content) {
		line := 1 + slices.IndexFunc(bytes.Split(content, []byte("\n")), func(line []byte) bool { return !utf8.Valid(line) })
		return nil, Errorf(file, line, "the text is not UTF-8 or UTF-16; save the file as UTF-8")
	}
	return content, nil
}

// unmarkedEncoding is YAML's rule for a file with no byte order mark: a zero byte in the first character means UTF-16.
func unmarkedEncoding(content []byte) transform.Transformer {
	switch bytes.IndexByte(content[:min(len(content), 2)], 0) {
	case 0:
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM).NewDecoder()
	case 1:
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewDecoder()
	}
	return transform.Nop
}

func tooDeep(file string, line int) error {
	return Errorf(file, line, "nesting is over the limit of %d levels", limit.DocumentDepth)
}
