package mask

import (
	"regexp"
	"slices"
	"strings"
)

// WithheldError stands for an error whose text may have a secret in any form, which no mask would know.
type WithheldError struct {
	// Gist is all that it says, and has nothing of Text.
	Gist string
	// Text is for those who may read the secrets themselves.
	Text string
	// Cause, if set, can be inspected with errors.Is and errors.As.
	Cause error
}

func (e *WithheldError) Error() string { return e.Gist }
func (e *WithheldError) Unwrap() error { return e.Cause }

// Phrases are stock phrases, which are all that may be repeated of a text that could quote a secret.
type Phrases struct{ pattern *regexp.Regexp }

// NewPhrases takes regular expressions. Of two that begin alike, the longer match counts.
func NewPhrases(expressions ...string) Phrases {
	pattern := regexp.MustCompile(`\b(?:` + strings.Join(expressions, "|") + `)`)
	pattern.Longest()
	return Phrases{pattern}
}

// In returns the first few that a text has, each once.
func (p Phrases) In(text string) (found []string) {
	const most = 6
	for _, phrase := range p.pattern.FindAllString(text, -1) {
		if len(found) < most && !slices.Contains(found, phrase) {
			found = append(found, phrase)
		}
	}
	return found
}

// contentHash ends the name that Kustomize gives to what it generates.
var contentHash = regexp.MustCompile(`-[24-9bcdfghkmt]{10}\b`)

// ContentHashes masks the hashes in generated names, from which a short content could be guessed.
func ContentHashes(text string) string { return contentHash.ReplaceAllString(text, "-"+Placeholder) }
