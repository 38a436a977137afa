package shell

import (
	"bufio"
	"bytes"
	"io"
	"unicode/utf8"
)

const (
	keyInterrupt = 3
	keyEndOfFile = 4
	keyErase     = 127
)

// screen ends lines as a terminal in raw mode needs.
type screen struct{ io.Writer }

func (s screen) Write(p []byte) (int, error) {
	if _, err := s.Writer.Write(bytes.ReplaceAll(p, []byte("\n"), []byte("\r\n"))); err != nil {
		return 0, err
	}
	return len(p), nil
}

// keyboard turns keys into lines, and echoes them.
type keyboard struct {
	keys  *bufio.Reader
	echo  io.Writer
	ready bytes.Buffer
}

func newKeyboard(keys io.Reader, echo io.Writer) *keyboard {
	return &keyboard{keys: bufio.NewReader(keys), echo: echo}
}

func (k *keyboard) Read(p []byte) (int, error) {
	for line := []byte{}; k.ready.Len() == 0; {
		key, err := k.keys.ReadByte()
		if err != nil {
			return 0, err
		}
		shown := []byte{key}
		switch key {
		case keyEndOfFile:
			return 0, io.EOF
		case keyInterrupt:
			shown = []byte("^C\n")
			k.ready.WriteByte('\n')
		case '\r', '\n':
			shown = []byte("\n")
			k.ready.Write(append(line, '\n'))
		case keyErase:
			_, size := utf8.DecodeLastRune(line)
			line, shown = line[:len(line)-size], bytes.Repeat([]byte("\b \b"), min(size, 1))
		default:
			line = append(line, key)
		}
		if _, err := k.echo.Write(shown); err != nil {
			return 0, err
		}
	}
	return k.ready.Read(p)
}
