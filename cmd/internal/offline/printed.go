package offline

import (
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/hubward/hubward/internal/evaluate/script"
	"github.com/hubward/hubward/internal/limit"
)

// printTo shows what scripts print, each line after its place, so that none can pass for a command to a CI runner.
func printTo(out func() io.Writer) func(script.Printed) {
	var mu sync.Mutex
	return func(line script.Printed) {
		indent := line.Text[:len(line.Text)-len(strings.TrimLeft(line.Text, " "))]
		mu.Lock()
		defer mu.Unlock()
		fmt.Fprintf(out(), "print: %s: %s%s\n", limit.OneLine(line.String(), limit.PatternBytes), indent, limit.OneLine(line.Text, limit.ScriptPrintBytes))
	}
}
