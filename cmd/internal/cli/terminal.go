package cli

import (
	"io"
	"os"
	"strings"
	"unicode"

	"github.com/fatih/color"
	"golang.org/x/term"
)

// IsTerminal reports whether a command's output is a terminal.
func IsTerminal(out io.Writer) bool {
	file, ok := out.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// Palette colours text, or leaves it plain.
type Palette struct{ enabled bool }

// PaletteFor colours only on a terminal, and honours NO_COLOR.
func PaletteFor(out io.Writer) Palette {
	return Palette{IsTerminal(out) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"}
}

func (p Palette) paint(attribute color.Attribute, text string) string {
	if !p.enabled || text == "" {
		return text
	}
	// Left to itself the library judges by standard output, also for what goes to standard error.
	style := color.New(attribute)
	style.EnableColor()
	return style.Sprint(text)
}

// Bold marks a heading.
func (p Palette) Bold(text string) string { return p.paint(color.Bold, text) }

// Dim marks what matters less.
func (p Palette) Dim(text string) string { return p.paint(color.Faint, text) }

// Red marks errors and removals.
func (p Palette) Red(text string) string { return p.paint(color.FgRed, text) }

// Green marks success and additions.
func (p Palette) Green(text string) string { return p.paint(color.FgGreen, text) }

// Yellow marks warnings and waits.
func (p Palette) Yellow(text string) string { return p.paint(color.FgYellow, text) }

// Diff colours the lines of a unified diff, and makes them printable.
func (p Palette) Diff(lines string) string {
	var text strings.Builder
	for line := range strings.Lines(Printable(lines)) {
		switch line = strings.TrimSuffix(line, "\n"); {
		case strings.HasPrefix(line, "+"):
			line = p.Green(line)
		case strings.HasPrefix(line, "-"):
			line = p.Red(line)
		}
		text.WriteString(line + "\n")
	}
	return text.String()
}

// Printable replaces control characters, newlines and tabs aside, so that text from a repo or a cluster
// cannot steer the terminal.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return unicode.ReplacementChar
		}
		return r
	}, text)
}
