package limit

import (
	"strings"
	"unicode"
)

// OneLine clips a person's text, and leaves nothing in it that breaks a line, moves a cursor or turns text around.
func OneLine(text string, size int) string {
	return Clip(strings.TrimSpace(strings.Map(func(r rune) rune {
		switch {
		case unicode.IsSpace(r):
			return ' '
		case unicode.IsControl(r), unicode.Is(unicode.Bidi_Control, r):
			return unicode.ReplacementChar
		}
		return r
	}, text)), size)
}
