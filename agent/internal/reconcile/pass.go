package reconcile

import (
	"context"
	"errors"
	"time"

	"github.com/hubward/hubward/agent/internal/model"
	"github.com/hubward/hubward/agent/internal/plan"
	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// pass plans and acts for an app, or for the pruner, until nothing more can be done now.
func (c *controller) pass(ctx context.Context, key string) {
	var pass *plan.Pass
	if c.withModel(func(cluster *model.Cluster) { pass = plan.NewPass(cluster, key) }); pass == nil {
		return
	}
	for ctx.Err() == nil {
		var steps []plan.Step
		c.withModel(func(*model.Cluster) {
			for steps = pass.Next(time.Now()); len(steps) == 1 && steps[0].Action == plan.Render; steps = pass.Next(time.Now()) {
				c.startRender(ctx, steps[0])
			}
		})
		if len(steps) == 0 {
			break
		}
		c.executor.Run(ctx, steps, recorder{c, pass})
	}

	var again time.Time
	var err error
	c.withModel(func(cluster *model.Cluster) {
		if again, err = pass.End(); key != model.Pruner {
			return
		}
		if c.values.Retain(cluster.ValuesObjects()); cluster.Pruning.Swept {
			c.watches.stopIdle(cluster)
		}
	})
	c.reconciler.changed.Raise()
	if !again.IsZero() {
		c.queue.AddAfter(key, time.Until(again))
	}
	// An app's own retries are in the model, as each has its own pace.
	if key != model.Pruner || ctx.Err() != nil {
		return
	} else if err == nil {
		c.queue.Forget(key)
		return
	}
	if c.queue.NumRequeues(key) == 0 {
		c.reconciler.config.Log.WithError(err).Warn("Could not prune; trying again")
	}
	c.queue.AddRateLimited(key)
}

// startRender builds in the background. It is called with the model on loan.
func (c *controller) startRender(ctx context.Context, step plan.Step) {
	job := step.Job
	job.ValuesSerial = c.values.Serial()
	ctx, job.Cancel = context.WithCancel(ctx)
	c.running.Go(func() {
		defer job.Cancel()
		started := time.Now()
		request := job.Request
		request.OnPermit = func(permit *v1alpha1.Permit) {
			c.withModel(func(cluster *model.Cluster) {
				if job.Permit = permit; cluster.Pruning.Deferred {
					c.queue.Add(model.Pruner)
				}
			})
		}
		result, err := c.builder.Build(ctx, request)
		if ctx.Err() != nil {
			return
		}
		c.reconciler.metrics.renderSeconds.Observe(time.Since(started).Seconds())
		c.withModel(func(*model.Cluster) { job.Result, job.Err = result, err })
		c.queue.Add(step.App.Name)
	})
}

// recorder takes the executor's news to a pass.
type recorder struct {
	controller *controller
	pass       *plan.Pass
}

func (r recorder) Begin(step *plan.Step) (stands bool) {
	r.controller.withModel(func(*model.Cluster) { stands = r.pass.Begin(step) })
	return stands
}

func (r recorder) Record(step *plan.Step, result plan.Result) {
	if errors.Is(result.Err, state.ErrSuperseded) {
		// Another process has written the state, and its word counts.
		r.controller.abort(result.Err)
	}
	if step.Action == plan.Delete && result.Err == nil {
		step.App.Log().WithField("object", step.Object.Ref.String()).WithField("reason", step.Reason).Info("Deleted")
	}
	r.controller.reconciler.metrics.count(step, result.Err)
	r.controller.withModel(func(*model.Cluster) { r.pass.Record(step, result, time.Now()) })
}
