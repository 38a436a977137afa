package document

import (
	"bytes"
	"regexp"
	"slices"

	"go.yaml.in/yaml/v3"
)

var (
	tabIndent   = regexp.MustCompile(`(?m)^\t+`)
	spaceIndent = regexp.MustCompile(`(?m)^ [ \t]*[^\s#]`)
)

// tabbedRoots parses text that is indented wholly with tabs. How wide the writer saw a tab decides what is inside
// a list's item, and what a block of text holds, so all the usual widths that give valid YAML must agree.
func tabbedRoots(text []byte) (roots []*yaml.Node, unambiguous bool) {
	if !tabIndent.Match(text) || spaceIndent.Match(text) {
		return nil, false
	}
	for _, width := range []int{2, 4, 8} {
		reading, err := yamlRoots(tabIndent.ReplaceAllFunc(text, func(tabs []byte) []byte {
			return bytes.Repeat([]byte(" "), width*len(tabs))
		}))
		if err != nil {
			continue
		}
		if unambiguous && !slices.EqualFunc(roots, reading, sameYAML) {
			return nil, false
		}
		roots, unambiguous = reading, true
	}
	return roots, unambiguous
}

// sameYAML reports whether two nodes say the same, whatever their style, comments and position.
func sameYAML(a, b *yaml.Node) bool {
	return a.Kind == b.Kind && a.Value == b.Value && slices.EqualFunc(a.Content, b.Content, sameYAML)
}
