package render

import (
	"context"
	"maps"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/data/treediff"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/render/worker"
)

// Content is an encoded spec with its bundles.
type Content struct {
	Spec    []byte
	Bundles map[digest.Digest][]byte
}

// Difference is where one content's inputs differ from another's. It holds no value of either.
type Difference struct {
	Inputs []treediff.Path
	// Mark is the fingerprint of the second content at those inputs.
	Mark digest.Digest
}

var (
	comparing = worker.Job[[2]Content, Difference]{Name: "comparing", Work: func(_ context.Context, _ *worker.Parent, in [2]Content) (Difference, error) {
		return differenceOf(in[0], in[1])
	}}
	marking = worker.Job[markRequest, digest.Digest]{Name: "marking", Work: func(_ context.Context, _ *worker.Parent, in markRequest) (digest.Digest, error) {
		found, err := ingredientsOf(in.Content)
		if err != nil {
			return digest.Digest{}, err
		}
		return found.mark(in.Inputs), nil
	}}
)

type markRequest struct {
	Content Content
	Inputs  []treediff.Path
}

// Difference compares the inputs of two contents, and renders neither. Comments, the order of keys and the places that
// values and objects come from count only if the two differ in nothing else.
func (i *Isolated) Difference(ctx context.Context, good, bad Content) (Difference, error) {
	return comparing.Run(ctx, i.workers, [2]Content{good, bad})
}

// Changes reports whether a content is unlike the second of a difference's two in any of its inputs.
func (i *Isolated) Changes(ctx context.Context, content Content, difference Difference) (bool, error) {
	mark, err := marking.Run(ctx, i.workers, markRequest{content, difference.Inputs})
	return err == nil && mark != difference.Mark, err
}

func differenceOf(good, bad Content) (Difference, error) {
	before, err := ingredientsOf(good)
	if err != nil {
		return Difference{}, err
	}
	after, err := ingredientsOf(bad)
	if err != nil {
		return Difference{}, err
	}
	inputs := treediff.Between(before.meant, after.meant, limit.PinInputs)
	if len(inputs) == 0 {
		inputs = treediff.Between(before.written, after.written, limit.PinInputs)
	}
	return Difference{inputs, after.mark(inputs)}, nil
}

func (in *ingredients) mark(inputs []treediff.Path) digest.Digest {
	all := maps.Clone(in.meant)
	maps.Copy(all, in.written)
	return treediff.Fingerprint(all, inputs)
}
