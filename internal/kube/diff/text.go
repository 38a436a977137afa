package diff

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pmezard/go-difflib/difflib"
	"sigs.k8s.io/yaml"
)

const contextLines = 4

// A Format writes the difference between two texts, each given as its lines.
type Format func(before, after []string) string

// Text returns the difference between two objects as lines of YAML after "+", "-" or a space. Either may be nil.
// It masks nothing.
func Text(before, after map[string]any, format Format) (string, error) {
	older, olderErr := YAML(before)
	newer, newerErr := YAML(after)
	return format(slices.Collect(strings.Lines(older)), slices.Collect(strings.Lines(newer))), cmp.Or(olderErr, newerErr)
}

// YAML writes an object as Text reads it, and nil as nothing.
func YAML(object map[string]any) (string, error) {
	if object == nil {
		return "", nil
	}
	encoded, err := yaml.Marshal(object)
	return string(encoded), err
}

// Unified is the Format of diff -u, with no names of files.
func Unified(before, after []string) string {
	// Only writing can fail, and this writes to memory.
	text, _ := difflib.GetUnifiedDiffString(difflib.UnifiedDiff{A: before, B: after, Context: contextLines})
	return text
}
