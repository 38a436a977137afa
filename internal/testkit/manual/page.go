// Package manual reads the README and the docs, so that tests can check what they say.
package manual

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/hubward/hubward/internal/testkit/devtool"
)

// Page is a Markdown file.
type Page struct {
	// Path is relative to the top of the repo.
	Path   string
	Blocks []Block
	// Prose is every line outside the blocks.
	Prose []Line
}

// Line is a line of a page. Position is file:line.
type Line struct {
	Position string
	Text     string
}

// Block is fenced code. Its opening fence may have attributes after the language, as in "yaml file=a.yaml".
type Block struct {
	Position   string
	Language   string
	Attributes map[string]string
	Text       string
}

var (
	fence    = regexp.MustCompile("^( *)(```+)([^`]*)$")
	codeSpan = regexp.MustCompile("`([^`]+)`")
)

// Pages returns every Markdown file of the repo, outside test data.
func Pages(t testing.TB) []Page {
	t.Helper()
	var pages []Page
	root := os.DirFS(devtool.Root)
	err := fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && name != "." && (strings.HasPrefix(entry.Name(), ".") || entry.Name() == "testdata"):
			return fs.SkipDir
		case path.Ext(name) != ".md":
			return nil
		}
		text, err := fs.ReadFile(root, name)
		pages = append(pages, parse(name, string(text)))
		return err
	})
	if err != nil || len(pages) == 0 {
		t.Fatalf("found %d pages: %v", len(pages), err)
	}
	return pages
}

func parse(name, text string) Page {
	page := Page{Path: name}
	var indent, closing string // closing is set inside a block
	for i, line := range strings.Split(text, "\n") {
		position := fmt.Sprintf("%s:%d", name, i+1)
		opening := fence.FindStringSubmatch(line)
		switch {
		case closing != "" && strings.TrimSpace(line) == closing:
			closing = ""
		case closing != "":
			page.Blocks[len(page.Blocks)-1].Text += strings.TrimPrefix(line, indent) + "\n"
		case opening != nil:
			indent, closing = opening[1], opening[2]
			page.Blocks = append(page.Blocks, newBlock(position, opening[3]))
		default:
			page.Prose = append(page.Prose, Line{Position: position, Text: line})
		}
	}
	return page
}

func newBlock(position, info string) Block {
	language, rest, _ := strings.Cut(strings.TrimSpace(info), " ")
	block := Block{Position: position, Language: language, Attributes: map[string]string{}}
	for attribute := range strings.FieldsSeq(rest) {
		key, value, _ := strings.Cut(attribute, "=")
		block.Attributes[key] = value
	}
	return block
}

// CodeSpans returns the text of the line's inline code.
func (l Line) CodeSpans() []string {
	var spans []string
	for _, match := range codeSpan.FindAllStringSubmatch(l.Text, -1) {
		spans = append(spans, match[1])
	}
	return spans
}

// WithoutCode returns the line less its inline code.
func (l Line) WithoutCode() string { return codeSpan.ReplaceAllString(l.Text, "") }
