// Package reconcile does all that an agent does with a snapshot: it renders, applies and watches each app,
// repairs drift, prunes what no app wants, and reports how things stand.
//
// It only joins the parts. Package model holds what is known, plan decides, execute acts, and report tells. A work
// queue names the apps to plan again, and a pass never waits for another app, for health or for the principal.
package reconcile

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/sirupsen/logrus"
	"k8s.io/client-go/rest"

	"github.com/hubward/hubward/agent/internal/model"
	"github.com/hubward/hubward/agent/internal/rehearse"
	"github.com/hubward/hubward/agent/internal/report"
	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/agent/internal/withheld"
	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/ops/wake"
	"github.com/hubward/hubward/internal/render"
)

// reopenAfter is the pause before the state is read again, after that failed or another process wrote it.
const reopenAfter = time.Second

// Config is what a Reconciler needs.
type Config struct {
	Cluster *rest.Config
	// Namespace is the agent's own, where it keeps its state.
	Namespace string
	// Fetch returns a spec or a bundle. It may block for as long as the principal is away.
	Fetch  func(context.Context, digest.Digest) ([]byte, error)
	Render func(context.Context, render.Request) (*render.Result, error)
	// Version is the agent's. A release that another version rendered is not changed unasked.
	Version string
	Log     logrus.FieldLogger
	Metrics prometheus.Registerer
}

// Reconciler keeps one cluster at what the latest snapshot says.
type Reconciler struct {
	config   Config
	clients  clients
	metrics  *metrics
	withheld *withheld.Board
	logMask  *withheld.LogMask
	gate     *rehearse.Gate

	latest    atomic.Pointer[event.Snapshot]
	orders    atomic.Pointer[delivery]
	delivered wake.Signal
	changed   wake.Signal
	// controller is nil until the stored state has been read, and trouble says why if that failed.
	controller atomic.Pointer[controller]
	trouble    atomic.Pointer[string]
}

// New returns a reconciler that has not started.
func New(config Config) (*Reconciler, error) {
	clients, err := newClients(config.Cluster, config.Namespace)
	if err != nil {
		return nil, err
	}
	r := &Reconciler{config: config, clients: clients, gate: rehearse.NewGate(config.Render), delivered: wake.NewSignal(), changed: wake.NewSignal()}
	r.withheld = withheld.NewBoard(clients.core.Secrets(config.Namespace))
	r.config.Log, r.logMask = withheld.MaskLog(config.Log)
	r.metrics = newMetrics(config.Metrics, r.Status)
	return r, nil
}

// Run reconciles until ctx ends. It outlasts any failure of the API server.
func (r *Reconciler) Run(ctx context.Context) {
	for {
		err := r.runController(ctx)
		switch {
		case ctx.Err() != nil:
			return
		case errors.Is(err, state.ErrSuperseded):
			r.config.Log.Info("Another agent has written this cluster's state, as happens during an upgrade; reading it again")
		default:
			message := limit.Clip("the agent cannot start, and changes nothing: "+err.Error(), limit.MessageBytes)
			if before := r.trouble.Swap(&message); before == nil || *before != message {
				r.config.Log.WithError(err).Error("Could not load the agent's state; trying again")
				r.changed.Raise()
			}
		}
		if !wake.Pause(ctx, reopenAfter) {
			return
		}
	}
}

func (r *Reconciler) runController(ctx context.Context) error {
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	c, err := newController(ctx, abort, r)
	if err != nil {
		r.controller.Store(nil)
		return err
	}
	r.trouble.Store(nil)
	r.controller.Store(c)
	r.changed.Raise()
	return c.run(ctx)
}

// Deliver hands over a snapshot, which must not be changed afterwards. It never blocks. The latest snapshot
// wins, but one with a lower sequence from the same hub is ignored.
func (r *Reconciler) Deliver(snapshot *event.Snapshot) {
	for {
		before := r.latest.Load()
		if before != nil && before.Hub == snapshot.Hub && before.Sequence > snapshot.Sequence {
			return
		}
		if r.latest.CompareAndSwap(before, snapshot) {
			r.delivered.Raise()
			return
		}
	}
}

// Status returns how things stand, or nil until the stored state has been read or has failed to be.
func (r *Reconciler) Status() (status *event.Status) {
	if c := r.controller.Load(); c != nil {
		c.withModel(func(cluster *model.Cluster) { status = report.Status(cluster, c.store.Err()) })
		return status
	}
	if trouble := r.trouble.Load(); trouble != nil {
		return &event.Status{Message: *trouble}
	}
	return nil
}

// Changed wakes one reader whenever Status may differ.
func (r *Reconciler) Changed() <-chan struct{} { return r.changed }
