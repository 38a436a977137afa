// Package history keeps the hub's record of what has happened: changes with their inputs, people's actions, the hub's own
// events, and writes through the proxy. Each has a bounded log of its own, so that none can flush another.
package history

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/sirupsen/logrus"

	"github.com/hubward/hubward/internal/kube/hub"
	"github.com/hubward/hubward/internal/kube/secretstore"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
	"github.com/hubward/hubward/principal/internal/wanted"
)

// Config configures a Store.
type Config struct {
	Hub    *hub.Client
	Caches *hub.Caches
	// State is the principal's own store, which every replica watches. The changes are there, as snapshots need them.
	State *secretstore.Store
	Feed  *wanted.Feed
	Log   logrus.FieldLogger
}

// Store is the history as one replica sees it. It is safe for concurrent use.
type Store struct {
	Config
	// unwatched has all that is read only when somebody asks.
	unwatched *secretstore.Store
	journals  map[v1alpha1.EntryKind]*journal
	changes   changeCache
	filed     atomic.Uint64
}

// New makes no request.
func New(config Config) *Store {
	s := &Store{Config: config, unwatched: secretstore.New(config.Hub.Kube.CoreV1().Secrets(config.Hub.Namespace), hub.UnwatchedStore)}
	s.journals = map[v1alpha1.EntryKind]*journal{
		v1alpha1.EntryAction: {store: s.unwatched, name: "actions"},
		v1alpha1.EntryEvent:  {store: s.unwatched, name: "events"},
		v1alpha1.EntryWrite:  {store: s.unwatched, name: "writes"},
	}
	return s
}

// Record returns once actions, events or writes are stored, or could not be within some seconds. Any replica may call it.
// What has happened is recorded also if ctx has ended.
func (s *Store) Record(ctx context.Context, entries ...Entry) (err error) {
	now := time.Now()
	for kind, journal := range s.journals {
		var own []Entry
		for _, entry := range entries {
			if entry.Kind == kind {
				own = append(own, entry.tidy(now))
			}
		}
		if len(own) > 0 {
			err = errors.Join(err, journal.add(context.WithoutCancel(ctx), own))
		}
	}
	if slices.ContainsFunc(entries, func(entry Entry) bool { return s.journals[entry.Kind] == nil }) {
		return errors.Join(err, errors.New("only actions, events and writes can be recorded"))
	}
	return err
}
