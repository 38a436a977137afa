package cli

import (
	"fmt"
	"strings"
)

// Thousands writes a number with commas.
func Thousands(n int) string {
	if n < 1000 {
		return fmt.Sprint(n)
	}
	return fmt.Sprintf("%s,%03d", Thousands(n/1000), n%1000)
}

// Count gives a number with its noun, as "1 app" or "2,000 apps".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Thousands(n) + " " + noun
}

// SomeOf lists the first few of total names, and counts the rest.
func SomeOf(names []string, total int) string {
	const shown = 5
	names = names[:min(len(names), shown)]
	text := strings.Join(names, ", ")
	if total > len(names) {
		text += fmt.Sprintf(" and %s more", Thousands(total-len(names)))
	}
	return text
}
