package reconcile

import (
	"context"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/workqueue"

	"github.com/hubward/hubward/agent/internal/access"
	"github.com/hubward/hubward/agent/internal/build"
	"github.com/hubward/hubward/agent/internal/execute"
	"github.com/hubward/hubward/agent/internal/kinds"
	"github.com/hubward/hubward/agent/internal/live"
	"github.com/hubward/hubward/agent/internal/model"
	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// The bounds of the pause after a pass of the pruner has failed.
const firstRetry, lastRetry = 200 * time.Millisecond, 30 * time.Second

// controller joins the model, the planner and the executor, from one reading of the stored state until another
// process writes it.
type controller struct {
	reconciler *Reconciler
	store      *state.Store
	watches    *watches
	values     *access.ValuesWatch
	builder    *build.Builder
	executor   *execute.Executor
	// queue has the apps that are to be planned again, and the pruner.
	queue   workqueue.TypedRateLimitingInterface[string]
	running sync.WaitGroup
	abort   context.CancelCauseFunc

	// mu is taken by withModel alone.
	mu    sync.Mutex
	model *model.Cluster
	// taken is the last delivery of orders that the model has had.
	taken *delivery
}

// newController reads the stored state. The controller and its watches last until ctx ends, as abort makes it.
func newController(ctx context.Context, abort context.CancelCauseFunc, r *Reconciler) (*controller, error) {
	agent, log := r.config.Namespace, r.config.Log
	store, stored, err := state.Open(ctx, r.clients.core.Secrets(agent), state.NewNotes(r.clients.dynamic, agent))
	if err != nil {
		return nil, err
	}
	store.Shelf.OnFailure = func(app string, err error) {
		log.WithField("app", app).WithError(err).Warn("Could not store or delete the release that is kept for a rollback; trying again")
	}
	c := &controller{reconciler: r, store: store, abort: abort}
	c.queue = workqueue.NewTypedRateLimitingQueue(workqueue.NewTypedItemExponentialFailureRateLimiter[string](firstRetry, lastRetry))
	context.AfterFunc(ctx, c.queue.ShutDown)

	catalog := kinds.NewCatalog(r.clients.discovery, stored.APIVersions, func() {
		c.withModel(func(cluster *model.Cluster) { cluster.KindsChanged(c.watches.kinds.View().APIVersions) })
	})
	cache := live.NewCache(live.Config{
		Client: r.clients.dynamic, Agent: agent, Log: log, OnChange: c.objectChanged, OnSync: func() { c.withModel((*model.Cluster).WakeAll) },
	})
	for _, app := range stored.Apps {
		for key, entry := range app.Inventory {
			cache.Ignore(key, entry.Ignore)
		}
	}
	c.watches = &watches{Cache: cache, kinds: catalog, lifetime: ctx}
	c.values = r.clients.access.WatchValues(ctx, func(key manifest.Key) {
		c.withModel(func(cluster *model.Cluster) { cluster.ValuesChanged(key) })
	})
	c.builder = build.NewBuilder(build.Config{
		Fetch: r.config.Fetch, Kept: store.Shelf.Get, Render: r.gate.Real, Cluster: r.clients.access, Kinds: catalog, Agent: agent, Version: r.config.Version,
	})
	c.executor = execute.New(execute.Config{
		Cluster: r.clients.access, Core: r.clients.core, Kinds: catalog, Live: cache, Store: store, Agent: agent,
	})
	c.model = model.Restore(model.Config{
		Agent: agent, Version: r.config.Version, Store: store, Shelf: store.Shelf, Live: c.watches, Values: c.values, Wake: c.queue.Add,
		PostWithheld: r.withheld.Post, LogMask: r.logMask, Log: log,
	}, stored)
	return c, catalog.Refresh(ctx)
}

// withModel lends the model, with the latest snapshot and orders in it, so that nothing is planned or sent on older ones.
// No request is made meanwhile.
func (c *controller) withModel(use func(*model.Cluster)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	// In this order, a snapshot never comes without the orders that were sent ahead of it.
	snapshot := c.reconciler.latest.Load()
	orders := c.reconciler.orders.Load()
	if c.model.Accept(snapshot) {
		c.reconciler.changed.Raise()
	}
	c.takeOrders(orders)
	use(c.model)
}

func (c *controller) objectChanged(key manifest.Key) {
	_, exists := c.watches.Cache.Get(key)
	c.withModel(func(cluster *model.Cluster) { cluster.ObjectChanged(key, exists) })
}

func (c *controller) followKeys(ctx context.Context) {
	r := c.reconciler
	secrets := r.clients.metadata.Resource(corev1.SchemeGroupVersion.WithResource("secrets")).Namespace(r.config.Namespace)
	r.clients.keys.Follow(ctx, secrets, r.config.Log, func(keys *v1alpha1.Keyring, changed []string) {
		c.withModel(func(cluster *model.Cluster) { cluster.KeysChanged(keys, changed) })
		r.changed.Raise()
	})
}

func (c *controller) run(ctx context.Context) error {
	r := c.reconciler
	// The store stops last, to write what the others did on their way out.
	storing, stopStoring := context.WithCancel(context.WithoutCancel(ctx))
	var stored sync.WaitGroup
	var blockers state.Blockers
	written := func() {
		if now := c.store.Blockers(); !slices.Equal(now, blockers) {
			blockers = now
			c.withModel((*model.Cluster).StoreChanged)
		}
		r.changed.Raise()
	}
	stored.Go(func() { c.abort(c.store.Run(storing, written)) })

	c.running.Go(func() { c.watches.kinds.Follow(ctx, r.clients.metadata, r.config.Log) })
	c.running.Go(func() { c.followKeys(ctx) })
	c.running.Go(func() { r.withheld.Run(ctx, r.config.Log) })
	// Each pass has a goroutine, so that no app waits for another's requests. The executor bounds those.
	c.running.Go(func() {
		for key, ended := c.queue.Get(); !ended; key, ended = c.queue.Get() {
			c.running.Go(func() {
				defer c.queue.Done(key)
				c.pass(ctx, key)
			})
		}
	})
	c.withModel((*model.Cluster).WakeAll)
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case <-r.delivered:
			c.withModel(func(*model.Cluster) {})
		}
	}
	c.running.Wait()
	c.watches.Wait()
	c.values.Wait()
	stopStoring()
	stored.Wait()
	return context.Cause(ctx)
}
