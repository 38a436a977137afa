package bundle

import (
	"bytes"
	"errors"
	"strings"

	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/internal/source"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// locate blames a line of a file for an error that has no place of its own.
func locate(err error, file string, line int, subject string) error {
	if _, placed := errors.AsType[v1alpha1.Problem](err); placed || errors.Is(err, source.ErrPending) {
		return err
	}
	return manifest.Problemf(file, line, "%s: %v", subject, err)
}

// lineOf returns the first line that has the text outside a comment, or 0.
func lineOf(data []byte, text string) int {
	number := 0
	for line := range bytes.Lines(data) {
		number++
		if bytes.Contains(line, []byte(text)) && !bytes.HasPrefix(bytes.TrimSpace(line), []byte("#")) {
			return number
		}
	}
	return 0
}

// yamlProblem places an error from decoding a file into a type.
func yamlProblem(file string, data []byte, err error) error {
	if _, syntax := manifest.Documents(file, data); syntax != nil {
		return syntax
	}
	cause, line := err.Error(), 0
	if _, after, found := strings.Cut(cause, "json: "); found {
		cause = after
	}
	if _, field, found := strings.Cut(cause, "unknown field "); found {
		line = lineOf(data, strings.Trim(field, `"`)+":")
	}
	return manifest.Problemf(file, line, "%s", cause)
}
