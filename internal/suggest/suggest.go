// Package suggest finds the name that someone probably meant.
package suggest

import "strings"

// longestName bounds the quadratic comparison; nobody mistypes a longer name.
const longestName = 256

// Nearest returns the candidate most like name, the first among equals, or "" if none is much like it.
func Nearest(name string, candidates []string) string {
	if len(name) > longestName {
		return ""
	}
	nearest, least := "", longestName
	for _, candidate := range candidates {
		if len(candidate) > longestName {
			continue
		}
		edits := distance(strings.ToLower(name), strings.ToLower(candidate))
		if edits < least && edits <= max(1, max(len(name), len(candidate))/2) {
			nearest, least = candidate, edits
		}
	}
	return nearest
}

// distance counts the insertions, deletions, changes and swaps of neighbours between two texts.
func distance(a, b string) int {
	older, previous, current := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range previous {
		previous[j] = j
	}
	for i := 1; i <= len(a); i++ {
		current[0] = i
		for j := 1; j <= len(b); j++ {
			change := previous[j-1]
			if a[i-1] != b[j-1] {
				change++
			}
			current[j] = min(change, previous[j]+1, current[j-1]+1)
			if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
				current[j] = min(current[j], older[j-2]+1)
			}
		}
		older, previous, current = previous, current, older
	}
	return previous[len(b)]
}
