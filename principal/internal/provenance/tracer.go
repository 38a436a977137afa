// Package provenance tells people where an app's values came from, without showing them its secrets.
package provenance

import (
	"context"
	"fmt"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/data/memo"
	"github.com/hubward/hubward/internal/evaluate"
	"github.com/hubward/hubward/internal/evaluate/explain"
	"github.com/hubward/hubward/internal/kube/mask"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/source/inputs"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// Tracer evaluates one app again, from pinned inputs. It shares no evaluator with the publisher, and takes
// requests in turn, so that people cannot slow the fleet down.
type Tracer struct {
	inputs  *inputs.Live
	options evaluate.Options
	turns   *semaphore.Weighted

	// secrets are by spec, as the page asks every few seconds. They were last swept at the release that swept numbers.
	secrets memo.Cache[digest.Digest, *mask.Secrets]
	swept   atomic.Uint64
}

// NewTracer starts nothing.
func NewTracer(live *inputs.Live, options evaluate.Options) *Tracer {
	return &Tracer{inputs: live, options: options, turns: semaphore.NewWeighted(limit.ConcurrentExplanations)}
}

// Trace explains an app as it was at some pins. If withheld gives a reason, it masks every value.
func (t *Tracer) Trace(ctx context.Context, pins []byte, cluster, app, withheld string) (*v1alpha1.AppValues, error) {
	ctx, cancel := context.WithTimeout(ctx, limit.ExplanationTime)
	defer cancel()
	if err := t.turns.Acquire(ctx, 1); err != nil {
		return nil, fmt.Errorf("waiting for other people's requests: %w", err)
	}
	defer t.turns.Release(1)
	round, err := t.inputs.Replay(ctx, pins)
	if err != nil {
		return nil, err
	}
	defer round.Close()
	options := t.options
	options.Family = round.Recalled()
	explanation, result, err := explain.App(ctx, round.Control(), round, options, cluster, app)
	if err != nil {
		return nil, err
	}
	traced := present(explanation, withheld)
	traced.Commit = result.Commit
	return traced, nil
}
