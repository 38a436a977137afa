package evaluate

import (
	"context"

	"github.com/hubward/hubward/internal/data/filetree"
	"github.com/hubward/hubward/internal/source"
)

// withoutFetching returns inputs for packing that have the control tree, and no other repo or chart.
func (c *controlInputs) withoutFetching() *controlInputs {
	local := *c
	local.Inputs = unfetched{c.Inputs}
	return &local
}

type unfetched struct{ source.Inputs }

func (unfetched) Repo(context.Context, string, string) (filetree.Tree, error) {
	return nil, source.ErrNotFetched
}

func (unfetched) LinkedRepo(context.Context, string, string) (filetree.Tree, error) {
	return nil, source.ErrNotFetched
}

func (unfetched) Download(context.Context, source.FileRef) (*source.Download, error) {
	return nil, source.ErrNotFetched
}

func (unfetched) Chart(context.Context, source.ChartRef) (*source.Chart, error) {
	return nil, source.ErrNotFetched
}
