package reconcile

import (
	"context"
	"errors"
	"net/http"
	"slices"

	"github.com/hubward/hubward/agent/internal/build"
	"github.com/hubward/hubward/agent/internal/model"
	"github.com/hubward/hubward/agent/internal/report"
	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/kube/apistatus"
	"github.com/hubward/hubward/internal/resourceproxy"
)

var errNotGiven = errors.New("the question does not have it")

// Rollback answers resourceproxy.AskRollback. It builds the release as a pin would, and applies nothing.
func (r *Reconciler) Rollback(ctx context.Context, query resourceproxy.RollbackQuery) (*resourceproxy.RollbackReply, error) {
	c := r.controller.Load()
	if c == nil {
		return nil, apistatus.Errorf(http.StatusServiceUnavailable, "the agent has not loaded its stored state")
	}
	var reply *resourceproxy.RollbackReply
	var request build.Request
	c.withModel(func(cluster *model.Cluster) {
		reply, request = report.Rollback(cluster.AppOrStranger(query.App), query)
	})
	if reply.Refusal != "" || query.WithoutChanges {
		return reply, nil
	}

	request.Fetch = func(_ context.Context, name digest.Digest) ([]byte, error) {
		if at := slices.IndexFunc(query.Blobs, func(blob []byte) bool { return digest.Of(blob) == name }); at >= 0 {
			return query.Blobs[at], nil
		}
		return nil, errNotGiven
	}
	result, err := c.builder.Build(ctx, request)
	if reply.Lacks = errors.Is(err, errNotGiven); reply.Lacks || ctx.Err() != nil {
		reply.To.Kept = false
		return reply, ctx.Err()
	}
	var forecast *report.Forecast
	c.withModel(func(cluster *model.Cluster) {
		a := cluster.AppOrStranger(query.App).Anticipating(result)
		if err != nil {
			reply.Refusal = report.Refusal(a, err)
		} else {
			forecast = report.ForeseeRollback(cluster, a, result)
		}
	})
	if forecast != nil {
		changes := c.changes(ctx, forecast)
		reply.Changes, reply.ChangeCount, reply.Notes = changes.Changes, changes.Count, changes.Notes
	}
	return reply, nil
}
