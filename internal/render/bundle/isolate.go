package bundle

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"time"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/render/worker"
	"github.com/hubward/hubward/internal/source"
)

// WithWorkers has the round pack in workers, where no content can stop this process. Call it before Pack.
func (r *Round) WithWorkers(workers *worker.Pool) *Round {
	r.workers = workers
	return r
}

// Err says that no worker could be started. The round's errors then say nothing about its inputs.
func (r *Round) Err() error {
	if err := r.unavailable.Load(); err != nil {
		return *err
	}
	return nil
}

// deathKeptTime is how long a death is remembered once no evaluation asks for its task.
const deathKeptTime = 7 * 24 * time.Hour

// death is a task that killed its worker. It fails at once for as long as all that it read stays the same, or every
// commit would wait for it to die again.
type death struct {
	err     error
	asked   []query
	answers digest.Digest
}

type deathKey struct {
	placedRecipe
	// chart is the digest of a remote chart.
	chart string
}

func (r *Round) build(ctx context.Context, from place, what task) (part, error) {
	// A repo's value file is only copied, and a fleet may have one for each cluster.
	if r.workers == nil || what.isValueFile() && from.chart == nil {
		return build(from, func(ref source.ChartRef) (*source.Chart, error) { return r.chartWithin(ctx, from.rules.Repos, ref) }, what)
	}
	key := deathKey{placedRecipe: placedRecipe{from.name, from.rules.Repos.id(), what.recipe()}}
	if from.chart != nil {
		key.chart = from.chart.Digest
	}
	remembered, _ := r.workers.Deadly.Get(key)
	if earlier, died := remembered.(death); died && r.digestOfAnswers(ctx, from, earlier.asked) == earlier.answers {
		r.workers.Deadly.Add(key, earlier, deathKeptTime)
		return part{}, earlier.err
	}
	var asked []query
	made, err := packing.Run(ctx, r.workers, assignment{what, from.name.chart, from.chart}, readInput.AnsweredBy(func(next query) (reply, error) {
		asked = append(asked, next)
		return r.answer(ctx, from, next)
	}))
	if _, died := errors.AsType[*worker.DeathError](err); died {
		err = fmt.Errorf("%s: %w", from.describe(what.Path), err)
	}
	switch {
	case errors.Is(err, worker.ErrUnavailable):
		r.unavailable.Store(&err)
	case worker.WillRecur(err):
		asked = distinctQueries(asked)
		r.workers.Deadly.Add(key, death{err, asked, r.digestOfAnswers(ctx, from, asked)}, deathKeptTime)
	}
	return made, err
}

func distinctQueries(all []query) []query {
	var kept []query
	seen := map[query]bool{}
	for _, asked := range all {
		if !seen[asked] {
			seen[asked], kept = true, append(kept, asked)
		}
	}
	return kept
}

func (r *Round) digestOfAnswers(ctx context.Context, from place, all []query) digest.Digest {
	hash := sha256.New()
	for _, asked := range all {
		answer, err := r.answer(ctx, from, asked)
		fmt.Fprintln(hash, err, answer.Entries, digest.Of(answer.Data), answer.Chart.Digest)
	}
	return digest.Digest(hash.Sum(nil))
}
