package remote

import (
	"fmt"
	"io"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/hubward/hubward/cmd/internal/cli"
	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/limit"
)

// lineBytes keeps one long message from filling the screen; -o json has it whole.
const lineBytes = 300

// page is text for people, built whole so that a live view can replace it at once.
type page struct {
	strings.Builder
	cli.Palette
}

func newPage(out io.Writer) *page { return &page{Palette: cli.PaletteFor(out)} }

func (p *page) line(format string, args ...any) {
	p.WriteString(strings.TrimRight(fmt.Sprintf(format, args...), " ") + "\n")
}

func (p *page) heading(format string, args ...any) {
	p.line("\n%s", p.Bold(fmt.Sprintf(format, args...)))
}

var colourCodes = regexp.MustCompile("\x1b\\[[0-9;]*m")

// table aligns rows by what is seen, which text/tabwriter cannot do for coloured cells.
func (p *page) table(indent string, rows [][]string) {
	width := func(cell string) int { return utf8.RuneCountInString(colourCodes.ReplaceAllString(cell, "")) }
	var widths []int
	for _, row := range rows {
		for i, cell := range row {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], width(cell))
		}
	}
	for _, row := range rows {
		var text strings.Builder
		for i, cell := range row {
			text.WriteString(cell + strings.Repeat(" ", widths[i]-width(cell)+2))
		}
		p.line("%s%s", indent, text.String())
	}
}

func (p *page) writeTo(out io.Writer) error {
	_, err := io.WriteString(out, p.String())
	return err
}

// oneLine makes text from a repo or a cluster safe and short enough for a line.
func oneLine(text string) string {
	return limit.Clip(cli.Printable(strings.Join(strings.Fields(text), " ")), lineBytes)
}

func someOf(names []string, total int) string { return oneLine(cli.SomeOf(names, total)) }

func shortCommit(commit string) string { return oneLine(digest.ShortCommit(commit)) }
