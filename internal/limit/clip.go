package limit

import "strings"

// Clip cuts text to at most size bytes, on a character boundary, and marks the cut.
func Clip(text string, size int) string {
	const mark = "…"
	if len(text) <= size {
		return text
	}
	return strings.ToValidUTF8(text[:max(size-len(mark), 0)], "") + mark
}
