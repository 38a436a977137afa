package render

import (
	"context"
	"strings"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/data/treediff"
	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/render/worker"
)

// Edit is one input that a change alters. It holds no value.
type Edit struct {
	Input string
	// Mark is equal for equal new values, and Likeness for those that differ only in the words of their requests.
	Mark, Likeness digest.Digest
}

// EditsRequest is a change, and the words that stand for the cluster which gets it.
type EditsRequest struct {
	Before, After Content
	Words         []string
}

var listingEdits = worker.Job[EditsRequest, []Edit]{Name: "listing edits", Work: func(_ context.Context, _ *worker.Parent, in EditsRequest) ([]Edit, error) {
	before, err := ingredientsOf(in.Before)
	if err != nil {
		return nil, err
	}
	after, err := ingredientsOf(in.After)
	if err != nil {
		return nil, err
	}
	eraser := Eraser(in.Words)
	erased := values.Convert(after.meant, func(scalar any) any {
		if text, isText := scalar.(string); isText {
			return eraser.Replace(text)
		}
		return scalar
	})
	var edits []Edit
	for _, path := range treediff.Between(before.meant, after.meant, limit.PinInputs) {
		only := []treediff.Path{path}
		edits = append(edits, Edit{path.String(), treediff.Fingerprint(after.meant, only), treediff.Fingerprint(erased, only)})
	}
	return edits, nil
}}

// Edits lists what a change does to an app's inputs, so that changes to two clusters can be compared. It renders nothing.
func (i *Isolated) Edits(ctx context.Context, request EditsRequest) ([]Edit, error) {
	return listingEdits.Run(ctx, i.workers, request)
}

// Eraser puts the same sign for each of the words. Where two begin alike, the earlier goes first.
func Eraser(words []string) *strings.Replacer {
	pairs := make([]string, 0, 2*len(words))
	for _, word := range words {
		pairs = append(pairs, word, "*")
	}
	return strings.NewReplacer(pairs...)
}
