package offline

import (
	"fmt"
	"io"
	"strings"

	"github.com/hubward/hubward/cmd/internal/cli"
	"github.com/hubward/hubward/cmd/internal/forecast"
	"github.com/hubward/hubward/internal/limit"
)

func printLive(out io.Writer, live *forecast.Report, palette cli.Palette) error {
	paint := palette.Yellow
	switch live.Verdict {
	case forecast.Refused:
		paint = palette.Red
	case forecast.Accepted, forecast.Unchanged:
		paint = palette.Green
	default:
	}
	var page strings.Builder
	page.WriteString(paint(live.Summary) + "\n")
	for _, section := range live.Sections() {
		fmt.Fprintf(&page, "\n%s\n  %s\n", palette.Bold(section.Title), strings.Join(section.Lines, "\n  "))
	}
	if rest := live.Rest(); rest != "" {
		page.WriteString("\n" + rest + "\n")
	}
	_, err := io.WriteString(out, page.String())
	return err
}

// markdownLive shares its room among the sections, so that a long one hides no other.
func markdownLive(live *forecast.Report, room int) string {
	var page strings.Builder
	fmt.Fprintf(&page, "<p><b>%s</b></p>\n\n", htmlLine(live.Summary))
	sections := live.Sections()
	for i, section := range sections {
		fmt.Fprintf(&page, "#### %s\n\n%s\n", section.Title, fencedWithin(section.Lines, (room-page.Len())/(len(sections)-i)))
	}
	if rest := live.Rest(); rest != "" {
		page.WriteString(rest + "\n\n")
	}
	return page.String()
}

// fencedWithin makes a code block of about a size at most, from the first lines, and counts the rest.
func fencedWithin(lines []string, room int) string {
	var text strings.Builder
	backticks := 0
	for i, line := range lines {
		line = limit.Clip(line, min(2*limit.MessageBytes, room/4))
		// Each of the two fences may be as long as a line's backticks.
		if backticks = max(backticks, strings.Count(line, "`")); text.Len()+len(line)+2*backticks > room {
			fmt.Fprintf(&text, "and %s more\n", cli.Count(len(lines)-i, "line"))
			break
		}
		text.WriteString(line + "\n")
	}
	return fenced("text", text.String())
}
