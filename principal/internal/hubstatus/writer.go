// Package hubstatus mirrors the fleet's state into Cluster and AppSetState objects, for kubectl and for
// whatever watches the hub. It writes only what differs, at a bounded rate, and off every urgent path.
package hubstatus

import (
	"context"
	"time"

	"github.com/sirupsen/logrus"
	"golang.org/x/time/rate"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/hubward/hubward/internal/kube/hub"
	"github.com/hubward/hubward/internal/ops/wake"
	"github.com/hubward/hubward/principal/internal/fleet"
	"github.com/hubward/hubward/principal/internal/summary"
	"github.com/hubward/hubward/principal/internal/wanted"
)

const (
	// gatherFor lets the steps of one sync become one write.
	gatherFor       = 500 * time.Millisecond
	writesPerSecond = 50
	// reviewEvery catches what changes with time alone: a grace that ends, an approval that lapses.
	reviewEvery  = 5 * time.Second
	fieldManager = "hubward-principal"
	// listedFailures is how many failures or problems an object lists.
	listedFailures = 5
)

// Config configures Run.
type Config struct {
	Hub    *hub.Client
	Caches *hub.Caches
	Feed   *wanted.Feed
	Roster *fleet.Roster
	// Records names the Cluster and AppSetState objects that change.
	Records *wake.Topic
	Log     logrus.FieldLogger
}

type writer struct {
	Config
	limiter *rate.Limiter
	// review has the clusters to look at again without being prompted.
	review map[string]bool
	// reviewAppSets says the same of the AppSets.
	reviewAppSets bool
}

// Run writes until ctx ends. Only the leader runs it.
func Run(ctx context.Context, config Config) {
	w := &writer{Config: config, limiter: rate.NewLimiter(writesPerSecond, writesPerSecond), review: map[string]bool{}}
	changed := wake.NewKeys()
	for _, topic := range []*wake.Topic{&config.Feed.Changes, &config.Roster.Changes, config.Records} {
		topic.Subscribe(ctx, changed)
	}
	changed.Raise()

	var (
		seen   *wanted.State
		review <-chan time.Time
	)
	for {
		select {
		case <-ctx.Done():
			return
		case <-changed.Signal:
		case <-review:
			review = nil
			for cluster := range w.review {
				changed.Add(cluster)
			}
			clear(w.review)
		}
		if !wake.Pause(ctx, gatherFor) {
			return
		}

		clusters := changed.Drain()
		if view := w.view(); view.State != seen {
			seen, clusters = view.State, view.Names()
		}
		w.writeAppSets(ctx)
		for _, cluster := range clusters {
			if w.failed(ctx, w.writeCluster(ctx, cluster), "Cluster", cluster) {
				w.review[cluster] = true
			}
		}
		if review == nil && (len(w.review) > 0 || w.reviewAppSets) {
			review = time.After(reviewEvery)
		}
	}
}

func (w *writer) view() summary.Fleet {
	return summary.Fleet{State: w.Feed.Current(), Roster: w.Roster}
}

// failed logs an error, unless it only says that the cache was behind, and reports whether there was one.
func (w *writer) failed(ctx context.Context, err error, kind, name string) bool {
	behind := apierrors.IsConflict(err) || apierrors.IsNotFound(err) || apierrors.IsAlreadyExists(err)
	if err != nil && !behind && ctx.Err() == nil {
		w.Log.WithError(err).WithField("name", name).Warnf("Cannot write a %s object", kind)
	}
	return err != nil
}

func (w *writer) write(ctx context.Context, request func() error) error {
	if err := w.limiter.Wait(ctx); err != nil {
		return err
	}
	return request()
}
