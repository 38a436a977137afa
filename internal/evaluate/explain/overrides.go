package explain

import (
	"slices"

	"github.com/hubward/hubward/internal/evaluate"
)

// overridesAt returns what the files that went over an app's sources have at a path of the app, the winner last.
func overridesAt(trace *evaluate.Trace, path []string) (writes []Write) {
	for _, file := range trace.Overrides {
		if len(path) <= len(file.Field) || !slices.Equal(path[:len(file.Field)], file.Field) {
			continue
		}
		within := slices.Clone(path[len(file.Field):])
		if at := slices.Index(within, "valuesObject"); at >= 0 && file.Node.Get(within[:at+1]...) == nil {
			// Values that were written as one text are placed at its start.
			within = append(within[:at], "values")
		}
		if node := file.Node.Get(within...); node != nil {
			writes = append(writes, Write{Value: node.Value, File: node.File, Line: file.Node.LineOf(within...)})
		}
	}
	return writes
}
