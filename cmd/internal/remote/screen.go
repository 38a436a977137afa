package remote

import (
	"io"

	"github.com/hubward/hubward/cmd/internal/cli"
)

const clearScreen = "\x1b[H\x1b[2J"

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
		before = clearScreen
	default:
		before = "\n---\n"
	}
	s.last = text
	_, err := io.WriteString(s.out, before+text)
	return err
}
