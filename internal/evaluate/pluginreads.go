package evaluate

import (
	"context"

	"github.com/hubward/hubward/internal/data/filetree"
	"github.com/hubward/hubward/internal/source"
)

// AsksPlugin reports whether a plugin was asked for an AppSet's rows, or for something that may concern any app.
func (r *Reads) AsksPlugin(appSet string) bool { return r.plugged[appSet] || r.plugged[""] }

func (r *Reads) notePlugin(ctx context.Context) {
	reader, _ := ctx.Value(readerKey{}).(Reader)
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.plugged == nil {
		r.plugged = map[string]bool{}
	}
	r.plugged[reader.AppSet] = true
}

func (in recordedInputs) Plugin(ctx context.Context, call source.PluginCall) ([]byte, error) {
	in.reads.notePlugin(ctx)
	return in.Inputs.Plugin(ctx, call)
}

func (in recordedInputs) Exec(ctx context.Context, tree filetree.Tree, call source.ExecCall) ([]byte, error) {
	in.reads.notePlugin(ctx)
	return in.Inputs.Exec(ctx, tree, call)
}
