package child

import (
	"os"
	"strings"
)

// Log returns the output of all runs so far.
func (p *Process) Log() string {
	text, _ := os.ReadFile(p.LogFile) // There is no file before the first run.
	return string(text)
}

// Tail returns the last lines of the log.
func (p *Process) Tail(count int) string {
	lines := strings.Split(strings.TrimSpace(p.Log()), "\n")
	return strings.Join(lines[max(len(lines)-count, 0):], "\n")
}
