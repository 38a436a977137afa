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

// onlyControlRepo returns inputs for packing that have the control repo at any revision, and no other repo or chart.
func (c *controlInputs) onlyControlRepo() *controlInputs {
	local := *c
	local.Inputs = nearby{unfetched{c.Inputs}}
	return &local
}

type nearby struct{ unfetched }

func (n nearby) Repo(ctx context.Context, url, revision string) (filetree.Tree, error) {
	if url != "" {
		return nil, source.ErrNotFetched
	}
	return n.Inputs.Repo(ctx, url, revision)
}
