package comment

import (
	"regexp"
	"strings"

	"github.com/hubward/hubward/cmd/internal/cli"
)

const (
	// textBytes leaves room for the marker within GitHub's 65,536 characters, which is the least of the forges' limits.
	textBytes = 65_000
	cutShort  = "\nThe rest is too long for a comment; `hubward diff` shows it all.\n"

	openDetails, closeDetails = "<details", "</details>"
)

var (
	// mention leaves alone an @ within a word, as in an image's digest.
	mention = regexp.MustCompile(`\B@\b|_@\b`)
	// command is what GitLab looks for at the start of a line, with its own idea of where a code block ends.
	command = regexp.MustCompile(`(?m)^(/|>>>)`)
)

// defuse keeps a text from mentioning anybody, and from running a quick action, without changing how it reads.
func defuse(markdown string) string {
	return command.ReplaceAllString(mention.ReplaceAllString(cli.Printable(markdown), "${0}\u200b"), " ${0}")
}

// fit cuts a text after a line, and closes the blocks that are open there.
func fit(markdown string, room int) string {
	if len(markdown) <= room {
		return markdown
	}
	var size int
	var fence, details, closing string
	for line := range strings.Lines(markdown) {
		switch ticks := line[:len(line)-len(strings.TrimLeft(line, "`"))]; {
		case line == fence:
			fence = ""
		case fence != "":
		case len(ticks) >= len("```"):
			fence = ticks + "\n"
		case strings.HasPrefix(line, openDetails):
			details = "\n" + closeDetails + "\n"
		case strings.HasPrefix(line, closeDetails):
			details = ""
		}
		if size+len(line)+len(fence)+len(details)+len(cutShort) > room {
			break
		}
		size, closing = size+len(line), fence+details
	}
	return markdown[:size] + closing + cutShort
}
