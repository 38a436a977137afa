package reconcile

import (
	"context"
	"net/http"

	"github.com/hubward/hubward/agent/internal/build"
	"github.com/hubward/hubward/agent/internal/execute"
	"github.com/hubward/hubward/agent/internal/rehearse"
	"github.com/hubward/hubward/internal/kube/apistatus"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/resourceproxy"
)

// Rehearse answers resourceproxy.AskPlan.
func (r *Reconciler) Rehearse(ctx context.Context, query resourceproxy.PlanQuery) (*resourceproxy.PlanReply, error) {
	ctx, cancel := context.WithTimeout(ctx, limit.DryRunTime)
	defer cancel()
	leave, err := r.gate.Enter(ctx)
	if err != nil {
		return nil, err
	}
	defer leave()
	c := r.controller.Load()
	if c == nil {
		return nil, apistatus.Errorf(http.StatusServiceUnavailable, "the agent has not loaded its stored state")
	}
	dry, err := r.clients.access.DryRun()
	if err != nil {
		return nil, err
	}
	catalog, agent := c.watches.kinds, r.config.Namespace
	return rehearse.Answer(ctx, rehearse.Config{
		Cluster: dry, Kinds: catalog, WithModel: c.withModel,
		Builder:  build.NewBuilder(build.Config{Render: r.gate.Yielding, Cluster: dry, Kinds: catalog, Agent: agent, Version: r.config.Version}),
		Executor: execute.New(execute.Config{Cluster: dry, Core: r.clients.core, Kinds: catalog, Live: c.watches.Cache, Agent: agent, Dry: true}),
	}, query)
}
