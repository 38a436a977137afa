package values

import (
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// Fold returns text that is equal for spellings which a person would read as one. It leaves out case, full-width forms,
// characters that do not show, and the space, quotes and punctuation that come along with a pasted value.
func Fold(text string) string {
	// Every key of every row may pass here, and most are plain.
	if strings.ContainsFunc(text, func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') && r != '-' && r != '_' }) {
		text = plainly(text)
	}
	switch text {
	case "yes", "on":
		return "true"
	case "no", "off":
		return "false"
	}
	// A spreadsheet writes 3 as 3.0.
	if whole, found := strings.CutSuffix(text, ".0"); found && strings.Trim(whole, "0123456789") == "" {
		return whole
	}
	return text
}

func plainly(text string) string {
	text = strings.Map(func(r rune) rune {
		switch {
		case r <= unicode.MaxASCII:
		case unicode.Is(unicode.Cf, r):
			return -1
		case unicode.Is(unicode.Pd, r):
			return '-'
		}
		return unicode.ToLower(r)
	}, norm.NFKC.String(text))
	return strings.TrimFunc(text, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`.,;"'‘’“”`, r) })
}

// WithinOneEdit reports whether two texts differ, case aside, by at most one byte that is added or replaced, or by
// one swap of neighbours.
func WithinOneEdit(a, b string) bool {
	if len(a) < len(b) {
		a, b = b, a
	}
	if len(a)-len(b) > 1 {
		return false
	}
	a, b = strings.ToLower(a), strings.ToLower(b)
	for a != "" && b != "" && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	switch {
	case a == "":
		return b == ""
	case len(a) != len(b):
		return a[1:] == b
	}
	return a[1:] == b[1:] || a[0] == b[1] && a[1] == b[0] && a[2:] == b[2:]
}
