package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// Document is one YAML or JSON document, decoded by Kubernetes' rules.
type Document struct {
	Content any
	// Line is where the content starts.
	Line int
}

// UTF8 drops a byte order mark, and converts text that it marks as UTF-16. It also mends text whose lines all end in
// a bare carriage return: whatever splits YAML at its separators would see one line, and lose all but the first document.
func UTF8(data []byte) []byte {
	if bytes.HasPrefix(data, []byte{0xFF, 0xFE}) || bytes.HasPrefix(data, []byte{0xFE, 0xFF}) {
		if converted, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data); err == nil {
			data = converted
		}
	}
	if bytes.IndexByte(bytes.TrimSpace(data), '\n') < 0 && bytes.IndexByte(data, '\r') >= 0 {
		data = bytes.ReplaceAll(data, []byte("\r"), []byte("\n"))
	}
	return bytes.TrimPrefix(data, []byte("\uFEFF"))
}

// Documents decodes the documents of a file, leaving out empty ones. An error is a v1alpha1.Problem.
func Documents(file string, data []byte) ([]Document, error) {
	data = UTF8(data)
	if err := document.CheckConflicts(file, data); err != nil {
		return nil, err
	}
	if document.IsJSON(file) {
		documents, err := jsonDocuments(file, data)
		if err == nil {
			return documents, nil
		}
		// Helm and kubectl read YAML whatever the file is called.
		if documents, yamlErr := yamlDocuments(file, data); yamlErr == nil {
			return documents, nil
		}
		return nil, err
	}
	return yamlDocuments(file, data)
}

func jsonDocuments(file string, data []byte) ([]Document, error) {
	lineAt := func(offset int64) int { return 1 + bytes.Count(data[:offset], []byte("\n")) }
	var documents []Document
	decoder := json.NewDecoder(bytes.NewReader(data))
	for {
		var raw json.RawMessage
		var content any
		err := decoder.Decode(&raw)
		if errors.Is(err, io.EOF) {
			return documents, nil
		} else if err == nil {
			err = utiljson.Unmarshal(raw, &content)
		}
		if err != nil {
			offset := int64(len(data))
			if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
				offset = min(offset, syntax.Offset)
			}
			return nil, Problemf(file, lineAt(offset), "invalid JSON: %v", err)
		}
		if content != nil {
			documents = append(documents, Document{content, lineAt(decoder.InputOffset() - int64(len(raw)))})
		}
	}
}

// chunk is the text of one YAML document.
type chunk struct {
	start, end        int
	line, contentLine int
	// kinds and metadatas count the top-level keys, which repeat where a separator was forgotten.
	kinds, metadatas int
}

func yamlDocuments(file string, data []byte) ([]Document, error) {
	// kubectl ends the last line too, so a block scalar there has its newline.
	if !bytes.HasSuffix(data, []byte("\n")) {
		data = append(slices.Clip(data), '\n')
	}
	var documents []Document
	for _, part := range split(data) {
		if part.kinds > 1 && part.metadatas > 1 {
			return nil, Problemf(file, part.contentLine, `this document has "kind" and "metadata" twice: put a line of --- between objects`)
		}
		var content any
		encoded, err := yaml.YAMLToJSON(data[part.start:part.end])
		if err == nil {
			err = utiljson.Unmarshal(encoded, &content)
		}
		if err != nil {
			line, cause := yamlCause(err)
			line = max(part.line+line-1, part.contentLine)
			return nil, Problemf(file, line, "invalid YAML: %s", document.ExplainSyntax(data, line, cause))
		}
		if content != nil {
			documents = append(documents, Document{content, part.contentLine})
		}
	}
	return documents, nil
}

// split cuts at every line that starts with ---, as Helm does, since templates often trim the newline after it.
func split(data []byte) []chunk {
	var chunks []chunk
	current, offset, number := chunk{line: 1}, 0, 0
	finish := func() {
		if current.end = offset; current.contentLine != 0 {
			chunks = append(chunks, current)
		}
	}
	for line := range bytes.Lines(data) {
		number++
		rest := line
		if bytes.HasPrefix(line, []byte("---")) || string(bytes.TrimRight(line, " \r\n")) == "..." {
			finish()
			rest = bytes.TrimLeft(line[3:], " \t")
			current = chunk{start: offset + len(line) - len(rest), line: number}
		}
		if text := bytes.TrimSpace(rest); current.contentLine == 0 && len(text) > 0 && text[0] != '#' && text[0] != '%' {
			current.contentLine = number
		}
		if bytes.HasPrefix(rest, []byte("kind:")) {
			current.kinds++
		} else if bytes.HasPrefix(rest, []byte("metadata:")) {
			current.metadatas++
		}
		offset += len(line)
	}
	finish()
	return chunks
}

var (
	yamlLine = regexp.MustCompile(`(?s)^.*?\bline (\d+): `)
	// quotingCause matches the parser's messages that go on to quote the document, which may be a Secret.
	quotingCause = regexp.MustCompile(`(?s)(invalid map key|unsupported map key|unknown anchor|cannot decode|cannot unmarshal|unsupported value).*`)
)

func yamlCause(err error) (line int, cause string) {
	cause = quotingCause.ReplaceAllString(err.Error(), "$1")
	if match := yamlLine.FindStringSubmatch(cause); match != nil {
		line, _ = strconv.Atoi(match[1])
		cause = cause[len(match[0]):]
	}
	return line, strings.TrimPrefix(cause, "yaml: ")
}

// Problemf returns an error at a place in a file.
func Problemf(file string, line int, format string, args ...any) error {
	return v1alpha1.Problem{Severity: v1alpha1.SeverityError, File: file, Line: line, Message: fmt.Sprintf(format, args...)}
}
