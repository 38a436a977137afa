package reconcile

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/sirupsen/logrus"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/hubward/hubward/agent/internal/claims"
	"github.com/hubward/hubward/agent/internal/hooks"
	"github.com/hubward/hubward/agent/internal/kinds"
	"github.com/hubward/hubward/agent/internal/live"
	"github.com/hubward/hubward/agent/internal/release"
	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/internal/kube/apply"
	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/internal/ops/wake"
)

const (
	// requestsAtOnce bounds the applies and deletes in flight. One app gets half, so that it cannot starve the rest.
	requestsAtOnce       = 16
	requestsAtOnceForApp = requestsAtOnce / 2
	// stuckAfter is when a request stops counting, so that one app's dead webhook does not hold up the others.
	stuckAfter = 2 * time.Second
)

// session is the reconciler from one reading of the stored state until another process writes it.
type session struct {
	*Reconciler
	log        logrus.FieldLogger
	agent      string
	client     *apply.Client
	kinds      *kinds.Catalog
	live       *live.Cache
	store      *state.Store
	builder    *release.Builder
	hooks      *hooks.Runner
	namespaces *namespaces
	pruner     *pruner
	requests   *semaphore.Weighted
	running    sync.WaitGroup
	// abort ends the session.
	abort context.CancelCauseFunc

	// mu guards what follows, every app, and the pruner's results. It is never held during a request.
	mu sync.Mutex
	// snapshot is nil until one arrives. Until then nothing is deleted, since any app might be held.
	snapshot *event.Snapshot
	position state.Position
	apps     map[string]*app
	claims   *claims.Table
	// converging has the apps with content on its way, which wait for things that they have no claim on.
	converging map[*app]bool
	retained   map[manifest.Key]state.Retained
	// epoch rises whenever what is wanted may have changed, which voids the pruner's conclusions.
	epoch uint64
}

func openSession(ctx context.Context, r *Reconciler) (*session, error) {
	agent := r.config.Namespace
	store, stored, err := state.Open(ctx, r.clients.core.Secrets(agent))
	if err != nil {
		return nil, err
	}
	s := &session{
		Reconciler: r, log: r.config.Log, agent: agent, client: apply.NewClient(r.clients.dynamic), store: store,
		requests: semaphore.NewWeighted(requestsAtOnce), position: stored.Position, claims: claims.NewTable(),
		apps: map[string]*app{}, converging: map[*app]bool{}, retained: map[manifest.Key]state.Retained{},
	}
	s.pruner = &pruner{session: s, wake: wake.NewSignal(), deleting: map[manifest.Key]bool{}}
	s.namespaces = newNamespaces(s.client, agent)
	s.kinds = kinds.NewCatalog(r.clients.discovery, stored.APIVersions, s.kindsChanged)
	s.live = live.NewCache(live.Config{Client: r.clients.dynamic, Agent: agent, OnChange: s.objectChanged, OnSync: s.wakeAll, Log: s.log})
	s.builder = release.NewBuilder(release.Config{Fetch: r.config.Fetch, Render: r.config.Render, Client: r.clients.dynamic, Kinds: s.kinds, Agent: agent})
	s.hooks = &hooks.Runner{Client: s.client, Kinds: s.kinds, Live: s.live, Agent: agent, Phases: s.phases, OnTurnEnd: s.turnEnded}
	if err := s.kinds.Refresh(ctx); err != nil {
		return nil, err
	}
	s.restore(stored)
	return s, nil
}

func (s *session) restore(stored *state.Stored) {
	for _, object := range stored.Retained {
		s.retained[object.Key()] = object
	}
	names := slices.Sorted(maps.Keys(stored.Apps))
	for _, name := range names {
		a := newApp(name, stored.Apps[name])
		s.apps[name] = a
		for key, entry := range a.Inventory {
			s.live.Ignore(key, entry.Ignore)
		}
		// What is on the cluster is claimed first, so that whoever had a contested object keeps it.
		s.claims.Set(name, a.appliedHashes())
	}
	for _, name := range names {
		if a := s.apps[name]; a.Pending != nil && !a.removed {
			s.begin(a, &progress{})
		}
	}
}

func (s *session) run(ctx context.Context) error {
	ctx, s.abort = context.WithCancelCause(ctx)
	defer s.abort(nil)
	// The store stops last, to write what the others did on their way out.
	storing, stopStoring := context.WithCancel(context.WithoutCancel(ctx))
	var stored sync.WaitGroup
	stored.Go(func() { s.abort(s.store.Run(storing, s.changed.Raise)) })

	s.running.Go(func() { s.kinds.Follow(ctx, s.clients.metadata, s.log) })
	s.running.Go(func() { s.pruner.run(ctx) })
	s.running.Go(func() { s.tendHooks(ctx) })
	s.mu.Lock()
	for _, a := range s.apps {
		s.running.Go(func() { s.work(ctx, a) })
	}
	s.mu.Unlock()

	for ctx.Err() == nil {
		if snapshot := s.latest.Load(); snapshot != nil {
			s.accept(ctx, snapshot)
		}
		select {
		case <-ctx.Done():
		case <-s.delivered:
		}
	}
	s.running.Wait()
	s.live.Wait()
	stopStoring()
	stored.Wait()
	return context.Cause(ctx)
}

// save queues an app's record for writing. It needs s.mu.
func (s *session) save(a *app) state.Ticket {
	a.unsaved = false
	if a.Latest() == nil || s.apps[a.name] != a {
		return 0
	}
	return s.store.PutApp(a.name, a.App)
}

// verify ends the session if another process has written the state, whose word then counts.
func (s *session) verify(ctx context.Context) error {
	err := s.store.Verify(ctx)
	if errors.Is(err, state.ErrSuperseded) {
		s.abort(err)
	}
	return err
}

func (s *session) kindsChanged() {
	s.mu.Lock()
	s.position.APIVersions = s.kinds.View().APIVersions
	s.store.SetPosition(s.position)
	s.epoch++
	for _, a := range s.apps {
		a.renderRetry.hurry()
		if a.progress != nil {
			a.progress.retry.hurry()
		}
	}
	s.mu.Unlock()
	s.wakeAll()
}

func (s *session) objectChanged(key manifest.Key) {
	s.mu.Lock()
	defer s.mu.Unlock()
	claimants := s.claims.On(key)
	for _, claim := range claimants {
		s.apps[claim.App].wake.Raise()
	}
	if len(claimants) == 0 {
		s.wakeConverging()
		if _, exists := s.live.Get(key); !exists || s.pruner.runsHooks {
			s.pruner.wake.Raise()
		}
	}
}

func (s *session) wakeAll() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, a := range s.apps {
		a.wake.Raise()
	}
	s.pruner.wake.Raise()
}

// wakeConverging needs s.mu.
func (s *session) wakeConverging() {
	for a := range s.converging {
		a.wake.Raise()
	}
}

// each calls do for several items at a time, within the bound on requests, and returns their errors.
func each[T any](ctx context.Context, s *session, items []T, do func(T) error) []error {
	errs := make([]error, len(items))
	var group errgroup.Group
	group.SetLimit(requestsAtOnceForApp)
	for i, item := range items {
		group.Go(func() error {
			if errs[i] = s.requests.Acquire(ctx, 1); errs[i] == nil {
				release := sync.OnceFunc(func() { s.requests.Release(1) })
				defer release()
				defer time.AfterFunc(stuckAfter, release).Stop()
				errs[i] = do(item)
			}
			return nil
		})
	}
	_ = group.Wait()
	return errs
}
