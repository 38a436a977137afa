package principal

import (
	"context"

	"github.com/hubward/hubward/internal/resourceproxy"
	"github.com/hubward/hubward/principal/internal/liveplan"
)

func (p *parts) newPlanner() *liveplan.Planner {
	return liveplan.New(liveplan.Config{
		Revision: p.config.Revision, Metrics: p.config.Metrics,
		Ask: func(ctx context.Context, cluster string, query resourceproxy.PlanQuery) (*resourceproxy.PlanReply, error) {
			return resourceproxy.AskPlan.Ask(ctx, p.proxy, cluster, query)
		},
	})
}
