package pluginserver

import (
	"strings"

	"github.com/hubward/hubward/internal/limit"
)

// cappedBuffer takes a command's output, up to the limit.
type cappedBuffer struct {
	content  []byte
	overflow func()
}

func (b *cappedBuffer) Write(chunk []byte) (int, error) {
	if len(b.content)+len(chunk) > limit.PluginOutputBytes {
		b.overflow()
		return 0, errTooMuchOutput
	}
	b.content = append(b.content, chunk...)
	return len(chunk), nil
}

// tailBuffer keeps as much of the end of a command's standard error as fits in a message.
type tailBuffer struct {
	content []byte
	cut     bool
}

func (b *tailBuffer) Write(chunk []byte) (int, error) {
	const keptBytes = limit.MessageBytes / 2
	b.content = append(b.content, chunk...)
	if extra := len(b.content) - keptBytes; extra > 0 {
		b.content, b.cut = append(b.content[:0], b.content[extra:]...), true
	}
	return len(chunk), nil
}

// lastLines returns the end of an error message.
func (b *tailBuffer) lastLines() string {
	text := strings.TrimSpace(strings.ToValidUTF8(string(b.content), ""))
	if _, whole, found := strings.Cut(text, "\n"); b.cut && found {
		text = whole
	}
	if text == "" {
		return ""
	}
	// Control characters would act on the terminal of whoever reads the message.
	printable := func(r rune) rune {
		if r < ' ' && r != '\n' || r >= 0x7f && r < 0xa0 {
			return ' '
		}
		return r
	}
	return "; its standard error ends: " + strings.Map(printable, text)
}
