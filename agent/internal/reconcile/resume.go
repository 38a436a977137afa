package reconcile

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hubward/hubward/agent/internal/model"
	"github.com/hubward/hubward/agent/internal/report"
	"github.com/hubward/hubward/internal/ops/wake"
	"github.com/hubward/hubward/internal/resourceproxy"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

const (
	// renderPatience is how long an answer waits for content that is being rendered, and lookAgainAfter how often it looks.
	renderPatience = 5 * time.Second
	lookAgainAfter = 50 * time.Millisecond
	// forecastsAtOnce bounds the apps whose objects are read for one answer.
	forecastsAtOnce = 8
)

// ForeseeResume says what the agent would do if some of its orders ended now.
func (r *Reconciler) ForeseeResume(ctx context.Context, query resourceproxy.ResumeQuery) (*resourceproxy.ResumeReply, error) {
	c := r.controller.Load()
	if c == nil {
		return nil, errors.New("the agent has not loaded its stored state")
	}
	var names []string
	c.withModel(func(cluster *model.Cluster) {
		names = slices.DeleteFunc(slices.Sorted(maps.Keys(cluster.Apps)), func(name string) bool { return !cluster.Outlook(name, query.Orders).Concerned })
	})
	c.awaitRenders(ctx, names)

	effects := make([]v1alpha1.Effect, len(names))
	var group errgroup.Group
	group.SetLimit(forecastsAtOnce)
	for i, name := range names {
		group.Go(func() error {
			effects[i] = c.foreseeResume(ctx, name, query.Orders)
			return ctx.Err()
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	effects = slices.DeleteFunc(effects, func(effect v1alpha1.Effect) bool {
		return effect.ChangeCount+len(effect.Notes) == 0 && effect.Unknown == "" && effect.To == nil
	})
	return &resourceproxy.ResumeReply{Effects: report.WithinBudget(effects)}, nil
}

// awaitRenders gives a fix that has just been committed the time to show in an answer.
func (c *controller) awaitRenders(ctx context.Context, names []string) {
	ctx, cancel := context.WithTimeout(ctx, renderPatience)
	defer cancel()
	for rendering := true; rendering; rendering = rendering && wake.Pause(ctx, lookAgainAfter) {
		c.withModel(func(cluster *model.Cluster) {
			rendering = slices.ContainsFunc(names, func(name string) bool { return cluster.Apps[name] != nil && cluster.Apps[name].IsRendering() })
		})
	}
}

func (c *controller) foreseeResume(ctx context.Context, name string, ending []string) v1alpha1.Effect {
	effect := v1alpha1.Effect{App: name}
	var forecast *report.Forecast
	c.withModel(func(cluster *model.Cluster) {
		switch a := cluster.Apps[name]; {
		case a == nil, cluster.Outlook(name, ending).Suspended:
			// The hub tells of the orders that stay.
		case a.IsRendering():
			effect.Unknown = "its newest content is still being rendered"
		default:
			forecast = report.ForeseeResume(cluster, a)
		}
	})
	if forecast != nil {
		changes := c.changes(ctx, forecast)
		effect.Changes, effect.ChangeCount, effect.Notes = changes.Changes, changes.Count, changes.Notes
	}
	return effect
}
