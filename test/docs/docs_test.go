// Package docs checks that the README and the docs say what is so. Their command lines are checked in
// cmd/hubward, which has the command tree.
package docs

import (
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/hubward/hubward/internal/testkit/devtool"
	"github.com/hubward/hubward/internal/testkit/manual"
)

func TestQuotesMatchTheirFiles(t *testing.T) {
	for _, page := range manual.Pages(t) {
		for _, block := range page.Blocks {
			for key, name := range block.Attributes {
				checkQuote(t, block, key, name)
			}
		}
	}
}

func checkQuote(t *testing.T, block manual.Block, key, name string) {
	t.Helper()
	if key == "invalid" {
		return
	}
	content, err := os.ReadFile(filepath.Join(devtool.Root, name))
	switch {
	case key != "file" && key != "excerpt":
		t.Errorf("%s: a block may be marked file=, excerpt= or invalid, not %s", block.Position, key)
	case err != nil:
		t.Errorf("%s: %v", block.Position, err)
	case key == "file" && string(content) != block.Text:
		t.Errorf("%s differs from %s (-page +file):\n%s", block.Position, name, cmp.Diff(block.Text, string(content)))
	case !strings.Contains(unindented(string(content)), unindented(block.Text)):
		t.Errorf("%s: these lines are not in %s", block.Position, name)
	}
}

var indentation = regexp.MustCompile(`(?m)^[ \t]+`)

func unindented(text string) string { return "\n" + indentation.ReplaceAllString(text, "") }

var link = regexp.MustCompile(`\]\(([^) ]+)\)`)

func TestLinksResolve(t *testing.T) {
	pages := manual.Pages(t)
	anchors := map[string][]string{}
	for _, page := range pages {
		anchors[page.Path] = anchorsOf(page)
	}
	for _, page := range pages {
		for _, line := range page.Prose {
			for _, match := range link.FindAllStringSubmatch(line.WithoutCode(), -1) {
				if problem := checkLink(page.Path, match[1], anchors); problem != "" {
					t.Errorf("%s: %s: %s", line.Position, match[1], problem)
				}
			}
		}
	}
}

func checkLink(from, link string, anchors map[string][]string) (problem string) {
	target, err := url.Parse(link)
	if err != nil {
		return err.Error()
	}
	if target.IsAbs() {
		return ""
	}
	file := from
	if target.Path != "" {
		file = path.Join(path.Dir(from), target.Path)
	}
	if _, err := os.Stat(filepath.Join(devtool.Root, file)); err != nil {
		return "there is no " + file
	}
	if target.Fragment != "" && !slices.Contains(anchors[file], target.Fragment) {
		return "no such heading; there are " + strings.Join(anchors[file], ", ")
	}
	return ""
}

var notInAnchor = regexp.MustCompile(`[^\pL\pN_ -]`)

// anchorsOf names a page's headings as GitHub does.
func anchorsOf(page manual.Page) []string {
	var anchors []string
	for _, line := range page.Prose {
		if strings.HasPrefix(line.Text, "#") {
			heading := strings.ToLower(strings.TrimLeft(line.Text, "# "))
			anchors = append(anchors, strings.ReplaceAll(notInAnchor.ReplaceAllString(heading, ""), " ", "-"))
		}
	}
	return anchors
}

func TestMakeTargetsExist(t *testing.T) {
	makefile, err := os.ReadFile(filepath.Join(devtool.Root, "Makefile"))
	if err != nil {
		t.Fatal(err)
	}
	makeCall := regexp.MustCompile(`(?m)^make ([a-z-]+)`)
	check := func(position, text string) {
		for _, match := range makeCall.FindAllStringSubmatch(text, -1) {
			if !strings.Contains(string(makefile), "\n"+match[1]+":") {
				t.Errorf("%s: the Makefile has no target %s", position, match[1])
			}
		}
	}
	for _, page := range manual.Pages(t) {
		for _, block := range page.Blocks {
			check(block.Position, block.Script())
		}
		for _, line := range page.Prose {
			check(line.Position, strings.Join(line.CodeSpans(), "\n"))
		}
	}
}
