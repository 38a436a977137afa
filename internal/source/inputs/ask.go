package inputs

import (
	"context"
	"fmt"
	"time"

	"github.com/hubward/hubward/internal/data/filetree"
	"github.com/hubward/hubward/internal/source"
)

// execRunner runs an exec plugin: in this process for the offline commands, else in the plugin server.
type execRunner func(context.Context, filetree.Tree, source.ExecCall) ([]byte, error)

// ask puts a question to a plugin, a forge, a chart repository or a web server. What was read after since need not be read again.
func (c *clients) ask(ctx context.Context, q question, since time.Time) (found answer) {
	switch {
	case q.plugin != nil:
		found.output, found.err = c.plugins.Call(ctx, *q.plugin)
	case q.exec != nil:
		if found.output, found.err = c.exec(ctx, q.tree, *q.exec); found.err != nil {
			found.err = fmt.Errorf("exec plugin %s: %w", q.exec.Name, found.err)
		}
	case q.forge() != nil:
		return c.askForge(ctx, q, since)
	case q.kind == kindFile:
		found.file, found.err = c.files.Fetch(source.WithProject(ctx, q.project), q.file())
	default:
		found.chart, found.err = c.charts.Fetch(source.WithProject(ctx, q.project), q.chart(), since)
	}
	return found
}
