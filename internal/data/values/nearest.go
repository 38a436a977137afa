package values

import (
	"iter"
	"strings"
)

// Longer names are compared by their start alone, which bounds the work.
const comparedLength = 64

// Nearest returns the candidate that takes the fewest edits to become name, or "" if there is none,
// and whether it is near enough to pass for a slip of the hand.
func Nearest(name string, candidates iter.Seq[string]) (nearest string, likely bool) {
	fewest := -1
	for candidate := range candidates {
		edits := editDistance(compared(name), compared(candidate))
		if fewest < 0 || edits < fewest || edits == fewest && candidate < nearest {
			nearest, fewest = candidate, edits
		}
	}
	return nearest, fewest >= 0 && fewest <= 1+len(name)/4
}

// Suggest returns the end of a message about an unknown name, pointing to the nearest candidate.
func Suggest(name string, candidates iter.Seq[string]) string {
	switch nearest, likely := Nearest(name, candidates); {
	case nearest == "":
		return ""
	case likely:
		return `; did you mean "` + nearest + `"?`
	default:
		return `; the nearest is "` + nearest + `"`
	}
}

// SuggestIfLikely is Suggest, but says nothing of a candidate that is far off.
func SuggestIfLikely(name string, candidates iter.Seq[string]) string {
	if nearest, likely := Nearest(name, candidates); likely {
		return `; did you mean "` + nearest + `"?`
	}
	return ""
}

func compared(name string) string { return strings.ToLower(name[:min(len(name), comparedLength)]) }

// editDistance counts insertions, deletions, replacements and swaps of neighbours.
func editDistance(a, b string) int {
	older, previous, current := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range previous {
		previous[j] = j
	}
	for i := 1; i <= len(a); i++ {
		fillEdits(current, previous, older, a[:i], b)
		older, previous, current = previous, current, older
	}
	return previous[len(b)]
}

// fillEdits sets the edits from a to each start of b, given those from a less its last byte, and less its last two.
func fillEdits(current, previous, older []int, a, b string) {
	i := len(a)
	current[0] = i
	for j := 1; j <= len(b); j++ {
		replace := previous[j-1]
		if a[i-1] != b[j-1] {
			replace++
		}
		current[j] = min(replace, previous[j]+1, current[j-1]+1)
		if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
			current[j] = min(current[j], older[j-2]+1)
		}
	}
}
