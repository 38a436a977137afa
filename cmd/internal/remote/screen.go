package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/hubward/hubward/cmd/internal/cli"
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

// someOf lists the first few of total names.
func someOf(names []string, total int) string {
	const shown = 5
	names = names[:min(len(names), shown)]
	text := oneLine(strings.Join(names, ", "))
	if total > len(names) {
		text += fmt.Sprintf(" and %s more", thousands(total-len(names)))
	}
	return text
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return thousands(n) + " " + noun
}

func thousands(n int) string {
	if n < 1000 {
		return fmt.Sprint(n)
	}
	return fmt.Sprintf("%s,%03d", thousands(n/1000), n%1000)
}

func shortCommit(commit string) string { return oneLine(commit[:min(len(commit), 7)]) }

// screen shows one answer after another: in place on a terminal, else one below the other.
type screen struct {
	out    io.Writer
	format cli.Format
	last   string
}

func show[T any](s *screen, answer T, draw func(*page)) error {
	if s.format != "" {
		if s.format == cli.YAML && s.last != "" {
			if _, err := io.WriteString(s.out, "---\n"); err != nil {
				return err
			}
		}
		s.last = string(s.format)
		return s.format.Print(s.out, answer)
	}
	drawn := newPage(s.out)
	draw(drawn)
	return s.replace(drawn.String())
}

func (s *screen) replace(text string) error {
	var before string
	switch {
	case text == s.last:
		return nil
	case s.last == "":
	case cli.IsTerminal(s.out):
		before = "\x1b[H\x1b[2J"
	default:
		before = "\n---\n"
	}
	s.last = text
	_, err := io.WriteString(s.out, before+text)
	return err
}

// interrupted takes Ctrl-C as the normal end of a live view.
func interrupted(err error) error {
	if errors.Is(err, context.Canceled) {
		return nil
	}
	return err
}
