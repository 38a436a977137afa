// Package liveplan is the hub's part of diff --live. It passes unmerged content to the agents that it would change,
// within what the caller may plan, and stores nothing.
package liveplan

import (
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/hubward/hubward/internal/kube/apistatus"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/resourceproxy"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
	"github.com/hubward/hubward/principal/internal/summary"
)

// Config configures a Planner.
type Config struct {
	// Ask puts resourceproxy.AskPlan to a cluster.
	Ask func(ctx context.Context, cluster string, query resourceproxy.PlanQuery) (*resourceproxy.PlanReply, error)
	// Revision is the one that the principal was told to follow.
	Revision string
	Metrics  prometheus.Registerer
}

// Planner serves all the callers of one replica, within one budget.
type Planner struct {
	Config
	// held and asked are in bytes. Each use takes a least share, which also bounds their number.
	held, asked *semaphore.Weighted
	metrics     *metrics
}

// New starts nothing.
func New(config Config) *Planner {
	return &Planner{config, semaphore.NewWeighted(limit.LiveDiffHeldBytes), semaphore.NewWeighted(limit.LiveDiffAskedBytes), newMetrics(config.Metrics)}
}

// Caller is what a person may plan.
type Caller struct {
	// May reports whether they may plan on a cluster. With AnyCluster that holds even for names that the hub does not know.
	May        func(cluster string) bool
	AnyCluster bool
	// Team is nil for one who may plan any app.
	Team *summary.Team
}

// Reserve waits until there is room for an upload of a size, which is negative if unknown. The caller calls release
// when it has no more use for the upload.
func (p *Planner) Reserve(ctx context.Context, size int64) (release func(), err error) {
	if size > limit.LiveDiffBytes {
		return nil, errTooLarge
	} else if size < 0 {
		size = limit.LiveDiffBytes
	}
	size = max(size, limit.LiveDiffHeldBytes/limit.LiveDiffCalls)
	ctx, cancel := context.WithTimeout(ctx, limit.LiveDiffQueueTime)
	defer cancel()
	if p.held.Acquire(ctx, size) != nil {
		p.metrics.calls.WithLabelValues("busy").Inc()
		return nil, apistatus.Errorf(http.StatusTooManyRequests, "the hub has been at its limit of %d plans, or %d MiB of them, for %s: try again",
			limit.LiveDiffCalls, limit.LiveDiffHeldBytes>>20, limit.LiveDiffQueueTime)
	}
	return func() { p.held.Release(size) }, nil
}

// Read takes in an upload. Its errors are Kubernetes status errors.
func (p *Planner) Read(body io.Reader) (*Upload, error) {
	upload, err := readUpload(body)
	if err != nil {
		p.metrics.calls.WithLabelValues("invalid").Inc()
	}
	return upload, err
}

// run is one upload on its way to the agents.
type run struct {
	*Planner
	*Upload
	fleet  summary.Fleet
	caller Caller
	// guarded has, by cluster, the AppSets that the fleet-wide guard would stop.
	guarded map[string][]string
	screen  func(string) string
}

// Plan sends one answer for each cluster of an upload, as they come, and then closes the channel. The caller reads it to
// its end. The fleet must have been evaluated.
func (p *Planner) Plan(ctx context.Context, fleet summary.Fleet, caller Caller, upload *Upload) <-chan v1alpha1.ClusterPlan {
	plans := make(chan v1alpha1.ClusterPlan)
	go func() {
		defer close(plans)
		defer p.metrics.start()()
		ctx, cancel := context.WithTimeout(ctx, limit.LiveDiffTime)
		defer cancel()
		r := &run{Planner: p, Upload: upload, fleet: fleet, caller: caller, screen: fleet.ScreenFor(caller.Team)}
		r.guarded = r.guardedSets()
		var asking errgroup.Group
		// Half, so that one run over a large fleet leaves room for others.
		asking.SetLimit(limit.LiveDiffAgents / 2)
		for _, cluster := range slices.Sorted(maps.Keys(upload.clusters)) {
			asking.Go(func() error {
				plan := r.planCluster(ctx, cluster)
				p.metrics.count(plan)
				plans <- plan
				return nil
			})
		}
		_ = asking.Wait() // None fails.
	}()
	return plans
}

func (r *run) planCluster(ctx context.Context, cluster string) v1alpha1.ClusterPlan {
	entries := r.clusters[cluster]
	// It comes before the specs are decoded, which takes memory too.
	weight := min(max(r.weightOf(entries), limit.LiveDiffAskedBytes/limit.LiveDiffAgents), limit.LiveDiffAskedBytes)
	if r.asked.Acquire(ctx, weight) != nil {
		return allUnchecked(cluster, entries, outOfTime)
	}
	defer r.asked.Release(weight)
	q := r.newQuestion(cluster)
	for _, entry := range entries {
		q.add(entry)
	}
	if len(q.sent) > 0 {
		q.take(r.ask(ctx, cluster, q.query))
	}
	return q.plan()
}

// weightOf estimates the memory for a cluster's question. Specs grow as they are decoded, and all of it as it is encoded.
func (r *run) weightOf(entries []*entry) (weight int64) {
	const decoded, encoded = 16, 3
	largest := 0
	for _, entry := range entries {
		largest = max(largest, len(entry.Spec))
		weight += encoded * int64(len(entry.Spec))
	}
	return weight + decoded*int64(largest) + encoded*r.bundleBytesOf(entries)
}

var outOfTime = unchecked(v1alpha1.CauseLimit, "the plan as a whole was over its limit of %s: choose fewer clusters", limit.LiveDiffTime)

// ask returns an agent's reply, or why there is none.
func (r *run) ask(ctx context.Context, cluster string, query resourceproxy.PlanQuery) (*resourceproxy.PlanReply, *v1alpha1.Finding) {
	own, cancel := context.WithTimeout(ctx, limit.LiveDiffClusterTime)
	defer cancel()
	began := time.Now()
	reply, err := r.Ask(own, cluster, query)
	r.metrics.seconds.Observe(time.Since(began).Seconds())
	switch {
	case err == nil:
		return reply, nil
	case ctx.Err() != nil:
		return nil, outOfTime
	case own.Err() != nil:
		return nil, unchecked(v1alpha1.CauseLimit, "the agent did not answer within the limit of %s", limit.LiveDiffClusterTime)
	case apierrors.IsNotFound(err):
		return nil, unchecked(v1alpha1.CauseUnavailable, "upgrade the agent: it cannot plan")
	case r.caller.Team != nil:
		return nil, unchecked(v1alpha1.CauseUnavailable, "the agent gave no plan; those who may plan for the whole cluster can read why")
	}
	return nil, unchecked(v1alpha1.CauseUnavailable, "the agent gave no plan: %v", err)
}

func unchecked(cause v1alpha1.Cause, format string, args ...any) *v1alpha1.Finding {
	return &v1alpha1.Finding{Cause: cause, Message: fmt.Sprintf(format, args...)}
}

func allUnchecked(cluster string, entries []*entry, why *v1alpha1.Finding) v1alpha1.ClusterPlan {
	plan := v1alpha1.ClusterPlan{Cluster: cluster}
	for _, entry := range entries {
		plan.Apps = append(plan.Apps, v1alpha1.AppPlan{App: entry.App, NotChecked: []v1alpha1.Finding{*why}})
	}
	return plan
}
