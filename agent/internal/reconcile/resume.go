package reconcile

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hubward/hubward/agent/internal/build"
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
		return effect.ChangeCount+len(effect.Notes) == 0 && effect.Unknown == "" && effect.From == nil
	})
	return &resourceproxy.ResumeReply{Effects: report.WithinBudget(effects)}, nil
}

// awaitRenders gives a fix that has just been committed the time to show in an answer.
func (c *controller) awaitRenders(ctx context.Context, names []string) {
	ctx, cancel := context.WithTimeout(ctx, renderPatience)
	defer cancel()
	for rendering := true; rendering; rendering = rendering && wake.Pause(ctx, lookAgainAfter) {
		c.withModel(func(cluster *model.Cluster) {
			rendering = slices.ContainsFunc(names, func(name string) bool {
				a := cluster.Apps[name]
				return a != nil && !a.IsPinned() && a.IsRendering()
			})
		})
	}
}

func (c *controller) foreseeResume(ctx context.Context, name string, ending []string) v1alpha1.Effect {
	effect := v1alpha1.Effect{App: name}
	var forecast *report.Forecast
	var unpinned build.Request
	c.withModel(func(cluster *model.Cluster) {
		switch a, outlook := cluster.Apps[name], cluster.Outlook(name, ending); {
		case a == nil, outlook.Suspended:
			// The hub tells of the orders that stay.
		case a.IsPinned() && !outlook.Pinned:
			if effect.From, a = report.RevisionOf(a, a.Pin.To), a.Unpinned(); a.Want.IsZero() {
				forecast = report.ForeseeResume(cluster, a)
			} else {
				unpinned = a.BuildRequest(build.Follow)
			}
		case a.IsRendering():
			effect.Unknown = "its newest content is still being rendered"
		default:
			forecast = report.ForeseeResume(cluster, a)
		}
	})
	if unpinned.Mode != 0 {
		forecast = c.foreseeUnpinned(ctx, &effect, unpinned)
	}
	if forecast != nil {
		changes := c.changes(ctx, forecast)
		effect.Changes, effect.ChangeCount, effect.Notes = changes.Changes, changes.Count, changes.Notes
	}
	return effect
}

// foreseeUnpinned builds the content that a pin keeps from an app. It returns nil if the effect cannot be known.
func (c *controller) foreseeUnpinned(ctx context.Context, effect *v1alpha1.Effect, request build.Request) (forecast *report.Forecast) {
	result, err := c.builder.Build(ctx, request)
	c.withModel(func(cluster *model.Cluster) {
		a := cluster.Apps[effect.App]
		if a == nil || errors.Is(err, build.ErrFetch) || a.Unpinned().Want != request.Digest {
			effect.Unknown = "the agent could not get the content that git has for it"
			return
		}
		effect.To, forecast = report.RevisionOf(a, result.Ref()), report.ForeseeResume(cluster, a.Unpinned().Given(result, err))
	})
	return forecast
}
