package render

import (
	"regexp"
	"strings"
	"unicode"

	"github.com/hubward/hubward/internal/kube/manifest"
)

var separator = regexp.MustCompile(`(?m)^---`)

// parseTemplateOutput reads what a template printed, as Helm does.
func parseTemplateOutput(file, output string) ([]manifest.Located, error) {
	objects, err := manifest.Parse(file, []byte(trimDocuments(output, true)))
	if err != nil {
		// A document that is indented as a whole is sound YAML, until its first line is trimmed.
		if indented, alsoErr := manifest.Parse(file, []byte(trimDocuments(output, false))); alsoErr == nil {
			return indented, nil
		}
	}
	return objects, err
}

// trimDocuments trims the space before each document and before each separator, and adds a newline, as Helm 4.2 does.
// That decides how a last block scalar ends. Every line keeps its number.
func trimDocuments(output string, firstLineToo bool) string {
	var trimmed strings.Builder
	trimmed.Grow(len(output) + 1)
	documents := separator.Split(output, -1)
	for i, document := range documents {
		if content := strings.TrimLeftFunc(document, unicode.IsSpace); firstLineToo {
			trimmed.WriteString(strings.Repeat("\n", strings.Count(document[:len(document)-len(content)], "\n")))
			document = content
		}
		text := strings.TrimRightFunc(document, unicode.IsSpace)
		switch {
		case i == len(documents)-1:
			trimmed.WriteString(document + "\n")
		case text == "":
			trimmed.WriteString(document + "---")
		default:
			// Empty documents stand in for the blank lines, which a block scalar could keep.
			trimmed.WriteString(text + strings.Repeat("\n---", strings.Count(document[len(text):], "\n")))
		}
	}
	return trimmed.String()
}
