package diff

import (
	"strings"

	"github.com/pmezard/go-difflib/difflib"
)

// Outline is the Format that shows the changed lines under the keys that lead to them. Neighbouring lines are left
// out: they often differ between clusters, and would keep one change from being seen as the same.
func Outline(older, newer []string) string {
	edits := difflib.NewMatcher(older, newer).GetOpCodes()
	keepOlder, keepNewer := make([]bool, len(older)), make([]bool, len(newer))
	for _, edit := range edits {
		if edit.Tag != 'e' {
			markContext(older, keepOlder, edit.I1, edit.I2)
			markContext(newer, keepNewer, edit.J1, edit.J2)
		}
	}
	var text strings.Builder
	for _, edit := range edits {
		for i, line := range older[edit.I1:edit.I2] {
			if edit.Tag != 'e' {
				text.WriteString("-" + line)
			} else if keepOlder[edit.I1+i] || keepNewer[edit.J1+i] {
				text.WriteString(" " + line)
			}
		}
		for _, line := range newer[edit.J1:edit.J2] {
			if edit.Tag != 'e' {
				text.WriteString("+" + line)
			}
		}
	}
	return text.String()
}

// markContext marks the ancestors of some lines, and the name of each list item among them.
func markContext(lines []string, keep []bool, from, to int) {
	if from == to {
		return
	}
	level := depth(lines[from])
	for i := from - 1; i >= 0 && level > 0; i-- {
		if depth(lines[i]) >= level {
			continue
		}
		keep[i], level = true, depth(lines[i])
		if level%2 == 1 {
			markName(lines, keep, i)
		}
	}
}

func markName(lines []string, keep []bool, item int) {
	level := depth(lines[item])
	for i := item + 1; i < len(lines) && depth(lines[i]) > level; i++ {
		if depth(lines[i]) == level+1 && strings.HasPrefix(strings.TrimSpace(lines[i]), "name: ") {
			keep[i] = true
		}
	}
}

// depth is a line's indentation. A list item's first line lies between its key's and its fields'.
func depth(line string) int {
	text := strings.TrimLeft(line, " ")
	switch indent := len(line) - len(text); {
	case text == "\n":
		return 1 << 20 // A blank line of a block of text is nobody's ancestor.
	case strings.HasPrefix(text, "- "):
		return indent + 1
	default:
		return indent
	}
}
