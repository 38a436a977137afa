// Package publish keeps a replica's wanted state current. The leader evaluates the control repo and writes
// the release; every other replica reads the release and evaluates the same inputs again.
package publish

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/sirupsen/logrus"

	"github.com/hubward/hubward/internal/evaluate"
	"github.com/hubward/hubward/internal/kube/hub"
	"github.com/hubward/hubward/internal/kube/secretstore"
	"github.com/hubward/hubward/internal/ops"
	"github.com/hubward/hubward/internal/ops/wake"
	"github.com/hubward/hubward/internal/source/inputs"
	"github.com/hubward/hubward/principal/internal/checks"
	"github.com/hubward/hubward/principal/internal/fleet"
	"github.com/hubward/hubward/principal/internal/release"
	"github.com/hubward/hubward/principal/internal/wanted"
)

// retryAfter is the wait after the hub or a pinned input could not be reached.
const retryAfter = 2 * time.Second

// Config configures a Publisher.
type Config struct {
	// Options are those of every evaluation.
	Options evaluate.Options
	Inputs  *inputs.Live
	Store   *secretstore.Store
	Caches  *hub.Caches
	Roster  *fleet.Roster
	Feed    *wanted.Feed
	// Filed returns the latest change that the history is known to have. It may be nil.
	Filed   func() uint64
	Log     logrus.FieldLogger
	Metrics prometheus.Registerer
	// AskChecks asks a cluster the checks of its wave.
	AskChecks checks.Ask
}

// Publisher is the only writer of a replica's feed.
type Publisher struct {
	Config
	metrics *metrics
	// requested fires when people have asked something of a rollout, or clusters have answered its checks.
	requested wake.Signal

	// role is held by the follower for each round, and by the leader for its whole term.
	role      sync.Mutex
	evaluator *evaluate.Evaluator
	archive   *archive
}

// New starts nothing.
func New(config Config) *Publisher {
	p := &Publisher{Config: config, metrics: newMetrics(config), evaluator: evaluate.New(), requested: wake.NewSignal()}
	p.archive = newArchive(p)
	config.Caches.AppSetStates.OnChange(func(string) { p.requested.Raise() })
	return p
}

// Follow serves the stored release, whenever this replica is not leading, until ctx ends.
func (p *Publisher) Follow(ctx context.Context) {
	name := p.Store.SecretName(release.RecordName)
	changed := wake.NewSignal()
	p.Caches.Secrets.OnChange(func(secret string) {
		if secret == name {
			changed.Raise()
		}
	})
	wake.Retrying(ctx, changed, retryAfter,
		func(ctx context.Context) error { return p.followOnce(ctx, name) },
		func(err error) { p.Log.WithError(err).Warn("Cannot serve the latest release; trying again") })
}

func (p *Publisher) followOnce(ctx context.Context, name string) error {
	p.role.Lock()
	defer p.role.Unlock()
	head, found := p.Caches.Secrets.Get(name)
	if !found {
		return nil
	}
	record, err := p.Store.Assemble(ctx, head)
	if err != nil {
		return p.troubled(err)
	}
	stored, err := release.Decode(record)
	if err != nil {
		return p.troubled(err)
	}
	err = p.adopt(ctx, stored)
	if _, differs := errors.AsType[*resultError](err); differs && stored.Evaluator != ops.Version() {
		// Trying again would give the same. The next leader of this version writes a release that this replica can serve.
		return nil
	}
	return err
}

// resultError says that a release's inputs came to something other than it records. No gate has seen that
// difference, so it must not be served.
type resultError struct {
	result    *evaluate.Result
	evaluator string
}

func (e *resultError) Error() string {
	return fmt.Sprintf("it does not evaluate here as it did under %s, so this replica sends nothing new until the leader has its version, %s",
		cmp.Or(e.evaluator, "an earlier version"), ops.Version())
}

// adopt serves a stored release, unless this replica already serves it or a later one.
func (p *Publisher) adopt(ctx context.Context, stored *release.Release) error {
	current := p.Feed.Current()
	if served := current.Release; served != nil && served.Hub == stored.Hub {
		if served.Sequence > stored.Sequence || served.Sequence == stored.Sequence && current.Trouble == "" && !p.archive.incomplete {
			return nil
		}
	}
	next := &wanted.State{Release: stored}
	switch {
	case stored.Pins.IsZero():
	case current.Serves(stored):
		next.Result = current.Result
	default:
		result, err := p.replay(ctx, p.evaluator, stored.Inputs[stored.Pins], p.Options)
		if err != nil {
			if stored.Refusal != nil && !current.Evaluated() && (current.Release == nil || current.Release.Sequence != stored.Sequence) {
				// There is nothing to serve, but people are to hear of the refusal from every replica.
				p.Feed.Publish(&wanted.State{Release: stored, Trouble: current.Trouble})
			}
			return p.troubled(err)
		}
		if result.ID() != stored.Result {
			return p.troubled(&resultError{result, stored.Evaluator})
		}
		next.Result = result
	}
	p.archive.attach(ctx, current, next)
	p.Feed.Publish(next)
	if p.archive.incomplete {
		return errIncomplete
	}
	return nil
}

// troubled goes on serving what this replica has, and says why that is not the latest.
func (p *Publisher) troubled(cause error) error {
	state := *p.Feed.Current()
	if trouble := fmt.Sprintf("this principal cannot rebuild the latest release: %v", cause); trouble != state.Trouble {
		state.Trouble = trouble
		p.Feed.Publish(&state)
	}
	return cause
}

func (p *Publisher) replay(ctx context.Context, evaluator *evaluate.Evaluator, pins []byte, options evaluate.Options) (*evaluate.Result, error) {
	round, err := p.Inputs.Replay(ctx, pins)
	if err != nil {
		return nil, err
	}
	defer round.Close()
	options.Family = round.Recalled()
	result, err := p.evaluate(ctx, evaluator, round, options)
	if err != nil {
		return nil, err
	}
	// A result that lacks a pinned commit or chart is not the leader's, and must not be kept as if it were.
	return result, round.Unavailable()
}

func (p *Publisher) evaluate(ctx context.Context, evaluator *evaluate.Evaluator, round *inputs.Round, options evaluate.Options) (*evaluate.Result, error) {
	defer prometheus.NewTimer(p.metrics.evaluations).ObserveDuration()
	options.Scripts = p.metrics.scripts
	return evaluator.Evaluate(ctx, round.Control(), round, options)
}
