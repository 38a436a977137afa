package reconcile

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/hubward/hubward/agent/internal/model"
	"github.com/hubward/hubward/agent/internal/report"
	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/internal/resourceproxy"
)

var errNoState = apierrors.NewServiceUnavailable("the agent has not loaded its stored state")

// History answers resourceproxy.AskHistory.
func (r *Reconciler) History(_ context.Context, query resourceproxy.HistoryQuery) (reply *resourceproxy.HistoryReply, err error) {
	c := r.controller.Load()
	if c == nil {
		return nil, errNoState
	}
	c.withModel(func(cluster *model.Cluster) { reply = report.History(cluster, query.App) })
	return reply, nil
}

// Owners answers resourceproxy.AskOwners.
func (r *Reconciler) Owners(_ context.Context, query resourceproxy.OwnersQuery) (*resourceproxy.OwnersReply, error) {
	c := r.controller.Load()
	if c == nil {
		return nil, errNoState
	}
	reply, kinds := new(resourceproxy.OwnersReply), c.watches.kinds.View()
	for _, object := range query.Objects {
		kind := kinds.KindOf(schema.GroupResource{Group: object.Group, Resource: object.Resource})
		key := manifest.Key{Group: object.Group, Kind: kind, Namespace: object.Namespace, Name: object.Name}
		c.withModel(func(cluster *model.Cluster) { reply.Owners = append(reply.Owners, report.Owner(cluster, key)) })
	}
	return reply, nil
}
