package state

import (
	"context"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/kube/secretstore"
	"github.com/hubward/hubward/internal/ops/wake"
)

const (
	// ShelfName starts the name of every Secret that holds a kept release.
	ShelfName = StoreName + "-kept"

	shelfVersion = 1
	// shelvedAtOnce bounds the writes in flight, and the releases that are encoded at once.
	shelvedAtOnce = 4
	// shelfPatience is how long a write of the state waits for the shelf, and shelfRetry the pause after a failure.
	shelfPatience, shelfRetry = 2 * time.Second, 5 * time.Second
)

// Kept is an app's last healthy release before the present one.
type Kept struct {
	Content
	Objects []Object `json:"objects"`
	// InNames are the secrets that its objects' names may have.
	InNames []string `json:"inNames,omitempty"`
}

// shelved is the stored form of a Kept.
type shelved struct {
	Version int    `json:"version"`
	App     string `json:"app"`
	Release *Kept  `json:"release"`
}

// Shelf keeps one release of each app in Secrets of its own. A release is in memory only until it is written.
type Shelf struct {
	// OnFailure, if set before the store runs, is told once of each write that has to be tried again.
	OnFailure func(app string, err error)

	records *secretstore.Store
	raised  wake.Signal

	mu        sync.Mutex
	queued    map[string]*shelving
	revisions map[string]secretstore.Revision
}

// shelving is a write that is still to succeed. With no release it is a deletion.
type shelving struct {
	release  *Kept
	replaces bool
	// tried is closed after the first attempt.
	tried    chan struct{}
	attempts int
}

func newShelf(secrets corev1client.SecretInterface) *Shelf {
	return &Shelf{
		records: secretstore.New(secrets, ShelfName), raised: wake.NewSignal(),
		queued: map[string]*shelving{}, revisions: map[string]secretstore.Revision{},
	}
}

// shelfRecord fits a label, as an app's name need not.
func shelfRecord(app string) string {
	sum := digest.Of([]byte(app))
	return hex.EncodeToString(sum[:16])
}

// Put queues an app's release for writing, or with nil its deletion. Replaces says that there probably is one already.
// The release must not be changed afterwards.
func (s *Shelf) Put(app string, release *Kept, replaces bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.queued[app] = &shelving{release: release, replaces: replaces, tried: make(chan struct{})}
	s.raised.Raise()
}

// Get returns an app's release, or nil if there is none. The caller must not change it.
func (s *Shelf) Get(ctx context.Context, app string) (*Kept, error) {
	s.mu.Lock()
	unwritten := s.queued[app]
	s.mu.Unlock()
	if unwritten != nil {
		return unwritten.release, nil
	}
	record, err := s.records.Load(ctx, shelfRecord(app))
	if err != nil || record.Content == nil {
		return nil, err
	}
	// The decoder's error may quote a manifest.
	var stored shelved
	if json.Unmarshal(record.Content, &stored) != nil || stored.Version != shelfVersion || stored.App != app {
		return nil, fmt.Errorf("this agent cannot read Secret %s", s.records.SecretName(shelfRecord(app)))
	}
	return stored.Release, nil
}

// run writes what is queued until ctx ends.
func (s *Shelf) run(ctx context.Context) {
	for retry := (<-chan time.Time)(nil); ; {
		select {
		case <-ctx.Done():
			return
		case <-s.raised:
		case <-retry:
		}
		var writes errgroup.Group
		writes.SetLimit(shelvedAtOnce)
		for app, due := range s.unwritten() {
			writes.Go(func() error { return s.attempt(ctx, app, due) })
		}
		if retry = nil; writes.Wait() != nil {
			retry = time.After(shelfRetry)
		}
	}
}

func (s *Shelf) unwritten() map[string]*shelving {
	s.mu.Lock()
	defer s.mu.Unlock()
	return maps.Clone(s.queued)
}

func (s *Shelf) attempt(ctx context.Context, app string, due *shelving) error {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	s.mu.Lock()
	revision, known := s.revisions[app]
	delete(s.revisions, app)
	s.mu.Unlock()

	var err error
	if due.release == nil {
		err = s.discard(ctx, app)
	} else if revision, err = s.save(ctx, app, due.release, revision, known || !due.replaces); secretstore.IsStale(err) {
		revision, err = s.save(ctx, app, due.release, revision, false)
	}
	if due.attempts++; due.attempts == 1 {
		defer close(due.tried)
		if err != nil && s.OnFailure != nil {
			s.OnFailure(app, err)
		}
	}
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if due.release != nil {
		s.revisions[app] = revision
	}
	if s.queued[app] == due {
		delete(s.queued, app)
	}
	return nil
}

func (s *Shelf) save(ctx context.Context, app string, release *Kept, previous secretstore.Revision, known bool) (secretstore.Revision, error) {
	if !known {
		record, err := s.records.Load(ctx, shelfRecord(app))
		if err != nil {
			// What is damaged gives no revision to write over.
			if err = s.discard(ctx, app); err != nil {
				return previous, err
			}
		}
		previous = record.Revision
	}
	return s.records.Save(ctx, shelfRecord(app), encode(shelved{Version: shelfVersion, App: app, Release: release}), previous)
}

func (s *Shelf) discard(ctx context.Context, app string) error {
	return s.records.Delete(ctx, shelfRecord(app))
}

// await gives the queued writes a moment to come first, since the state that follows no longer has their manifests.
// It goes on without them: a release that cannot be kept must not stop the next.
func (s *Shelf) await(ctx context.Context) {
	unwritten := s.unwritten()
	if len(unwritten) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, shelfPatience)
	defer cancel()
	for _, due := range unwritten {
		select {
		case <-due.tried:
		case <-ctx.Done():
			return
		}
	}
}
